"""The built-in models, sensors, filters and analyses by name. Listing them imports none of them.

A part is a file or folder in the folder of its kind, holding one class of that kind. Its docstring opens
with "Title: summary".
"""

import ast
import sys
from collections.abc import Sequence
from functools import cache
from importlib import import_module, resources
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from dust_engine.errors import InputError
from dust_engine.settings import suggest

USUAL_PRESET = {"sensor.name": "tracks", "filter.name": "enkf", "run.ticks": 200}


class Entry(NamedTuple):
    title: str
    summary: str


def plural(kind: str) -> str:
    return "analyses" if kind == "analysis" else f"{kind}s"


@cache
def built_in(kind: str) -> dict[str, Entry]:
    found = {}
    folder = Path(__file__).parent / plural(kind)
    for path in [*folder.glob("[a-z]*.py"), *folder.glob("*/__init__.py")]:
        name = path.stem if path.parent == folder else path.parent.name
        if name != "common" and not name.startswith("_"):
            found[name.replace("_", "-")] = _entry(name, ast.get_docstring(ast.parse(path.read_bytes())))
    return dict(sorted(found.items()))


def load_built_in(kind: str, name: object, section: str = "", others: Sequence[str] = ()) -> Any:
    """`others` are further names to suggest."""
    if not isinstance(name, str) or name not in built_in(kind):
        advice = suggest(str(name), [*built_in(kind), *others])
        advice += " Add a model of your own with --model FILE." if kind == "model" else ""
        raise InputError(f"{section or kind}.name cannot be {name!r}. {advice}")
    base = getattr(import_module(f"dust_engine.{kind}"), kind.capitalize())
    module = import_module(f"dust_engine.{plural(kind)}.{name.replace('-', '_')}")
    classes = (
        value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)
    )
    return next(found for found in classes if f"{found.__module__}.".startswith(f"{module.__name__}."))


def built_in_presets() -> dict[str, str]:
    files = resources.files("dust_assets").joinpath("presets").iterdir()
    return {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}


def own_presets(name: str, model: type) -> dict[str, str]:
    """The TOML of a model's `preset`, under its own name, and of each of its `scenes` on top of that."""
    scenes: dict[str, Any] = {
        f"{name}-{scene}": values for scene, values in getattr(model, "scenes", {}).items()
    }
    usual = {"summary": described(name, model).summary, **USUAL_PRESET, **getattr(model, "preset", {})}
    texts = {}
    scenes = {name: {}, **scenes}
    for scene, values in scenes.items():
        document: dict[str, Any] = {}
        for key, value in {**usual, **values, "model.name": name}.items():
            section, _, setting = key.rpartition(".")
            plain = value.item() if hasattr(value, "item") else value  # TOML knows no NumPy numbers
            (document.setdefault(section, {}) if section else document)[setting] = plain
        texts[scene] = tomli_w.dumps(document)
    return texts


def described(name: str, model: type) -> Entry:
    if model is object:
        return Entry(name, "This model cannot be loaded.")
    module = sys.modules.get(model.__module__) if model.__module__ != "__main__" else None
    return _entry(name, model.__doc__ or (module.__doc__ if module else None))


def _entry(name: str, docstring: str | None) -> Entry:
    line = (docstring or "").strip().partition("\n")[0]
    title, colon, summary = line.partition(": ")
    if not colon:
        title, summary = name.replace("-", " ").capitalize(), line
    return Entry(title, summary[:1].upper() + summary[1:])
