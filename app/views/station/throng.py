"""A crowd too large to draw one by one: images of where people truly are, and of the error there."""

import math
from typing import Any

import numpy as np

from dust_app import palette
from dust_app.cloud import CELLS, Box, Raster, grid_of, summed
from dust_app.plots import Key, Updates
from dust_app.view import Pane

DARKEST_ERROR = 20  # metres; the same in both panes and at all times, so that drift shows
PEOPLE_A_CELL = 8  # of the error's image
KEY: Key = ("cloud", palette.ALARM, f"error, 0 to {DARKEST_ERROR}+ m")


class Throng:
    def __init__(self, figure: Any, pane: Pane, origin: np.ndarray, size: Any) -> None:
        self._error = Raster(figure, pane.named("error image"), palette.ALARM, origin, size, 190, curve=1)
        self._truth = Raster(figure, pane.named("truth image"), palette.TRUTH, origin, size, 170, curve=1.3)

    def draw(self, people: np.ndarray, errors: np.ndarray, box: Box, in_view: int) -> Updates:
        """`errors` are of the first so many `people`, and may be empty."""
        x, y = np.ascontiguousarray(people[: len(errors) or None].T, np.float32)
        rows, columns = coarse = grid_of(box, min(in_view // PEOPLE_A_CELL, CELLS // 4))
        finer = round(math.sqrt(2 * CELLS / (rows * columns)))
        counts = summed(x, y, np.ones_like(x), box, (rows * finer, columns * finer))
        updates = self._truth.shaded(counts, 1 + 3 * float(counts.mean()), box)
        if not len(errors):
            return updates | self._error.cleared()
        counts = counts.reshape(rows, finer, columns, finer).sum(axis=(1, 3))
        means = summed(x, y, errors, box, coarse) / np.maximum(counts, 1)
        return updates | self._error.shaded(means, DARKEST_ERROR, box)

    def cleared(self) -> Updates:
        return self._error.cleared() | self._truth.cleared()
