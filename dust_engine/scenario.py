"""A scenario: every setting of one run, checked, and the TOML that holds them."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from dust_engine import catalogue
from dust_engine.data.packaged import find_file, portable_name
from dust_engine.errors import InputError
from dust_engine.filter import Filter
from dust_engine.model import Model
from dust_engine.run_settings import MOST_TICKS, RunSettings, check_size
from dust_engine.sensor import Sensor
from dust_engine.settings import suggest
lazy from dust_engine.data.kinds import layout_defaults, model_for

FORMAT = 1
LARGEST_FILE = 5_000_000
SECTIONS = ("model", "truth", "filter", "sensor", "run", "data")
_SENSOR_SECTION = re.compile(r"sensor[2-9]?")


class Change(NamedTuple):
    """A setting that takes a new value just after a tick."""

    tick: float
    key: str
    value: Any


class Scenario:
    """Settings by dotted key, such as `sensor.noise`. A second sensor is `sensor2`, and so on."""

    def __init__(
        self, values: Mapping[str, Any], files: Iterable[Path] = (), timeline: Iterable[Change] = ()
    ) -> None:
        self.files = tuple(files)
        typed = _by_section(values)
        self.names = {section: typed[section].pop("name", None) for section in typed if _kind(section)}
        self.parts: dict[str, Any] = {
            section: catalogue.load(_kind(section), name, section).from_values(section, typed[section])
            for section, name in self.names.items()
        }
        self.model: Model = self.parts["model"]
        self.filter: Filter = self.parts["filter"]
        self.sensors: dict[str, Sensor] = {
            section: self.parts[section] for section in sorted(self.parts) if _kind(section) == "sensor"
        }
        self.run = self.parts["run"] = RunSettings.from_values("run", typed["run"])
        self.data = self.parts["data"] = self.model.data_settings.from_values("data", typed["data"])
        self.truth = type(self.model).from_values("truth", typed["model"] | typed["truth"])
        self._truth_values = {name: getattr(self.truth, name) for name in typed["truth"]}
        self._check(typed)
        self.timeline = tuple(sorted(map(self.checked_change, timeline), key=lambda change: change.tick))

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        data: Sequence[str | os.PathLike[str]] = (),
    ) -> Scenario:
        """A preset or a TOML file, with `settings` on top, replaying the `data` files if there are any.

        What a file leaves out comes from its model's preset, unless it is `complete`, as a saved one is.
        If no model is named, `data` chooses it.
        """
        settings = dict(settings or {})
        presets = catalogue.presets()
        own = _Document({}, (), ())
        if source is not None and str(source) not in presets:
            own, source = _read_file(Path(source), presets), None
        name = settings.get("model.name", own.values.get("model.name"))
        files = tuple(Path(path).resolve() for path in data) or own.files
        if own.complete and name == own.values.get("model.name") and bool(files) == bool(own.files):
            return cls(_with_whole_paths(_overlay(own.values, settings), Path()), files, own.timeline)
        suited = {}
        if files:
            name = model_for(files) if name is None and source is None else name
            suited = layout_defaults(files[0])
        if name is not None:
            catalogue.load("model", name)
        preset = _parse(presets[str(source or name or "station")], "The preset", Path())
        if name not in (None, preset.values["model.name"]):
            preset = _parse(presets[name], "The preset", Path())
        if files or preset.files:
            preset = _for_replay(preset, own_files=not files)
        values, files = preset.values | suited, files or preset.files
        if own.values.keys() & {"sensor.name"}:
            values = {key: value for key, value in values.items() if not re.match(r"sensor\d", key)}
        values = _with_whole_paths(_overlay(_overlay(values, own.values), settings), Path())
        return cls(values, files, own.timeline or preset.timeline)

    @property
    def values(self) -> dict[str, Any]:
        """Every setting, defaults included."""
        values: dict[str, Any] = {}
        for section, part in self.parts.items():
            if section != "data" or self.files:
                named = {"name": self.names[section]} if section in self.names else {}
                values |= {f"{section}.{name}": value for name, value in (named | part.as_values()).items()}
        return values | {f"truth.{name}": value for name, value in self._truth_values.items()}

    def declaration(self, key: str) -> Any:
        """The `param` behind a key, with its bounds, doc and `metadata`."""
        section, _, name = key.partition(".")
        part = self.parts.get("model" if section == "truth" else section)
        if part is None or name not in part.declared():
            raise InputError(f"Unknown setting {key}. {suggest(key, self.values)}")
        return part.declared()[name]

    def changed(self, settings: Mapping[str, Any], timeline: Iterable[Change] | None = None) -> Scenario:
        """A copy with other settings. A sensor named `None` is taken away."""
        timeline = self.timeline if timeline is None else timeline
        return Scenario(_overlay(self.values, settings), self.files, timeline)

    def checked_change(self, change: Change) -> Change:
        if not self.declaration(change.key).metadata.get("live"):
            raise InputError(f"{change.key} cannot change during a run.")
        if not isinstance(change.tick, int | float) or not 0 <= change.tick <= MOST_TICKS:
            raise InputError(f"A change needs a tick from 0 to {MOST_TICKS:,}, not {change.tick!r}.")
        section, _, name = change.key.partition(".")
        part = self.parts[section].from_values(section, {name: change.value})
        return change._replace(value=getattr(part, name))

    def to_toml(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, "complete": True}
        document |= {section: table for section, table in _by_section(self.values).items() if table}
        if self.files:
            document["data"]["files"] = [portable_name(path) for path in self.files]
        if self.timeline:
            document["timeline"] = [change._asdict() for change in self.timeline]
        return tomli_w.dumps(document)

    def _check(self, typed: dict[str, dict[str, Any]]) -> None:
        for name, value in self._truth_values.items():
            if self.files:
                raise InputError(
                    f"truth.{name} has no meaning with a data file, which has no simulated truth."
                )
            if self.model.declared()[name].metadata.get("fixed") and value != getattr(self.model, name):
                raise InputError(f"truth.{name} cannot differ from model.{name}. Set model.{name} for both.")
        if not self.files:
            for name in typed["data"]:
                raise InputError(f"data.{name} needs a file to replay. Add --data FILE.")
            if not self.run.ticks:
                raise InputError("run.ticks must be at least 1 unless a file is replayed.")
            self.model.check()
            self.truth.check()
            check_size(self.model.slots, self.filter.members)
        elif len(self.sensors) > 1 or not self.sensors["sensor"].identifies(self.model):
            raise InputError(
                "A file is replayed through one sensor that reads agents one by one, as its rows do. "
                "Leave out sensor.name and any further sensor."
            )
        for sensor in self.sensors.values():
            sensor.check(self.model)
        self.filter.check(self.model, list(self.sensors.values()))


def _kind(section: str) -> str:
    """Which part of the catalogue a section's `name` comes from, if any."""
    if _SENSOR_SECTION.fullmatch(section):
        return "sensor"
    return section if section in ("model", "filter") else ""


def _by_section(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for key, value in values.items():
        section, _, name = key.partition(".")
        if not name or not (section in SECTIONS or _kind(section)):
            starts = ", ".join(f"{known}." for known in SECTIONS)
            raise InputError(f"Unknown setting {key}. A key starts with one of: {starts}")
        sections.setdefault(section, {})[name] = value
    return sections


def _overlay(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """`top` over `base`. Naming another part drops the old one's own settings."""
    if top.get("model.name", base["model.name"]) != base["model.name"]:
        catalogue.load("model", top["model.name"])
        base = _parse(catalogue.presets()[top["model.name"]], "The preset", Path()).values
    merged = dict(base)
    for section, _, name in (key.partition(".") for key in top):
        if name == "name" and _kind(section) and top[f"{section}.name"] != base.get(f"{section}.name"):
            common = Filter if section == "filter" else Sensor
            kept = {f"{section}.{setting}" for setting in common.declared() if top[f"{section}.name"]}
            merged = {k: v for k, v in merged.items() if k in kept or not k.startswith(f"{section}.")}
    return merged | {key: value for key, value in top.items() if value is not None}


class _Document(NamedTuple):
    values: dict[str, Any]
    files: tuple[Path, ...]
    timeline: tuple[Change, ...]
    complete: bool = False


class Written(NamedTuple):
    """A scenario's TOML as it was written. No name in it has been looked up."""

    values: dict[str, Any]
    files: list[str]
    timeline: tuple[Change, ...]
    complete: bool  # it takes nothing from a preset
    page: Any  # how the live page shows it


def _for_replay(preset: _Document, own_files: bool) -> _Document:
    """What a preset says of its simulated truth, or of its own files, is not true of other files."""
    defaults = {**catalogue.load("model", preset.values["model.name"]).replay_defaults, "run.ticks": 0}
    values = _overlay(preset.values, defaults)
    if own_files:
        return preset._replace(values=_overlay(values, preset.values))
    stale = ("truth.", "data.") if preset.files else ("truth.",)
    kept = {key: value for key, value in values.items() if key in defaults or not key.startswith(stale)}
    return _Document(kept, (), tuple(one for one in preset.timeline if not one.key.startswith(stale)))


def _read_file(path: Path, presets: Iterable[str]) -> _Document:
    if not path.is_file():
        raise InputError(
            f"There is no preset or scenario file called {path.name}. {suggest(path.name, presets)}"
        )
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path.name} is too large for a scenario (over {LARGEST_FILE:,} bytes).")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"), path.name, path.parent)
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name} cannot be read as UTF-8 text.") from error


def _parse(text: str, name: str, folder: Path) -> _Document:
    written = parse_document(text, name)
    files = tuple(find_file(file, folder) for file in written.files)
    return _Document(_with_whole_paths(written.values, folder), files, written.timeline, written.complete)


def parse_document(text: str, name: str) -> Written:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not a valid TOML scenario: {error}.") from error
    if document.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{name} is not in scenario format {FORMAT}. It may need a newer DustLab.")
    document.pop("summary", None)
    complete, page = document.pop("complete", False) is True, document.pop("page", {})
    try:
        timeline = tuple(Change(**{**row, "key": str(row["key"])}) for row in document.pop("timeline", []))
    except (TypeError, KeyError) as error:
        raise InputError(
            f"Each [[timeline]] entry in {name} needs just a tick, a key and a value."
        ) from error
    values: dict[str, Any] = {}
    for section, table in document.items():
        is_table = isinstance(table, dict)
        values |= (
            {f"{section}.{key}": value for key, value in table.items()} if is_table else {section: table}
        )
    files = values.pop("data.files", [])
    if not isinstance(files, list) or not all(isinstance(file, str) for file in files):
        raise InputError(f"data.files in {name} must be a list of file names.")
    if not values:
        raise InputError(f"{name} holds no settings.")
    if complete and "model.name" not in values:
        raise InputError(f"{name} is marked complete, but has no model.name.")
    return Written(values, files, timeline, complete, page)


def _with_whole_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Anchor file settings, so that a saved scenario opens from any folder."""
    model = catalogue.load("model", values.get("model.name", "station"))
    for name, setting in model.declared().items():
        path = values.get(f"model.{name}")
        if setting.metadata.get("file") and path and isinstance(path, str | Path):
            values[f"model.{name}"] = str((folder / path).resolve())
    return values
