"""Distance against time. Bunching shows as lines that close up, and each forecast as a fan past now."""

from typing import Any

import numpy as np

from dust_app import palette
from dust_app.plots import Updates, source
from dust_app.time_axis import TimeAxis
from dust_app.view import Pane
from dust_app.views.bus.route import Route
from dust_engine.experiment import Experiment

PAST_SECONDS, AHEAD_SECONDS = 2100, 900


class Diagram:
    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        self.figure: Any = TimeAxis(experiment).plot("Distance (km)", name=pane.named("diagram"))
        figure, colour = self.figure, pane.colour
        self._paths = source(pane.named("paths"), "x", "actual", "free", "estimate")
        self._fans, self._ahead = (source(pane.named(name), "x", "y") for name in ("fans", "expected"))
        self._now = source(pane.named("now"), "x")
        figure.vspan("x", source=self._now, color=palette.WALL)
        figure.patch("x", "y", source=self._fans, fill_color=colour, fill_alpha=0.25, line_color=None)
        figure.line("x", "y", source=self._ahead, color=colour, width=1.5, line_dash=[4, 3])
        figure.line("x", "free", source=self._paths, color=palette.FREE, width=1.5)
        figure.line("x", "estimate", source=self._paths, color=colour, width=4, alpha=0.55, line_join="round")
        if experiment.scenario.files:
            figure.scatter("x", "actual", source=self._paths, marker="x", size=3.5, color=palette.DATA)
        else:
            figure.line("x", "actual", source=self._paths, color=palette.TRUTH, width=1.2)

    def draw(self, route: Route) -> Updates:
        axis, tick, now = TimeAxis(route.scene.experiment), route.model.tick_length, route.scene.time
        start = max(now - PAST_SECONDS / tick, 0)
        past = route.past[route.past[:, 0] >= start - 120 / tick]
        x, *distances = np.insert(
            np.column_stack([axis.at(past[:, 0]), past[:, 2:] / 1000]),
            np.diff(past[:, 1]).nonzero()[0] + 1, np.nan, axis=0,
        ).T  # fmt: skip
        fans, expected, gap = [np.empty((2, 0))], [np.empty((2, 0))], np.full((2, 1), np.nan)
        for distance, arrivals in zip(route.distances, route.arrivals, strict=True):
            ahead = np.isfinite(arrivals.expected)
            stops = np.append(distance, route.stops[ahead]) / 1000
            early, middle, late = (
                np.stack([axis.at(now + np.append(0, times[ahead] - route.now) / tick), stops])
                for times in arrivals
            )
            fans += [early, late[:, ::-1], gap]
            expected += [middle, gap]
        return {
            self._paths: dict(zip(("actual", "free", "estimate"), distances, strict=True)) | {"x": x},
            self._fans: dict(zip("xy", np.hstack(fans), strict=True)),
            self._ahead: dict(zip("xy", np.hstack(expected), strict=True)),
            self._now: {"x": axis.at([now])},
            self.figure.x_range: axis.at([start, start + (PAST_SECONDS + AHEAD_SECONDS) / tick]),
            self.figure.y_range: (0, 1.02 * route.stops[-1] / 1000),
        }
