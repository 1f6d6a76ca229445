"""Anonymous rows become tracks: each is paired with a forecast person, or starts a new one."""

import math
from typing import Any, ClassVar

import numpy as np

from dust_engine.crowd_scores import OSPA_CUTOFF
from dust_engine.estimates import estimate
from dust_engine.matching import best_pairs, candidates, ospa
from dust_engine.randomness import generator
from dust_engine.scores import AgentJudge
from dust_engine.sensors.detections import CANDIDATES, Detected
from dust_engine.state import NOBODY, State

MISSES_ALLOWED = 4  # frames in a row, when every detection is used
MOST_MISSES = 40
CLUTTER = 0.05  # false alarms for each person
BRISK = 2.5  # m/s
NOWHERE = np.empty((0, 2))


class Pairing:
    """The chance that a track is in the next frame is learnt as the frames go by: from earlier tracks that
    had been missed as often, and that had or had not been seen twice."""

    def __init__(self, model: Any, key: int, assimilates: bool) -> None:
        self._model, self._key, self._assimilates = model, key, assimilates
        self._tracks = self._frames = 0
        self._kinds = np.empty((0, 2), int)  # [slot, (seen twice, frames missed)]
        self._last = np.empty((0, 3))  # [slot, (x, y, time)] as last detected
        self._tried = np.full((2, MOST_MISSES + 1), 4.0)
        self._found = self._tried * 0.3
        self._found[:, 0] = self._tried[:, 0] * (0.7, 0.9)
        self.points = self.before = self._given = NOWHERE  # this frame, and the last one that was used
        self.expected = np.empty(0, int)  # the slots that were forecast to be in this frame

    def identify(
        self, state: State, clock: float, points: np.ndarray, used: bool, sensor: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids and places of the rows to replay, and the slots of tracks that have ended."""
        density = max(sensor.density, MISSES_ALLOWED / MOST_MISSES)
        chances = np.where(state.ids == NOBODY, 0, self._chances(len(state.ids)))
        self.points, self.before = points, self._given
        self.expected = (chances > density / 2).nonzero()[0]
        if used and sensor.density < 1:
            self._frames += 1
            points = points[generator(self._key, self._frames).random(len(points)) < sensor.density]
        slots, rows = self._pair(
            state, clock, points, np.maximum(chances, 0.05 * (chances > 0)), sensor.noise
        )
        if not used:
            return state.ids[slots], points[rows], slots[:0]

        held, self._given = (state.ids != NOBODY).nonzero()[0], points
        np.add.at(self._tried, tuple(self._kinds[held].T), 1)
        np.add.at(self._found, tuple(self._kinds[slots].T), 1)
        self._kinds[held, 1] += 1
        self._kinds[slots] = (1, 0)
        twice, missed = self._kinds.T
        ended = held[missed[held] >= np.where(twice[held], MISSES_ALLOWED, 1) / density]
        self._kinds[ended] = 0
        ids = np.full(len(points), NOBODY)
        ids[rows] = state.ids[slots]
        new = ids == NOBODY
        ids[new] = self._tracks + np.arange(new.sum())
        self._tracks += int(new.sum())
        return ids, points, ended

    def placed(self, slots: np.ndarray, points: np.ndarray, new: np.ndarray, clock: float) -> None:
        """The slots that the used rows now have."""
        self._chances(slots.max(initial=0) + 1)
        self._kinds[slots[new]] = 0
        self._last[slots, :2], self._last[slots, 2] = points, clock

    def _chances(self, slots: int) -> np.ndarray:
        if (extra := slots - len(self._kinds)) > 0:
            self._kinds, self._last = (np.pad(one, ((0, extra), (0, 0))) for one in (self._kinds, self._last))
        return (self._found / self._tried)[tuple(self._kinds.T)]

    def _pair(
        self, state: State, clock: float, points: np.ndarray, chances: np.ndarray, noise: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if self._assimilates or not len(points) or not chances.any():
            area = math.prod(self._model.floor_size)
            return Detected(points, np.full(len(points), noise), 1, CLUTTER, area).pair(
                self._model, state, chances
            )
        # An ensemble that is never corrected says little, so the nearest earlier detection is taken.
        slots = chances.nonzero()[0]
        people, rows, distances = candidates(self._last[slots, :2], points, CANDIDATES)
        reach = BRISK * (clock - self._last[slots[people], 2]) + 4 * noise
        taken = best_pairs(people, rows, 1 - distances / reach)
        return slots[people[taken]], rows[taken]


class FrameJudge(AgentJudge):
    """The set distance from the forecast to a whole frame, taken before any of its rows is paired."""

    titles: ClassVar[dict[str, str]] = {
        "error.free_run": "Next frame: set distance with no data",
        "error.observations": "Next frame: set distance of 'same as last time'",
        "error.forecast": "Next frame: set distance of the forecast",
        "error.free_run_withheld": "Withheld frames: set distance with no data",
        "error.observations_withheld": "Withheld frames: set distance of 'same as last time'",
        "error.analysis": "Withheld frames: set distance of the filter",
    }

    def __init__(self, model: Any, pairing: Pairing) -> None:
        super().__init__(model)
        del self.scores["coverage90"]  # pairs are chosen for being close, which would flatter it
        self._model, self._pairing = model, pairing

    def measure(self, ensemble: State, free_run: State, used: bool) -> dict[str, tuple[float, float]]:
        """Marks for the frame that was just identified, before its tracks begin and end."""
        pairing = self._pairing
        if not len(pairing.before):
            return {}
        free, filtered = (
            estimate(self._model, state, pairing.expected).mean for state in (free_run, ensemble)
        )
        names = list(self.titles)[:3] if used else list(self.titles)[3:]
        return {
            name: (ospa(people, pairing.points, OSPA_CUTOFF), len(pairing.points))
            for name, people in zip(names, (free, pairing.before, filtered), strict=True)
        }
