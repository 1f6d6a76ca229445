"""The commands in the manual's pages on data and feeds."""

import re
import shlex
from pathlib import Path

import pytest

from dust_app.cli import _parser, main

DOCS = Path(__file__).parents[2] / "docs"
PAGES = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("data.md", "feeds.md"))
COMMANDS = [
    shlex.split(line.partition("dustlab ")[2], comments=True)
    for block in re.findall(r"```sh\n(.*?)```", PAGES, re.S)
    for line in block.splitlines()
]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_commands(words, tmp_path, shared_data, monkeypatch, capsys):
    """Those on files are run. Pipes, addresses and downloads have tests of their own, with local servers."""
    arguments = _parser().parse_args(words)
    if arguments.example or arguments.feed not in (None, "tracks.csv"):
        assert arguments.command in ("run", "serve")
        return
    monkeypatch.chdir(tmp_path)
    Path("tracks.csv").write_text(re.search(r"```csv\n(.*?)```", PAGES, re.S)[1])
    words = [str(shared_data / "tracks" / word) if "zara" in word else word for word in words]
    assert main(["run", *words[1:], "--set=run.ticks=10", *["--give-up=0.3"] * bool(arguments.feed)]) == 0
    assert "error of the forecast" in capsys.readouterr().out
