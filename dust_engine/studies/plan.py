"""A study's cells, all checked before anything runs."""

import hashlib
import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dust_engine import catalogue
from dust_engine.crowd import Crowd
from dust_engine.errors import InputError
from dust_engine.recording import Recording
from dust_engine.replay import Replay
from dust_engine.scenario import Scenario
from dust_engine.scores import Score
from dust_engine.settings import as_typed
from dust_engine.studies.inputs import Inputs, reading_of
from dust_engine.studies.judges import EveryRowJudge, SameRowsJudge, Thinnings
from dust_engine.studies.measure import ANY_SENSOR, USUAL, shared_measure, twin_scores
from dust_engine.studies.runs import Recipe, Shared
from dust_engine.studies.study import Study

THINNING_KEYS = ("data.every", "sensor.density", "sensor.cameras")
_NOT_VARIED = {
    "model.name": "the errors of two models cannot be compared. Run a sweep for each",
    "run.seed": "each repeat has its own, the same in every cell. Use --repeats",
    "run.threads": "results do not depend on it",
}


class Limits(NamedTuple):
    cells: int = 5_000
    runs: int = 200_000
    agent_members: int | None = None  # in one run of a twin


class Cell(NamedTuple):
    settings: dict[str, Any]  # of the varied keys
    recipe: Recipe | None
    refusal: str = ""


class Axis(NamedTuple):
    key: str
    label: str
    unit: str
    values: list[Any]  # numbers in rising order, and anything else as it was given

    @property
    def numeric(self) -> bool:
        return not isinstance(self.values[0], str | bool)


class Plan:
    def __init__(self, study: Study, limits: Limits | None = None, every_row: bool = False) -> None:
        _check_grid(study, limits or Limits())
        self.study = study
        grid = [dict(zip(study.vary, values, strict=True)) for values in product(*study.vary.values())]
        built = [_build(study, settings) for settings in grid]
        scenarios = [one for one in built if isinstance(one, Scenario)]
        if not scenarios:
            raise InputError(str(built[0]))
        self.first = scenarios[0]  # stands for all, in what no cell can vary
        self.replay = bool(self.first.files)
        if not self.replay and limits and (most := limits.agent_members):
            size = max(one.model.slots * one.filter.members for one in scenarios)
            if size > most:
                raise InputError(
                    f"A run of {size:,} agents over all its members is past the limit here of {most:,}. "
                    "Lower the members or the crowd."
                )
        if self.replay and "sensor.interval" in study.vary:
            raise InputError(
                "sensor.interval does nothing to a file, which has its own times. Vary data.every."
            )
        checked = {key: _checked_values(key, values, scenarios) for key, values in study.vary.items()}
        self.axes = [_axis(key, values, scenarios) for key, values in checked.items()]

        self.recording: Recording | None = None
        thinnings = None
        if self.replay:  # read before the files are hashed, so that a reader's limits come first
            self.recording = self.first.model.read(self.first.files, self.first.data)
            thinnings = self._thinnings(scenarios)
            kinds = {(one.names["sensor"], reading_of(one)): one for one in scenarios}.values()
            scores = [self._file_scores(one, bool(thinnings), every_row) for one in kinds]
        else:
            scores = [twin_scores(one) for one in scenarios]
        name = study.score or self._usual_score(scores)
        if name.startswith("crowd.") and isinstance(self.first.model, Crowd) and not self.replay:
            built = [_with_crowd_scores(one) if isinstance(one, Scenario) else one for one in built]
            scores = [twin_scores(one) for one in built if isinstance(one, Scenario)]
        self.measure = shared_measure(name, scores, self.replay)

        self.cells = []
        for values, one in zip(product(*checked.values()), built, strict=True):
            settings = dict(zip(checked, values, strict=True))
            self.cells.append(
                Cell(settings, None, one) if isinstance(one, str) else Cell(settings, Recipe.of(one))
            )
        paths = {path for cell in self.cells if cell.recipe for path in cell.recipe.paths}
        last_reading = any(one.startswith("last_reading.") for one in (name, *self.measure.beside.values()))
        self.shared = Shared(Inputs(sorted(paths)), thinnings, every_row, last_reading)

    def identity(self) -> list[Any]:
        """All that decides the table, but for the number of repeats."""
        inputs = self.shared.inputs
        cells = [cell.recipe and cell.recipe.identity(inputs) for cell in self.cells]
        code = hashlib.sha256(self.shared.models.get(self.first.names["model"], b"")).hexdigest()
        return [self.measure.name, list(self.study.vary), cells, code]

    def _usual_score(self, scores: Sequence[dict[str, Score]]) -> str:
        differs = len({one.get(USUAL) for one in scores}) > 1 or "sensor.name" in self.study.vary
        return ANY_SENSOR if differs and isinstance(self.first.model, Crowd) and not self.replay else USUAL

    def _thinnings(self, scenarios: Sequence[Scenario]) -> Thinnings | None:
        assert self.recording
        keys = [key for key in THINNING_KEYS if key in self.study.vary]
        named = all(one.sensors["sensor"].names_agents(one.model) for one in scenarios)
        if not keys or not named or self.recording.anonymous or len(set(map(reading_of, scenarios))) > 1:
            return None
        distinct = dict.fromkeys(
            tuple(values[key] for key in keys) for values in (s.values for s in scenarios)
        )
        return Thinnings([dict(zip(keys, values, strict=True)) for values in distinct])

    def _file_scores(self, scenario: Scenario, same_rows: bool, every_row: bool) -> dict[str, Score]:
        recording = self.recording
        if not recording or reading_of(scenario) != reading_of(self.first):
            recording = scenario.model.read(scenario.files, scenario.data)
        replay = Replay(scenario, recording)
        judges = replay.judges()
        judges += [SameRowsJudge(replay.model, recording, np.empty(0))] if same_rows else []
        judges += [EveryRowJudge(replay.model)] if every_row else []
        return {name: score for judge in judges for name, score in judge.scores.items()}


def _check_grid(study: Study, limits: Limits) -> None:
    if not study.vary:
        raise InputError("A sweep needs something to vary, such as --vary sensor.density=0.25,0.5,1.")
    cells = math.prod(map(len, study.vary.values()))
    if cells > limits.cells or cells * study.repeats > limits.runs:
        raise InputError(
            f"{cells:,} cells and {cells * study.repeats:,} runs are past the limit of {limits.cells:,} "
            f"cells and {limits.runs:,} runs. Vary fewer values, or repeat less."
        )
    for key, values in study.vary.items():
        if key in _NOT_VARIED:
            raise InputError(f"{key} cannot be varied: {_NOT_VARIED[key]}.")
        section, _, name = key.partition(".")
        if name == "name":
            if (kind := section.rstrip("0123456789")) not in catalogue.KINDS:
                raise InputError(f"Unknown setting {key}.")
            for value in values:
                catalogue.load(kind, value, section)


def _build(study: Study, settings: dict[str, Any]) -> Scenario | str:
    try:
        return study.scenario_of(settings)
    except InputError as refusal:
        return str(refusal)


def _checked_values(key: str, values: Sequence[Any], scenarios: Sequence[Scenario]) -> list[Any]:
    """A value that its setting can never take is a slip. One that only clashes with others is a cell's."""
    section, _, name = key.partition(".")
    checked = list(values)
    if name != "name":
        part = scenarios[0].parts["model" if section == "truth" else section]
        checked = [getattr(part.from_values(section, {name: value}), name) for value in values]
    seen = set()
    for value in checked:
        if value in seen:
            raise InputError(f"{key} is given the value {as_typed(value)} twice.")
        seen.add(value)
    return checked


def _axis(key: str, values: list[Any], scenarios: Sequence[Scenario]) -> Axis:
    section, _, name = key.partition(".")
    first = scenarios[0]
    if name == "name":
        return Axis(key, section.capitalize(), "", values)
    setting = first.declaration(key)
    label, unit = setting.label, setting.metadata["unit"]
    if name == "noise" and section in first.sensors:
        located = all(one.sensors[section].identifies(one.model) for one in scenarios)
        unit = first.model.unit if located else ""
    if section == "truth":
        label = f"True {label.lower()}"
    elif section[-1].isdigit():
        label = f"{label} of sensor {section[-1]}"
    axis = Axis(key, label, "%" if name == "density" else unit, values)
    return axis._replace(values=sorted(values)) if axis.numeric else axis


def _with_crowd_scores(scenario: Scenario) -> Scenario:
    return (
        scenario.changed({"sensor.score_crowd": True})
        if "sensor.score_crowd" in scenario.values
        else scenario
    )
