"""An ensemble's positions as an image, at the current zoom, whose size does not grow with the crowd."""

import math
from typing import Any

import numpy as np
from bokeh.models import LinearColorMapper

from dust_app.plots import Updates, source

CELLS = 40_000
# Below this, datashader's cost for each call and its seconds of import outweigh its speed.
MANY_POINTS = 500_000

Box = tuple[float, float, float, float]  # left, bottom, right, top


def density(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, box: Box, shape: tuple[int, int]
) -> np.ndarray:
    """[row, column] the weight of the points in each cell."""
    (left, bottom, right, top), (rows, columns) = box, shape
    if len(x) >= MANY_POINTS:
        import datashader
        import pandas as pd

        points = pd.DataFrame({"x": x, "y": y, "weight": weights}, copy=False)
        canvas = datashader.Canvas(columns, rows, (left, right), (bottom, top))
        return np.nan_to_num(canvas.points(points, "x", "y", datashader.sum("weight")).to_numpy())
    inside = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    if not inside.all():
        x, y, weights = x[inside], y[inside], weights[inside]
    across = np.minimum(((x - left) * (columns / (right - left))).astype(np.int32), columns - 1)
    up = np.minimum(((y - bottom) * (rows / (top - bottom))).astype(np.int32), rows - 1)
    return np.bincount(up * columns + across, weights, rows * columns).reshape(shape)


class Cloud:
    def __init__(self, figure: Any, name: str, colour: str, bounds: Box) -> None:
        self._figure, self._bounds = figure, bounds
        self._source = source(name, "image", "x", "y", "dw", "dh")
        shades = LinearColorMapper(
            palette=[f"{colour}{round(0.62 * i):02x}" for i in range(256)], low=0, high=255
        )
        figure.image("image", "x", "y", "dw", "dh", source=self._source, color_mapper=shades)

    def draw(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray, agents: float) -> Updates:
        """`agents` is the total weight of the points."""
        left, bottom, right, top = box = self._in_view()
        columns = min(max(round(math.sqrt(CELLS * (right - left) / (top - bottom))), 8), CELLS // 8)
        cells = density(x, y, weights, box, (CELLS // columns, columns)).astype(np.float32)
        cells[1:-1] = 0.6 * cells[1:-1] + 0.2 * (cells[2:] + cells[:-2])
        cells[:, 1:-1] = 0.6 * cells[:, 1:-1] + 0.2 * (cells[:, 2:] + cells[:, :-2])
        # The darkest shade is a share of one agent, or in a dense crowd a multiple of the mean.
        darkest = max(0.08, 8 * agents / CELLS)
        image = (255 * np.minimum(cells / darkest, 1) ** 0.65).astype(np.uint8)
        place = {"x": [left], "y": [bottom], "dw": [right - left], "dh": [top - bottom]}
        return {self._source: {"image": [image], **place}}

    def _in_view(self) -> Box:
        across, up = self._figure.x_range, self._figure.y_range
        left, bottom = np.fmax(self._bounds[:2], (across.start, up.start)).tolist()
        right, top = np.fmin(self._bounds[2:], (across.end, up.end)).tolist()
        return (left, bottom, right, top) if left < right and bottom < top else self._bounds
