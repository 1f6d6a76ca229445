"""The examples, from a local server. The real address is never called."""

import json
import socket

import pytest

from dust_app.cli import main
from dust_engine.data.examples import EXAMPLES, Unavailable, fetch_example


@pytest.fixture
def mirror(monkeypatch, tmp_path, local_server):
    monkeypatch.setenv("DUSTLAB_EXAMPLES", str(tmp_path))
    return lambda answer: monkeypatch.setenv("DUSTLAB_EXAMPLES_URL", local_server(answer))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_fetched_once_and_credited(name, mirror, shared_data, capsys):
    asked = []
    mirror(lambda path: asked.append(path) or (200, (shared_data / "tracks" / path[1:]).read_bytes()))
    assert main(["run", "--example", name, "--set", "run.ticks=10", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["error"]["forecast"] > 0
    assert any("Lerner" in line for line in summary["data"]["report"])
    fetch_example(name)
    assert len(asked) == 1
    fetch_example(name).write_text("damaged")
    assert fetch_example(name).stat().st_size > 100_000


@pytest.mark.parametrize(("answer", "cause"), [((200, b"0 1 2 3"), "checksum"), ((503, b""), "answered 503")])
def test_a_bad_download_is_not_kept(answer, cause, mirror, tmp_path):
    mirror(lambda path: answer)
    with pytest.raises(Unavailable, match=cause):
        fetch_example("zara01")
    assert not list(tmp_path.iterdir())


def test_offline_the_dashboard_says_so_and_opens(mirror, monkeypatch, capsys):
    opened = []
    monkeypatch.setattr("dust_app.commands.serve.main", opened.append)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DUSTLAB_EXAMPLES_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert main(["serve", "--example", "zara01"]) == 0
        assert main(["run", "--example", "zara01"]) == 2
    assert [arguments.data for arguments in opened] == [[]]
    assert capsys.readouterr().err.count("seems to be offline") == 2
