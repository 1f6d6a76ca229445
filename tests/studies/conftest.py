import json

import pytest

from dust_app.cli import main
from dust_engine.studies.job import attempt


class Inline:
    """Workers with no processes, for tests of what is computed and not of where."""

    shares_files = True

    def __init__(self, count=1):
        pass

    def start(self, batch):
        for index, task in enumerate(batch.tasks):
            batch.deliver((index, attempt(batch.function, batch.shared, task)))
        return lambda: None

    def close(self):
        pass


@pytest.fixture
def dustlab(capsys, monkeypatch):
    """`dustlab(command)` gives its JSON, or its message if it is refused. It draws no figure."""
    monkeypatch.setattr("dust_app.commands._studies.LocalWorkers", Inline)
    monkeypatch.setattr("dust_app.commands._studies.image", lambda *_: b"")

    def run(command, *more):
        code = main([*command.split(), *map(str, more), "--json"])
        printed = capsys.readouterr()
        assert code in (0, 2) and bool(code) != bool(printed.out)
        return printed.err if code else json.loads(printed.out)

    return run


@pytest.fixture
def walks(tmp_path):
    """Twelve people who cross a hall, seen five times a second."""
    rows = [
        f"{frame / 5},p{who},{(1 + who / 20) * frame / 5:.3f},{who + (who % 3 - 1) * frame / 25:.3f}"
        for frame in range(30)
        for who in range(12)
    ]
    (path := tmp_path / "walks.csv").write_text("\n".join(["time,id,x,y", *rows]))
    return path
