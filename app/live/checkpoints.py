"""Copies of a run's past to rewind to, in bounded memory. What lies between two is played again."""

import copy
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from dust_app.limits import allowed
from dust_app.live.lane import Lane
from dust_engine.experiment import Experiment

MOST_BYTES = 48_000_000  # for one run
MOST_BYTES_IN_ALL = allowed.all_checkpoint_bytes  # for every visitor's together
SPACING = 0.5  # seconds of stepping between two
COPYING_SHARE = 0.02  # of the time spent stepping
OBJECT_BYTES = 120  # allowed for each Python object

_everyones: WeakSet[Checkpoints] = WeakSet()
_counting = threading.Lock()


class Checkpoint(NamedTuple):
    time: float
    lanes: list[Lane]
    size: int


class Checkpoints:
    def __init__(self) -> None:
        self._kept: list[Checkpoint] = []  # in order of time
        self._due = SPACING
        with _counting:
            _everyones.add(self)

    @property
    def size(self) -> int:
        return sum(one.size for one in self._kept)

    def offer(self, lanes: list[Lane], stepped_seconds: float) -> None:
        """Keep a copy of lanes that stand at a whole tick, if it would save enough work and there is room."""
        self._due -= stepped_seconds
        if self._due > 0:
            return
        began, now = perf_counter(), lanes[0].experiment.time
        with _counting:
            others = sum(other.size for other in _everyones if other is not self)
            room = min(MOST_BYTES, MOST_BYTES_IN_ALL // len(_everyones), MOST_BYTES_IN_ALL - others)
        least = sum(lane.experiment.ensemble.agents.nbytes for lane in lanes)
        kept = [one for one in self._kept if one.time != now]
        if least <= room:  # a huge crowd is not even copied
            kept = sorted([*kept, Checkpoint(now, *_copied(lanes))], key=lambda one: one.time)
        while kept and sum(one.size for one in kept) > room:
            del kept[_least_missed([one.time for one in kept], now)]
        self._kept, self._due = kept, max(SPACING, (perf_counter() - began) / COPYING_SHARE)

    def latest(self, after: float, until: float) -> list[Lane] | None:
        """Lanes to play on from: a copy of the last checkpoint in this stretch of time."""
        found = [one for one in self._kept if after < one.time <= until]
        return _copied(found[-1].lanes)[0] if found else None

    def forget_after(self, time: float) -> None:
        self._kept = [one for one in self._kept if one.time <= time]


def _least_missed(times: list[float], now: float) -> int:
    """The one that leaves the smallest gap for its age, so that the recent past stays quick to reach."""
    edges = np.array([0, *times, max(times[-1], now)])
    return int(np.argmin((edges[2:] - edges[:-2]) / (np.abs(now - edges[1:-1]) + 1)))


def _copied(lanes: list[Lane]) -> tuple[list[Lane], int]:
    shared = {id(part): part for lane in lanes for part in _unchanging(lane.experiment)}
    memo = dict(shared)
    made = copy.deepcopy(lanes, memo)
    arrays = (one for key, one in memo.items() if key not in shared and isinstance(one, np.ndarray))
    return made, sum(array.nbytes for array in arrays) + OBJECT_BYTES * (len(memo) - len(shared))


def _unchanging(experiment: Experiment) -> Iterator[Any]:
    """Settings, the recording, and what they hold. Stepping changes none of it."""
    owners = [experiment.model, experiment.filter, getattr(experiment.source, "recording", None)]
    for scenario in experiment.scenario, experiment.current:
        yield scenario
        owners += [scenario.truth, *scenario.parts.values()]
    for owner in owners:
        yield owner
        yield from getattr(owner, "__dict__", {}).values()
    yield experiment.ensemble.schema
