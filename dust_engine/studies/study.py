"""A study as a person states it: a scenario, what to vary, how often, and the error to reach."""

import csv
import io
import math
import shlex
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dust_engine import catalogue
from dust_engine.data.packaged import find_file
from dust_engine.errors import InputError
from dust_engine.scenario import LARGEST_FILE, Scenario
from dust_engine.settings import as_typed, suggest
from dust_engine.studies.ready import ready_studies

MOST_REPEATS = 1_000
_ENTRIES = {
    "title": str, "summary": str, "scenario": str, "data": list, "set": dict, "vary": dict,
    "repeats": int, "target": int | float, "score": str,
}  # fmt: skip


@dataclass(frozen=True)
class Study:
    scenario: str | None = None  # a preset's name or a TOML file
    settings: Mapping[str, Any] = field(default_factory=dict)
    data: Sequence[str] = ()
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    repeats: int = 10
    target: float | None = None
    score: str | None = None  # by default error.analysis, or a score that every cell shares

    def __post_init__(self) -> None:
        if not 1 <= self.repeats <= MOST_REPEATS:
            raise InputError(f"Repeats must be from 1 to {MOST_REPEATS:,}, not {self.repeats}.")
        if self.target is not None and not 0 < self.target < math.inf:
            raise InputError(f"The target must be an error above 0, not {self.target:g}.")

    @classmethod
    def load(cls, source: str | None) -> Study:
        """A ready-made study or a study's TOML file. Any other source is the scenario of an empty study."""
        ready, presets = ready_studies(), catalogue.presets()
        if source in ready:
            return _parse(ready[source], source, Path())
        if source is None or source in presets:
            return cls(source)
        path = Path(source)
        if not path.is_file():
            known = suggest(path.name, [*ready, *presets])
            raise InputError(f"There is no study, preset or scenario file called {path.name}. {known}")
        try:
            document = (
                tomllib.loads(path.read_text("utf-8-sig")) if path.stat().st_size <= LARGEST_FILE else {}
            )
        except OSError, ValueError:
            document = {}  # `Scenario.load` names the fault
        return _parse(document, path.name, path.parent) if "vary" in document else cls(source)

    def changed(
        self, settings: Mapping[str, Any], vary: Iterable[tuple[str, Sequence[Any]]] = (), **others: Any
    ) -> Study:
        """With more on top, where `others` that are None stay. Setting a varied key holds it still."""
        varied: dict[str, Sequence[Any]] = {}
        for key, values in vary:
            if key in varied or key in settings:
                raise InputError(f"{key} is {'varied twice' if key in varied else 'both set and varied'}.")
            varied[key] = values
        return replace(
            self,
            settings={
                key: value for key, value in {**self.settings, **settings}.items() if key not in varied
            },
            vary={key: values for key, values in self.vary.items() if key not in settings} | varied,
            **{name: value for name, value in others.items() if value is not None},
        )

    def scenario_of(self, cell: Mapping[str, Any]) -> Scenario:
        """What `dustlab run` would run with the study's settings and these."""
        return Scenario.load(self.scenario, self.settings_of(cell), self.data)

    def settings_of(self, cell: Mapping[str, Any]) -> dict[str, Any]:
        """Where filters or sensors are compared, a setting that only some of them have goes to those."""
        settings = dict(self.settings)
        for key in cell.keys() & self.vary.keys():
            section, _, name = key.partition(".")
            if name == "name":
                kind = section.rstrip("0123456789")
                has = {one: catalogue.load(kind, one, section).declared().keys() for one in self.vary[key]}
                for foreign in set().union(*has.values()) - has[cell[key]]:
                    settings.pop(f"{section}.{foreign}", None)
        return settings | dict(cell)

    def command(self, name: str = "sweep", *more: str) -> str:
        """The command line that repeats it."""
        words = ["dustlab", name, *([self.scenario] if self.scenario else [])]
        for path in self.data:
            words += ["--data", path]
        for key, value in self.settings.items():
            words += ["--set", f"{key}={as_typed(value)}"]
        for key, values in self.vary.items():
            words += ["--vary", f"{key}={join_values(values)}"]
        for option in "repeats", "target", "score":
            if (value := getattr(self, option)) is not None:
                words += [f"--{option}", as_typed(value)]
        return shlex.join([*words, *more])


def split_values(key: str, typed: str) -> list[str]:
    """A,B,C. A value that has commas of its own goes in double quotes."""
    try:
        values = [value.strip() for value in next(csv.reader([typed], skipinitialspace=True))]
    except csv.Error:
        values = []
    if not values or not all(values):
        raise InputError(f"{key} needs values with commas between them, and none empty.")
    return values


def join_values(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(as_typed, values))
    return line.getvalue()


def _parse(document: dict[str, Any], name: str, folder: Path) -> Study:
    for key, value in document.items():
        if key not in _ENTRIES:
            raise InputError(f"A study has no {key!r}, as {name} does. {suggest(key, _ENTRIES)}")
        if isinstance(value, bool) or not isinstance(value, _ENTRIES[key]):  # type: ignore[arg-type]
            raise InputError(f"{key} in {name} cannot be {value!r}.")
    vary, settings = _dotted(document["vary"]), _dotted(document.get("set", {}))
    for key, values in vary.items():
        if not isinstance(values, list) or not values or any(isinstance(one, list | dict) for one in values):
            raise InputError(f"{key} under [vary] in {name} must be a list of values.")
    scenario = document.get("scenario")
    if scenario is not None and scenario not in catalogue.presets():
        scenario = str(folder / scenario)
    data = [str(find_file(str(file), folder)) for file in document.get("data", ())]
    options = {key: document.get(key) for key in ("repeats", "target", "score")}
    return Study(scenario, data=data).changed(settings, vary.items(), **options)


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `sensor.noise = 1` as a table in a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = value.items() if isinstance(value, dict) else ()
        flat |= {f"{key}.{name}": one for name, one in inner} or {key: value}
    return flat
