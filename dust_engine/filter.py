"""What a filter is. It sees a model, an ensemble and observations, and never the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dust_engine.model import Model
from dust_engine.sensor import Observation, Sensor
from dust_engine.settings import Settings, integer
from dust_engine.state import State


@dataclass(frozen=True)
class Diagnostics:
    """What one update did. A filter without weights leaves it all out."""

    weights: np.ndarray | None = None  # [row, member] before resampling; each row sums to 1
    slots: np.ndarray | None = None  # [row] whose weights they are, if each agent has its own
    resampled: bool = False

    @property
    def effective_sizes(self) -> np.ndarray | None:
        """[row] how many equal members the weights are worth."""
        return None if self.weights is None else 1 / np.einsum("rm,rm->r", self.weights, self.weights)


class Filter(Settings):
    __abstract = True

    assimilates: ClassVar[bool] = True

    members = integer(
        100, 1, 100_000, "Simulations in the ensemble.", label="Members", slider=(1, 1000, 1)
    )  # fmt: skip

    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        """Refuse a model or a sensor that this filter cannot work with, with the reason."""

    def forecast(self, model: Model, state: State, until: float, threads: int) -> int:
        """Carry the ensemble forward, and count the steps of active agents."""
        return model.step(state, until, threads)

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        """Pull the ensemble towards the observations, in place. There is at least one reading."""
        raise NotImplementedError
