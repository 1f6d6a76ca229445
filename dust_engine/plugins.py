"""People's own models: from a Python file, a class, or an installed package's entry point.

A model is code. Only the command line, a Python caller or an entry point names one: nothing here may be
reached with a path from a scenario file, a link or a browser.
"""

import os
import pickle
import re
import sys
import warnings
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

lazy import cloudpickle

from dust_engine.blame import blaming
from dust_engine.errors import InputError
from dust_engine.parts import built_in, built_in_presets
lazy from dust_engine.checker import check_class
lazy from dust_engine.model import Model

ENTRY_POINTS = "dustlab.models"
LARGEST_FILE = 5_000_000

ModelSource = str | os.PathLike[str] | type


class _Added(NamedTuple):
    model: type
    packed: bytes  # all that another process needs to rebuild it


_added: dict[str, _Added] = {}


def names() -> list[str]:
    return list({**_installed(), **_added})


def model_class(name: str) -> Any:
    """Unchecked, if it comes from an entry point."""
    if name in _added:
        return _added[name].model
    point = _installed()[name]
    with blaming(f"The installed model {name}"):
        return _as_model(point.load(), point.value)


def checked_class(name: str) -> Any:
    return _added[name].model if name in _added else _checked_installed(name)


def add_model(source: ModelSource, name: str | None = None) -> str:
    """Check a model, from a Python file or a class, and offer it wherever a model is named.

    Returns its name, which is the file's or the class's unless one is given. Adding it again replaces it.
    """
    name, added = _read(source, name)
    if name in built_in("model") or name in built_in_presets():
        raise InputError(f"DustLab already has a model or preset called {name}. Give yours another name.")
    _refuse_faults(name, added.model)
    _added[name] = added
    return name


def read_model(source: ModelSource) -> tuple[str, type]:
    """A model's name and class, neither checked nor added."""
    if isinstance(source, str) and source in names() and not Path(source).exists():
        return source, model_class(source)
    name, added = _read(source, None)
    return name, added.model


def added() -> dict[str, bytes]:
    """The added models, for `restore` in a worker. A file goes as it was read, whatever has become of it."""
    return {name: one.packed for name, one in _added.items()}


def restore(models: Mapping[str, bytes]) -> None:
    for name, packed in models.items():
        if name not in _added or _added[name].packed != packed:
            content = pickle.loads(packed)
            _added[name] = _Added(content if isinstance(content, type) else _run(name, *content), packed)


def _read(source: ModelSource, name: str | None) -> tuple[str, _Added]:
    if isinstance(source, type):
        model = _as_model(source, source.__name__)
        with blaming(f"Packing {source.__name__} for other processes"):
            packed = cloudpickle.dumps(model)
        return _tidy(name or re.sub(r"(?<=[a-z])(?=[A-Z])", "-", source.__name__)), _Added(model, packed)
    path = Path(source)
    if path.suffix.lower() != ".py":
        raise InputError(
            f"{path.name} is not a Python file (.py). A model that DustLab has is chosen by its name alone, "
            "as in `dustlab run bus`."
        )
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path.name} is too large for a model (over {LARGEST_FILE:,} bytes).")
        content = (path.resolve(), path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    name = _tidy(name or path.stem)
    return name, _Added(_run(name, *content), pickle.dumps(content))


def _tidy(name: str) -> str:
    if not (tidy := "-".join(re.findall(r"[^\W_]+", name.lower()))):
        raise InputError(f"{name!r} cannot name a model. Use letters and digits.")
    return tidy


def _run(name: str, path: Path, code: bytes) -> type:
    own_name = f"dustlab_model_{name.replace('-', '_')}"
    module = module_from_spec(ModuleSpec(own_name, SourceFileLoader(own_name, str(path))))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # it may import its neighbours, which shadow nothing from here
    with blaming(path.name):
        exec(compile(code, path, "exec"), vars(module))
    return _as_model(module, path.name)


def _as_model(found: object, origin: str) -> type:
    """The class itself, or the one model in a module that no other there builds on."""

    def is_model(value: object) -> bool:
        return isinstance(value, type) and issubclass(value, Model)

    own: list[Any] = [found] if is_model(found) else []
    if isinstance(found, ModuleType):
        own = [one for one in vars(found).values() if is_model(one) and one.__module__ == found.__name__]
    last = {one for one in own if not any(one in other.__mro__[1:] for other in own)}
    if not last:
        raise InputError(f"{origin} defines no model. It needs a subclass of dustlab.SimpleModel.")
    if len(last) > 1:
        listed = ", ".join(sorted(one.__name__ for one in last))
        raise InputError(f"{origin} defines several models ({listed}). Give each a file of its own.")
    return last.pop()


@cache
def _installed() -> dict[str, metadata.EntryPoint]:
    return {_tidy(point.name): point for point in metadata.entry_points(group=ENTRY_POINTS)}


@cache
def _checked_installed(name: str) -> Any:
    model = model_class(name)
    _refuse_faults(name, model)
    return model


def _refuse_faults(name: str, model: type) -> None:
    report = check_class(name, model)
    if report.faults:
        raise InputError("\n  ".join([f"The model {name} breaks the contract:", *report.faults]))
    for caution in report.cautions:
        warnings.warn(f"{name}: {caution}", stacklevel=3)
