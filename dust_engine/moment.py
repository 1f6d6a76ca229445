"""One stop of the loop: what was read, what may be scored, and the ensembles at that time."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dust_engine.estimates import Comparison
from dust_engine.filter import Diagnostics
from dust_engine.sensor import Observation
from dust_engine.state import State


class Cases(NamedTuple):
    """Values of the model's quantities for some agents."""

    slots: np.ndarray  # [case]
    values: np.ndarray  # [case, quantity]


@dataclass
class Moment:
    """Judges and views see all of this. A filter is handed the ensemble and the observations alone."""

    time: float  # in ticks
    clock: float  # in the data's own time
    ensemble: State  # the live one: the forecast until the update, then the analysis
    free_run: State
    observations: list[Observation]
    actual: Cases  # a twin's truth for everyone present; in a replay, the rows of agents seen before
    truth: State | None = None
    withheld: np.ndarray | None = None  # in a replay, [case] which of `actual` the filter is not given
    newcomers: Cases | None = None  # in a replay, first sightings
    noise: float = 0.0  # the error of `actual`
    updates: bool = True  # false where a replay holds nothing but withheld rows
    forecast: Comparison = field(init=False)  # each of these against `actual`
    analysis: Comparison = field(init=False)
    unfiltered: Comparison = field(init=False)
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    marks: dict[str, tuple[float, float]] = field(default_factory=dict)  # score: (value, weight in the mean)

    def score(self, name: str) -> float | None:
        return self.marks[name][0] if name in self.marks else None
