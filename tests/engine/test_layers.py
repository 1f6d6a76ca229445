"""Who may import whom, and who may name a model."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from dust_engine.parts import built_in, built_in_presets

ROOT = Path(__file__).parents[2]
PACKAGES = {"dust_engine": "dust_engine", "dust_app": "app", "dustlab": "dustlab"}
KINDS = ("models", "sensors", "filters")
FOR_ANY_MODEL = (
    *(f"dust_engine.{part}" for part in ("filters", "sensors", "studies", "calibration", "choice")),
    *(f"dust_engine.{part}" for part in ("experiment", "twin", "replay", "scores", "what_if")),
    *(f"dust_app.{part}" for part in ("live", "pages.live", "export", "reports")),
)


@cache
def modules():
    found = {}
    for package, folder in PACKAGES.items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            found[".".join((package, *parts)).removesuffix(".__init__")] = ast.parse(path.read_bytes())
    return found


def imports(node):
    """Every module that running the code may import, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield name if (name := f"{node.module}.{alias.name}") in modules() else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def uses(*importers):
    pairs = [(name, used) for name, tree in modules().items() for used in imports(tree)]
    pairs = [(name, used) for name, used in pairs if name.startswith(importers)]
    assert pairs
    return pairs


def test_there_is_no_import_cycle():
    graph = {name: set(imports(tree)) for name, tree in modules().items()}
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


def test_the_engine_imports_no_page_library():
    page = {"panel", "bokeh", "holoviews", "datashader", "dust_app", "dustlab"}
    assert not [pair for pair in uses("dust_engine") if pair[1].split(".")[0] in page]


@pytest.mark.parametrize("kind", KINDS)
def test_models_sensors_and_filters_import_no_other_kind(kind):
    others = tuple(f"dust_engine.{other}." for other in KINDS if other != kind)
    assert not [pair for pair in uses(f"dust_engine.{kind}") if pair[1].startswith(others)]


def test_what_serves_any_model_neither_imports_nor_names_one():
    own = ("dust_engine.models", "dust_app.views")
    assert not [pair for pair in uses(*FOR_ANY_MODEL) if pair[1].startswith(own)]
    names = {*built_in("model"), *built_in_presets()}
    names.remove("linear")  # also a kind of axis
    named = [
        (name, node.value)
        for name, tree in modules().items()
        for node in ast.walk(tree)
        if name.startswith(FOR_ANY_MODEL) and isinstance(node, ast.Constant) and node.value in names
    ]
    assert not named


def test_tables_are_read_and_workers_started_in_one_place():
    readers = {name for name, used in uses("dust") if used in ("pyarrow.csv", "python_calamine")}
    assert all(name.startswith("dust_engine.data.") for name in readers)
    calls = {
        name
        for name, tree in modules().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr in ("read_csv", "read_excel", "loadtxt", "genfromtxt", "Pool", "ProcessPoolExecutor")
    }
    assert all(name.startswith("dust_engine.data.") for name in calls), calls


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_neither_numba_nor_panel(command):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dust_app", command], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0 and "dust_app.cli" in loaded
    assert not loaded & {"numba", "panel"}
