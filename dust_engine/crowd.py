"""What sensors that cannot tell people apart ask of a model: people with an x and a y on a floor."""

from typing import Protocol, runtime_checkable

import numpy as np

from dust_engine.state import State


@runtime_checkable
class Crowd(Protocol):
    @property
    def floor_size(self) -> tuple[float, float]:
        """Width and height, from the origin."""

    @property
    def gate_lines(self) -> np.ndarray:
        """[gate, (x0, y0, x1, y1)] the ways out."""

    def departures(self, state: State, after: float) -> np.ndarray:
        """[slot, member] the gate of each person who has left since a tick, or -1."""
