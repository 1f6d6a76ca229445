"""A view for any model of zones: a map of the estimate, its errors beside no data's, and one zone's years."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bokeh.models import NumeralTickFormatter, Row
from bokeh.models.widgets import Select

from dust_app import palette
from dust_app.markup import asset
from dust_app.plots import Key, Updates, card, column, heading, plot, round_range, round_up, row, source, text
from dust_app.reports.maps import DIVERGING
from dust_app.scene import Scene, band
from dust_app.timelines import timeline_keys
from dust_app.view import Pane, View
from dust_app.views.zone_map import Ground, ZoneMap
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import NOBODY, State

LOW, MEAN, HIGH, FREE_LOW, FREE, FREE_HIGH, TRUTH, READING, FORECAST = range(9)
LINES = {"low": LOW, "mean": MEAN, "high": HIGH, "free": FREE, "truth": TRUTH, "reading": READING}
YEARS_AHEAD, LEAST_SPAN = 8, 10


class Zones(NamedTuple):
    names: Sequence[str]
    places: np.ndarray  # [zone, (x, y)] in one unit; NaN keeps a zone off the map
    layers: Sequence[str]  # what can be mapped, in lower case
    ids: np.ndarray  # [layer, zone] the agent whose quantity it is, or NOBODY
    first_layer: int = 0


class Year(NamedTuple):
    time: float
    numbers: np.ndarray  # [(LOW, …, FORECAST), layer, zone], NaN for what is unknown


class ZoneView(View):
    """A subclass needs `zones`. It may spell its quantity with `shown`, and add layers with `members`."""

    pace = 1.5
    glance_every = 1
    remembered = 200

    @classmethod
    def zones(cls, experiment: Experiment) -> Zones:
        raise NotImplementedError

    @classmethod
    def shown(cls, quantities: np.ndarray) -> np.ndarray:
        return quantities

    @classmethod
    def members(cls, experiment: Experiment, state: State) -> np.ndarray:
        """[layer, zone, member] as shown. Layers with no agents are NaN, for a subclass to fill."""
        held = (state.ids != NOBODY).nonzero()[0]
        return cls._by_zone(experiment, state, held, state[experiment.model.quantities[0]][held])

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        self._zones = zones = self.zones(experiment)
        self._real, self._start = bool(experiment.scenario.files), experiment.source.clock(0)
        self._slot_ids = np.empty(0, np.int64)
        layers: Any = [(str(place), name[:1].upper() + name[1:]) for place, name in enumerate(zones.layers)]
        self._layer: Any = Select(
            options=layers, value=str(zones.first_layer), name=pane.named("layer"), margin=(0, 0, 0, 8),
            stylesheets=[asset("marks.css")], visible=len(zones.layers) > 1,
        )  # fmt: skip
        self._layer.on_change("value", lambda attr, old, new: pane.redraw())
        ground, tints = (
            Ground(zones.places),
            [f"{pane.colour}{20 + alpha * 235 // 254:02x}" for alpha in range(255)],
        )
        shades = {"map": tints, "errors": DIVERGING} | ({"free errors": DIVERGING} if pane.alone else {})
        self._maps = [
            ZoneMap(pane.named(name), ground, zones.names, shades[name], self._choose) for name in shades
        ]
        self._heading, self._line_heading = text(), text(name=pane.named("zone title"))
        self._plot = figure = plot("Year", min_border_left=52, name=pane.named("zone plot"))
        figure.yaxis.formatter = NumeralTickFormatter(format="0,0.[00]")
        figure.xaxis.formatter, figure.xaxis.ticker.min_interval = NumeralTickFormatter(format="0"), 1
        self._past = past = source(pane.named("zone"), "x", *LINES)
        self._fan = fan = source(pane.named("zone ahead"), "x", "low", "mean", "high")
        figure.varea("x", "low", "high", source=past, color=pane.colour, alpha=0.22)
        figure.varea("x", "low", "high", source=fan, color=pane.colour, alpha=0.12)
        figure.line("x", "free", source=past, color=palette.FREE, width=2)
        figure.line("x", "mean", source=past, color=pane.colour, width=3, line_join="round")
        figure.line("x", "mean", source=fan, color=pane.colour, width=2, line_dash=[5, 3])
        if self._real:
            figure.scatter("x", "truth", source=past, size=6, color=palette.TRUTH)
        else:
            figure.line("x", "truth", source=past, color=palette.TRUTH, width=1.5, line_join="round")
        figure.scatter("x", "reading", source=past, marker="x", size=8, color=palette.DATA, line_width=2)
        top = Row(children=[self._layer, self._heading], sizing_mode="stretch_width")
        maps = card(top, row(*(one.layout for one in self._maps)), share=1.3)
        self.layout = column(maps, card(self._line_heading, figure), spacing=10)

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> Year:
        return cls._year(experiment, moment, moment.observations)

    @classmethod
    def clock(cls, experiment: Experiment) -> str:
        year = experiment.source.clock(experiment.time)
        return f"{year:.0f}" if experiment.scenario.files else f"Year {year:.0f}"

    def draw(self, scene: Scene) -> Updates:
        years, layer = self._years(scene), self._chosen_layer()
        self._slot_ids = scene.ensemble.ids.copy()
        if not years:
            return {}
        past = np.array([year.numbers[:, layer] for year in years], float)  # [year, number, zone]
        if self.pane.free:
            past[:, [LOW, MEAN, HIGH, FORECAST]] = past[:, [FREE_LOW, FREE, FREE_HIGH, FREE]]
            past[:, READING] = np.nan
        zone = self._chosen_zone(scene, past)
        times = self._start + np.array([year.time for year in years])
        return self._draw_maps(past, zone) | self._draw_zone(scene, times, past[:, :, zone], layer, zone)

    def _draw_maps(self, past: np.ndarray, zone: int) -> Updates:
        now, colour = past[-1], self.pane.colour
        # A replay is scored before each update, since afterwards the estimate would only repeat the reading.
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = past[:, [FORECAST if self._real else MEAN, FREE]] / past[:, [TRUTH]] - 1
        errors[~np.isfinite(errors)] = np.nan
        sizes = np.abs(errors[:, 1])
        widest = round_up(max(np.nanquantile(sizes, 0.95), 0.01)) if (sizes >= 0).any() else 0.1
        top = round_up(np.nanmax(past[:, MEAN], initial=0))
        estimate, *misses = self._maps
        nowhere = np.zeros(now.shape[1], bool)
        updates = estimate.draw(now[MEAN] / top, np.isfinite(now[READING]), zone)
        updates |= estimate.describe(now[MEAN], "{:,.0f}" if top >= 100 else "{:.3g}")
        updates[estimate.title] = heading("Estimate", colour=colour, note=f"0 to {top:,g}")
        titles = ("Forecast’s error" if self._real else "Its error", colour), ("No data", palette.FREE)
        for one, error, (title, hue) in zip(misses, errors[-1], titles, strict=False):
            known = error[~np.isnan(error)]
            updates |= one.draw(0.5 + error / (2 * widest), nowhere, zone) | one.describe(error, "{:+z.1%}")
            note = f"median {np.median(np.abs(known)):.1%}" if len(known) else "none yet"
            updates[one.title] = heading(title, colour=hue, note=note)
        keys: list[Key] = [("cross", palette.DATA, "reading")]
        keys += [
            ("bar", DIVERGING[0], f"{widest:.0%} too low"),
            ("bar", DIVERGING[-1], f"{widest:.0%} too high"),
        ]
        return updates | {self._heading: heading("" if self.pane.alone else self.pane.title, keys, colour)}

    def _draw_zone(self, scene: Scene, times: np.ndarray, past: np.ndarray, layer: int, zone: int) -> Updates:
        held, ahead = ~np.isnan(past[:, MEAN]), np.empty((4, 0))
        if scene.fan and held[-1]:
            stops = [
                (self._start + one.time, *band(self.members(scene.experiment, one)[layer, zone], one.weights))
                for one in scene.forecast(YEARS_AHEAD, 4)
            ]
            ahead = np.transpose(stops)
        lines = {name: past[held, place] for name, place in LINES.items()}
        keys = timeline_keys(self.pane)
        keys[0] = ("dot", palette.TRUTH, "counted") if self._real else keys[0]
        name = self._zones.layers[layer]
        low, high = round_range(*lines.values(), ahead[1:])
        return {
            self._past: lines | {"x": times[held]},
            self._fan: dict(zip(("x", "low", "mean", "high"), ahead, strict=True)),
            self._plot.x_range: (times[0] - 0.2, max(times[-1], times[0] + LEAST_SPAN, *ahead[0]) + 0.2),
            self._plot.y_range: (max(low, 0), high),
            self._line_heading: heading(f"{name[:1].upper()}{name[1:]} in {self._zones.names[zone]}", keys),
        }

    def _years(self, scene: Scene) -> list[Year]:
        """What is remembered, and the present if that is not yet."""
        years, pending = list(scene.memory), scene.experiment.observed
        if scene.moment and (pending or not years or scene.moment.time > years[-1].time):
            years.append(self._year(scene.experiment, scene.moment, scene.readings if pending else []))
        return years

    def _chosen_layer(self) -> int:
        """A browser may send anything."""
        known = {value: int(value) for value, _ in self._layer.options}
        return known.get(self._layer.value, self._zones.first_layer)

    def _chosen_zone(self, scene: Scene, past: np.ndarray) -> int:
        """The one clicked, in either pane; or else the largest at the start."""
        if scene.selected is not None and (id_ := scene.ensemble.ids[scene.selected]) != NOBODY:
            for zone in (self._zones.ids == id_).any(axis=0).nonzero()[0]:
                return int(zone)
        return int(np.nan_to_num(past[0, FREE]).argmax())

    def _choose(self, zone: int) -> None:
        ids = self._zones.ids[:, zone]
        slots = np.isin(self._slot_ids, ids[ids != NOBODY]).nonzero()[0]
        self.pane.select(int(slots[0]) if len(slots) else None)

    @classmethod
    def _year(cls, experiment: Experiment, moment: Moment, readings: Sequence[Observation]) -> Year:
        state, (slots, values) = moment.ensemble, moment.actual
        bands = [band(cls.members(experiment, one), one.weights) for one in (state, moment.free_run)]
        read = [(one.slots, one.values) for one in readings if isinstance(one, Sighting)]
        read += [(slots[:0], values[:0]), *([moment.newcomers] if moment.newcomers else [])]
        cases = [
            (slots, values),
            tuple(map(np.concatenate, zip(*read, strict=True))),
            (slots, moment.forecast.mean),
        ]
        truth, reading, forecast = (cls._by_zone(experiment, state, *one)[..., 0] for one in cases)
        if moment.truth is not None:
            truth = cls.members(experiment, moment.truth)[..., 0]
        return Year(moment.time, np.array([*bands[0], *bands[1], truth, reading, forecast], np.float32))

    @classmethod
    def _by_zone(
        cls, experiment: Experiment, state: State, slots: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        """[layer, zone, ...] from [case, ...] quantities of some slots."""
        ids = cls.zones(experiment).ids
        by_id = np.full((max(ids.max(), state.ids.max()) + 2, *values.shape[1:]), np.nan)
        by_id[state.ids[slots]] = cls.shown(values)
        return by_id[ids]
