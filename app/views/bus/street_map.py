"""Every line of a replay from above, with the buses where the filter puts them."""

from typing import Any

import numpy as np
from bokeh.models import DataRange1d

from dust_app import palette
from dust_app.plots import Updates, card, heading, plot, source, text, xy
from dust_app.view import Pane
from dust_app.views.bus.route import Route

MOST_POINTS = 300  # of each line


class StreetMap:
    def __init__(self, model: Any, pane: Pane) -> None:
        self._lines = model.lines
        self._points = [self._lines[0].flattened(line.degrees) for line in self._lines]
        ranges = {name: DataRange1d(range_padding=0.08) for name in ("x_range", "y_range")}
        figure = plot(zoom=True, match_aspect=True, min_border_left=6, min_border_right=6, **ranges)
        figure.axis.visible = figure.ygrid.visible = False
        everything = np.concatenate(
            [np.vstack([self._path(line), [np.nan] * 2]) for line in range(len(self._lines))]
        )
        streets = figure.line(*everything.T, color=palette.RULE, width=3)
        for axis_range in ranges.values():
            axis_range.renderers = [streets]
        names = ("map line", "map stop", "map others", "map buses")
        self._line, self._stop, self._others, self._buses = (
            source(pane.named(name), "x", "y") for name in names
        )
        figure.line("x", "y", source=self._line, color=palette.WALL, width=3)
        figure.scatter(
            source=self._stop, size=9, marker="square", fill_color=palette.CARD, line_color=palette.INK
        )
        figure.scatter(source=self._others, size=6, color=palette.MUTED)
        figure.scatter(source=self._buses, size=11, fill_color=pane.colour, line_color=palette.CARD)
        keys = [("dot", pane.colour, "this line"), ("dot", palette.MUTED, "others")]
        self.layout = card(text(heading("Map", keys)), figure, share=2)

    def draw(self, route: Route) -> Updates:
        lines = route.model.run_lines[route.state.ids[route.everywhere]]
        drawn = lines < len(self._lines)  # a feed may bring a line before the plots are built again
        lines, distances = lines[drawn], route.scene.estimate(route.everywhere[drawn]).mean[:, 0]
        places = np.array([self._at(*bus) for bus in zip(lines, distances, strict=True)]).reshape(-1, 2)
        return {self._buses: xy(places[lines == route.line]), self._others: xy(places[lines != route.line])}

    def draw_slowly(self, route: Route, stop: int) -> Updates:
        place = np.array([self._at(route.line, route.stops[stop])])
        return {self._line: xy(self._path(route.line)), self._stop: xy(place)}

    def _at(self, line: int, distance: float) -> list[float]:
        return [float(np.interp(distance, self._lines[line].along, axis)) for axis in self._points[line].T]

    def _path(self, line: int) -> np.ndarray:
        points = self._points[line]
        return np.vstack([points[:: len(points) // MOST_POINTS + 1], points[-1]])
