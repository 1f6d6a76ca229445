"""One number over the 48 hours before a flood."""

from collections.abc import Sequence

import numpy as np
from bokeh.models import NumeralTickFormatter

from dust_app import palette
from dust_app.plots import Updates, plot, round_up, source, text
from dust_app.view import Pane
from dust_engine.models.evacuation.behaviour import HOURS_BEFORE
from dust_engine.models.evacuation.town import HOURS

LINES = ("low", "mean", "high", "free", "truth", "reading")
AHEAD = LINES[:4]


class Countdown:
    def __init__(self, pane: Pane, name: str) -> None:
        self.title = text(name=pane.named(f"{name} title"))
        self.figure = figure = plot(name=pane.named(f"{name} plot"), min_border_right=20)
        figure.x_range.update(start=0, end=HOURS)
        labels = {HOURS - hours: f"−{hours} h" for hours in HOURS_BEFORE[:3]} | {HOURS: "flood"}
        figure.xaxis.ticker, figure.xaxis.major_label_overrides = list(labels), labels
        figure.yaxis.formatter = NumeralTickFormatter(format="0.[0]a")
        self._past = past = source(pane.named(name), "x", *LINES)
        self._ahead = ahead = source(pane.named(f"{name} ahead"), "x", *AHEAD)
        for data, alpha, dash in (past, 0.22, []), (ahead, 0.14, [5, 3]):
            figure.varea("x", "low", "high", source=data, color=pane.colour, alpha=alpha)
            figure.line("x", "free", source=data, color=palette.FREE, width=1.5, line_dash=dash)
            figure.line(
                "x", "mean", source=data, color=pane.colour, width=2.5, line_dash=dash, line_join="round"
            )
        figure.line("x", "truth", source=past, color=palette.TRUTH, width=1.5, line_join="round")
        figure.scatter("x", "reading", source=past, marker="x", size=6, color=palette.DATA, line_width=1.5)

    def draw(self, times: np.ndarray, rows: Sequence[np.ndarray], top: float = 0) -> Updates:
        lines = np.reshape(rows, (-1, len(LINES))).T
        top = top or round_up(float(np.nanmax(lines, initial=0)))
        return {
            self._past: dict(zip(LINES, lines, strict=True), x=times),
            self.figure.y_range: (0, 1.02 * top),
        }

    def draw_ahead(self, fan: np.ndarray, free: np.ndarray) -> Updates:
        """`fan` is [(low, mean, high), hour] from now to the flood."""
        hours = np.arange(HOURS + 1.0)[-len(free) :]
        return {self._ahead: dict(zip(AHEAD, (*fan, free), strict=True), x=hours)}
