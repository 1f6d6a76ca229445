"""Lorenz 63: the ensemble on the butterfly, and x over time."""

import numpy as np

from dust_app import palette
from dust_app.plots import Updates, card, column, heading, plot, round_range, source, text
from dust_app.scene import Scene
from dust_app.timelines import TRUTH, Timelines, timeline_past, timeline_row
from dust_app.view import Pane, View
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.scenario import Scenario

X, Z = 0, 2
MOST_MEMBERS = 1_000
TRAIL = 25  # remembered moments
ATTRACTOR_TICKS = 2_000


class Lorenz63View(View):
    pace = 50
    glance_every = 2
    remembered = 300

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        x, _, z = _attractor(experiment).T
        ranges = {"x_range": round_range(x), "y_range": round_range(z)}
        figure = plot("x", "z", zoom=True, name=pane.named("map"), min_border_left=56, **ranges)
        figure.ygrid.visible = False
        figure.line(x.astype(np.float32), z.astype(np.float32), color=palette.RULE)
        self._members = source(pane.named("members"), "x", "y", "size")
        names = ("free", "trail", "truth", "estimate", "readings")
        self._layers = {name: source(pane.named(name), "x", "y") for name in names}
        free, trail, truth, estimate, readings = self._layers.values()
        figure.scatter(source=free, size=6, fill_color=palette.FREE, fill_alpha=0.6, line_color=None)
        figure.line(source=trail, color=palette.TRUTH, width=2, line_join="round")
        figure.scatter(
            source=self._members, size="size", fill_color=pane.colour, fill_alpha=0.5, line_color=None
        )
        figure.scatter(source=readings, marker="x", size=13, color=palette.DATA, line_width=3)
        figure.scatter(source=estimate, size=20, fill_color=None, line_color=pane.colour, line_width=2.5)
        figure.scatter(source=truth, size=11, fill_color=palette.TRUTH, line_color=palette.CARD)
        self._timelines = Timelines(experiment, pane, ["x"], self.remembered * self.glance_every)
        keys = [("dot", palette.TRUTH, "truth"), ("cross", palette.DATA, "reading")]
        keys += [("dot", palette.FREE, "no data"), ("dot", pane.colour, "members")]
        title = text(heading(pane.title, keys, pane.colour))
        self.layout = card(title, column(figure, share=1.8), self._timelines.layout)

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        return True

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> np.ndarray:
        return timeline_row(experiment, moment, 3)

    def draw(self, scene: Scene) -> Updates:
        past, state = timeline_past(scene, 3), scene.ensemble
        values, weights = state["value"], state.weights
        slots, read = scene.sightings
        reading = np.full((3, 1), np.nan)
        reading[slots] = read
        places = {
            "free": scene.free_run["value"],
            "trail": past[:, TRUTH, -TRAIL:],
            "truth": past[:, TRUTH, -1:],
            "estimate": (values @ weights)[:, None],
            "readings": reading,
        }
        updates: Updates = {self._layers[name]: {"x": at[X], "y": at[Z]} for name, at in places.items()}
        some = slice(None, None, (state.members - 1) // MOST_MEMBERS + 1)
        sizes = np.clip(6 * np.sqrt(weights[some] * state.members), 1.5, 20)
        updates[self._members] = {"x": values[X, some], "y": values[Z, some], "size": sizes}
        return updates | self._timelines.draw(scene, past)


def _attractor(experiment: Experiment) -> np.ndarray:
    """[tick, variable] a long path of the model, as a backdrop."""
    model, path = experiment.model, np.empty((ATTRACTOR_TICKS, 3))
    state = model.prior(1, 0, {})
    for tick in range(ATTRACTOR_TICKS):
        model.step(state, tick + 1)
        path[tick] = state["value"][:, 0]
    return path
