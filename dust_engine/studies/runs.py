"""One run of a study, as a worker does it."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dust_engine import plugins
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Change, Scenario
from dust_engine.studies.inputs import Inputs, file_keys
from dust_engine.studies.judges import EveryRowJudge, LastReadingJudge, SameRowsJudge, Thinnings


class Recipe(NamedTuple):
    """A scenario as plain values, which any machine can build again."""

    values: dict[str, Any]
    file_settings: dict[str, str]
    files: tuple[str, ...]
    timeline: tuple[Change, ...]

    @classmethod
    def of(cls, scenario: Scenario) -> Recipe:
        values: dict[str, Any] = scenario.values | {"run.threads": 1}
        named = {key: values.pop(key) for key in file_keys(scenario) if values.get(key)}
        return cls(values, named, tuple(map(str, scenario.files)), scenario.timeline)

    @property
    def paths(self) -> list[str]:
        return [*self.files, *self.file_settings.values()]

    def seed(self, repeat: int) -> int:
        """The same in every cell, so that cells are compared on the same truths."""
        return (self.values["run.seed"] + repeat) % 2**31

    def scenario(self, inputs: Inputs, repeat: int) -> Scenario:
        values = self.values | {key: inputs.here(path) for key, path in self.file_settings.items()}
        files = [Path(inputs.here(path)) for path in self.files]
        return Scenario(values | {"run.seed": self.seed(repeat)}, files, self.timeline)

    def identity(self, inputs: Inputs) -> list[Any]:
        """All that decides its results. A file counts by its contents, wherever it is."""
        values = self.values | {key: inputs.digests[path] for key, path in self.file_settings.items()}
        plain = {key: float(one) if isinstance(one, int) else one for key, one in sorted(values.items())}
        return [plain, [inputs.digests[path] for path in self.files], self.timeline]


@dataclass
class Shared:
    """What all of a study's runs have in common."""

    inputs: Inputs
    thinnings: Thinnings | None = None
    every_row: bool = False
    last_reading: bool = False
    models: dict[str, bytes] = field(default_factory=plugins.added)  # the user's own

    def experiment(self, recipe: Recipe, repeat: int) -> Experiment:
        plugins.restore(self.models)
        scenario = recipe.scenario(self.inputs, repeat)
        experiment = Experiment(scenario, recording := self.inputs.recording(scenario))
        if recording and self.thinnings:
            rows = self.thinnings.always_withheld(scenario, recording)
            experiment.judges.append(SameRowsJudge(experiment.model, recording, rows))
        if recording and self.every_row:
            experiment.judges.append(EveryRowJudge(experiment.model))
        if self.last_reading:
            experiment.judges.append(LastReadingJudge(experiment.model))
        return experiment


def score_run(shared: Shared, task: tuple[Recipe, int]) -> dict[str, float]:
    """`readings`, and every score that applies."""
    experiment = shared.experiment(*task)
    for _ in experiment:
        pass
    values = experiment.scores()
    scores = {name: float(values[name]) for name in experiment.described_scores() if values[name] is not None}
    if not all(map(math.isfinite, scores.values())):
        raise InputError("The run blew up: its errors are not finite.")
    return {"readings": experiment.readings} | scores
