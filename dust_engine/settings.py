"""A setting is declared once. Checks, widgets, `--set`, TOML and the reference page all read it."""

import difflib
import math
from collections.abc import Iterable, Mapping
from typing import Any, Self

import param

from dust_engine.errors import InputError


class _Number(param.Number):
    __get__ = param.Parameter.__get__  # skips the search for a dynamic value, which the loop would feel


class _Integer(param.Integer):
    __get__ = param.Parameter.__get__


def number(default: float, low: float, high: float, doc: str, unit: str = "", **hints: Any) -> Any:
    """Hints: `label`; `live=True` if it may change mid-run; `slider=(low, high, step)` for the page."""
    return _declare(_Number, default, doc, unit, hints, bounds=(low, high))


def integer(default: int, low: int, high: int, doc: str, unit: str = "", **hints: Any) -> Any:
    return _declare(_Integer, default, doc, unit, hints, bounds=(low, high))


def choice(default: str, options: Iterable[str], doc: str, **hints: Any) -> Any:
    return _declare(param.Selector, default, doc, "", hints, objects=list(options))


def flag(default: bool, doc: str, **hints: Any) -> Any:
    return _declare(param.Boolean, default, doc, "", hints)


def text(default: str, doc: str, **hints: Any) -> Any:
    return _declare(param.String, default, doc, "", hints)


def file(doc: str, **hints: Any) -> Any:
    """A path on the machine that runs DustLab. A browser may neither see nor set it."""
    return text("", doc, file=True, **hints)


def _declare(kind: Any, default: Any, doc: str, unit: str, hints: dict[str, Any], **limits: Any) -> Any:
    label = hints.pop("label", None)
    return kind(default=default, doc=doc, label=label, metadata={"unit": unit, **hints}, **limits)


class Settings(param.Parameterized):
    """Settings that are checked on the way in and never change afterwards."""

    __abstract = True

    @classmethod
    def declared(cls) -> dict[str, Any]:
        return {name: setting for name, setting in cls.param.objects(False).items() if name != "name"}

    @classmethod
    def from_values(cls, section: str, values: Mapping[str, Any]) -> Self:
        """Build from what a person typed. Messages name each key as `section.key`."""
        declared = cls.declared()
        for name in values.keys() - declared.keys():
            known = [f"{section}.{other}" for other in declared]
            raise InputError(f"Unknown setting {section}.{name}. {suggest(f'{section}.{name}', known)}")
        checked = {name: _checked(f"{section}.{name}", declared[name], values[name]) for name in values}
        return cls(**checked)

    def as_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declared()}


def as_typed(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)


def suggest(typed: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(typed.lower(), known, n=1, cutoff=0.8)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}."


def _checked(key: str, setting: Any, value: Any) -> Any:
    if isinstance(setting, param.Boolean):
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return str(value).lower() == "true"
    if isinstance(setting, param.Selector):
        if value not in setting.objects:
            raise InputError(f"{key} cannot be {value!r}. {suggest(str(value), setting.objects)}")
        return value
    if isinstance(setting, param.Number):
        return _checked_number(key, setting, value)
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, not {value!r}.")
    return value


def _checked_number(key: str, setting: Any, value: Any) -> float:
    whole = isinstance(setting, param.Integer)
    low, high = setting.bounds
    try:
        parsed = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        parsed = math.nan
    if not low <= parsed <= high or (whole and not parsed.is_integer()):
        wanted = "a whole number" if whole else "a number"
        raise InputError(f"{key} must be {wanted} from {low:,} to {high:,}, not {value!r}.")
    return int(parsed) if whole else parsed
