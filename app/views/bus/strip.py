"""The line laid out straight: buses and their clouds below, and above it what is hidden at each stop."""

from typing import Any

import numpy as np
from bokeh.models import FixedTicker, PrintfTickFormatter

from dust_app import palette
from dust_app.plots import Key, Updates, plot, round_up, source
from dust_app.scene import band
from dust_app.view import Pane
from dust_app.views.bus.route import Route

CLOUD_MEMBERS = 40
# Heights, where the bars above the road reach 1 at most.
ROAD, NO_DATA, BOTTOM = -0.3, -0.62, -0.8


def strip_keys(real: bool, colour: str) -> list[Key]:
    if real:
        return [("bar", colour, "learnt km/h"), ("line", palette.BASELINE, "timetable")]
    return [("bar", colour, "people waiting"), ("line", palette.TRUTH, "true queue")]


class Strip:
    def __init__(self, pane: Pane, real: bool) -> None:
        self.figure: Any = plot(name=pane.named("strip"))
        figure, colour = self.figure, pane.colour
        figure.y_range.update(start=BOTTOM, end=1.08)
        figure.xaxis.ticker.desired_num_ticks = 4
        figure.xaxis.formatter, figure.yaxis.ticker = (
            PrintfTickFormatter(format="%g km"),
            FixedTicker(ticks=[0, 1]),
        )
        self._bars = source(pane.named("bars"), "left", "right", "mean", "low", "high", "x", "actual")
        names = ("stops", "chosen stop", "bus cloud", "free buses", "buses", "true buses")
        self._layers = [source(pane.named(name), "x") for name in names]
        stops, chosen, cloud, free, estimate, truth = self._layers
        self._cloud = cloud
        cloud.data["y"] = np.empty(0, np.float32)
        figure.vspan("x", source=chosen, color=palette.RULE, line_width=13)
        figure.quad(
            "left", "right", "mean", 0, source=self._bars, fill_color=colour, alpha=0.4, line_color=None
        )
        figure.segment("x", "low", "x", "high", source=self._bars, color=colour)
        actual = palette.BASELINE if real else palette.TRUTH
        figure.segment("left", "actual", "right", "actual", source=self._bars, color=actual, line_width=2)
        figure.line("x", ROAD, source=stops, color=palette.WALL, width=3)
        figure.scatter("x", ROAD, source=stops, size=5, fill_color=palette.CARD, line_color=palette.MUTED)
        figure.scatter("x", "y", source=cloud, size=9, fill_color=colour, fill_alpha=0.1, line_color=None)
        figure.scatter("x", NO_DATA, source=free, size=9, marker="triangle", color=palette.FREE)
        figure.scatter("x", ROAD, source=estimate, size=17, fill_color=None, line_color=colour, line_width=2)
        mark = {"marker": "x", "color": palette.DATA, "line_width": 2} if real else {"color": palette.TRUTH}
        figure.scatter("x", ROAD, source=truth, size=8, **mark)

    def draw(self, route: Route) -> Updates:
        _, _, _, free, estimate, truth = self._layers
        scene, state = route.scene, route.state
        draws = (np.arange(CLOUD_MEMBERS) + 0.5) / CLOUD_MEMBERS
        cloud = state["distance"][np.ix_(route.slots, np.searchsorted(state.weights.cumsum(), draws))]
        heights = np.broadcast_to(ROAD + 0.12 * np.sin(1000 * draws), cloud.shape)
        if route.real:
            latest = route.past[np.diff(route.past[:, 1], append=-1) != 0]
            actual = latest[np.isin(latest[:, 1], state.ids[route.slots]), 2]
        else:
            actual = scene.moment.actual.values[:, 0] if scene.moment else np.empty(0)
        return {
            self._cloud: {"x": cloud.ravel() / 1000, "y": heights.ravel()},
            free: {"x": scene.free_run["distance"][route.slots].mean(axis=1) / 1000},
            estimate: {"x": route.distances / 1000},
            truth: {"x": actual / 1000},
            **({} if route.real else self._queues(route)),
        }

    def draw_slowly(self, route: Route, stop: int) -> Updates:
        stops = route.stops / 1000
        margin = 0.02 * (stops[-1] - stops[0])
        return {
            self._layers[0]: {"x": stops},
            self._layers[1]: {"x": stops[stop : stop + 1]},
            self.figure.x_range: (stops[0] - margin, stops[-1] + margin),
            **(self._speeds(route) if route.real else {}),
        }

    def _queues(self, route: Route) -> Updates:
        model, truth, stops = route.model, route.scene.truth, route.stops / 1000
        low, mean, high = band(model.queues(route.state), route.state.weights)
        actual = np.full(len(stops), np.nan) if truth is None else model.queues(truth)[:, 0]
        usual = 1.6 * model.max_demand * model.headway / 60
        top, half = round_up(max(usual, np.nanmax([high, actual]))), 0.25 * stops[1]
        return self._scaled(stops - half, stops + half, top, mean=mean, low=low, high=high, actual=actual)

    def _speeds(self, route: Route) -> Updates:
        stops, learnt = route.stops / 1000, 3.6 * route.model.learnt_speeds(route.state, route.line)
        planned, nothing = np.full(len(learnt), np.nan), np.full(len(learnt), np.nan)
        for run in route.state.ids[route.slots][:1]:
            if (timetable := route.model.runs[run].timetable) is not None:
                seconds = np.diff(timetable)
                planned = 3600 * np.diff(stops) / np.where(seconds > 0, seconds, np.nan)
        top = round_up(min(np.nanmax([*learnt, *planned, 30]), 120))
        return self._scaled(
            stops[:-1], stops[1:], top, mean=learnt, low=nothing, high=nothing, actual=planned
        )

    def _scaled(self, left: np.ndarray, right: np.ndarray, top: float, **heights: np.ndarray) -> Updates:
        bars = {name: height / top for name, height in heights.items()}
        scale = np.full(len(left), top)  # for whoever exports them
        return {
            self._bars: bars | {"left": left, "right": right, "x": (left + right) / 2, "scale": scale},
            (self.figure.yaxis[0], "major_label_overrides"): {1: f"{top:g}"},
        }
