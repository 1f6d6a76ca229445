"""The footfall model on real counts: a place for each camera, and a weekly profile that it must learn."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dust_engine.data.count_hours import HOUR
from dust_engine.data.counts import Counts
from dust_engine.models.footfall.dynamics import SCHEMA, FootfallDynamics
from dust_engine.models.footfall.judges import CountJudge
from dust_engine.models.footfall.kernel import DAY_STARTS, Outlook
from dust_engine.models.footfall.profile import Profile
from dust_engine.models.footfall.town import WEEK, Town
from dust_engine.recording import Recording
from dust_engine.scores import Judge
from dust_engine.sensor import Sighting
from dust_engine.state import Schema, State

THURSDAY = 72  # the hour of the week at which 1970 began
NO_PARAMETERS = Schema(*(replace(field, parameter=False) for field in SCHEMA.fields.values()))


class CountedTown(FootfallDynamics):
    """It keeps the cameras' names and places and the hours that have rows, and none of the counts."""

    time_unit = "s"
    sunday_spread = 0.3

    def __init__(self, counts: Counts, **settings: Any) -> None:
        super().__init__(**settings)
        self._layout = Town(list(counts.labels), counts.places, np.empty((WEEK, 0)))
        self._clock, self._start = counts.clock, float(counts.times[0])
        self._frames = ((np.unique(counts.times) - self._start) / HOUR).round().astype(np.int64).tolist()

    @property
    def tick_length(self) -> float:
        return HOUR

    @property
    def schema(self) -> Schema:
        return NO_PARAMETERS

    @property
    def slots(self) -> int:
        return 0

    @cached_property
    def town(self) -> Town:
        return self._layout

    @property
    def remarks(self) -> tuple[str, ...]:
        return (
            "Counts fix how many pass, not for how long. The number in town rests on an assumed stay of "
            f"{self.stay:g} h (model.stay), with {self.moving:.0%} moving on an hour (model.moving).",
        )

    def hour_of_week(self, tick: int) -> int:
        return (
            int(self._clock.local(self._start + tick * HOUR) // HOUR) + THURSDAY * self._clock.dated
        ) % WEEK

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = super().prior(members, key, known)
        state["leaving"][:] = 1 / self.stay
        state.memory["profile"] = Profile()
        return state

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        super().repair(state, slots)
        state["leaving"][:] = 1 / self.stay  # counts cannot tell it, so no filter may pretend to

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        super().admit(state, slots, values, noise, rng)
        state["people"][slots] = values * self.stay
        state["busy"][slots] = self.place_spread * rng.standard_normal((len(slots), state.members))
        profile = state.memory["profile"]
        profile.start(slots, values[:, 0], self.hour_of_week(int(state.time)))
        profile.usual_people[slots] = values[:, 0] * self.stay
        self.repair(state)

    def dismiss(self, state: State, slots: np.ndarray) -> None:
        state.agents[:, slots] = 0

    def usual(self, state: State) -> np.ndarray:
        return state.memory["profile"].expect(self.hour_of_week(int(state.time)))[0]

    def judges(self, recording: Recording | None) -> list[Judge]:
        assert recording is not None
        return [CountJudge(recording, self.hour_of_week)]

    def _ticks(self, now: int, until: int) -> Iterable[int]:
        """A week is enough to forget, so a longer gap in the file is slept through until its last week."""
        while now < until:
            if (frame := bisect_right(self._frames, now)) < len(self._frames):
                now = max(now, self._frames[frame] - WEEK)
            now += 1
            if now <= until:
                yield now

    def _outlook(self, state: State, tick: int) -> Outlook:
        profile, hour = state.memory["profile"], self.hour_of_week(tick)
        if hour % 24 == DAY_STARTS:
            profile.refresh_mixing()
        usual, sunday, noise, carry = profile.expect(hour)
        routes, stay = self._routes(state, usual), self.stay
        # The profile is of counts, which already hold the moves of a usual week.
        stays, moving = math.exp(-1 / stay), self.moving * (len(usual) > 1)
        moves = moving * stays * (routes @ profile.usual_people)
        profile.usual_people *= (1 - moving) * stays
        profile.usual_people += moves + (usual - moves) * (1 - stays) * stay
        return Outlook(usual, sunday, -moves, noise, carry, profile.next_push(noise), profile.mixing, routes)

    def _learn(self, state: State, sighting: Sighting, misses: np.ndarray) -> None:
        slots, hour = sighting.slots, self.hour_of_week(int(state.time))
        surges = state["surge"][slots] @ state.weights
        state.memory["profile"].learn(hour, slots, sighting.values[:, 0].copy(), misses, surges)
