"""An ensemble's positions as an image, at the current zoom, whose size does not grow with the crowd."""

import math
from typing import Any

import numpy as np
from bokeh.models import LinearColorMapper

from dust_app.plots import Updates, source
from dust_engine.compiled import kernel

CELLS = 30_000
# Below this, datashader's cost for each call and its seconds of import would be most of a frame.
MANY_POINTS = 500_000

Box = tuple[float, float, float, float]  # left, bottom, right, top


def density(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, weights: np.ndarray, box: Box, shape: tuple[int, int]
) -> np.ndarray:
    """[row, column] the expected number of agents in each cell, from [slot, member] places."""
    if np.count_nonzero(present) < MANY_POINTS:
        return _count(x, y, np.ascontiguousarray(present), weights, box, np.zeros(shape, np.float32))
    import datashader
    import pandas as pd

    columns = {"x": x, "y": y, "weight": present * weights.astype(np.float32)}
    points = pd.DataFrame({name: column.ravel() for name, column in columns.items()}, copy=False)
    canvas = datashader.Canvas(shape[1], shape[0], box[::2], box[1::2])
    return np.nan_to_num(canvas.points(points, "x", "y", datashader.sum("weight")).to_numpy())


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


class Cloud:
    """For a floor of some size, whose corner is at `origin` on the plot."""

    def __init__(self, figure: Any, name: str, colour: str, origin: np.ndarray, size: Any) -> None:
        self._figure, self._origin, self._size = figure, origin, size
        self._source = source(name, "image", "x", "y", "dw", "dh")
        # The curve keeps a thin cloud in sight beside a dense one.
        shades = [f"{colour}{round(160 * (level / 255) ** 0.65):02x}" for level in range(256)]
        mapper = LinearColorMapper(palette=shades, low=0, high=255)
        figure.image("image", "x", "y", "dw", "dh", source=self._source, color_mapper=mapper)

    def draw(self, x: np.ndarray, y: np.ndarray, present: np.ndarray, weights: np.ndarray) -> Updates:
        left, bottom, right, top = box = self._in_view()
        columns = min(max(round(math.sqrt(CELLS * (right - left) / (top - bottom))), 8), CELLS // 8)
        cells = density(x, y, present, weights, box, (CELLS // columns, columns))
        cells[1:-1] = 0.6 * cells[1:-1] + 0.2 * (cells[2:] + cells[:-2])
        cells[:, 1:-1] = 0.6 * cells[:, 1:-1] + 0.2 * (cells[:, 2:] + cells[:, :-2])
        # The darkest shade is a share of one agent, or in a dense crowd a multiple of the mean.
        darkest = max(0.08, 8 * float(cells.mean()))
        image = np.minimum(cells * (255 / darkest) + 0.5, 255).astype(np.uint8)
        east, north = (self._origin + box[:2]).tolist()
        place = {"x": [east], "y": [north], "dw": [right - left], "dh": [top - bottom]}
        return {self._source: {"image": [image], **place}}

    def _in_view(self) -> Box:
        across, up = self._figure.x_range, self._figure.y_range
        low = np.fmax(0, np.subtract((across.start, up.start), self._origin))
        high = np.fmin(self._size, np.subtract((across.end, up.end), self._origin))
        if not (low < high).all():
            low, high = np.zeros(2), np.array(self._size, float)
        return (*low.tolist(), *high.tolist())
