"""What the page's benchmarks share: a server on loopback, a browser, and the CPU time of each."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

PAINTED = "window.Bokeh?.documents[0]?.get_model_by_name('painted')?.tags"
BROWSER = {"executable_path": shutil.which("chromium")}
SCREEN = {"width": 1280, "height": 720}


@contextmanager
def dustlab(*arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    """The address and the process of `dustlab serve`."""
    command = [
        sys.executable,
        "-m",
        "dust_app",
        "serve",
        *arguments,
        "--port=0",
        "--no-browser",
        "--no-warm-up",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0], psutil.Process(server.pid)
        finally:
            server.kill()


def cpu_seconds(process: psutil.Process) -> float:
    return _total(process, lambda one: sum(one.cpu_times()[:2]))


def megabytes(process: psutil.Process) -> float:
    return _total(process, lambda one: one.memory_info().rss / 1e6)


def _total(process: psutil.Process, figure) -> float:
    total = 0.0
    for one in process, *process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += figure(one)
    return total
