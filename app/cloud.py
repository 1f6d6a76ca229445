"""An ensemble's positions as an image, at the current zoom, whose size does not grow with the crowd."""

import math
from typing import Any

import numpy as np
from bokeh.models import LinearColorMapper
lazy import datashader
lazy import pandas as pd

from dust_app.limits import allowed
from dust_app.plots import Updates, source
from dust_engine.compiled import kernel

CELLS = allowed.cloud_cells
SPARSE_CONTRAST = 120
# Below this, datashader's cost for each call and its seconds of import would be most of a frame.
MANY_POINTS = 500_000

Box = tuple[float, float, float, float]  # left, bottom, right, top


def density(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, weights: np.ndarray, box: Box, shape: tuple[int, int]
) -> np.ndarray:
    """[row, column] the expected number of agents in each cell, from [slot, member] places."""
    if np.count_nonzero(present) < MANY_POINTS:
        return _count(x, y, np.ascontiguousarray(present), weights, box, np.zeros(shape, np.float32))
    return summed(x, y, present * weights.astype(np.float32), box, shape)


def summed(x: np.ndarray, y: np.ndarray, amounts: np.ndarray, box: Box, shape: tuple[int, int]) -> np.ndarray:
    """[row, column] the total of the amounts at the points in each cell, by datashader."""
    # Datashader compiles again for each other type of column.
    columns = {"x": x, "y": y, "amount": amounts}
    points = pd.DataFrame(
        {name: np.asarray(one, np.float32).ravel() for name, one in columns.items()}, copy=False
    )
    canvas = datashader.Canvas(shape[1], shape[0], box[::2], box[1::2])
    return np.nan_to_num(canvas.points(points, "x", "y", datashader.sum("amount")).to_numpy())


def grid_of(box: Box, cells: int) -> tuple[int, int]:
    """Rows and columns for about this many square cells."""
    left, bottom, right, top = box
    columns = min(max(round(math.sqrt(cells * (right - left) / (top - bottom))), 8), cells // 8)
    return cells // columns, columns


def inside(points: np.ndarray, box: Box) -> np.ndarray:
    (x, y), (left, bottom, right, top) = points.T, box
    return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)


@kernel
def _count(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, weights: np.ndarray, box: Box, cells: np.ndarray
) -> np.ndarray:
    (left, bottom, right, top), (rows, columns) = box, cells.shape
    across, up = columns / (right - left), rows / (top - bottom)
    for slot in range(len(x)):
        for member in range(len(weights)):
            east, north = x[slot, member], y[slot, member]
            if present[slot, member] and left <= east <= right and bottom <= north <= top:
                row, column = int((north - bottom) * up), int((east - left) * across)
                cells[min(row, rows - 1), min(column, columns - 1)] += weights[member]
    return cells


@kernel
def _softened(cells: np.ndarray) -> np.ndarray:
    """Each cell gives a fifth to each neighbour, first up and down and then across."""
    keep, give = np.float32(0.6), np.float32(0.2)
    tall = cells.copy()
    for row in range(1, len(cells) - 1):
        for column in range(cells.shape[1]):
            tall[row, column] = keep * cells[row, column] + give * (
                cells[row - 1, column] + cells[row + 1, column]
            )
    soft = tall.copy()
    for row in range(len(cells)):
        for column in range(cells.shape[1] - 2):
            soft[row, column + 1] = keep * tall[row, column + 1] + give * (
                tall[row, column] + tall[row, column + 2]
            )
    return soft


class Raster:
    """An image in one colour over a floor of some size, whose corner is at `origin` on the plot."""

    def __init__(
        self, figure: Any, name: str, colour: str, origin: np.ndarray, size: Any,
        opacity: int = 160, curve: float = 0.65,
    ) -> None:  # fmt: skip
        """`opacity` is of the darkest shade, out of 255. A `curve` under 1 keeps faint cells in sight."""
        self._figure, self._origin, self._size = figure, origin, size
        self._source = source(name, "image", "x", "y", "dw", "dh")
        shades = [f"{colour}{round(opacity * (level / 255) ** curve):02x}" for level in range(256)]
        mapper = LinearColorMapper(palette=shades, low=0, high=255)
        figure.image("image", "x", "y", "dw", "dh", source=self._source, color_mapper=mapper)

    def in_view(self) -> Box:
        """The part of the floor that the plot shows."""
        across, up = self._figure.x_range, self._figure.y_range
        (east, north), (width, height) = self._origin.tolist(), map(float, self._size)
        # Until the browser has reported them, the ranges are NaN, which `max` and `min` pass over here.
        left, right = max(0.0, across.start - east), min(width, across.end - east)
        bottom, top = max(0.0, up.start - north), min(height, up.end - north)
        return (left, bottom, right, top) if left < right and bottom < top else (0.0, 0.0, width, height)

    def shaded(self, cells: np.ndarray, darkest: float, box: Box) -> Updates:
        image = np.minimum(cells * (255 / darkest) + 0.5, 255).astype(np.uint8)
        (left, bottom, right, top), (east, north) = box, (self._origin + box[:2]).tolist()
        place = {"x": [east], "y": [north], "dw": [right - left], "dh": [top - bottom]}
        return {self._source: {"image": [image], **place}}

    def cleared(self) -> Updates:
        return {self._source: {name: [] for name in ("image", "x", "y", "dw", "dh")}}


class Cloud(Raster):
    def draw(
        self, x: np.ndarray, y: np.ndarray, present: np.ndarray, weights: np.ndarray, box: Box | None = None
    ) -> Updates:
        box = box or self.in_view()
        cells = _softened(
            density(x, y, present, weights, box, grid_of(box, CELLS)).astype(np.float32, copy=False)
        )
        # The darkest shade is a share of one agent, less for a few, whose thin clouds are all there is. In a
        # dense crowd it is a multiple of the mean.
        agents = float(cells.sum())
        darkest = max(SPARSE_CONTRAST * min(agents + 0.5, 20), 8 * agents) / CELLS
        return self.shaded(cells, darkest, box)
