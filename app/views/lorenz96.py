"""Lorenz 96: every variable round the ring, where the errors have been, and one variable over time."""

import numpy as np
from bokeh.models import LinearColorMapper

from dust_app import palette
from dust_app.plots import Updates, card, column, heading, plot, source, strokes, text
from dust_app.scene import Scene
from dust_app.time_axis import TimeAxis
from dust_app.timelines import FREE, MEAN, TIME, TRUTH, Timelines, timeline_past, timeline_row
from dust_app.view import Pane, View
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.scenario import Scenario

MOST_VARIABLES = 200
MOST_MEMBERS = 20
DARKEST_ERROR = 5


class Lorenz96View(View):
    pace = 8
    glance_every = 1
    remembered = 120

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        count, forcing = _count(experiment), max(experiment.scenario.values["model.forcing"], 4)
        ranges = {"x_range": (0.5, count + 0.5), "y_range": (-1.3 * forcing, 1.8 * forcing)}
        label = "Variable" if count == experiment.model.slots else f"Variable (the first {count})"
        ring = plot(label, "Value", zoom=True, name=pane.named("map"), min_border_left=56, **ranges)
        self._ring = source(pane.named("ring"), "x", "free", "mean", "truth")
        self._members = source(pane.named("members"), "x", "y")
        self._readings = source(pane.named("readings"), "x", "y")
        ring.line("x", "free", source=self._ring, color=palette.FREE, width=2)
        ring.line(source=self._members, color=pane.colour, alpha=0.35, line_join="round")
        ring.line("x", "mean", source=self._ring, color=pane.colour, width=3.5, line_join="round")
        ring.scatter(source=self._readings, marker="x", size=8, color=palette.DATA, line_width=2)
        ring.line("x", "truth", source=self._ring, color=palette.TRUTH, width=1.2, line_join="round")
        ring.scatter("x", "truth", source=self._ring, size=5, fill_color=palette.TRUTH, line_color=None)
        keys = [("dot", palette.TRUTH, "truth"), ("cross", palette.DATA, "reading")]
        keys += [("line", palette.FREE, "no data"), ("line", pane.colour, "members")]
        parts = [text(heading(pane.title, keys, pane.colour)), column(ring, share=1.9)]

        self._time = TimeAxis(experiment)
        self._errors = source(pane.named("error map"), "image", "x", "dw")
        self._error_plot = errors = plot("", "Variable", y_range=(0.5, count + 0.5), min_border_left=56)
        shades = [f"{pane.colour}{alpha:02x}" for alpha in range(256)]
        mapper = LinearColorMapper(palette=shades, low=0, high=255)
        errors.image("image", "x", 0.5, "dw", count, source=self._errors, color_mapper=mapper)
        errors.xaxis.visible = errors.ygrid.visible = False
        if pane.alone:
            shade = [("bar", pane.colour, f"an error of {DARKEST_ERROR} or more")]
            parts += [
                text(heading("", shade, note="Where the estimate has been wrong")),
                column(errors, share=0.7),
            ]
        self._timelines = Timelines(experiment, pane, ["Variable 1"], self.remembered)
        self.layout = card(*parts, self._timelines.layout)

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        return True

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> np.ndarray:
        return timeline_row(experiment, moment, _count(experiment))

    def draw(self, scene: Scene) -> Updates:
        count, state = _count(scene.experiment), scene.ensemble
        past, numbers = timeline_past(scene, count), np.arange(1, count + 1)
        now, (slots, values) = past[:, :, -1], scene.sightings
        shown = min(state.members, MOST_MEMBERS)
        by_weight = np.searchsorted(state.weights.cumsum(), (np.arange(shown) + 0.5) / shown)
        members = state["value"][:count, np.unique(by_weight)].T
        updates = self._timelines.draw(scene, past) | {
            self._ring: {"x": numbers, "free": now[:, FREE], "mean": now[:, MEAN], "truth": now[:, TRUTH]},
            self._members: strokes(np.broadcast_to(numbers, members.shape), members),
            self._readings: {"x": slots[slots < count] + 1, "y": values[slots < count, 0]},
        }
        if self.pane.alone:
            errors = np.minimum(np.abs(past[:, MEAN] - past[:, TRUTH]) / DARKEST_ERROR, 1)
            start, end = self._time.at(past[0, TIME, [0, -1]])
            image = np.ascontiguousarray(255 * errors, np.uint8)
            updates[self._errors] = {"image": [image], "x": [start], "dw": [end - start]}
            updates[self._error_plot.x_range] = updates[self._timelines.x_range]
        return updates


def _count(experiment: Experiment) -> int:
    return min(experiment.model.slots, MOST_VARIABLES)
