"""A twin's loads and traffic speed, as inferred and as they are."""

import numpy as np
from bokeh.models import SingleIntervalTicker

from dust_app import palette
from dust_app.plots import Updates, card, column, heading, plot, round_range, round_up, source, text
from dust_app.scene import band
from dust_app.view import Pane
from dust_app.views.bus.diagram import PAST_SECONDS
from dust_app.views.bus.route import Route
from dust_engine.moment import Moment


def traffic_of(moment: Moment) -> list[float]:
    """(low, mean, high, truth, no data) km/h, averaged over the buses on the road."""
    assert moment.truth is not None
    slots, states = moment.actual.slots, (moment.truth, moment.free_run)
    inferred = band(moment.ensemble["traffic"][slots], moment.ensemble.weights).mean(axis=1)
    return [3.6 * speed for speed in (*inferred, *(state["traffic"][slots].mean() for state in states))]


class Hidden:
    def __init__(self, pane: Pane) -> None:
        self._load_plot, self._traffic_plot = loads, traffic = (
            plot(min_border_left=34),
            plot(min_border_left=34),
        )
        self._loads = source(pane.named("loads"), "x", "low", "mean", "high", "truth")
        self._traffic = source(pane.named("traffic"), "x", "low", "mean", "high", "truth", "free")
        loads.xaxis.ticker = SingleIntervalTicker(interval=2, num_minor_ticks=0)
        loads.vbar("x", 0.6, "mean", source=self._loads, fill_color=pane.colour, alpha=0.4, line_color=None)
        loads.segment("x", "low", "x", "high", source=self._loads, color=pane.colour)
        loads.scatter(
            "x", "truth", source=self._loads, marker="dash", size=14, color=palette.TRUTH, line_width=2
        )
        traffic.varea("x", "low", "high", source=self._traffic, color=pane.colour, alpha=0.2)
        for name, colour in ("free", palette.FREE), ("mean", pane.colour), ("truth", palette.TRUTH):
            traffic.line("x", name, source=self._traffic, color=colour, width=2)
        traffic.xaxis.ticker.desired_num_ticks = 3
        for figure in loads, traffic:
            figure.yaxis.ticker.desired_num_ticks = 3
        self.layout = column(
            card(text(heading("On board", note="people, by bus")), loads),
            card(text(heading("Traffic", note="km/h, by minute")), traffic),
            share=2, spacing=8,
        )  # fmt: skip

    def draw(self, route: Route) -> Updates:
        scene, state, slots = route.scene, route.state, route.slots
        assert scene.truth is not None
        buses, (low, mean, high) = state.ids[slots] + 1.0, band(state["load"][slots], state.weights)
        truth = scene.truth["load"][slots, 0]
        first = buses.min() if len(buses) else 1
        minutes = scene.model.tick_length / 60
        rows = np.array([(kept.tick * minutes, *kept.traffic) for kept in scene.memory]).reshape(-1, 6)
        start = max(scene.time * minutes - PAST_SECONDS / 60, 0)
        rows = rows[rows[:, 0] >= start]
        return {
            self._loads: {"x": buses, "low": low, "mean": mean, "high": high, "truth": truth},
            self._load_plot.x_range: (first - 0.7, buses.max(initial=first + 5) + 0.7),
            self._load_plot.y_range: (0, round_up(max([10, *high, *truth]))),
            self._traffic: dict(zip(("x", "low", "mean", "high", "truth", "free"), rows.T, strict=True)),
            self._traffic_plot.x_range: (start, start + PAST_SECONDS / 60),
            self._traffic_plot.y_range: round_range(rows[:, 1:]),
        }
