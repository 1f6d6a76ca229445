"""A source of observations: a recording, handed over one frame at a time."""

import math
from typing import Any

import numpy as np

from dust_engine.errors import InputError
from dust_engine.moment import Cases, Moment
from dust_engine.randomness import generator, stream_key
from dust_engine.recording import Recording
from dust_engine.scenario import MOST_TICKS, Scenario, check_size
from dust_engine.scores import Judge, ReplayJudge
from dust_engine.sensor import Sighting
from dust_engine.state import NOBODY, State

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
        frames, self._frame_starts = np.unique(recording.times, return_index=True)
        ticks = (frames - frames[0]) / self.model.tick_length
        self._frame_ticks = np.where(np.abs(ticks - ticks.round()) < SAME_TICK, ticks.round(), ticks)
        self._frame_starts = np.append(self._frame_starts, len(recording.times))
        if ticks[-1] > MOST_TICKS:
            raise InputError(
                f"The file runs from time {frames[0]:g} to {frames[-1]:g}, past the limit of "
                f"{MOST_TICKS * self.model.tick_length:,.0f} {self.model.time_unit}. Check its time column."
            )
        self.ticks: float = scenario.run.ticks or math.ceil(self._frame_ticks[-1])
        self._previous_times = _previous_times(recording, frames)
        self._frame = self.first_sightings = self.unscored = 0
        self._slot_of = np.full(len(recording.labels), NOBODY)
        self._last_used = np.empty(0)
        self._tracking_key = stream_key(scenario.run.seed, "sensor")
        self._rngs = [generator(scenario.run.seed, "newcomers") for _ in ("ensemble", "free run")]
        self.retune(scenario)

    def retune(self, scenario: Scenario) -> None:
        """Take up settings that changed mid-run."""
        sensor, self._every = scenario.sensors["sensor"], scenario.data.every
        self._chosen, self._noise = sensor.chosen, sensor.noise
        self._forget = max(scenario.data.forget, 3 * self._every)

    def judges(self) -> list[Judge]:
        return [ReplayJudge(self.model), *self.model.judges(self.recording)]

    def next_stop(self, now: float) -> tuple[float, bool]:
        """The tick of the next frame, and whether the filter gets any of it."""
        if self._frame == len(self._frame_ticks):
            return math.inf, False
        return float(self._frame_ticks[self._frame]), bool(self._select(self._rows())[0].any())

    def read(self, time: float, ensemble: State, free_run: State) -> Moment:
        rows = self._rows()
        clock, ids = float(self.recording.times[rows.start]), self.recording.ids[rows]
        values = self.recording.values[rows] - self.model.origin
        used, held = self._select(rows)
        self._frame += 1
        states = (ensemble,) if ensemble is free_run else (ensemble, free_run)
        new = used & ~held
        if used.any():
            self._dismiss(clock, states)
            self._admit(ids[new], values[new], states)
            self._last_used[self._slot_of[ids[used]]] = clock
        self.unscored += int((~used & ~held).sum())
        slots, again = self._slot_of[ids], used & held
        sighting = Sighting(values[again], np.full(again.sum(), self._noise), slots[again])
        updates, actual = bool(used.any()), Cases(slots[held], values[held])
        return Moment(
            time, clock, ensemble, free_run, [sighting] if updates else [], actual, withheld=~used[held],
            newcomers=Cases(slots[new], values[new]), noise=self._noise, updates=updates,
        )  # fmt: skip

    def clock(self, time: float) -> float:
        return round(self.recording.times[0] + time * self.model.tick_length, 9)

    def label(self, ids: np.ndarray) -> np.ndarray:
        return self.recording.labels[ids]

    def totals(self) -> dict[str, Any]:
        counts = {"first_sightings": self.first_sightings, "unscored_rows": self.unscored}
        return {f"data.{name}": value for name, value in (counts | {"report": list(self.report)}).items()}

    def _rows(self) -> slice:
        return slice(self._frame_starts[self._frame], self._frame_starts[self._frame + 1])

    def _select(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Which rows are used, and which are of agents whom the ensembles hold."""
        ids, clock = self.recording.ids[rows], self.recording.times[rows.start]
        slots = self._slot_of[ids]
        held = slots != NOBODY
        held[held] = clock - self._last_used[slots[held]] <= self._forget
        # Someone who is not tracked is still seen once, as a twin's ensemble knows their entry.
        used = ~held | self._chosen(ids, self._tracking_key)
        if self._every:
            start = self.recording.times[0] - SAME_TICK * self.model.tick_length
            period = (clock - start) // self._every
            used &= self._previous_times[rows] < start + period * self._every
        return used, held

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


def _previous_times(recording: Recording, frames: np.ndarray) -> np.ndarray:
    """[row] the time that decides whether a row is the first of its `data.every` period.

    A camera reads everyone at once, so whole frames are kept or withheld, by the previous frame's time.
    Where each agent reports at its own times, its own previous row decides.
    """
    frame = np.searchsorted(frames, recording.times)
    by_agent = np.argsort(recording.ids, kind="stable")
    follows = np.diff(recording.ids[by_agent]) == 0
    previous = np.full(len(frame), -1)
    previous[by_agent[1:][follows]] = frame[by_agent[:-1][follows]]
    frames_apart = (frame - previous)[previous >= 0]
    if 2 * np.count_nonzero(frames_apart > 1) <= len(frames_apart):
        previous = frame - 1
    return np.append(frames, -np.inf)[previous]
