"""What sensors that cannot tell people apart ask of a model: people with an x and a y on a floor."""

from typing import Protocol, runtime_checkable

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.model import Model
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

    def paces(self, state: State) -> np.ndarray:
        """[slot, member] how fast each person is, in standard deviations from the usual."""


def places(model: Model, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[slot, member] x, y and who is present."""
    x, y = (state.agents[field] for field in model.quantity_fields)
    return x, y, np.ascontiguousarray(model.present(state))


def grid_shape(size: tuple[float, float], cells: int) -> tuple[int, int]:
    """Columns and rows of about this many near-square cells."""
    rows = min(max(round((cells * size[1] / size[0]) ** 0.5), 1), cells)
    return round(cells / rows), rows


@kernel
def inside_circles(x: np.ndarray, y: np.ndarray, present: np.ndarray, circles: np.ndarray) -> tuple:
    """[pair] slots, [pair] circles and [pair, member] who is inside, for pairs that hold in any member."""
    pairs = [(0, 0)][:0]
    for slot in range(len(x)):
        left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
        for member in range(x.shape[1]):
            if present[slot, member]:
                left, right = min(left, x[slot, member]), max(right, x[slot, member])
                bottom, top = min(bottom, y[slot, member]), max(top, y[slot, member])
        for circle in range(len(circles)):
            east, north, radius = circles[circle, 0], circles[circle, 1], circles[circle, 2]
            if left - radius <= east <= right + radius and bottom - radius <= north <= top + radius:
                pairs.append((slot, circle))
    slots, which = np.empty(len(pairs), np.int64), np.empty(len(pairs), np.int64)
    inside, kept = np.empty((len(pairs), x.shape[1]), np.bool_), 0
    for slot, circle in pairs:
        east, north, radius = circles[circle, 0], circles[circle, 1], circles[circle, 2]
        anyone = False
        for member in range(x.shape[1]):
            near = (x[slot, member] - east) ** 2 + (y[slot, member] - north) ** 2 <= radius**2
            inside[kept, member] = near & present[slot, member]
            anyone |= inside[kept, member]
        slots[kept], which[kept] = slot, circle
        kept += anyone
    return slots[:kept], which[:kept], inside[:kept]


@kernel
def sum_rows(groups: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """[group, member] the sum of the [row, member] values in each group."""
    sums = np.zeros((count, rows.shape[1]))
    for row, group in enumerate(groups):
        for member in range(rows.shape[1]):
            sums[group, member] += rows[row, member]
    return sums
