"""The web server. It listens on loopback, and takes websockets only from its own pages."""

import asyncio
import errno
import signal
import webbrowser
from contextlib import suppress
from importlib import import_module
from typing import Any

from panel.io.server import get_server
from tornado.ioloop import IOLoop

from dust_app.pages import PAGES, Opening
from dust_engine.errors import InputError

ADDRESS = "127.0.0.1"
USUAL_PORT = 5006


async def serve(opening: Opening, port: int | None, open_browser: bool) -> None:
    """Serve until interrupted."""
    server = _listen(opening, port)
    server.start()
    address = f"http://{ADDRESS}:{server.port}/"
    print(f"DustLab is at {address} (Ctrl+C stops it)", flush=True)
    if open_browser:
        asyncio.get_running_loop().run_in_executor(None, webbrowser.open, address)
    await asyncio.Event().wait()


def _listen(opening: Opening, port: int | None) -> Any:
    if port is None:
        with suppress(InputError):
            return _listen(opening, USUAL_PORT)
    routes = {page.route: _builder(page.module, opening) for page in PAGES}
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        server = get_server(
            routes, port=port or 0, address=ADDRESS, loop=IOLoop.current(), title="DustLab", location=False,
            check_unused_sessions_milliseconds=5000,
        )  # fmt: skip
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from error
    signal.signal(signal.SIGINT, interrupt)  # Panel's own handler would stop the loop under asyncio.run
    # The port may only now be known.
    server._tornado.websocket_origins.update({f"{ADDRESS}:{server.port}", f"localhost:{server.port}"})
    return server


def _builder(module: str, opening: Opening) -> Any:
    build = import_module(f"dust_app.pages.{module}").build
    return lambda: build(opening)  # Panel calls a plain function for each visitor, but not a partial
