import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def walkers():
    """Twelve people cross a hall of 20 × 12 m, read five times a second."""
    rng, rows = np.random.default_rng(3), []
    for person in range(12):
        start, lane, speed = rng.integers(40), 0.5 + person * 0.95, rng.uniform(1, 1.6)
        for frame in range(50):
            x = 1 + speed * frame / 5 if person % 2 else 19 - speed * frame / 5
            rows.append(((start + frame) / 5, f"p{person}", *(rng.normal((x, lane), 0.03).round(2))))
    return pd.DataFrame(sorted(rows), columns=["time", "id", "x", "y"])


@pytest.fixture
def local_server():
    """`local_server(answer)` gives an address on loopback. `answer(path)` gives a status and a body, and
    perhaps a longer length to promise."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body, *promised = answer(self.path)
                self.send_response(status)
                self.send_header("Content-Length", str(max([len(body), *promised])))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
