"""What is loaded before the first paint, and where compiled code goes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import dust_engine
from dust_app.warm_up import warm_up

KERNEL = """
import numpy as np
from dust_engine.estimates import _moments
_moments(np.ones((1, 1, 2)), np.zeros(1, int), np.zeros(1, int), np.ones(2))
print(_moments.py_func.__code__.co_filename, sum(_moments.stats.cache_hits.values()))
"""


def python(code, **options):
    return subprocess.run(
        [sys.executable, "-B", "-c", code], capture_output=True, text=True, check=True, **options
    ).stdout


def test_the_server_can_listen_before_any_heavy_import():
    loaded = python("import sys, dust_app.cli, dust_app.commands.serve; print(*sys.modules)").split()
    assert "tornado" in loaded
    assert not {"numba", "panel", "bokeh", "pandas", "scipy", "datashader"} & set(loaded)


def test_kernels_are_cached_with_nothing_written_to_the_install(tmp_path):
    install = tmp_path / "dust_engine"
    shutil.copytree(Path(dust_engine.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    (install / "__pycache__").touch()  # a file in its place stops even an administrator from writing there
    before = set(install.rglob("*"))
    home = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    python(KERNEL, cwd=tmp_path, env=os.environ | home)
    assert python(KERNEL, cwd=tmp_path, env=os.environ | home).split() == [str(install / "estimates.py"), "1"]
    assert set(install.rglob("*")) == before


def test_warming_up_runs_every_filter_that_suits_a_model():
    ran = warm_up(["lorenz63", "station-million"])
    assert {("lorenz63", name) for name in ("pf", "enkf", "ukf")} <= set(ran)
    assert ("lorenz63", "kalman") not in ran and all(model == "lorenz63" for model, _ in ran)
