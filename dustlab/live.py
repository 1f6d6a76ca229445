"""The live page in a notebook. It has a process of its own, so it plays on while cells run."""

import html
import os
import pickle
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from dust_engine import plugins
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario
from dustlab.runs import File, Source, as_scenario
lazy from dust_app.cli import main

MOST_VIEWS = 4  # or running a cell again and again would fill the memory with servers
_views: list[LiveView] = []


class LiveView:
    """A server on this machine, at `url`. It stops on `close`, or when Python exits."""

    def __init__(self, scenario: Scenario, height: int) -> None:
        self._height = int(height)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "scenario.toml")
            path.write_text(scenario.to_toml(), encoding="utf-8")
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from dustlab.live import _serve; _serve()", str(path)],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                start_new_session=True,  # interrupting a cell must not stop it
            )  # fmt: skip
            assert process.stdin and process.stdout
            pickle.dump((sys.path, plugins.added()), process.stdin)
            process.stdin.flush()
            said = b""
            while not (found := re.search(rb"DustLab is at (\S+)", said)):
                if not (line := process.stdout.readline()):
                    process.communicate()
                    raise InputError(said.decode(errors="replace").strip().removeprefix("dustlab: "))
                said += line
        self.url = found[1].decode()
        threading.Thread(target=self._relay, daemon=True).start()

    def close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"DustLab is at {self.url}"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="DustLab" style="width:100%;height:{self._height}px;border:0">'
            f'</iframe><a href="{url}" target="_blank">Open in a tab</a>'
        )

    def _relay(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                sys.stderr.write(line.decode(errors="replace"))


def show(
    scenario: Source = None,
    settings: Mapping[str, Any] | None = None,
    data: File | Sequence[File] = (),
    height: int = 720,
) -> LiveView:
    """Start the live page, with the arguments of `run`. As a cell's last line, it appears in the notebook."""
    view = LiveView(as_scenario(scenario, settings, data), height)
    _views[:] = [*(one for one in _views if one._process.poll() is None), view]
    if len(_views) > MOST_VIEWS:
        _views[0].close()
    return view


def _serve() -> None:
    sys.path[:], models = pickle.load(sys.stdin.buffer)
    plugins.restore(models)

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    sys.exit(main(["serve", sys.argv[1], "--port", "0", "--no-browser"]))
