"""Who will still be at home when the flood comes, how that forecast has moved, and the shelters behind it."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from bokeh.events import Tap

from dust_app import palette
from dust_app.contests import Contest, usual_contests
from dust_app.plots import Key, Updates, card, column, heading, row, table, text
from dust_app.scene import Scene, band
from dust_app.view import Pane, View
from dust_app.views.evacuation.chart import LINES, Countdown
from dust_engine.experiment import Experiment
from dust_engine.models.evacuation.judge import FINAL
from dust_engine.models.evacuation.town import HOURS
from dust_engine.moment import Moment
from dust_engine.sensor import Sighting

LISTED = 3  # shelters in the table


class Hour(NamedTuple):
    """Each array's first axis is `LINES`."""

    time: float
    at_home: np.ndarray
    final: np.ndarray  # the forecast made now, of the number at home at the flood
    arrivals: np.ndarray  # [line, shelter]


class EvacuationView(View):
    pace = 2
    remembered = 4 * HOURS
    glance_every = 1
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {
        "sensor.noise": (0, 20, 0.5),
        "sensor.interval": (1, 12, 1),
        "data.every": (0, 12 * 3600, 3600),
    }

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        model: Any = experiment.model
        self._real, self._names = bool(experiment.scenario.files), model.town.shelters
        self._home, self._final, self._arrivals = (
            Countdown(pane, name) for name in ("at home", "final", "arrivals")
        )
        self._shown = 0
        self._arrivals.figure.on_event(Tap, lambda _: pane.select((self._shown + 1) % len(self._names)))
        self._who, self._loads = (text(name=pane.named(name)) for name in ("who stays", "shelter loads"))
        home, final, arrivals = (
            card(one.title, one.figure) for one in (self._home, self._final, self._arrivals)
        )
        if pane.beside is not None or not pane.alone:
            self.layout = column(home, final, spacing=10)
        else:
            top = row(column(home, share=1.6), card(self._who, self._loads), share=1.6, spacing=10)
            self.layout = column(top, row(final, arrivals, spacing=10), spacing=10)

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> Hour | None:
        if moment.time > HOURS:
            return None
        model: Any = experiment.model
        state, free, truth = moment.ensemble, moment.free_run, moment.truth

        def lines(of: Any, true: Any) -> np.ndarray:
            unread = np.full(np.shape(true), np.nan)
            return np.array([*band(of(state), state.weights), of(free) @ free.weights, true, unread])

        at_home = lines(model.at_home, model.at_home(truth)[0] if truth else np.nan)
        final = lines(lambda one: model.outlook(one).at_home[-1], truth.memory[FINAL] if truth else np.nan)
        arrivals = lines(
            lambda one: one["count"], truth["count"][:, 0] if truth else np.full(len(state.ids), np.nan)
        )
        for sighting in (one for one in moment.observations if isinstance(one, Sighting)):
            arrivals[LINES.index("reading"), sighting.slots] = sighting.values[:, 0]
        return Hour(moment.time, at_home, final, arrivals)

    @classmethod
    def contests(cls, experiment: Experiment) -> list[Contest]:
        forecast = Contest(
            "who stays at home", "error.at_home", "error.at_home_free_run", "error.at_home_observations",
            spread="spread_at_home",
        )  # fmt: skip
        first, second = usual_contests(experiment)
        if experiment.scenario.files:
            return [forecast, first._replace(cases="the next hour"), second]
        return [forecast, first._replace(cases="arrivals"), second]

    @classmethod
    def clock(cls, experiment: Experiment) -> str:
        left = HOURS - int(experiment.time)
        return f"{left} h to the flood" if left > 0 else "The flood"

    def draw(self, scene: Scene) -> Updates:
        model, state, hours = scene.model, scene.ensemble, scene.memory
        if not len(state.ids):  # a replay, before its shelters are named
            return {}
        outlook, times = model.outlook(state), np.array([hour.time for hour in hours])
        ahead, free = band(outlook.at_home, state.weights), model.outlook(scene.free_run).at_home
        low, mean, high = (f"{value:,.0f}" for value in ahead[:, -1])
        self._shown = shown = scene.selected if scene.selected is not None else 0
        updates = self._home.draw(times, [hour.at_home for hour in hours], model.people)
        updates |= self._home.draw_ahead(ahead, free @ scene.free_run.weights)
        updates |= self._final.draw(times, [hour.final for hour in hours])
        updates |= self._arrivals.draw(times, [hour.arrivals[:, shown] for hour in hours])

        keys: list[Key] = [] if self._real else [("line", palette.TRUTH, "truth")]
        keys += [("line", palette.FREE, "no data"), ("cloud", self.pane.colour, "90%")]
        verb = "will still be" if state.time < HOURS else "are still"
        updates[self._home.title] = heading(
            f"{mean} of {model.people:,} {verb} at home", keys, self.pane.colour, f"90%: {low}–{high}"
        )
        updates[self._final.title] = heading("That forecast, hour by hour")
        updates[self._arrivals.title] = heading(
            f"{self._names[shown]}: arrivals an hour", [("cross", palette.DATA, "reading")]
        )
        return updates

    def draw_slowly(self, scene: Scene) -> Updates:
        model, state = scene.model, scene.ensemble
        if not len(state.ids):
            return {}
        outlook = model.outlook(state)
        groups = band(model.stayers(state), state.weights).T
        loads = band(outlook.sheltered, state.weights).T
        fullest = np.sort(np.argsort(-loads[:, 1], kind="stable")[:LISTED])
        title = "Shelters" if len(loads) <= LISTED else "The fullest"
        return {
            self._who: table(
                ["At the flood", "Home", "90%"], map(_cells, model.town.groups, groups, strict=False)
            ),
            self._loads: table(
                [title, "Load", "90%"], map(_cells, self._names[fullest], loads[fullest], strict=False)
            ),
        }


def _cells(name: str, values: np.ndarray) -> list[str]:
    if values.max() < 10_000:
        low, mean, high = (f"{value:.0f}" for value in values)
    else:
        low, mean, high = (f"{value / 1000:.{0 if value >= 9950 else 1}f}k" for value in values)
    return [name, mean, f"{low}–{high}"]
