"""A source of observations: a recording or a feed, handed over one frame at a time."""

import math
from typing import Any

import numpy as np

from dust_engine.errors import InputError
from dust_engine.moment import Cases, Moment
from dust_engine.randomness import generator, stream_key
from dust_engine.recording import Frame, Frames, Recording
from dust_engine.run_settings import MOST_TICKS, check_size
from dust_engine.scenario import Scenario
from dust_engine.scores import Judge, ReplayJudge
from dust_engine.sensor import Sighting
from dust_engine.state import NOBODY, State
lazy from dust_engine.pairing import FrameJudge, Pairing

SAME_TICK = 1e-4  # a time this close to a tick, in ticks, is on it


class Replay:
    """Agents take a slot when they are first seen, and give it up when long unseen.

    Only rows that the filter is given decide anything about the ensembles.
    """

    truth = None

    def __init__(self, scenario: Scenario, recording: Recording) -> None:
        self.recording, self.model = recording, scenario.model.fitted_to(recording)
        self.report = recording.report + self.model.remarks
        self.known: dict[str, Any] = {}
        self._start, end = float(recording.times[0]), float(recording.times[-1])
        if self.tick_of(end) > MOST_TICKS:
            raise InputError(
                f"The file runs from time {self._start:g} to {end:g}, past the limit of "
                f"{MOST_TICKS * self.model.tick_length:,.0f} {self.model.time_unit}. Check its time column."
            )
        self.ticks: float = scenario.run.ticks or (
            MOST_TICKS if recording.feed else math.ceil(self.tick_of(end))
        )
        self._frames: Frames = recording.feed or recording
        self._next: Frame | None = None
        self._place, self._time_before = recording.first_place, -math.inf
        self.first_sightings = self.unscored = self._reread = self._reread_after_gap = 0
        self._slot_of, self._read_at = np.empty(0, np.int64), np.empty(0)  # by id
        self._last_used = np.empty(0)
        self._tracking_key = stream_key(scenario.run.seed, "sensor")
        self._rngs = [generator(scenario.run.seed, "newcomers") for _ in ("ensemble", "free run")]
        self.retune(scenario)
        self._pairing = None
        if recording.anonymous or not self._sensor.names_agents(self.model):
            self._pairing = Pairing(self.model, self._tracking_key, scenario.filter.assimilates)
            self._frame_judge = FrameJudge(self.model, self._pairing)
            self.report += (
                "Rows are paired with the forecast, and the tracks that this makes are numbered.",
            )

    def retune(self, scenario: Scenario) -> None:
        """Take up settings that changed mid-run."""
        self._sensor, self._every = scenario.sensors["sensor"], scenario.data.every
        self._noise, self._forget = self._sensor.noise, max(scenario.data.forget, 3 * self._every)

    def judges(self) -> list[Judge]:
        if self._pairing:
            return [self._frame_judge]
        # A model's own judges may look ahead in the file, and a feed has nothing there.
        return [ReplayJudge(self.model), *([] if self.recording.feed else self.model.judges(self.recording))]

    def next_stop(self, now: float) -> tuple[float, bool]:
        """The tick of the next frame, and whether the filter gets any of it."""
        if (frame := self._peek()) is None:
            return math.inf, False
        used = self._due(frame.time, self._time_before) if self._pairing else self._select(frame)[0].any()
        return self.tick_of(frame.time), bool(used)

    def read(self, time: float, ensemble: State, free_run: State) -> Moment:
        frame, marks = self._peek(), {}
        assert frame
        states = (ensemble,) if ensemble is free_run else (ensemble, free_run)
        self._frames.refit(self.model, states)
        clock, ids, values = frame.time, frame.ids, np.subtract(frame.values, self.model.origin, order="C")
        if self._pairing:
            updates = bool(self._due(clock, self._time_before))
            if updates:
                self._dismiss(clock, states)
            ids, values, ended = self._pairing.identify(ensemble, clock, values, updates, self._sensor)
            marks = self._frame_judge.measure(ensemble, free_run, updates)
            self._last_used[ended] = -math.inf
            self._make_room(ids)
            used, held = np.full(len(ids), updates), self._slot_of[ids] != NOBODY
        else:
            used, held = self._select(frame)
            updates = bool(used.any())
        self._pass(frame)
        new = used & ~held
        if updates:
            self._dismiss(clock, states)
            self._admit(ids[new], values[new], states)
            self._last_used[self._slot_of[ids[used]]] = clock
        self.unscored += int((~used & ~held).sum())
        slots, again = self._slot_of[ids], used & held
        if self._pairing and updates:
            self._pairing.placed(slots, values, new, clock)
        sighting = Sighting(values[again], np.full(again.sum(), self._noise), slots[again])
        return Moment(
            time, clock, ensemble, free_run, [sighting] if updates else [], Cases(slots[held], values[held]),
            withheld=~used[held], newcomers=Cases(slots[new], values[new]), noise=self._noise,
            updates=updates, marks=marks,
        )  # fmt: skip

    def clock(self, time: float) -> float:
        return round(self._start + time * self.model.tick_length, 9)

    def tick_of(self, clock: float) -> float:
        tick = (clock - self._start) / self.model.tick_length
        return float(round(tick)) if abs(tick - round(tick)) < SAME_TICK else tick

    def label(self, ids: np.ndarray) -> np.ndarray:
        return ids + 1 if self._pairing else self._frames.label(ids)

    def totals(self) -> dict[str, Any]:
        counts = {"first_sightings": self.first_sightings, "unscored_rows": self.unscored}
        return {f"data.{name}": value for name, value in (counts | {"report": list(self.report)}).items()}

    def on_time(self) -> np.ndarray:
        """[row] which rows `data.every` keeps. It uses up a replay that has not begun."""
        kept = []
        while frame := self._peek():
            kept.append(self._select(frame)[0])
            self._pass(frame)
        return np.concatenate(kept)

    def _pass(self, frame: Frame) -> None:
        if not self._pairing:
            self._read_at[frame.ids] = frame.time
        self._next, self._place, self._time_before = None, frame.next_place, frame.time

    def _peek(self) -> Frame | None:
        if self._next is None and (frame := self._frames.frame(self._place)):
            self._next = frame
            self._make_room(frame.ids)
            before = self._read_at[frame.ids]
            again = before[before > -math.inf]
            self._reread += len(again)
            self._reread_after_gap += int(np.count_nonzero(again < self._time_before))
        return self._next

    def _make_room(self, ids: np.ndarray) -> None:
        if (extra := int(ids.max(initial=0)) + 1 - len(self._slot_of)) > 0:
            more = (0, max(extra, len(self._slot_of)))
            self._slot_of = np.pad(self._slot_of, more, constant_values=NOBODY)
            self._read_at = np.pad(self._read_at, more, constant_values=-math.inf)

    def _select(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are used, and which are of agents whom the ensembles hold."""
        slots = self._slot_of[frame.ids]
        held = slots != NOBODY
        held[held] = frame.time - self._last_used[slots[held]] <= self._forget
        # Someone who is not tracked is still seen once, as a twin's ensemble knows their entry.
        used = ~held | self._sensor.chosen(frame.ids, self._tracking_key)
        if self._every:
            # A camera reads everyone at once, so whole frames are kept or withheld. Where the rows so far
            # show that each agent reports at its own times, its own previous row decides.
            together = 2 * self._reread_after_gap < self._reread
            used &= self._due(frame.time, self._time_before if together else self._read_at[frame.ids])
        return used, held

    def _due(self, clock: float, previous: Any) -> Any:
        """Whether a row is the first of its `data.every` period, given the time of the one before."""
        start = self._start - SAME_TICK * self.model.tick_length
        return not self._every or previous < start + (clock - start) // self._every * self._every

    def _dismiss(self, clock: float, states: tuple[State, ...]) -> None:
        ids = states[0].ids
        slots = ((clock - self._last_used > self._forget) & (ids != NOBODY)).nonzero()[0]
        if len(slots):
            self._slot_of[ids[slots]] = NOBODY
            for state in states:
                state.ids[slots] = NOBODY
                self.model.dismiss(state, slots)

    def _admit(self, ids: np.ndarray, values: np.ndarray, states: tuple[State, ...]) -> None:
        if not len(ids):
            return
        size = len(self._last_used)
        if (missing := len(ids) - int((states[0].ids == NOBODY).sum())) > 0:
            extra = max(missing, size // 2)
            check_size(size + extra, states[0].members)
            self._last_used = np.pad(self._last_used, (0, extra))
            for state in states:
                state.add_slots(extra)
                self.model.dismiss(state, np.arange(size, size + extra))
        self._slot_of[ids] = slots = (states[0].ids == NOBODY).nonzero()[0][: len(ids)]
        self.first_sightings += len(ids)
        for state, rng in zip(states, self._rngs, strict=False):
            state.ids[slots] = ids
            self.model.admit(state, slots, values, self._noise, rng)
