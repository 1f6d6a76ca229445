"""Detections: where people are, but not who, with misses and false alarms."""

import math
from dataclasses import dataclass

import numpy as np

from dust_engine.crowd import Crowd
from dust_engine.crowd_scores import OccupancyJudge, SetJudge
from dust_engine.errors import InputError
from dust_engine.estimates import estimate
from dust_engine.headcounts import Points
from dust_engine.matching import best_pairs, candidates
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.scores import Judge
from dust_engine.sensor import NAMED, Sensor, Sighting
from dust_engine.settings import number
from dust_engine.state import State

CANDIDATES = 10  # detections that each person is compared with
GHOST = 0.02  # someone has gone once it is this unlikely that they would have been missed so often
STRAYS = 0.1  # share of the people whom the ensemble is taken to have lost


class Detections(Sensor):
    """The density is the share of people who are looked for, drawn afresh at each reading."""

    misses = number(0.05, 0, 1, "Share of the people looked for who are missed.", live=True)
    false_alarms = number(0.05, 0, 5, "Detections of no one, for each person looked for.", live=True)

    def check(self, model: Model) -> None:
        if not isinstance(model, Crowd):
            raise InputError("detections needs people on a floor. Use tracks.")
        if not model.identities:
            raise InputError(
                "detections are matched to the people whom the ensemble knows have come in, and here it "
                "does not know. Use counts."
            )

    def names_agents(self, model: Model) -> bool:
        return False

    def judges(self, model: Model, leads: bool) -> list[Judge]:
        return [SetJudge(model, leads), OccupancyJudge(model, False, leads_coverage=leads)]

    def observe(self, model: Model, truth: State, key: int) -> Detected:
        assert isinstance(model, Crowd)
        rng, slots = generator(key, int(truth.time)), model.present_slots(truth)
        chance, alarms = self.density * (1 - self.misses), self.density * self.false_alarms
        real = self.sight(model, truth, slots[rng.random(len(slots)) < chance], key).values
        imagined = rng.random((rng.poisson(alarms * len(slots)), 2)) * model.floor_size
        values = rng.permutation(np.vstack([real, imagined]))
        return Detected(values, np.full(len(values), self.noise), chance, alarms, math.prod(model.floor_size))


@dataclass
class Detected(Points):
    chance: float  # that a person is detected
    clutter: float  # false alarms for each person
    area: float

    def interpreted(self, model: Model, state: State) -> Sighting:
        """Give each detection to at most one person, and mend the crowd where the two disagree."""
        here = model.present(state) @ state.weights
        slots, seen = self.pair(model, state, here)
        book = state.memory.setdefault("detections", _Bookkeeping(len(here)))
        book.ids[here > 0.5] = state.ids[here > 0.5]
        book.all_missed = np.where(here > 0, book.all_missed * (1 - self.chance), 1)
        book.all_missed[slots] = 1
        # Someone who is tracked by name explains a detection, but a guess must not pull them off their track.
        named = state.memory.setdefault(NAMED, np.full(len(here), -2)) == state.ids
        book.all_missed[named] = 1
        # Far more unexplained detections than false alarms mean that the forecast is wrong, not the sensor.
        unexplained, expected = np.delete(self.values, seen, axis=0), self.clutter * here.sum()
        adrift = len(unexplained) > 2 * expected + 3 * math.sqrt(expected) + 2
        ghosts = (book.all_missed < (1 if adrift else GHOST)).nonzero()[0]
        model.dismiss(state, ghosts)
        here[ghosts], book.all_missed[ghosts] = 0, 1
        if adrift:
            book.unexplained = unexplained  # no need to see them twice
        if len(self):
            self._restore(model, state, book, unexplained, (here == 0) & ~named)
        slots, seen = slots[~named[slots]], seen[~named[slots]]
        return Sighting(self.values[seen], self.noise[seen], slots)

    def pair(self, model: Model, state: State, here: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Slots and their detections, by the likeliest pairing (global nearest neighbour)."""
        slots = (here > 0.02).nonzero()[0]
        if not len(self) or not len(slots):
            return slots[:0], slots[:0]
        mean, spread = estimate(model, state, slots)
        people, seen, _ = candidates(mean, self.values, CANDIDATES)
        variance = spread[people] ** 2 + self.noise[0] ** 2 + 0.01
        misses = ((self.values[seen] - mean[people]) ** 2 / variance).sum(axis=1)
        # Student's t, with 6 degrees of freedom: people do step aside.
        log_density = -4 * np.log1p(misses / 6) - np.log(2 * np.pi * np.sqrt(variance.prod(axis=1)))
        chances = np.minimum(self.chance * here[slots[people]], 0.99)
        gains = log_density + np.log(
            chances / (1 - chances) / ((self.clutter + STRAYS) * here.sum() / self.area)
        )
        taken = best_pairs(people, seen, gains)
        return slots[people[taken]], seen[taken]

    def _restore(
        self, model: Model, state: State, book: _Bookkeeping, unexplained: np.ndarray, absent: np.ndarray
    ) -> None:
        """A detection that no one explains twice running is a person. Someone who had gone takes it."""
        earlier, book.unexplained = book.unexplained, unexplained
        if not len(earlier) or not len(unexplained):
            return
        again = candidates(unexplained, earlier, 1, 2 * (1 + self.noise[0]))[0]
        gone = (absent & (book.ids == state.ids)).nonzero()[0]
        slots = gone[np.argsort(-state.ids[gone])][: len(again)]
        again = again[: len(slots)]
        model.admit(state, slots, unexplained[again], self.noise[0], generator(state.key, state.time))
        book.unexplained = np.delete(unexplained, again, axis=0)


class _Bookkeeping:
    def __init__(self, slots: int) -> None:
        self.ids = np.full(slots, -2)  # [slot] the last person to have been on the floor
        self.all_missed = np.ones(slots)  # [slot] the chance of going undetected for as long as they have
        self.unexplained = np.empty((0, 2))
