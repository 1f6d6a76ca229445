"""The simulated route. Given a file, it hands over to `RealRoute`."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from dust_engine.errors import InputError
from dust_engine.models.bus import bussim
from dust_engine.models.bus.bussim import CATCHMENT, DISTANCE, DWELL, NEVER, SERVED, SPEED, TRAFFIC, Rules
from dust_engine.models.bus.settings import LEAST_DEMAND, Arrivals, BusFileSettings, BusSettings
from dust_engine.randomness import generator
from dust_engine.recording import DataSettings, Recording
from dust_engine.state import NOBODY, Field, Schema, State
lazy from dust_engine.data.transit.recording import read_buses
lazy from dust_engine.models.bus.real_route import RealRoute

HORIZON = 900.0  # seconds ahead that arrivals are forecast
MOST_VISITS = 20_000  # each bus holds a time for each stop
SHARES = (0.05, 0.5)  # of a load that gets off at a stop


class Bus(BusSettings):
    replay_defaults: ClassVar[Mapping[str, Any]] = {
        "model.traffic_speed": 5,
        "sensor.density": 1,
        "sensor.noise": 15,
        "data.forget": 900,
    }
    fit_ranges: ClassVar = {"max_demand": (LEAST_DEMAND, 6), "traffic_speed": (8, 20)}
    replay_fit_ranges: ClassVar = {"traffic_speed": (2, 12), "sensor.noise": (2, 80)}
    learns_from_replay = True

    @cached_property
    def schema(self) -> Schema:
        numbers, known = range(1, self.stops + 1), self.knows_stops
        return Schema(
            Field("distance", "m"),
            Field("traffic", "m/s", parameter=True),
            Field("speed", "m/s", label=True),
            Field("dwell", "s", label=True),
            Field("load", "people", label=True),
            Field("next_stop", label=True),
            *(Field(f"served_{stop}", "s", label=True) for stop in numbers),
            *(
                Field(f"rate_{stop}", "people/min", shared=True, label=known, parameter=not known)
                for stop in numbers
            ),
            *(Field(f"alighting_{stop}", shared=True, label=True) for stop in numbers),
        )

    @property
    def slots(self) -> int:
        """Enough for the slowest journey: every stop made, with a full bus and half of it changing."""
        slowest = self.traffic_speed * min(1 - self.drift / 100, 1)
        at_stop = 2 * self.capacity + slowest / self.acceleration + 2 * self.tick
        journey = self.stops * (self.spacing / slowest + at_stop)
        return math.ceil((journey + HORIZON) / self.headway) + 2

    @property
    def tick_length(self) -> float:
        return self.tick

    @property
    def stop_distances(self) -> np.ndarray:
        return np.arange(self.stops) * float(self.spacing)

    def check(self) -> None:
        if self.slots * self.stops > MOST_VISITS:
            raise InputError(
                f"Up to {self.slots:,} buses at once on {self.stops} stops is past the limit of "
                f"{MOST_VISITS:,} for the two multiplied. Raise model.headway or shorten the route."
            )

    def truth(self, key: int) -> State:
        return self.truth_like(key, {})

    def truth_like(self, key: int, known: Mapping[str, Any]) -> State:
        """Another day on the route whose busy stops are `known`."""
        return self._start(1, key, {**known, "slots": self.slots}, self._rules(self.drift / 100, 0))

    def known(self, truth: State) -> dict[str, Any]:
        """Draws, not rates: an ensemble with another `max_demand` has the same busy stops, scaled."""
        return {"slots": len(truth.ids)} | ({"draws": truth.memory["draws"]} if self.knows_stops else {})

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        wander = self.traffic_wander * math.sqrt(self.tick / 3600)
        return self._start(members, key, known, self._rules(0, wander))

    def step(self, state: State, until: float, threads: int = 1) -> int:
        ticks = (math.floor(state.time) + 1, math.floor(until))
        state.time = until
        return bussim.drive(state.agents, state.ids, state.shared, state.memory["rules"], state.key, *ticks)

    def present(self, state: State) -> np.ndarray:
        return state["next_stop"] < self.stops

    def locate(self, state: State) -> np.ndarray:
        return (state["distance"] @ state.weights)[:, None]

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        if slots is None:
            slots = (state.ids != NOBODY).nonzero()[0]
        bussim.mend(state.agents, slots, float(state.time * self.tick), state.memory["rules"])
        if not self.knows_stops:
            rates = state.shared[: self.stops - 1]
            np.clip(rates, LEAST_DEMAND / 2, 2 * self.max_demand, out=rates)

    def redraw(self, state: State, slots: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> None:
        """A bus that surprises has stood for longer or less long than thought, or met other traffic."""
        rows, members = chosen.nonzero()
        agents, slots = state.agents, slots[rows]
        agents[TRAFFIC, slots, members] *= 1 + self.traffic_wander / 2 * rng.standard_normal(len(rows))
        past_stop = (agents[DISTANCE, slots, members] + CATCHMENT) % self.spacing
        standing = (past_stop < CATCHMENT) & (rng.random(len(rows)) < 0.5)
        fastest = np.sqrt(2 * self.acceleration * past_stop)
        slowest = np.sqrt(2 * self.acceleration * np.maximum(past_stop - CATCHMENT, 0))
        agents[SPEED, slots, members] = np.where(standing, 0, rng.uniform(slowest, fastest))
        agents[DWELL, slots, members] = standing * rng.exponential(20, len(rows))

    def queues(self, state: State) -> np.ndarray:
        """[stop, member] people waiting."""
        now, rates = float(state.time * self.tick), state.shared[: self.stops]
        return bussim.queues(state.agents, rates, now, state.memory["rules"], state.key)

    def arrivals(self, state: State, slots: np.ndarray) -> list[Arrivals]:
        future, now = state.copy(), state.time * self.tick
        self.step(future, state.time + HORIZON // self.tick)
        served = future.agents[SERVED:, slots]
        times = np.quantile(
            np.where(served == NEVER, np.inf, served), [0.05, 0.5, 0.95], axis=2,
            weights=state.weights, method="inverted_cdf",
        )  # fmt: skip
        times = np.where(np.isfinite(times[2]) & (times[1] > now), np.maximum(times, now), np.nan)
        return [Arrivals(*times[:, :, bus]) for bus in range(len(slots))]

    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        assert isinstance(data, BusFileSettings)
        return read_buses(files, data.headings(), data.route, data.timezone, data.date_order)

    def fitted_to(self, recording: Recording) -> Any:
        return RealRoute(recording, **self.as_values())

    def _start(self, members: int, key: int, known: Mapping[str, Any], rules: Rules) -> State:
        state = State.empty(self.schema, known.get("slots", self.slots), members, key)
        draws = known.get("draws")
        if draws is None:
            draws = generator(key, "stops").random((members, 2, self.stops)).transpose(1, 2, 0)
        state.memory |= {"rules": rules, "draws": draws}
        rates, shares = state.shared[: self.stops], state.shared[self.stops :]
        rates[:-1] = LEAST_DEMAND + (self.max_demand - LEAST_DEMAND) * draws[0, :-1]
        shares[2:-1] = SHARES[0] + (SHARES[1] - SHARES[0]) * np.sort(draws[1, 2:-1], axis=0)
        shares[-1] = 1
        state["traffic"][:], state["next_stop"][:], state.agents[SERVED:] = (
            self.traffic_speed,
            self.stops,
            NEVER,
        )
        bussim.drive(state.agents, state.ids, state.shared, rules, key, 0, 0)
        return state

    def _rules(self, drift: float, wander: float) -> Rules:
        route = (self.tick, self.spacing, self.headway, self.capacity, self.traffic_speed, self.acceleration)
        return Rules(*map(float, (*route, drift, self.drift_time, wander)))
