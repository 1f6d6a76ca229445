"""The station crowd: people cross a hall, and fast walkers step round slow ones at random."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import shapely

from dust_engine.errors import InputError
from dust_engine.models.station import arrivals as arrive
from dust_engine.models.station.detours import walk_on_plan
from dust_engine.models.station.fields import (
    AIM_X,
    AIM_Y,
    DRIFT,
    DRIFT_X,
    DRIFT_Y,
    GONE,
    LEFT,
    SINCE,
    SPEED,
    WALKER,
    X,
    Y,
)
from dust_engine.models.station.flows import Flows
from dust_engine.models.station.habits import Habits
from dust_engine.models.station.hall import LONGEST_SIDE
from dust_engine.models.station.kernel import walk
from dust_engine.models.station.plan_repair import aim_along, all_onto_floor, repair_on_plan
from dust_engine.models.station.repair import FASTEST, repair_people
from dust_engine.models.station.rule import Rules
from dust_engine.models.station.track_files import TrackFileSettings, read_track_files
from dust_engine.randomness import new_key, stream_key
from dust_engine.recording import DataSettings, Recording
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import Schema, State

STAYS_REMEMBERED = 3  # with trains, a slot is reused after this many typical crossings
MOST_AT_ONE_ENTRANCE = 1_000


class Station(Flows):
    quantities = ("x", "y")
    unit = "m"
    agent_words = ("person", "people")
    data_settings = TrackFileSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {
        "model.layout": "open",
        "model.width": 0,
        "model.height": 0,
        "model.tick": 0.2,
        "model.speed_mean": 1.3,
        "model.speed_spread": 0.7,
        "model.speed_min": 0.05,
        "model.separation": 0.2,
        "model.exit_radius": 0.2,
        "model.wander": 0.5,
        "model.wander_time": 8,
        "sensor.density": 1,
        "sensor.noise": 0.1,
    }
    fit_ranges: ClassVar = {"speed_mean": (0.7, 2.2), "speed_spread": (0.05, 0.6)}
    replay_fit_ranges: ClassVar = {"speed_mean": (0.1, 3), "speed_spread": (0, 1.2), "wander": (0.01, 1)}
    _origin = (0.0, 0.0)

    @cached_property
    def schema(self) -> Schema:
        own = [*WALKER, *(DRIFT if self.wander else ())]
        # With entries unknown, a slot holds a different person in each member.
        own = own if self.knows_entry else [replace(field, label=True) for field in own]
        return Schema(*own, *self._flow_fields)

    @property
    def slots(self) -> int:
        if self.arrivals != "trains":
            return self.agents
        stay = STAYS_REMEMBERED * self._crossing_seconds + self.train_interval + arrive.WINDOW * self.tick
        return self.agents and max(math.ceil(self._highest_rate * stay), 2 * self.agents)

    @property
    def tick_length(self) -> float:
        return self.tick

    @property
    def identities(self) -> bool:
        return self.knows_entry

    @property
    def floor_size(self) -> tuple[float, float]:
        return self.floor.width, self.floor.height

    @property
    def gate_lines(self) -> np.ndarray:
        return self.floor.segments(self.floor.exits)

    @property
    def outlines(self) -> list[list[np.ndarray]]:
        """Each part of the floor as its edge and then its holes: closed [point, (x, y)] rings, as drawn."""
        floor = self.plan.walkable if self.plan else shapely.box(0, 0, *self.floor_size)
        parts = (shapely.get_rings(part) for part in shapely.get_parts(floor))
        return [[shapely.get_coordinates(ring) + self.origin for ring in rings] for rings in parts]

    def check(self) -> None:
        if not self._drawn and min(self.width, self.height) < 1:
            raise InputError("model.width and model.height must be at least 1 m, unless a file is replayed.")
        self._check_speeds()
        # Past these, everyone is in everyone's way: no one moves, and a step's cost is quadratic.
        area = self.plan.area if self.plan else self.floor.width * self.floor.height
        room = int(area / max(self.separation, 0.5) ** 2 / 2)
        at_once = MOST_AT_ONE_ENTRANCE * len(self.floor.entrances)
        if self.arrivals == "trains" and max(self.agents, self.rate * self._crossing_seconds) > room:
            raise InputError(
                f"This hall holds {room:,} people. Lower model.agents or model.rate, or enlarge it."
            )
        if self.arrivals == "burst" and self.agents > at_once:
            raise InputError(f"These entrances admit {at_once:,} people at once. Lower model.agents.")
        if self.arrivals == "steady" and min(self.agents, 100 * self._usual_rate) > at_once:
            raise InputError(f"These entrances admit {at_once // 100:,} people a second. Lower model.rate.")

    def truth(self, key: int) -> State:
        return self.prior(1, key, {"slots": self.slots})

    def known(self, truth: State) -> dict[str, Any]:
        keys = dict(zip(arrive.FACTS, truth.memory["streams"].keys, strict=False))
        known = {fact: key for fact, key in keys.items() if getattr(self, f"knows_{fact}")}
        known["slots"] = truth.agents.shape[1] if self.knows_entry else self.slots
        if self.knows_entry:
            known["rate"], known["first"] = self._rates(truth)[0], truth.shared[0, 0]
        if self.knows_exit:
            known["shares"] = self._shares(truth)[:, 0]
        return known

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = State.empty(self.schema, known.get("slots", 0), members, key, np.float32)
        state["since"][:] = GONE
        facts = (*arrive.FACTS, "drift")
        keys = np.array([known.get(fact, stream_key(key, fact)) for fact in facts])
        state.memory["streams"] = streams = arrive.Streams(keys, np.array([fact in known for fact in facts]))
        self._draw_flows(state, known)
        if not known:
            state.memory["habits"] = Habits(
                max(sum(self.floor_size) / 2, 1), self.wander / self._wander_per_unrest
            )
        elif self.arrivals != "steady" and len(state.ids):
            busyness = self._rates(state) / self._usual_rate if self.arrivals == "trains" else 1
            state["arrived"][:] = known.get("first", np.round(self.agents * busyness))
            world = (self.floor, self._population, streams, self._share_edges(state))
            arrive.add_first_people(state.agents, state.ids, state["arrived"], *world)
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        steps, people_come = 0, self.arrivals != "burst" and "habits" not in state.memory and len(state.ids)
        wander = self._wander(state)
        while state.time < until:
            tick = math.floor(state.time)
            if people_come and tick % arrive.WINDOW == 0:
                world = (self.floor, self._population, state.memory["streams"], self._share_edges(state))
                arrive.add_next_people(
                    state.agents, state.ids, state["arrived"], self._rates(state), *world, tick
                )
            if state.time == tick and until >= tick + 1:
                end: float = math.floor(
                    min(until, tick + arrive.WINDOW - tick % arrive.WINDOW) if people_come else until
                )
                rules = self._tick_rules if wander == self.wander else self._rules(self.tick, wander)
                steps += self._walk(state.agents, rules, state.key, tick, int(end) - tick, True, threads)
            else:
                end = min(until, tick + 1)
                rules = self._rules((end - state.time) * self.tick, wander)
                key = stream_key(state.key, float(state.time))
                steps += self._walk(state.agents, rules, key, tick, 1, end == tick + 1, threads)
            state.time = end
        return steps

    def present(self, state: State) -> np.ndarray:
        return state.agents[SINCE] <= state.time

    def locate(self, state: State) -> np.ndarray:
        return (state.agents[: Y + 1] @ state.weights).T

    def paces(self, state: State) -> np.ndarray:
        return (state.agents[SPEED] - self.speed_mean) / max(self.speed_spread, 1e-6)

    def departures(self, state: State, after: float) -> np.ndarray:
        since = state.agents[SINCE]
        left = (since > LEFT * max(after, 0.5)) & (since < GONE)
        gates = np.full(since.shape, -1)
        gates[left] = self._exits_of(state, left)
        return gates

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        if slots is None:
            # On a plan even those who have left must be out of the walls: a reading may bring them back.
            slots = (state.agents[SINCE] < (GONE if self.plan else LEFT)).any(axis=1).nonzero()[0]
        fastest = max(FASTEST, self.speed_mean + 6.0 * self.speed_spread)
        limits = (self.speed_min + 1e-6, fastest, "habits" in state.memory)
        if plan := self.plan:
            repair_on_plan(state.agents, slots, plan.walls, plan.routes, self.floor.pieces, *limits)
        else:
            repair_people(state.agents, slots, self.floor, *limits)
        self._repair_flows(state)

    def settle(self, means: np.ndarray) -> bool:
        if self.plan:
            all_onto_floor(self.plan.walls, means)
        return bool(self.plan)

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        if isinstance(observation, Sighting):
            since = state.agents[SINCE]
            since[observation.slots] = np.minimum(since[observation.slots], math.floor(state.time))
            if "habits" in state.memory:
                state.memory["habits"].learn(observation.slots, observation.values, state.time * self.tick)
            elif self.share_spread and not self.knows_exit:
                self._learn_shares(state, observation.slots, rng)

    def redraw(self, state: State, slots: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> None:
        rows, members = chosen.nonzero()
        known = state.memory["streams"].known
        # Often one of the two is right, so each is also redrawn alone.
        which = rng.integers(3, size=len(rows))
        speeds = ((which != 0) | known[arrive.EXIT_FACT]) & ~known[arrive.SPEED_FACT]
        exits = ((which != 1) | known[arrive.SPEED_FACT]) & ~known[arrive.EXIT_FACT]
        self._guess(state, slots[rows], members, speeds, exits, rng)

    # Replays

    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        return read_track_files(files, data)

    def fitted_to(self, recording: Recording) -> Self:
        self._check_speeds()
        low, high = recording.values.min(axis=0), recording.values.max(axis=0)
        extent = f"x from {low[0]:g} to {high[0]:g} m and y from {low[1]:g} to {high[1]:g} m"
        if self._drawn or (self.width and self.height):
            size = np.array([self.floor.width, self.floor.height])
            if (np.abs((recording.values - self.origin) / size - 0.5) > 0.6).any(axis=1).mean() > 0.05:
                raise InputError(
                    f"The file has {extent}, well outside the hall of {size[0]:g} × {size[1]:g} m "
                    f"from ({self.origin[0]:.10g}, {self.origin[1]:.10g}). "
                    "Check the hall and data.unit, or leave the hall out to take it from the data."
                )
            return self
        if self.width or self.height:
            raise InputError(
                "Set both model.width and model.height, or neither to take the hall from the data."
            )
        if (high - low).max() > LONGEST_SIDE:
            raise InputError(
                f"The file has {extent}, past the limit of {LONGEST_SIDE:,} m a side. Check data.unit."
            )
        size = np.maximum(high - low, 1.0)
        fitted = type(self)(**self.as_values() | {"width": float(size[0]), "height": float(size[1])})
        # The state is float32, which cannot hold map coordinates to a centimetre.
        fitted._origin = tuple((low + high - size) / 2)
        return fitted

    @property
    def remarks(self) -> tuple[str, ...]:
        return self._floor.remarks

    @property
    def origin(self) -> np.ndarray:
        return np.array(self.plan.origin if self._drawn and self.plan else self._origin)

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        super().admit(state, slots, values, noise, rng)
        state.agents[SINCE, slots] = math.floor(state.time)
        rows, members = np.indices((len(slots), state.members)).reshape(2, -1)
        both = np.ones(len(rows), bool)
        if "habits" in state.memory:
            state.memory["habits"].begin(slots, values, state.time * self.tick)
        self._guess(state, slots[rows], members, both, both, rng)
        self.repair(state, slots)

    def dismiss(self, state: State, slots: np.ndarray) -> None:
        state.agents[SINCE, slots] = GONE

    def _guess(
        self,
        state: State,
        slots: np.ndarray,
        members: np.ndarray,
        speeds: np.ndarray,
        exits: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Draw from the prior, or from what real people have been seen to do at the same place."""
        agents, world = state.agents, (self.floor, self._population, self._share_edges(state))
        arrive.redraw_facts(agents, slots, members, speeds, exits, *world, new_key(rng))
        if "habits" not in state.memory:
            return
        places = agents[[[X], [Y]], slots, members].T
        chosen, velocities = state.memory["habits"].sample(slots, places, rng)
        agents[SPEED, slots[chosen], members[chosen]] = np.linalg.norm(velocities, axis=1)
        aims = places[chosen] + 10 * velocities
        if plan := self.plan:
            starts = np.ascontiguousarray(places[chosen], float)
            aims = aim_along(
                plan.walls, plan.routes, self.floor.pieces, starts, np.ascontiguousarray(velocities)
            )
        agents[[[AIM_X], [AIM_Y]], slots[chosen], members[chosen]] = aims.T
        if self.wander:
            agents[[[DRIFT_X], [DRIFT_Y]], slots, members] = (
                0.5 * self._wander(state) * rng.standard_normal((2, len(slots)))
            )

    def _check_speeds(self) -> None:
        if self.speed_min >= self.speed_mean:
            raise InputError(
                f"model.speed_min ({self.speed_min:g}) must be below the speed_mean ({self.speed_mean:g})."
            )

    def _wander(self, state: State) -> float:
        """Real people wander as much as they have been seen to."""
        if self.wander and "habits" in state.memory:
            return self._wander_per_unrest * state.memory["habits"].restlessness
        return self.wander

    @property
    def _wander_per_unrest(self) -> float:
        # Changes of course are mostly small and sometimes sharp, so their mean understates their spread.
        return 1.5 * math.sqrt(self.wander_time / 2)

    def _rules(self, seconds: float, wander: float) -> Rules:
        kept = math.exp(-seconds / self.wander_time)
        lengths = (self.floor.width, self.floor.height, self.separation, self.exit_radius)
        strides = (self.speed_min, (self.speed_mean - self.speed_min) / 3, self.speed_mean)
        drift = (kept, wander * math.sqrt(1 - kept**2))
        return Rules(
            *np.array([*lengths, seconds, *(seconds * speed for speed in strides), *drift], np.float32)
        )

    @cached_property
    def _walk(self) -> Callable[..., int]:
        return partial(walk_on_plan, self.plan) if self.plan else walk

    @cached_property
    def _tick_rules(self) -> Rules:
        return self._rules(self.tick, self.wander)

    @cached_property
    def _population(self) -> arrive.Population:
        pattern, train_ticks = (
            arrive.PATTERNS.index(self.arrivals),
            max(round(self.train_interval / self.tick), 1),
        )
        speeds = map(float, (self.speed_mean, self.speed_spread, self.speed_min, self.wander))
        return arrive.Population(pattern, self.agents, float(self.tick), train_ticks, *speeds)
