"""A visitor's run: its experiments, their history and the state of play. It knows no document."""

import copy
import math
from collections.abc import Mapping
from time import perf_counter
from typing import Any

from dust_app.feed_view import carried_on, experiment_of
from dust_app.limits import check_room
from dust_app.live.checkpoints import Checkpoints
from dust_app.live.history import History
from dust_app.live.lane import Lane
from dust_app.live.recordings import recording_of
from dust_app.scene import Scene
from dust_app.view import View, view_of
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.run_settings import MOST_TICKS
from dust_engine.scenario import Scenario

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
        self.slide = 0  # its place in a story
        self.hidden: frozenset[str] = frozenset()  # charts that a talk has yet to reveal
        self.furthest: float = 0  # the latest tick that has been played
        self.target: int | None = None  # the tick that `catch_up` is on its way to
        self.earlier: History | None = None  # the scores as they were before rewinding
        self._checkpoints = Checkpoints()

    @property
    def can_rewind(self) -> bool:
        return not hasattr(self.experiment, "feed")

    @property
    def rewound(self) -> bool:
        return bool(self.lanes) and self.experiment.time < self.furthest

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

    def open(self, scenario: Scenario, rival: dict[str, Any] | None = None) -> None:
        if rival is None:
            rival = {"filter.name": NO_DATA} if view_of(scenario.names["model"]).beside_free_run else {}
        self._start(scenario, rival)
        self.opening = scenario

    def reset(self) -> None:
        self._start(self._as_shown(), self.rival)

    def compare(self, settings: Mapping[str, Any]) -> None:
        """Set the second pane's filter. Naming one starts from its defaults, and naming "" closes it."""
        rival = dict(settings) if "filter.name" in settings else self.rival | dict(settings)
        rival = rival if rival["filter.name"] else {}
        if len(self.lanes) == 1 and not _needs_lane(self.view, rival):
            self.rival = rival
        elif self.rewound:
            self._branch(self._as_shown(), self._script_so_far(), rival)
        else:
            self._start(self.scenario, rival)

    def change(self, settings: Mapping[str, Any]) -> None:
        """Live settings take effect from now, and any other starts the run again.

        After rewinding, either makes a branch: the new run then catches up with this moment.
        """
        scenario = _changed(self._as_shown(), settings)
        live = all(not k.endswith(".name") and scenario.declaration(k).metadata.get("live") for k in settings)
        if self.rewound and not live:
            self._branch(scenario, _changed(self._script_so_far(), settings), self._rival_for(scenario))
        # A change is made just after its tick, which is too late for a file's first rows.
        elif not live or self.finished or (scenario.files and self._untouched):
            self._start(scenario, self._rival_for(scenario))
        else:
            for index, lane in enumerate(self.lanes):
                if self.rewound:
                    lane.experiment.follow_script(self._script_so_far(index))
                for key, value in settings.items():
                    lane.experiment.change(key, value)
            self.scenario, self.furthest, self.target = scenario, self.experiment.time, None
            self._checkpoints.forget_after(self.furthest)

    def advance(self, ticks: int) -> None:
        until = min(math.floor(self.experiment.time) + ticks, self.end)
        self.stage, began = "", perf_counter()
        for lane in self.lanes:
            lane.advance(until)
        self._moved()
        if self.can_rewind:
            self._checkpoints.offer(self.lanes, perf_counter() - began)

    def seek(self, tick: int) -> None:
        """Set out for a tick, from the nearest checkpoint before it. `catch_up` goes the rest of the way."""
        if not self.can_rewind:
            raise InputError("A live feed cannot be rewound.")
        now, back = self.experiment.time, tick < self.experiment.time or self.failed
        if back and not self.rewound:
            self.earlier = copy.deepcopy(self.lanes[0].scores)
        scripts = [lane.experiment.scenario for lane in self.lanes]
        lanes = self._checkpoints.latest(-1 if back else now, tick)
        if lanes is None and back:
            recording = getattr(self.experiment.source, "recording", None)
            lanes = [Lane(experiment_of(script, recording), self.view) for script in scripts]
        if lanes:
            for lane, script in zip(lanes, scripts, strict=True):
                lane.experiment.follow_script(script)
            self.lanes, self.failed = lanes, False
            self.select(None)
        self.target = math.floor(min(tick, self.end))

    def catch_up(self, seconds: float = math.inf) -> None:
        began, ticks = perf_counter(), 1
        while self.target is not None and (before := perf_counter()) - began < seconds:
            target, self.target = self.target, None  # it stays so if the step fails
            self.advance(max(min(ticks, target - math.floor(self.experiment.time)), 0))
            self.target = target if self.experiment.time < target else None
            ticks *= 2 if perf_counter() - before < min(seconds, 1) / 4 else 1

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
        self._moved()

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

    @property
    def _untouched(self) -> bool:
        return self.can_rewind and self.lanes[0].latest is None and not self.experiment.observed

    def _start(self, scenario: Scenario, rival: dict[str, Any]) -> None:
        view, recording = view_of(scenario.names["model"]), recording_of(scenario)
        scenarios = [scenario, scenario.changed(rival)] if _needs_lane(view, rival) else [scenario]
        check_room(scenarios)
        self.lanes = [Lane(experiment_of(one, recording), view) for one in scenarios]
        self.scenario, self.view, self.rival = scenario, view, rival
        self.end = (
            MOST_TICKS if view.endless(scenario) and not scenario.files else self.experiment.source.ticks
        )
        self.stage, self.selected, self.failed = "", None, False
        self.furthest, self.target, self.earlier, self._checkpoints = 0, None, None, Checkpoints()

    def _branch(self, scenario: Scenario, script: Scenario, rival: dict[str, Any]) -> None:
        """Play another script from the start, up to this moment."""
        now, earlier, old = math.floor(self.experiment.time), self.earlier, self.experiment
        self._start(script, rival)
        self.scenario, self.target = scenario, math.floor(min(now, self.end))
        self.earlier = earlier if old.described_scores() == self.experiment.described_scores() else None

    def _as_shown(self) -> Scenario:
        """What a reset would start: without any changes that have been rewound past."""
        if not self.rewound:
            return self.scenario
        began, now = self.experiment.scenario.values, self.current.values
        moved = [key for key, value in self.scenario.values.items() if value != began.get(key, value)]
        return self.scenario.changed({key: now[key] for key in moved})

    def _script_so_far(self, lane: int = 0) -> Scenario:
        """The run's scenario, without any changes that have been rewound past."""
        script, now = self.lanes[lane].experiment.scenario, self.experiment.time
        return script.changed({}, [one for one in script.timeline if not now < one.tick <= self.furthest])

    def _rival_for(self, scenario: Scenario) -> dict[str, Any]:
        """The second filter, unless it cannot work with the new settings."""
        try:
            scenario.changed(self.rival)
        except InputError:
            return {"filter.name": NO_DATA} if self.view.beside_free_run else {}
        return self.rival

    def _moved(self) -> None:
        self.furthest = max(self.furthest, self.experiment.time)
        # Let go of an agent who has left, before someone else takes the slot.
        if self.selected is None:
            return
        experiment = self.experiment
        state = experiment.source.truth or experiment.ensemble
        if state.ids[self.selected] != self._selected_id or not (
            experiment.model.present(state)[self.selected].any()
        ):
            self.select(None)


def _changed(scenario: Scenario, settings: Mapping[str, Any]) -> Scenario:
    """With these settings from start to end. A truth setting that is left blank follows the model again."""
    blank = {key for key, value in settings.items() if key.startswith("truth.") and value == ""}
    kept = {key: value for key, value in scenario.values.items() if key not in blank}
    gone = tuple(key.removesuffix("name") for key in settings if key.endswith(".name"))
    timeline = [c for c in scenario.timeline if c.key not in settings and not c.key.startswith(gone)]
    given = {key: value for key, value in settings.items() if key not in blank}
    return Scenario(kept, scenario.files).changed(given, timeline)


def _needs_lane(view: type[View], rival: Mapping[str, Any]) -> bool:
    """The free run is stepped in any case, so a view that can show it needs no second experiment."""
    return bool(rival) and not (view.beside_free_run and rival["filter.name"] == NO_DATA)
