"""Every model, sensor and filter by name. Listing them imports none of them.

A part is a file or folder in the folder of its kind, holding one class of that kind. Its docstring opens
with "Title: summary".
"""

import ast
from functools import cache
from importlib import import_module, resources
from pathlib import Path
from typing import Any, NamedTuple

from dust_engine.errors import InputError
from dust_engine.settings import suggest

KINDS = ("model", "sensor", "filter")


class Entry(NamedTuple):
    title: str
    summary: str


@cache
def entries(kind: str) -> dict[str, Entry]:
    found = {}
    folder = Path(__file__).parent / f"{kind}s"
    for path in [*folder.glob("[a-z]*.py"), *folder.glob("*/__init__.py")]:
        name = path.stem if path.parent == folder else path.parent.name
        if name != "common":
            docstring = ast.get_docstring(ast.parse(path.read_bytes())) or ""
            title, _, summary = docstring.partition("\n")[0].partition(": ")
            found[name.replace("_", "-")] = Entry(title, summary[:1].upper() + summary[1:])
    return dict(sorted(found.items()))


def load(kind: str, name: object, section: str = "") -> Any:
    if not isinstance(name, str) or name not in entries(kind):
        raise InputError(f"{section or kind}.name cannot be {name!r}. {suggest(str(name), entries(kind))}")
    base = getattr(import_module(f"dust_engine.{kind}"), kind.capitalize())
    module = import_module(f"dust_engine.{kind}s.{name.replace('-', '_')}")
    classes = (
        value for value in vars(module).values() if isinstance(value, type) and issubclass(value, base)
    )
    return next(found for found in classes if f"{found.__module__}.".startswith(f"{module.__name__}."))


def presets() -> dict[str, str]:
    """Each preset's TOML text, by name."""
    files = resources.files("dust_assets").joinpath("presets").iterdir()
    texts = {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}
    return dict(sorted(texts.items()))
