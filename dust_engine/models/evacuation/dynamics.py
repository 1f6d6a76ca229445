"""The 48 hours before a flood in a made-up town. `counted.py` replays real arrivals."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dust_engine.model import Model
from dust_engine.models.evacuation.behaviour import LIMIT, MOST_CLASSES, SHARED, Behaviour
from dust_engine.models.evacuation.judge import FINAL, AtHomeJudge
from dust_engine.models.evacuation.survey import unasked_survey
from dust_engine.models.evacuation.town import HOURS, STAGE_OF_HOUR, Hazards, Town
from dust_engine.randomness import generator
from dust_engine.recording import DataSettings, Recording
from dust_engine.scores import Judge
from dust_engine.settings import flag, integer, number, text
from dust_engine.state import Field, Schema, State

UNIT = "people/h"
MOST_SHELTERS = 200
SURGE_KEPT = 0.8  # from one hour to the next
SCHEMA = Schema(
    Field("count", UNIT, low=0),
    Field("sheltered", "people", low=0),
    Field("appeal", parameter=True, low=-LIMIT, high=LIMIT),  # added to the utility of this shelter
    Field("urgency", shared=True, parameter=True, low=-LIMIT, high=LIMIT),  # to that of leaving at all
    Field("lateness", shared=True, parameter=True, low=-LIMIT, high=LIMIT),  # rising from stage to stage
    Field("surge", shared=True, low=-LIMIT, high=LIMIT),  # the log of a passing rush or lull
    Field("smoothness", shared=True, low=0, high=1),  # of the rate of leaving, from one stage to the next
)


class ArrivalSettings(DataSettings):
    forget = number(1e9, 1e6, 1e9, "A shelter is never dropped, however long it goes unread.", "s")


class Outlook(NamedTuple):
    at_home: np.ndarray  # [hour, member] from now to the flood
    sheltered: np.ndarray  # [shelter, member] at the flood


def _coefficient(name: str, default: float) -> Any:
    return number(default, -LIMIT, LIMIT, f"Utility of {SHARED[name]}.")


class EvacuationDynamics(Model):
    """At each shelter, `count` is how many arrived in the hour, and `sheltered` how many have in all."""

    quantities = ("count",)
    unit = UNIT
    time_unit = "h"
    agent_words = ("shelter", "shelters")
    metric = "rmse"
    reach = np.inf
    permanent = True
    intermittent = True
    data_settings = ArrivalSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {"model.surge_spread": 0.3, "sensor.density": 1.0}

    people = integer(
        2000, 10, 10_000_000, "People at home 48 h before the flood.", label="People", fixed=True,
        slider=(200, 20_000, 200),
    )  # fmt: skip
    shelters = integer(
        2, 1, MOST_SHELTERS, "Shelters in a twin.", label="Shelters", fixed=True, slider=(1, 8, 1)
    )
    urgency_spread = number(
        1, 0, 3, "How far the urge to leave on the day may be from the survey's, in utility.",
        label="Doubt about urgency", slider=(0, 2, 0.1),
    )  # fmt: skip
    appeal_spread = number(0.5, 0, 3, "How far each shelter's appeal may be from the survey's, in utility.")
    lateness_spread = number(0.5, 0, 3, "How far the liking for leaving late may be from the survey's.")
    surge_spread = number(0, 0, 2, "Rushes and lulls of a few hours, on a log scale.")
    smoothness = number(0, 0, 1, "Up to how far the rate of leaving may glide between stages, and not step.")

    leave_48h = _coefficient("leave_48h", -1)
    leave_24h = _coefficient("leave_24h", -0.3)
    leave_12h = _coefficient("leave_12h", 0)
    leave_6h = _coefficient("leave_6h", -0.5)
    distance = _coefficient("distance", -0.5)
    elderly = _coefficient("elderly", 0.8)
    home_floods = _coefficient("home_floods", -1.5)
    discount = number(1, 0, 1, "How much the next stage weighs with someone who waits. 0 looks no further.")
    classes = text(
        "0.6, -1, -1.5, -1.5, -2, 0.9; 0.4, 0.5, -0.3, 1.7, 1.5, 0.5",
        "For each class: share, congestion_late, map_flood_zone, drill_stay, congestion_crowded, memory.",
    )

    respondents = integer(2000, 10, 100_000, "People in a simulated survey.")
    fit_classes = integer(0, 0, MOST_CLASSES, "Classes to fit to a survey. 0 chooses the number by BIC.")
    fit_discount = flag(False, "Fit the discount to a survey too, in place of model.discount.")

    @property
    def schema(self) -> Schema:
        return SCHEMA

    @property
    def slots(self) -> int:
        return self.shelters

    @cached_property
    def behaviour(self) -> Behaviour:
        return Behaviour.from_settings(self.as_values())

    @cached_property
    def town(self) -> Town:
        return Town(unasked_survey(2000, self.shelters, generator("town")), self.behaviour, self.shelters / 2)

    def check(self) -> None:
        Behaviour.from_settings(self.as_values())

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state, rng = State.empty(SCHEMA, self.slots, members, key), generator(key, "prior")
        state.ids[:] = np.arange(self.slots)
        for name in "urgency", "lateness", "surge":
            state[name][:] = getattr(self, f"{name}_spread") * rng.standard_normal(members)
        state["appeal"][1:] = self.appeal_spread * rng.standard_normal(state["appeal"][1:].shape)
        state["smoothness"][:] = self.smoothness * rng.random(members)
        self.repair(state)
        return state

    def truth(self, key: int) -> State:
        state = super().truth(key)
        self.step(ending := state.copy(), HOURS)
        state.memory[FINAL] = float(self.at_home(ending)[0])
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        hours = range(int(state.time), min(int(until), HOURS))
        hazards = self._hazards(state) if hours else None
        for hour in hours:
            assert hazards
            rng = generator(state.key, hour)
            state["surge"][:] = self._next_surge(state["surge"], rng)
            chance = _hurried(hazards.leaving[hour], state["surge"])
            leavers = rng.binomial(self.at_home(state).astype(np.int64), chance)
            state["count"][:] = rng.multinomial(leavers, hazards.where[STAGE_OF_HOUR[hour]].T).T
            state["sheltered"][:] += state["count"]
        if int(until) > HOURS:
            state["count"][:] = 0
        state.time = until
        return len(hours) * len(state.ids) * state.members

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        super().repair(state)
        state["sheltered"][:] /= np.maximum(state["sheltered"].sum(axis=0) / self.people, 1)

    def at_home(self, state: State) -> np.ndarray:
        """[member]"""
        return np.maximum(self.people - state["sheltered"].sum(axis=0), 0)

    def outlook(self, state: State) -> Outlook:
        """Each member's future, without stepping it. Chance enters as one normal draw for all the hours."""
        now, rng = min(int(state.time), HOURS), generator(state.key, "outlook")
        hazards, at_home, surge = self._hazards(state), self.at_home(state), state["surge"]
        luck, leaving = rng.standard_normal(state.members), hazards.leaving[now:]
        for hour in range(len(leaving)) if self.surge_spread else ():
            surge = self._next_surge(surge, rng)
            leaving[hour] = _hurried(leaving[hour], surge)
        left = np.vstack([np.ones(state.members), np.cumprod(1 - leaving, axis=0)])
        future = np.clip(at_home * left + luck * np.sqrt(at_home * left * (1 - left)), 0, at_home)
        by_stage = np.eye(len(hazards.where))[:, STAGE_OF_HOUR[now:]] @ -np.diff(future, axis=0)
        return Outlook(future, state["sheltered"] + np.einsum("tm,tsm->sm", by_stage, hazards.where))

    def stayers(self, state: State) -> np.ndarray:
        """[group, member] how many of each of `town.groups` will still be at home at the flood."""
        shares = self.town.stayers(state["urgency"], state["lateness"], state["appeal"])
        everyone = self.outlook(state).at_home[-1]
        luck = generator(state.key, "stayers").standard_normal(state.members)
        spread = np.sqrt(everyone * np.abs(shares * (1 - shares)))
        return np.clip(everyone * shares + (luck - luck @ state.weights) * spread, 0, everyone)

    def judges(self, recording: Recording | None) -> list[Judge]:
        return [AtHomeJudge(self)]

    def _hazards(self, state: State) -> Hazards:
        return self.town.hazards(state["urgency"], state["lateness"], state["appeal"], state["smoothness"])

    def _next_surge(self, surge: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return SURGE_KEPT * surge + self.surge_spread * (1 - SURGE_KEPT**2) ** 0.5 * rng.standard_normal(
            len(surge)
        )


def _hurried(leaving: np.ndarray, surge: np.ndarray) -> np.ndarray:
    return 1 - (1 - leaving) ** np.exp(surge)
