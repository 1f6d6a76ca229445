"""What a view is given to draw: one ensemble at one time, and the world around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dust_engine.estimates import Estimate, estimate
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import State


@dataclass
class Scene:
    """The states are the live ones. Read them, and change nothing."""

    experiment: Experiment
    ensemble: State  # the free run, in a pane that shows no data
    moment: Moment | None  # a twin as it is now; in a replay, the latest rows, if there have been any
    readings: Sequence[Observation]  # the latest that the filter was given
    memory: Sequence[Any]  # what `View.remember` kept, oldest first
    selected: int | None  # the slot that was clicked
    fan: bool  # whether the visitor wants a forecast from now
    stage: str  # "forecast", "observe" or "update" while stepping by stages, or else ""

    @property
    def model(self) -> Any:
        return self.experiment.model

    @property
    def time(self) -> float:
        """In ticks."""
        return self.experiment.time

    @property
    def truth(self) -> State | None:
        return self.moment.truth if self.moment else None

    @property
    def free_run(self) -> State:
        return self.experiment.free_run

    @property
    def sightings(self) -> tuple[np.ndarray, np.ndarray]:
        """[reading] slots and [reading, quantity] values of the latest readings that name their agent."""
        named = [reading for reading in self.readings if isinstance(reading, Sighting)]
        slots = np.concatenate([np.empty(0, np.int64), *(one.slots for one in named)])
        values = np.concatenate([np.empty((0, len(self.model.quantities))), *(one.values for one in named)])
        return slots, values

    def estimate(self, slots: np.ndarray) -> Estimate:
        return estimate(self.model, self.ensemble, slots)

    def forecast(self, ticks: int, stops: int = 10) -> Iterator[State]:
        """A copy of the ensemble, now and at even stops up to `ticks` ahead. Read each before the next."""
        state = self.ensemble.copy()
        yield state
        for until in np.unique(np.floor(state.time) + np.ceil(np.linspace(0, ticks, stops + 1)[1:])):
            self.model.step(state, int(until))
            yield state


def band(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[(low, mean, high), ...] the central 90% and the mean of values whose last axis is members."""
    shares = {} if weights.min() == weights.max() else {"weights": weights}
    low, high = np.quantile(values, [0.05, 0.95], axis=-1, method="inverted_cdf", **shares)  # type: ignore[call-overload]
    return np.stack([low, values @ weights, high])
