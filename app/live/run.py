"""A visitor's run: its experiments, their history and the state of play. It knows no document."""

import math
from collections.abc import Mapping
from typing import Any

from dust_app.feed_view import carried_on, experiment_of
from dust_app.live.lane import Lane
from dust_app.live.recordings import recording_of
from dust_app.scene import Scene
from dust_app.view import View, view_of
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import MOST_TICKS, Scenario

STAGES = ("forecast", "observe", "update")
NO_DATA = "none"


class Run:
    """One thread at a time may use it, though any may set `playing` and `speed`.

    A method that raises `InputError` leaves the run as it was.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.opening = self.scenario = scenario  # as it was opened, and as a reset would start it
        self.view: type[View] = View
        self.rival: dict[str, Any] = {}  # the filter settings of the second pane, if there is one
        self.lanes: list[Lane] = []
        self.playing, self.speed, self.fan, self.failed = True, 1.0, False, False
        self.stage = ""
        self.end: float = 0
        self.selected: int | None = None
        self._selected_id = 0

    @property
    def experiment(self) -> Experiment:
        return self.lanes[0].experiment

    @property
    def current(self) -> Scenario:
        return self.experiment.current if self.lanes else self.scenario

    @property
    def finished(self) -> bool:
        if self.failed or not self.lanes:
            return True
        return self.experiment.time >= self.end and not self.experiment.observed

    @property
    def beside_free_run(self) -> bool:
        return bool(self.rival) and len(self.lanes) == 1

    def open(self, scenario: Scenario) -> None:
        beside = view_of(scenario.names["model"]).beside_free_run
        self._start(scenario, {"filter.name": NO_DATA} if beside else {})
        self.opening = scenario

    def reset(self) -> None:
        self._start(self.scenario, self.rival)

    def compare(self, settings: Mapping[str, Any]) -> None:
        """Set the second pane's filter. Naming one starts from its defaults, and naming "" closes it."""
        rival = dict(settings) if "filter.name" in settings else self.rival | dict(settings)
        rival = rival if rival["filter.name"] else {}
        if len(self.lanes) == 1 and not _needs_lane(self.view, rival):
            self.rival = rival
        else:
            self._start(self.scenario, rival)

    def change(self, settings: Mapping[str, Any]) -> None:
        """Live settings take effect from now, and any other starts the run again."""
        # A truth setting that is left blank follows the model again.
        blank = {key for key, value in settings.items() if key.startswith("truth.") and value == ""}
        kept = {key: value for key, value in self.scenario.values.items() if key not in blank}
        gone = tuple(key.removesuffix("name") for key in settings if key.endswith(".name"))
        timeline = [c for c in self.scenario.timeline if c.key not in settings and not c.key.startswith(gone)]
        given = {key: value for key, value in settings.items() if key not in blank}
        scenario = Scenario(kept, self.scenario.files).changed(given, timeline)
        if gone or self.finished or not all(scenario.declaration(k).metadata.get("live") for k in settings):
            self._start(scenario, self._rival_for(scenario))
            return
        for lane in self.lanes:
            for key, value in settings.items():
                lane.experiment.change(key, value)
        self.scenario = scenario

    def advance(self, ticks: int) -> None:
        until = min(math.floor(self.experiment.time) + ticks, self.end)
        self.stage = ""
        for lane in self.lanes:
            lane.advance(until)
        self._check_selected()

    def next_stage(self) -> None:
        """Forecast to the next readings, or show them, or update with them."""
        stage = STAGES[(STAGES.index(self.stage) + 1) % 3] if self.stage else "forecast"
        for lane in self.lanes:
            experiment = lane.experiment
            if stage == "update":
                lane.record(experiment.update())
            elif stage == "forecast":
                before = min(experiment.source.next_stop(experiment.time)[0] - 1, self.end)
                if not self.scenario.files and before > experiment.time:
                    lane.advance(before)  # for the view's memory of the way there
                # Reading now, to show later, lets play go on from any stage.
                while experiment.forecast(self.end) and not experiment.observe().updates:
                    lane.record(experiment.update())
        self.stage = stage if stage == "update" or self.experiment.observed else ""
        self._check_selected()

    def select(self, slot: int | None) -> None:
        ids = self.experiment.ensemble.ids
        self.selected = slot if slot is not None and 0 <= slot < len(ids) else None
        if self.selected is not None:
            self._selected_id = ids[self.selected]
        for lane in self.lanes:
            lane.follow(self.selected)

    def scenes(self) -> list[Scene]:
        """One for each lane, then one for the free run if it has a pane."""
        scenes = []
        for lane in self.lanes:
            experiment, moment, readings = lane.experiment, lane.latest, lane.readings
            if experiment.observed:
                moment = experiment.observed
                readings = moment.observations if self.stage == "observe" else []
            elif moment is None or moment.time < experiment.time:
                moment = experiment.glance() or moment
            shown = (lane.memory, self.selected, self.fan, self.stage)
            scenes.append(Scene(experiment, experiment.ensemble, moment, readings, *shown))
            if self.beside_free_run:
                scenes.append(Scene(experiment, experiment.free_run, moment, [], *shown))
        return list(map(carried_on, scenes))

    def _start(self, scenario: Scenario, rival: dict[str, Any]) -> None:
        view, recording = view_of(scenario.names["model"]), recording_of(scenario)
        scenarios = [scenario, scenario.changed(rival)] if _needs_lane(view, rival) else [scenario]
        self.lanes = [Lane(experiment_of(one, recording), view) for one in scenarios]
        self.scenario, self.view, self.rival = scenario, view, rival
        self.end = (
            MOST_TICKS if view.endless(scenario) and not scenario.files else self.experiment.source.ticks
        )
        self.stage, self.selected, self.failed = "", None, False

    def _rival_for(self, scenario: Scenario) -> dict[str, Any]:
        """The second filter, unless it cannot work with the new settings."""
        try:
            scenario.changed(self.rival)
        except InputError:
            return {"filter.name": NO_DATA} if self.view.beside_free_run else {}
        return self.rival

    def _check_selected(self) -> None:
        """Let go of an agent who has left, before someone else takes the slot."""
        if self.selected is None:
            return
        experiment = self.experiment
        state = experiment.source.truth or experiment.ensemble
        if state.ids[self.selected] != self._selected_id or not (
            experiment.model.present(state)[self.selected].any()
        ):
            self.select(None)


def _needs_lane(view: type[View], rival: Mapping[str, Any]) -> bool:
    """The free run is stepped in any case, so a view that can show it needs no second experiment."""
    return bool(rival) and not (view.beside_free_run and rival["filter.name"] == NO_DATA)
