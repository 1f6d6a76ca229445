import sys
from pathlib import Path

import pytest

from dust_engine import plugins


@pytest.fixture(autouse=True)
def no_added_models(monkeypatch):
    monkeypatch.setattr(plugins, "_added", {})
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def burglary():
    return str(Path(__file__).parents[2] / "examples" / "burglary.py")


@pytest.fixture
def model_file(tmp_path):
    """Writes a sound model, with other lines for its tick or added to its class."""

    def write(tick="state.x += rng.normal(size=state.shape)", extra="", name="my_walk"):
        lines = [
            "import numpy as np",
            "from dustlab import *",
            "class Walk(SimpleModel):",
            "    fields, quantities, agents = (Field('x'),), ('x',), 4",
            "    def start(self, state, rng): state.x = rng.uniform(1, 2, state.shape)",
            f"    def tick(self, state, rng): {tick}",
            *(f"    {line}" for line in extra.splitlines()),
        ]
        path = tmp_path / f"{name}.py"
        path.write_text("\n".join(lines))
        return str(path)

    return write
