"""The town on a map, one camera's counts and forecasts, the number in town, and the rates behind it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from bokeh.models import NumeralTickFormatter

from dust_app import palette
from dust_app.contests import Contest, usual_contests
from dust_app.plots import Key, Updates, card, column, heading, plot, round_up, row, source, table, text
from dust_app.scene import Scene, band
from dust_app.view import Pane, View
from dust_app.views.footfall.hours import COUNTS, IN_TOWN, Hour, hour_of, hours_of, in_town
from dust_app.views.footfall.town_map import TownMap
from dust_engine.data.packaged import credit
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.results import clock_of
from dust_engine.scenario import Scenario

PAST, AHEAD, FAR_AHEAD = 48, 12, 36  # hours
NEWS_LASTS = 8  # hours
DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
FAN = ("x", "low", "mean", "high")


class FootfallView(View):
    pace = 4
    remembered = 168
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {
        "sensor.noise": (0, 300, 1),
        "sensor.interval": (1, 24, 1),
        "data.every": (0, 24 * 3600, 3600),
    }

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        model: Any = experiment.model
        self._real, self._names = bool(experiment.scenario.files), model.town.names
        self._unplaced = int(np.isnan(model.town.places[:, 0]).sum())
        self._compared = pane.beside is not None or pane.colour != palette.FILTER
        self._map = TownMap(model.town, pane, small=self._compared)
        self._counts, self._town = _Chart(pane, "counts", self._real), _Chart(pane, "in town", self._real)
        self._map_title, self._rates = (text(name=pane.named(name)) for name in ("map title", "rates"))
        self._rates.visible = not self._compared  # there is no room, and the page traces the leaving rate
        top = row(
            card(self._map_title, self._map.figure, share=1.25),
            card(self._town.title, self._town.figure, self._rates),
            share=1.75, spacing=10,
        )  # fmt: skip
        self.layout = column(top, card(self._counts.title, self._counts.figure), spacing=10)

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> Hour:
        return hour_of(experiment, moment, moment.observations)

    @classmethod
    def contests(cls, experiment: Experiment) -> list[Contest]:
        first, second = usual_contests(experiment)
        if not experiment.scenario.files:
            return [first, second]
        return [first._replace(cases="the next hour"), second._replace(baseline="error.baseline_withheld")]

    @classmethod
    def clock(cls, experiment: Experiment) -> str:
        clock, tick = clock_of(experiment), int(experiment.time)
        if clock.dated:
            return clock.shown(experiment.source.clock(tick))
        day, hour = divmod(experiment.model.hour_of_week(tick), 24)  # type: ignore[attr-defined]
        return f"{DAYS[day]} {hour:02}:00, week {tick // 168 + 1}"

    @classmethod
    def credit(cls, scenario: Scenario) -> str:
        return " ".join(sorted({credit(path) for path in scenario.files} - {""}))

    def draw(self, scene: Scene) -> Updates:
        week = hours_of(scene, self.remembered)
        hours = [hour for hour in week if hour.time >= scene.time - PAST]
        chosen, state = self._chosen(scene, week), scene.ensemble
        surprises = [hour.surprise for hour in hours if hour.surprise and hour.time > scene.time - NEWS_LASTS]
        surprise = max(surprises, key=lambda one: one[1], default=None)
        updates = self._map.draw(scene, week, chosen, surprise[0] if surprise else None)
        updates[self._map_title] = self._map_heading(surprise)

        ahead, slot = FAR_AHEAD if scene.fan else AHEAD, (state.ids == chosen).nonzero()[0]
        future = [[one["count"][slot].sum(axis=0), in_town(one)] for one in scene.forecast(ahead, ahead)]
        fans = band(np.array(future), state.weights)  # [(low, mean, high), hour, chart]
        times = np.array([hour.time - scene.time for hour in hours])
        counts = np.reshape([hour.counts[:, chosen] for hour in hours], (-1, len(COUNTS))).T
        totals = np.reshape([hour.in_town for hour in hours], (-1, len(IN_TOWN))).T
        past = dict(zip(COUNTS, counts, strict=True))
        if self._real:  # the analysis would only trace the count
            past["mean"] = past["forecast"]
        updates |= self._counts.draw(times, past, fans[:, :, 0])
        updates |= self._town.draw(times, dict(zip(IN_TOWN, totals, strict=True)), fans[:, :, 1])
        updates[self._counts.title] = heading(f"{self._names[chosen]}: people an hour", self._keys())
        low, mean, high = (_rounded(value) for value in fans[:, 0, 1])
        note = f"rests on an assumed stay of {scene.model.stay:g} h" if self._real else f"90%: {low}–{high}"
        updates[self._town.title] = heading(f"{mean} in town", colour=self.pane.colour, note=note)
        return updates

    def draw_slowly(self, scene: Scene) -> Updates:
        state, truth = scene.ensemble, scene.truth
        rates = [("Busy today", lambda one: one["town_busy"], "{:+z.0%}")]
        if self._real:
            rates.append(("Like a Sunday", lambda one: one["sunday_like"], "{:z.0%}"))
        else:
            rates.append(("Stay (h)", lambda one: 1 / one["leaving"], "{:.1f}"))
        if scene.selected is not None or not self._real:
            slot = self._chosen(scene, scene.memory) if scene.selected is None else scene.selected
            rates.insert(1, ("Busy here", lambda one: one["town_busy"] + one["busy"][slot], "{:+z.0%}"))
        rows = []
        for name, rate, spelling in rates:
            low, mean, high = band(rate(state), state.weights)
            margin = spelling.format((high - low) / 2).lstrip("+")
            true = [] if self._real else [spelling.format(rate(truth)[0]) if truth is not None else ""]
            rows.append([name, f"{spelling.format(mean)} ± {margin}", *true])
        return {self._rates: table(["", "Now, 90%", *([] if self._real else ["Truth"])], rows)}

    def _chosen(self, scene: Scene, hours: Sequence[Hour]) -> int:
        """The id of the place clicked; or else of a twin's latest surprise, or of the busiest camera."""
        if scene.selected is not None and scene.ensemble.ids[scene.selected] >= 0:
            return int(scene.ensemble.ids[scene.selected])
        if not self._real:
            world: Any = scene.experiment.scenario.truth
            surprises = [hour.surprise[0] for hour in hours if hour.surprise]
            return int(surprises[-1] if surprises else (world.event_place - 1) % world.places)
        return int(np.nansum([hour.counts[COUNTS.index("truth")] for hour in hours], axis=0).argmax())

    def _map_heading(self, surprise: tuple[int, float] | None) -> str:
        if surprise:
            note = f"{_rounded(surprise[1])} more than forecast"
            return heading(f"Surprise at {self._names[surprise[0]]}", colour=palette.ALARM, note=note)
        keys: list[Key] = [("cloud", self.pane.colour, "estimate"), ("cross", palette.DATA, "camera")]
        keys += [] if self._real else [("ring", palette.TRUTH, "truth")]
        note = "layout made up" if self._unplaced else ""
        return heading(self.pane.title if self._compared else "People", keys, note=note)

    def _keys(self) -> list[Key]:
        forecast = ("cloud", self.pane.colour, "forecast, 90%")
        if self._real:
            return [
                ("line", palette.TRUTH, "counted"),
                forecast,
                ("line", palette.BASELINE, "week’s mean + AR(1)"),
            ]
        keys = [("line", palette.TRUTH, "truth"), ("cross", palette.DATA, "reading")]
        return [*keys, ("line", palette.FREE, "no data"), forecast]


class _Chart:
    """The last two days of one number, and the hours to come."""

    def __init__(self, pane: Pane, name: str, real: bool) -> None:
        self.title = text(name=pane.named(f"{name} title"))
        self.figure = figure = plot(min_border_left=40)
        figure.xaxis.ticker = list(range(-PAST, FAR_AHEAD + 1, 24 if name == "in town" else 12))
        figure.xaxis.major_label_overrides = {
            hour: f"{hour:+} h" if hour else "now" for hour in range(-PAST, FAR_AHEAD + 1, 12)
        }
        figure.yaxis.formatter = NumeralTickFormatter(format="0.[0]a")
        self._past = past = source(pane.named(name), "x", *COUNTS)
        self._fan = fan = source(pane.named(f"{name} ahead"), *FAN)
        figure.varea("x", "low", "high", source=past, color=pane.colour, alpha=0.22)
        figure.varea("x", "low", "high", source=fan, color=pane.colour, alpha=0.14)
        figure.line(
            "x", "yardstick", source=past, color=palette.BASELINE if real else palette.FREE, width=1.5
        )
        figure.line("x", "mean", source=past, color=pane.colour, width=2.5, line_join="round")
        figure.line("x", "mean", source=fan, color=pane.colour, width=2, line_dash=[5, 3])
        figure.line("x", "truth", source=past, color=palette.TRUTH, width=1.5, line_join="round")
        if not real:
            figure.scatter(
                "x", "reading", source=past, marker="x", size=6, color=palette.DATA, line_width=1.5
            )

    def draw(self, times: np.ndarray, past: dict[str, np.ndarray], fan: np.ndarray) -> Updates:
        past = {name: past.get(name, np.full(len(times), np.nan)) for name in COUNTS}
        # A band with a gap in it is not painted at all, so it drops to zero there.
        for edge in "low", "high":
            past[edge] = np.nan_to_num(past[edge])
        top = np.nanmax(np.concatenate([*past.values(), fan.ravel()]))
        return {
            self._past: past | {"x": times},
            self._fan: dict(zip(FAN, (np.arange(fan.shape[1], dtype=float), *fan), strict=True)),
            self.figure.x_range: (-PAST, fan.shape[1] - 1),
            self.figure.y_range: (0, round_up(1.02 * top)),
        }


def _rounded(value: float) -> str:
    """To two or three figures: the rest is noise."""
    return f"{float(f'{value:.3g}'):,.0f}"
