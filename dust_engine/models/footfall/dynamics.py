"""The footfall model in a made-up town. `counted.py` fits it to real counts."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dust_engine.data.count_file import CountSettings
from dust_engine.model import Model
from dust_engine.models.footfall import kernel
from dust_engine.models.footfall.judges import UNIT, InTownJudge
from dust_engine.models.footfall.kernel import DAY_STARTS, QUIET, Outlook
from dust_engine.models.footfall.town import WEEK, Town, made_up_town, nearness
from dust_engine.randomness import generator
from dust_engine.recording import Recording
from dust_engine.scores import Judge
from dust_engine.sensor import Observation, Sighting
from dust_engine.settings import integer, number
from dust_engine.state import Field, Schema, State

SCHEMA = Schema(
    Field("count", UNIT, low=0),
    Field("people", "people", low=0),
    Field("busy", low=-1, high=3),  # today against a usual day, as a share
    Field("surge"),  # extra arrivals an hour, over the root of the usual number
    Field("town_busy", shared=True, low=-1, high=3),
    Field("sunday_like", shared=True, low=-2, high=2),  # 1 on a holiday that looks like a Sunday
    Field("leaving", "per hour", shared=True, parameter=True, low=0.04, high=20),
)
_PLACE_BOUNDS = np.array([(field.low, field.high) for field in SCHEMA.per_agent]).T[:, :, None, None]
_SHARED_BOUNDS = np.array([(field.low, field.high) for field in SCHEMA.shared]).T[:, :, None]
SURPRISE = 3.0  # standard deviations, past which a count is put down to a surge at its own place


class FootfallDynamics(Model):
    """At each place, `count` is how many came by in the hour, and `people` how many are there at its end."""

    quantities = ("count",)
    unit = UNIT
    time_unit = "h"
    agent_words = ("place", "places")
    metric = "rmse"
    reach = math.inf  # a busy day at one camera is news of the whole town
    permanent = True
    data_settings = CountSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {
        "model.stay": 1.0,
        "model.moving": 0.2,
        "model.town_spread": 0.125,
        "model.place_spread": 0.045,
        "sensor.density": 1.0,
        "sensor.noise": 2.0,
        "filter.members": 400,
    }
    fit_ranges: ClassVar = {"town_spread": (0.02, 0.5), "place_spread": (0.01, 0.3), "scatter": (0.5, 6)}
    replay_fit_ranges: ClassVar = {"town_spread": (0.01, 0.5), "place_spread": (0.005, 0.3)}
    learns_from_replay = True

    places = integer(12, 1, 200, "Places in a twin's town.", label="Places", fixed=True, slider=(2, 40, 1))
    stay = number(
        1.5, 0.1, 12, "The mean stay in town: assumed with a file, and a first guess in a twin.", "h",
        label="Stay", slider=(0.25, 4, 0.25),
    )  # fmt: skip
    stay_spread = number(0.3, 0, 1, "How far a twin's true stay may be from model.stay, on a log scale.")
    moving = number(0.5, 0, 1, "Share of those still in town who move to another place in an hour.")
    town_spread = number(0.25, 0, 1, "How much busier or quieter than usual the whole town gets, as a share.")
    place_spread = number(0.1, 0, 1, "How much busier or quieter than the town one place gets, as a share.")
    scatter = number(1.5, 0, 20, "A twin's hourly noise in arrivals, as a multiple of Poisson noise.")
    event_size = number(
        0,
        0,
        1e6,
        "Extra arrivals at an event. Set it for the truth alone to make a surprise.",
        UNIT,
    )
    event_tick = integer(43, 1, 10**7, "The event's first hour, counted from Monday 00:00.", "ticks")
    event_hours = integer(3, 1, 10**7, "How long people keep coming to the event.", "h")
    event_place = integer(3, 1, 200, "Where the event is, counting places from 1 and round again.")
    event_every = integer(0, 0, 10**7, "Hours until it happens again, at the next place. 0 is never.", "h")

    sunday_spread: ClassVar[float] = 0.0  # the made-up town has no holidays

    @property
    def schema(self) -> Schema:
        return SCHEMA

    @property
    def slots(self) -> int:
        return self.places

    @cached_property
    def town(self) -> Town:
        return made_up_town(self.places)

    def hour_of_week(self, tick: int) -> int:
        """From Monday 00:00."""
        return tick % WEEK

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state, rng = State.empty(self.schema, self.slots, members, key), generator(key, "prior")
        state.ids[:] = np.arange(self.slots)
        state["town_busy"][:] = self.town_spread * rng.standard_normal(members)
        state["leaving"][:] = np.exp(self.stay_spread * rng.standard_normal(members)) / self.stay
        usual = self.town.arrivals[0, : self.slots, None]
        state["busy"][:] = self.place_spread * rng.standard_normal((self.slots, members))
        state["count"][:] = usual * (1 + state["town_busy"] + state["busy"])
        state["people"][:] = state["count"] / state["leaving"]
        self.repair(state)
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        steps, spreads = 0, (float(self.town_spread), float(self.place_spread), self.sunday_spread)
        for tick in self._ticks(int(state.time), int(until)):
            outlook, new_day = self._outlook(state, tick), self.hour_of_week(tick) % 24 == DAY_STARTS
            kernel.pass_hour(
                state.agents, state.shared, state.key, tick, new_day, spreads, float(self.moving),
                *outlook, kernel.NORMALS,
            )  # fmt: skip
            steps += len(outlook.usual) * state.members
        state.time = until
        return steps

    def locate(self, state: State) -> np.ndarray | None:
        places = self.town.places[state.ids]
        return None if np.isnan(places).any() else places

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        state.agents.clip(*_PLACE_BOUNDS, out=state.agents)
        state.shared.clip(*_SHARED_BOUNDS, out=state.shared)

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        """Surges are heavy-tailed. A count far from every member widens the guesses at its place's surge.

        Otherwise one concert would be taken for a busy day all over town.
        """
        if not isinstance(observation, Sighting):
            return
        slots, weights = observation.slots, state.weights
        counts = state["count"][slots]
        mean = counts @ weights
        misses = observation.values[:, 0] - mean
        self._learn(state, observation, misses)
        lacking = misses**2 - SURPRISE**2 * (counts**2 @ weights - mean**2 + observation.noise**2)
        if (surprised := lacking > 0).any() and state.members > 1:
            slots, draws = slots[surprised], rng.standard_normal((surprised.sum(), state.members))
            extra = np.sqrt(lacking[surprised, None]) * (draws - (draws @ weights)[:, None])
            state["count"][slots] += extra
            state["people"][slots] += extra * -np.expm1(-state["leaving"]) / state["leaving"]
            state["surge"][slots] += extra / np.sqrt(self.usual(state)[slots, None] + QUIET)

    def usual(self, state: State) -> np.ndarray:
        """[slot] people an hour at this time of the week: arrivals in a twin, counts with a file."""
        return self.town.arrivals[self.hour_of_week(int(state.time))]

    def moves(self, state: State) -> np.ndarray:
        """[to, from] about how many of those now present will change places in the next hour."""
        usual = self.usual(state)
        staying = state["people"][: len(usual)] * np.exp(-state["leaving"]) @ state.weights
        return self.moving * self._routes(state, usual) * staying

    def judges(self, recording: Recording | None) -> list[Judge]:
        return [InTownJudge()]

    def _ticks(self, now: int, until: int) -> Iterable[int]:
        return range(now + 1, until + 1)

    @cached_property
    def _nearness(self) -> np.ndarray:
        return nearness(self.town.places)

    def _routes(self, state: State, usual: np.ndarray) -> np.ndarray:
        return kernel.routes(self._nearness, state.ids, usual)

    def _outlook(self, state: State, tick: int) -> Outlook:
        usual, ones = self.town.arrivals[self.hour_of_week(tick)], np.ones(self.places)
        event, zeros = np.zeros((2, self.places))
        if (since := tick - self.event_tick) >= 0:
            earlier, since = divmod(since, self.event_every) if self.event_every else (0, since)
            event[(self.event_place - 1 + earlier) % self.places] = self.event_size * (
                since < self.event_hours
            )
        routes = self._routes(state, usual)
        return Outlook(usual, zeros, event, self.scatter * ones, ones, zeros, np.eye(self.places), routes)

    def _learn(self, state: State, sighting: Sighting, misses: np.ndarray) -> None:
        """A twin is told its town's weekly profile."""
