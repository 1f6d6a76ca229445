"""Lays out the parts of the bus view, and keeps the line and the stop that the visitor chose."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from bokeh.events import Tap
from bokeh.models import Row
from bokeh.models.widgets.inputs import Select

from dust_app import palette
from dust_app.contests import Contest, usual_contests
from dust_app.markup import asset
from dust_app.plots import Key, Updates, card, column, heading, row, table, text
from dust_app.scene import Scene
from dust_app.view import Pane, View
from dust_app.views.bus.diagram import Diagram
from dust_app.views.bus.hidden import Hidden, traffic_of
from dust_app.views.bus.route import Kept, Route, stops_of
from dust_app.views.bus.street_map import StreetMap
from dust_app.views.bus.strip import Strip, strip_keys
from dust_engine.experiment import Experiment
from dust_engine.moment import Moment
from dust_engine.scenario import Scenario

GAP = 8
BOARD_ROWS = 3


class BusView(View):
    pace = 10
    remembered = 2200  # a feed can bring a row every second
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {
        "sensor.noise": (0, 200, 5),
        "sensor.interval": (1, 60, 1),
        "data.every": (0, 600, 30),
    }

    def __init__(self, experiment: Experiment, pane: Pane) -> None:
        super().__init__(experiment, pane)
        model: Any = experiment.model
        self._model = model
        real = bool(experiment.scenario.files)
        alone = pane.beside is None and pane.colour == palette.FILTER  # or else it has half the room
        self._strip, self._diagram = Strip(pane, real), Diagram(experiment, pane)
        self._side = StreetMap(self._model, pane) if real else Hidden(pane)
        self._board = text(name=pane.named("board"))
        names = [line.name for line in model.lines] if real else [""]
        self._line, self._stop = self._chooser("line", 290 if alone else 170), self._chooser("stop", 150)
        self._line.update(options=_numbered(names), value="0", visible=real)
        self._offer_stops()
        self._line.on_change("value", lambda attr, old, new: self._offer_stops())
        for chooser in self._line, self._stop:
            chooser.on_change("value", lambda attr, old, new: pane.redraw())
        self._strip.figure.on_event(Tap, self._on_tap)

        title = text(
            heading(pane.title if not (real and alone) else "", strip_keys(real, pane.colour), pane.colour)
        )
        actual: Key = ("cross", palette.DATA, "GPS") if real else ("line", palette.TRUTH, "truth")
        keys = [actual, ("line", palette.FREE, "no data"), ("line", pane.colour, "estimate")]
        top = card(_bar(self._line, title), self._strip.figure, share=1 if alone else 1.5)
        diagram = card(
            text(heading("", [*keys, ("cloud", pane.colour, "forecast, 90%")])),
            self._diagram.figure,
            share=1.55 if alone else 1.2,
        )
        above = [text(heading("Arrivals")), self._stop]
        board = card(*([_bar(*above)] if alone else above), self._board, share=1.05)
        self._side.layout.visible = alone
        side = column(board, self._side.layout, spacing=GAP)
        self.layout = column(top, row(diagram, side, share=2.9, spacing=GAP), spacing=GAP)

    @classmethod
    def endless(cls, scenario: Scenario) -> bool:
        return True

    @classmethod
    def smoothing(cls, experiment: Experiment) -> int:
        return 30 if experiment.scenario.files else 1

    @classmethod
    def contests(cls, experiment: Experiment) -> list[Contest]:
        if not experiment.scenario.files:
            return usual_contests(experiment)
        arrivals = Contest(
            "arrivals", "error.arrival", baseline="error.baseline", baseline_label="Timetable + delay"
        )
        return [usual_contests(experiment)[0]._replace(cases="the next fix", baseline=""), arrivals]

    @classmethod
    def remember(cls, experiment: Experiment, moment: Moment) -> Kept | None:
        slots, actual = moment.actual
        if not len(slots):
            return None
        buses = (np.full(len(slots), moment.time), moment.ensemble.ids[slots])
        rows = np.column_stack([*buses, actual, moment.unfiltered.mean, moment.analysis.mean])
        return Kept(moment.time, rows, [] if moment.truth is None else traffic_of(moment))

    def draw(self, scene: Scene) -> Updates:
        route = Route(scene, _chosen(self._line, len(self._line.options)))
        updates = self._strip.draw(route) | self._diagram.draw(route)
        return updates | (self._side.draw(route) if isinstance(self._side, StreetMap) else {})

    def draw_slowly(self, scene: Scene) -> Updates:
        route = Route(scene, _chosen(self._line, len(self._line.options)))
        stop, side = _chosen(self._stop, len(route.stops)), self._side
        updates = side.draw_slowly(route, stop) if isinstance(side, StreetMap) else side.draw(route)
        return updates | self._strip.draw_slowly(route, stop) | {self._board: _board(route, stop)}

    def _chooser(self, name: str, width: int) -> Any:
        return Select(
            name=self.pane.named(name), width=width, margin=(0, 6), stylesheets=[asset("marks.css")]
        )

    def _stops(self) -> tuple[np.ndarray, list[str]]:
        return stops_of(self._model, _chosen(self._line, len(self._line.options)))

    def _offer_stops(self) -> None:
        stops, names = self._stops()
        self._stop.update(options=_numbered(names), value=str(len(stops) // 2))

    def _on_tap(self, event: Any) -> None:
        self._stop.value = str(np.abs(self._stops()[0] - 1000 * event.x).argmin())


def _board(route: Route, stop: int) -> str:
    due = [
        (*((times[stop] - route.now) / 60 for times in arrivals), route.name(slot))
        for slot, arrivals in zip(route.slots, route.arrivals, strict=True)
        if np.isfinite(arrivals.expected[stop])
    ]
    rows = [
        (name, f"{expected:.1f} min", f"{early:.1f}–{late:.1f}")
        for early, expected, late, name in sorted(due, key=lambda bus: bus[1])[:BOARD_ROWS]
    ]
    return table(("Bus", "Due in", "90%"), rows or [("None due yet", "", "")])


def _bar(*children: Any) -> Row:
    return Row(children=list(children), sizing_mode="stretch_width")


def _numbered(names: list[str]) -> list[tuple[str, str]]:
    """Bokeh tells options apart by their labels, and a loop calls at some stops twice."""
    return [
        (str(number), f"{name} (stop {number + 1})" if name in names[:number] else name)
        for number, name in enumerate(names)
    ]


def _chosen(chooser: Any, count: int) -> int:
    """The value comes from a browser, and may be left over from a longer line."""
    return next((number for number in range(count) if str(number) == chooser.value), 0)
