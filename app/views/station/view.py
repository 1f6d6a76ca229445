"""A map of the hall: true people, readings, the ensemble's cloud and its estimate."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from bokeh.events import RangesUpdate, Tap
from bokeh.models import DataRange1d, PrintfTickFormatter

from dust_app import palette
from dust_app.cloud import Box, Cloud, inside
from dust_app.contests import Contest
from dust_app.plots import Key, Updates, card, heading, plot, source, strokes, text, xy
from dust_app.scene import Scene
from dust_app.view import Pane, View
from dust_app.views.station.cameras import Cameras, zone_sections
from dust_app.views.station.person import Person
from dust_app.views.station.throng import KEY as ERROR_KEY
from dust_app.views.station.throng import Throng
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.scenario import Scenario
from dust_engine.scores import AgentJudge

MOST_MARKS = 3_000  # people in view; past this they are drawn as images
MOST_LINES = 400  # from people to their estimates
FAN_SECONDS = 12
FAN_PATHS = 600
RECENT_TICKS = 10  # a replay rings only those recorded this recently, since a file never says who has left
NOWHERE = np.empty((0, 2))
_COUNT = ("bar", palette.DATA_TINT, "count")


class StationView(View):
    beside_free_run = True
    remembered = 100
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {"sensor.noise": (0, 5, 0.05)}

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        model: Any = experiment.model
        self._origin, colour = model.origin.astype(float), pane.colour
        self._map = figure = self._floor(model)
        self._cloud = Cloud(figure, self.pane.named("cloud"), colour, self._origin, model.floor_size)
        large = experiment.scenario.files or model.slots > MOST_MARKS
        self._throng = Throng(figure, pane, self._origin, model.floor_size) if large else None
        self._massed = False  # whether the last frame showed the throng
        layers = ("fan", "misses", "readings", "estimate", "truth")
        self._layers = {name: source(self.pane.named(name), "x", "y") for name in layers}
        fan, misses, readings, estimate, truth = self._layers.values()
        crowd = 250 if experiment.scenario.files else model.agents
        size = float(np.clip(62 / np.sqrt(crowd + 1), 2.6, 8)) if crowd <= MOST_MARKS else 4
        figure.line("x", "y", source=misses, color=colour, alpha=0.55, width=1)
        figure.scatter(source=readings, marker="x", size=1.2 * size, color=palette.DATA, line_width=size / 4)
        figure.scatter(
            source=estimate, size=1.8 * size, fill_color=None, line_color=colour, line_width=size / 4
        )
        figure.scatter(source=truth, size=size, fill_color=palette.TRUTH, line_color=None)
        self._person = Person(figure, model, colour, pane.named)
        figure.line("x", "y", source=fan, color=colour, alpha=0.3, width=1)
        self._cameras = None if pane.free else Cameras(figure, experiment.scenario, model, pane)
        self._clickable: tuple[np.ndarray, np.ndarray] = (np.empty(0, int), NOWHERE)
        self._by_name = _scored_by_name(experiment)
        if self._by_name:
            figure.on_event(Tap, self._on_tap)
        figure.on_event(RangesUpdate, lambda _: pane.redraw())
        self._single_keys = self._keys(experiment)
        self._heading = text(heading(pane.title, self._single_keys, colour))
        self.layout = card(self._heading, figure)
        figure.xaxis.update(axis_label=self._tip(experiment), axis_label_text_font_size="12px")

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        return scenario.values["model.arrivals"] == "trains"

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> tuple[float, np.ndarray] | None:
        """In a replay, who was recorded when."""
        if moment.newcomers is None:
            return None
        return moment.time, np.concatenate([moment.actual.slots, moment.newcomers.slots])

    @classmethod
    def contests(cls, experiment: Experiment) -> list[Contest]:
        if _scored_by_name(experiment):
            return super().contests(experiment)
        per_zone = _crowd_contest("zone counts", "occupancy")._replace(
            data="", spread="crowd.occupancy.spread"
        )
        return [
            _crowd_contest("positions (OSPA)", "ospa"),
            per_zone,
            _crowd_contest("unwatched floor", "unseen"),
        ]

    @classmethod
    def implied(cls, scenario: Scenario, key: str) -> dict[str, Any]:
        """Density spreads the cameras out again, since it says nothing to those that were placed."""
        section, _, name = key.partition(".")
        placed = name in ("density", "grid", "at") and scenario.values.get(f"{section}.cameras")
        return {f"{section}.cameras": ""} if placed else {}

    def draw(self, scene: Scene) -> Updates:
        model, state, moment = scene.model, scene.ensemble, scene.moment
        people, slots, means, errors = NOWHERE, np.empty(0, int), NOWHERE, np.empty(0)
        if scene.truth is not None and not self._by_name:
            here = model.present(scene.truth)[:, 0]
            people = np.column_stack([scene.truth["x"][here, 0], scene.truth["y"][here, 0]])
        elif moment is not None:
            slots, people = moment.actual
            compared = moment.unfiltered if self.pane.free else moment.analysis
            means, errors = compared.mean, compared.distances
            people = np.concatenate([people, moment.newcomers.values]) if moment.newcomers else people
        updates = self._person.draw(scene) | (self._cameras.draw(scene) if self._cameras else {})

        box, rows = self._cloud.in_view(), np.arange(len(slots))
        if len(people) > MOST_LINES:
            seen = inside(people, _widened(box))
            rows, in_view = seen[: len(slots)].nonzero()[0], np.count_nonzero(seen)
            if self._throng and in_view > MOST_MARKS:
                self._clickable, self._massed = (slots[:0], NOWHERE), True
                updates |= {layer: xy(NOWHERE) for name, layer in self._layers.items() if name != "fan"}
                keys = self._throng_keys(bool(len(errors)))
                return updates | self._throng.draw(people, errors, box, in_view) | self._titled(keys)
        self._massed, present, weights = False, model.present(state), state.weights
        updates |= self._cloud.draw(state["x"], state["y"], present, weights, box)
        if self._throng:
            updates |= self._throng.cleared() | self._titled(self._single_keys)

        self._clickable = (slots[rows], people[rows] + self._origin)
        # Choosing by slot keeps the same people's lines from frame to frame.
        lined = rows[slots[rows] % (len(rows) // MOST_LINES + 1) == 0]
        estimates = means[lined] if self.pane.free else means
        if model.identities and (scene.truth is None or not self._by_name):
            likely = (present @ weights >= 0.5).nonzero()[0]
            if scene.memory:
                recent = [seen for time, seen in scene.memory if time >= scene.memory[-1][0] - RECENT_TICKS]
                likely = np.intersect1d(likely, np.concatenate(recent))
            estimates = scene.estimate(likely).mean
        readings = np.concatenate([NOWHERE, *(one.values for one in scene.readings if not one.footprints())])
        for name, points in ("truth", people), ("estimate", estimates), ("readings", readings):
            updates[self._layers[name]] = xy(_sample(points, box) + self._origin)
        pairs = np.stack([people[lined], means[lined]], axis=2) + self._origin[:, None]
        return updates | {self._layers["misses"]: strokes(pairs[:, 0], pairs[:, 1])}

    def draw_slowly(self, scene: Scene) -> Updates:
        updates = {self._layers["fan"]: self._fan(scene) if scene.fan else xy(NOWHERE)}
        if self._massed:  # from so far, a member takes many ticks to cross one cell
            state = scene.ensemble
            updates |= self._cloud.draw(state["x"], state["y"], scene.model.present(state), state.weights)
        return updates

    def _fan(self, scene: Scene) -> dict[str, np.ndarray]:
        """Where some members, drawn by weight, take everyone next; or just the person who was clicked."""
        state = scene.ensemble
        slots = scene.model.present(state).any(axis=1).nonzero()[0]
        slots = (
            slots[:: len(slots) // FAN_PATHS + 1] if scene.selected is None else np.array([scene.selected])
        )
        count = min(max(FAN_PATHS // max(len(slots), 1), 1), 60)
        members = np.searchsorted(state.weights.cumsum(), (np.arange(count) + 0.5) / count)
        chosen = np.ix_(slots, np.unique(members))
        here, ids = scene.model.present(state)[chosen], state.ids[slots]
        stops = []
        for ahead in scene.forecast(max(round(FAN_SECONDS / scene.model.tick_length), 30), 6):
            same = here & (ahead.ids[slots] == ids)[:, None]  # a slot may pass to a newcomer
            stops.append([np.where(same, ahead[name][chosen], np.nan)[here] for name in "xy"])
        x, y = np.transpose(stops, (1, 2, 0)) + self._origin[:, None, None]
        return strokes(x, y)

    def _throng_keys(self, scored: bool) -> list[Key]:
        return [self._single_keys[0], self._single_keys[-1], *([ERROR_KEY] if scored else [])]

    def _titled(self, keys: list[Key]) -> Updates:
        return {self._heading: heading(self.pane.title, keys, self.pane.colour)}

    def _on_tap(self, event: Any) -> None:
        slots, places = self._clickable
        distances = np.hypot(places[:, 0] - event.x, places[:, 1] - event.y)
        reach = 0.03 * (self._map.x_range.end - self._map.x_range.start)
        self.pane.select(int(slots[distances.argmin()]) if (distances < reach).any() else None)

    def _floor(self, model: Any) -> Any:
        beside = self.pane.beside
        unset: dict[str, Any] = {"start": np.nan, "end": np.nan}  # as by default, but far quicker to read
        ranges: dict[str, Any] = {
            name: DataRange1d(range_padding=0.03, **unset) for name in ("x_range", "y_range")
        }
        if isinstance(beside, StationView):
            ranges = {name: getattr(beside._map, name) for name in ranges}
        figure = plot(zoom=True, match_aspect=True, name=self.pane.named("map"), min_border_right=6, **ranges)
        figure.axis.formatter = PrintfTickFormatter(format="%g m")
        figure.ygrid.visible = False
        (left, bottom), (right, top) = self._origin, self._origin + model.floor_size
        colour = palette.FLOOR if model.plan is None else palette.RULE  # which shows as the plan's obstacles
        hall = figure.quad([left], [right], [top], [bottom], color=colour, line_color=palette.WALL)
        if model.plan is not None:
            xs, ys = ([[[ring[:, axis] for ring in part] for part in model.outlines]] for axis in (0, 1))
            figure.multi_polygons(xs, ys, color=palette.FLOOR, line_color=palette.WALL)
        for axis_range in ranges.values():
            axis_range.renderers = [*(axis_range.renderers if beside else []), hall]
        for gates, colour in (model.floor.entrances, palette.WALL), (model.floor.exits, palette.MUTED):
            ends: np.ndarray = model.floor.segments(gates) + np.tile(self._origin, 2)
            figure.segment(*ends.T, color=colour, line_width=5, line_cap="round")
        return figure

    def _tip(self, experiment: Experiment) -> str:
        if experiment.model.slots > MOST_MARKS and not experiment.scenario.files:
            return "Scroll to zoom in on single people."
        if self.pane.free:
            return "Each line joins a person to the estimate of them." if self._by_name else " "
        if zone_sections(experiment.scenario):
            return "Drag a camera. Double-click to add or remove one."
        return "Click a person to follow them. Scroll to zoom." if self._by_name else "Scroll to zoom."

    def _keys(self, experiment: Experiment) -> list[Key]:
        keys = [("dot", palette.TRUTH, "recorded" if experiment.scenario.files else "truth")]
        for sensor in () if self.pane.free else experiment.scenario.sensors.values():
            key = ("cross", palette.DATA, "reading") if sensor.identifies(experiment.model) else _COUNT
            keys += [] if key in keys else [key]
        keys += [("ring", self.pane.colour, "estimate")] if experiment.model.identities else []
        return [*keys, ("cloud", self.pane.colour, "ensemble")]


def _widened(box: Box) -> Box:
    """A margin keeps marks in place at the edges while the map is dragged."""
    left, bottom, right, top = box
    across, up = 0.1 * (right - left), 0.1 * (top - bottom)
    return left - across, bottom - up, right + across, top + up


def _sample(points: np.ndarray, box: Box) -> np.ndarray:
    if len(points) > MOST_MARKS:
        points = points[inside(points, _widened(box))]
    return points[:: len(points) // (2 * MOST_MARKS) + 1]


def _scored_by_name(experiment: Experiment) -> bool:
    """Otherwise the filter is not asked who is who, and no estimate belongs to one true person."""
    return any(isinstance(judge, AgentJudge) for judge in experiment.judges)


def _crowd_contest(cases: str, group: str) -> Contest:
    filtered, free, data, before = (
        f"crowd.{group}.{stage}" for stage in ("analysis", "free_run", "observations", "forecast")
    )
    return Contest(cases, filtered, free, data, before=before)
