"""Every part and preset by name: the built-in ones, and people's own models with their presets."""

from typing import Any

from dust_engine import plugins
from dust_engine.blame import blaming
from dust_engine.errors import InputError
from dust_engine.parts import Entry, built_in, built_in_presets, described, load_built_in, own_presets

KINDS = ("model", "sensor", "filter")


def entries(kind: str) -> dict[str, Entry]:
    return built_in(kind) | {name: _own_entry(name) for name in _own_names(kind)}


def load(kind: str, name: object, section: str = "") -> Any:
    own = [] if name in list(built_in(kind)) else _own_names(kind)  # finding installed ones is slow
    return plugins.checked_class(str(name)) if name in own else load_built_in(kind, name, section, own)


def presets() -> dict[str, str]:
    """Each preset's TOML text, by name."""
    texts: dict[str, str] = {}
    for name in _own_names("model"):
        try:
            with blaming(name):
                texts |= own_presets(name, plugins.model_class(name))
        except InputError:  # a broken package spoils nothing else, and choosing its model gives the cause
            texts |= own_presets(name, object)
    return dict(sorted((texts | built_in_presets()).items()))


def _own_names(kind: str) -> list[str]:
    return [name for name in plugins.names() if name not in built_in(kind)] if kind == "model" else []


def _own_entry(name: str) -> Entry:
    try:
        return described(name, plugins.model_class(name))
    except InputError as refusal:
        return Entry(name, str(refusal))
