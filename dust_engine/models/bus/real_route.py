"""Buses on real lines. GPS cannot tell boarding from traffic there, so a stretch's time holds both."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dust_engine.data.transit.line import Line
from dust_engine.data.transit.recording import BusRecording, Run
from dust_engine.models.bus import road as roads
from dust_engine.models.bus.judge import ArrivalJudge
from dust_engine.models.bus.road import Learnt, Road
from dust_engine.models.bus.settings import Arrivals, BusSettings
from dust_engine.recording import Recording
from dust_engine.scores import Judge
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import NOBODY, Field, Schema, State

NINETY = 1.645  # standard deviations either side
START = 1.0  # the kernels' time at tick 0, since they take 0 for "never"


class RealRoute(BusSettings):
    def __init__(self, recording: Recording, **settings: Any) -> None:
        """Of the recording, only the layout is used: the lines, and each run's vehicle and timetable."""
        super().__init__(**settings)
        assert isinstance(recording, BusRecording)
        self._clock_start = float(recording.times[0]) - START
        self.take_up(recording.lines, recording.runs, recording.labels, ())

    def take_up(
        self, lines: tuple[Line, ...], runs: tuple[Run, ...], vehicles: Iterable[str], states: Iterable[State]
    ) -> None:
        """A layout that extends the one so far, as a live feed's does. The states get room to learn it."""
        if len(lines) != len(getattr(self, "lines", ())):
            vars(self).pop("_edges", None)
            vars(self).pop("_first_edges", None)
        vars(self).pop("_road", None)
        self.lines, self.runs, self.run_lines = lines, runs, np.array([run.line for run in runs])
        numbers: dict[str, int] = {}
        self._vehicles = np.array([numbers.setdefault(vehicle, len(numbers)) for vehicle in vehicles])
        for state in states:
            known, state.memory["learnt"] = state.memory["learnt"], self._nothing_learnt()
            for old, new in zip(known, state.memory["learnt"], strict=True):
                new[: len(old)] = old

    @cached_property
    def schema(self) -> Schema:
        return Schema(Field("distance", "m"), Field("surge"))

    @property
    def slots(self) -> int:
        return 0

    @property
    def tick_length(self) -> float:
        return self.tick

    @property
    def remarks(self) -> tuple[str, ...]:
        changed = [
            name for name, setting in self.declared().items() if getattr(self, name) != setting.default
        ]
        unused = ", ".join(f"model.{name}" for name in changed if name not in ("tick", "traffic_speed"))
        return (f"Not used, since a replay takes its route from the files: {unused}.",) if unused else ()

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = State.empty(self.schema, 0, members, key)
        state.memory["learnt"] = self._nothing_learnt()
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        steps = 0
        while state.time < until:
            end = min(until, math.floor(state.time) + 1)
            span = (self._now(state), float((end - state.time) * self.tick))
            buses = roads.travel(
                state.agents, state.ids, self._road, state.memory["learnt"], *span, state.key
            )
            steps += buses * state.members * (end % 1 == 0)
            state.time = end if buses else until
        return steps

    def present(self, state: State) -> np.ndarray:
        """A bus that has reached its last stop keeps its slot until it is forgotten."""
        runs, reached = self._road.runs[state.ids], state.memory["learnt"].runs[state.ids, roads.REACHED]
        ends = self._road.edges[runs[:, roads.LAST], roads.METRES]
        return ((state.ids != NOBODY) & (reached < ends))[:, None] & (state["distance"] < ends[:, None])

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        for slot in range(len(state.ids)) if slots is None else slots.tolist():
            if state.ids[slot] != NOBODY:
                line, distance = self.line_of(state, slot), state.agents[roads.DISTANCE, slot]
                np.minimum(np.maximum(distance, 0, out=distance), line.along[-1], out=distance)

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        if isinstance(observation, Sighting):
            runs, distances = state.ids[observation.slots], observation.values.ravel()
            roads.learn(self._road, state.memory["learnt"], runs, distances, self._now(state))

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        super().admit(state, slots, values, noise, rng)
        state["surge"][slots] = rng.standard_normal((len(slots), state.members))
        learnt, runs = state.memory["learnt"].runs, state.ids[slots]
        learnt[runs] = 0
        learnt[runs, roads.SEEN], learnt[runs, roads.REACHED] = self._now(state), values[:, 0]

    def judges(self, recording: Recording | None) -> list[Judge]:
        assert isinstance(recording, BusRecording)
        return [ArrivalJudge(self, recording)]

    def line_of(self, state: State, slot: int) -> Line:
        return self.lines[self.runs[state.ids[slot]].line]

    def arrivals(self, state: State, slots: np.ndarray) -> list[Arrivals]:
        """From the ensemble's mean place. The interval is log-normal, as travel times are skewed."""
        learnt, now, weights, found = state.memory["learnt"], self._now(state), state.weights, []
        for slot in slots.tolist():
            stops, cloud = self.line_of(state, slot).stops, state.agents[roads.DISTANCE, slot]
            distance = float(cloud @ weights)
            ahead = roads.passing_times(self._road, learnt, state.ids[slot], distance, now, len(stops)) - now
            # Doubt about where the bus is becomes doubt about when, at its mean speed to each stop.
            place_variance = (cloud - distance) ** 2 @ weights / np.maximum(stops - distance, 100) ** 2
            factor = np.exp(
                NINETY * np.sqrt(np.log1p(learnt.roughness**2 / np.maximum(ahead, 10) + place_variance))
            )
            clock = self._clock_start + now
            found.append(Arrivals(clock + ahead / factor, clock + ahead, clock + ahead * factor))
        return found

    def learnt_speeds(self, state: State, line: int) -> np.ndarray:
        """[stop − 1] the speed between each two stops of the buses so far, or NaN until one has passed."""
        edges = self._road.edges[self._first_edges[line] : self._first_edges[line + 1]]
        learnt = state.memory["learnt"].stretches[edges[:-1, roads.STRETCH].astype(int)]
        seconds = learnt[:, roads.TOTAL] / np.where(
            learnt[:, roads.WEIGHT] > 0, learnt[:, roads.WEIGHT], np.nan
        )
        return np.diff(self.lines[line].stops) / np.bincount(edges[1:, roads.LINK].astype(int), seconds)

    def _nothing_learnt(self) -> Learnt:
        stretches, vehicles = int(self._road.edges[:, roads.STRETCH].max()) + 1, self._vehicles.max() + 1
        shapes = ((stretches, 4), (vehicles, 2), (len(self.runs), 7), (2,))
        return Learnt(*(np.zeros(shape) for shape in shapes))

    def _now(self, state: State) -> float:
        return START + state.time * self.tick

    @cached_property
    def _road(self) -> Road:
        runs, timetables, start = [], [], 0
        for run, vehicle in zip(self.runs, self._vehicles, strict=True):
            first, after = self._first_edges[run.line : run.line + 2]
            runs.append((first, after - 1, start, vehicle, run.timetable is not None))
            guess = self.lines[run.line].stops / self.traffic_speed
            timetables.append(guess if run.timetable is None else run.timetable - self._clock_start)
            start += len(guess)
        return Road(np.concatenate(self._edges), np.array(runs, np.int64), np.concatenate(timetables))

    @cached_property
    def _first_edges(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self._edges)])

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        """Lines that run between the same two stops share those stretches, and learn from each other."""
        numbers: dict[tuple, int] = {}
        lines = []
        for line in self.lines:
            edges = [[line.stops[0], 0, 0, 0]]
            for link, metres in enumerate(np.diff(line.stops)):
                count = math.ceil(metres / roads.STRETCH_METRES)
                for part in range(1, count + 1):
                    name = (*line.stop_ids[link : link + 2], count, part)
                    edges[-1][roads.STRETCH] = numbers.setdefault(name, len(numbers))
                    edges.append([line.stops[link] + metres * part / count, link, part / count, 0])
            lines.append(np.array(edges, float))
        return lines
