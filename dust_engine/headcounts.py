"""Observations of a crowd that name no one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dust_engine.crowd import inside_circles, places, sum_rows
from dust_engine.model import Model
from dust_engine.sensor import Observation
from dust_engine.state import State


@dataclass
class Headcounts(Observation):
    """Each reading is a number of people."""

    circles: np.ndarray  # [reading, (x, y, radius)] where they were counted

    def counted(self, model: Any, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[pair] slots, [pair] readings and [pair, member] whether that person adds to that reading."""
        raise NotImplementedError

    def predict(self, model: Model, state: State) -> np.ndarray:
        _, readings, counted = self.counted(model, state)
        return sum_rows(readings, counted, len(self))[:, None]

    def footprints(self) -> tuple[np.ndarray, np.ndarray]:
        return self.circles[:, :2], self.circles[:, 2]

    def agent_log_likelihoods(self, model: Model, state: State) -> tuple[np.ndarray, np.ndarray]:
        slots, readings, counted = self.counted(model, state)
        chances = counted @ state.weights
        doubts = chances * (1 - chances)
        others = np.bincount(readings, chances, len(self))[readings] - chances
        variance = np.bincount(readings, doubts, len(self))[readings] - doubts + self.noise[readings] ** 2
        # The log of a Gaussian's ratio, for one more person against none.
        gain = (self.values[readings, 0] - others - 0.5) / variance
        people, person = np.unique(slots, return_inverse=True)
        return people, sum_rows(person, counted * gain[:, None], len(people))


@dataclass
class ZoneCounts(Headcounts):
    """People in each circle now."""

    def counted(self, model: Any, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return inside_circles(*places(model, state), self.circles)


@dataclass
class GateCounts(Headcounts):
    """People who have left by each gate since a tick."""

    gates: np.ndarray  # [reading]
    after: float

    def counted(self, model: Any, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        taken = model.departures(state, self.after)
        reading_of = np.full(len(model.gate_lines) + 1, -1)
        reading_of[self.gates] = np.arange(len(self))
        readings = reading_of[taken]
        slots, members = (readings >= 0).nonzero()
        slots, which = np.divmod(np.unique(slots * len(self) + readings[slots, members]), max(len(self), 1))
        return slots, which, readings[slots] == which[:, None]


@dataclass
class Points(Observation):
    """Where people were seen, with some missed and some imagined."""
