"""A prior and a reading to drag, and the posterior that they give."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from bokeh.models import PointDrawTool

from dust_app import palette
from dust_app.lessons.bayes import HIGHEST, LOWEST, Bayes
from dust_app.live.headline import Readout, Sentence
from dust_app.plots import Updates, card, heading, plot, round_up, source, text

ROOT = math.sqrt(2 * math.pi)
HANDLES = (("bayes.prior_mean", "bayes.prior_spread"), ("bayes.reading", "bayes.noise"))
CURVES = {"prior": palette.FREE, "reading": palette.DATA, "posterior": palette.FILTER}


class BayesChart:
    """A handle sits on a curve's peak, so dragging sideways sets its mean and upwards narrows it."""

    def __init__(self, change: Callable[[Mapping[str, Any]], None]) -> None:
        self._change, self._drags = change, 0
        tip = "Drag a handle sideways to move its curve, and up or down to change its spread."
        figure = plot("Value", "Probability density", name="bayes", x_range=(LOWEST - 1, HIGHEST + 1))
        self._heights = figure.y_range
        figure.styles = {"min-height": "var(--map-height, 0)"}
        self._curves = source("curves", "x", *CURVES)
        for name, colour in CURVES.items():
            figure.varea("x", 0, name, source=self._curves, color=colour, alpha=0.15)
            figure.line("x", name, source=self._curves, color=colour, width=3)
        # `placed` is where the lesson has each handle, so a difference from x and y is a drag.
        self._handles = source("handles", "x", "y", "placed_x", "placed_y", "colour", "drags")
        handles = figure.scatter(source=self._handles, size=24, fill_color="colour", line_color=palette.INK)
        handles.nonselection_glyph = None
        figure.add_tools(drag := PointDrawTool(renderers=[handles], add=False, description=tip))
        figure.toolbar.active_drag = drag
        self._handles.on_change("data", self._on_data)
        keys = [("line", colour, name) for name, colour in CURVES.items()]
        self.layout = card(text(heading("Bayes’ rule", keys)), figure)

    def draw(self, bayes: Bayes, revealed: bool) -> Updates:
        values, scores = bayes.values, bayes.scores()
        given = [(values[mean], values[spread]) for mean, spread in HANDLES]
        means, spreads = np.array([*given, (scores["posterior.mean"], scores["posterior.spread"])]).T
        x, peaks = np.linspace(LOWEST - 1, HIGHEST + 1, 321), 1 / (ROOT * spreads)
        heights = peaks[:, None] * np.exp(-0.5 * ((x - means[:, None]) / spreads[:, None]) ** 2)
        heights[2] *= 1 if revealed else np.nan
        places = {"x": means[:2], "y": peaks[:2], "placed_x": means[:2], "placed_y": peaks[:2]}
        # Counting drags sends the handles back even after one that changed nothing.
        rest = {"colour": list(CURVES.values())[:2], "drags": [self._drags] * 2}
        return {
            self._curves: {"x": x, **dict(zip(CURVES, heights, strict=True))},
            self._handles: places | rest,
            self._heights: (0, round_up(max(1.2 * peaks.max(), 0.3))),
        }

    def _on_data(self, attr: str, old: Any, new: Any) -> None:
        moved: dict[str, float] = {}
        columns = (new.get(name, []) for name in ("x", "y", "placed_x", "placed_y"))
        for (mean, spread), x, y, placed_x, placed_y in zip(HANDLES, *columns, strict=False):
            if (x, y) != (placed_x, placed_y):
                moved |= {mean: float(x), spread: 1 / (ROOT * max(float(y), 1e-3))}
        if moved:
            self._drags += 1
            self._change(moved)


def bayes_words(bayes: Bayes) -> tuple[Sentence, list[tuple[str, list[Readout]]]]:
    scores = bayes.scores()
    labels = {"posterior.mean": "Mean", "posterior.spread": "Spread", "gain": "Gain"}
    docs = ("The best estimate after the reading.", "Its standard deviation.", "The weight of the reading.")
    figures = [
        Readout(label, palette.FILTER, f"{scores[name]:.2f}", "", doc, name)
        for (name, label), doc in zip(labels.items(), docs, strict=True)
    ]
    said = f"The estimate moves {scores['gain']:.0%} of the way from the prior to the reading."
    return Sentence(said), [("Posterior", figures)]
