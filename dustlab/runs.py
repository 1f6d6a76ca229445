"""A run as pandas tables, with the rows that `dustlab run --out` saves."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dust_engine import plugins
from dust_engine.checker import Report, check_class
from dust_engine.experiment import Experiment
from dust_engine.results import clock_of, columns, rows_by_moment
from dust_engine.scenario import Scenario

File = str | os.PathLike[str]
Source = File | Scenario | type | None


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]  # as `dustlab run --json` prints it
    errors: pd.DataFrame = field(repr=False)  # the scores at each time
    estimates: pd.DataFrame = field(repr=False)  # each agent's mean and spread, before and after each update
    truth: pd.DataFrame | None = field(repr=False)  # a twin's true values at those times
    scenario: Scenario = field(repr=False)


def run(
    scenario: Source = None, settings: Mapping[str, Any] | None = None, data: File | Sequence[File] = ()
) -> Result:
    """Run a preset, a TOML file, a `Scenario` or a model's class, with `settings` by dotted key on top.

    With `data`, replay those files in place of a simulated truth.
    """
    experiment = Experiment(as_scenario(scenario, settings, data))
    model, twin = experiment.model, not experiment.scenario.files
    errors, estimates, truth = [], [], []
    for moment, scores, rows in rows_by_moment(experiment, experiment):
        errors.append(scores)
        estimates += rows
        if twin:
            ids, values = moment.ensemble.ids[moment.actual.slots], moment.actual.values + model.origin
            truth += [(scores[0], *row) for row in zip(ids.tolist(), *values.T.tolist(), strict=True)]
    error_columns, estimate_columns = columns(experiment)

    def table(rows: list[tuple], names: list[str], first_number: int) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names[first_number:], float))
        if not (clock := clock_of(experiment)).per_second:
            frame["time"] = pd.to_datetime(frame["time"], format="ISO8601", utc=bool(clock.offsets))
        return frame

    return Result(
        experiment.summary(),
        table(errors, error_columns, 1),
        table(estimates, estimate_columns, 3),
        table(truth, ["time", "id", *model.quantities], 2) if twin else None,
        experiment.scenario,
    )


def check(model: plugins.ModelSource) -> Report:
    """What a model's file or class `passed`, its `faults` and `cautions`."""
    return check_class(*plugins.read_model(model))


def as_scenario(source: Source, settings: Mapping[str, Any] | None, data: File | Sequence[File]) -> Scenario:
    files = [data] if isinstance(data, str | os.PathLike) else list(data)
    if isinstance(source, Scenario):
        if files:
            raise TypeError("A Scenario already has its files. Give data to Scenario.load.")
        return source.changed(settings or {})
    return Scenario.load(plugins.add_model(source) if isinstance(source, type) else source, settings, files)
