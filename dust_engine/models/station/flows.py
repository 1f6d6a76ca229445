"""How many people come, and which exits they favour: the numbers that a whole crowd shares."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.models.station.fields import AIM_X, AIM_Y, GONE, LEFT, SINCE
from dust_engine.models.station.settings import StationSettings
from dust_engine.randomness import generator, mix, stream_key, uniform
from dust_engine.state import Field, State

FURTHEST_RATE = 2.5  # standard deviations of the log rate


class Flows(StationSettings):
    __abstract = True

    @property
    def _flow_fields(self) -> list[Field]:
        gates = range(1, len(self.floor.exits) + 1)
        fields = [Field("arrived", "people", shared=True, label=True)]
        if self._resizes:
            # The flow to each exit that a member's present crowd stands for.
            fields += [Field(f"flow_{gate}", "1/s", shared=True, label=True) for gate in gates]
        if self.rate_spread:
            fields.append(Field("arrival_rate", "1/s", shared=True, parameter=True))
        if self.share_spread:
            fields += [Field(f"exit_share_{gate}", shared=True, parameter=True) for gate in gates]
        return fields

    def _draw_flows(self, state: State, known: Mapping[str, Any]) -> None:
        state.memory["rate"] = float(known.get("rate", self._usual_rate))
        if self.rate_spread:
            draws = generator(state.key, "rate").standard_normal(state.members)
            factors = np.exp(self.rate_spread * draws.clip(-FURTHEST_RATE, FURTHEST_RATE))
            state["arrival_rate"][:] = known.get("rate", self._usual_rate * factors)
        if self.share_spread:
            draws = generator(state.key, "shares").standard_normal((state.members, len(self.floor.exits))).T
            shares = self._usual_shares[:, None] * np.exp(self.share_spread * draws)
            self._set_shares(state, known["shares"][:, None] if "shares" in known else shares)
        if self._resizes:
            self._crowd_flows(state)[:] = self._rates(state) * self._shares(state)

    def _repair_flows(self, state: State) -> None:
        if self.rate_spread and self.knows_entry:
            state["arrival_rate"][:] = state.memory["rate"]
        elif self.rate_spread:
            lowest = self._usual_rate * math.exp(-2 * FURTHEST_RATE * self.rate_spread)
            np.clip(state["arrival_rate"], lowest, self._highest_rate, out=state["arrival_rate"])
        if self.share_spread:
            self._set_shares(state, np.maximum(self._shares(state), 0.01 / len(self.floor.exits)))
        if self._resizes and self._usual_rate:
            flows, held = self._rates(state) * self._shares(state), self._crowd_flows(state)
            in_play = state.agents[SINCE] < LEFT
            exits = np.full(in_play.shape, -1)
            exits[in_play] = self._exits_of(state, in_play)
            key = stream_key(state.key, float(state.time), float(flows.sum()))
            _resize(state.agents, exits, flows / held, state["arrived"], key)
            held[:] = flows

    def _exits_of(self, state: State, chosen: np.ndarray) -> np.ndarray:
        return self.floor.exit_numbers(state.agents[AIM_X][chosen], state.agents[AIM_Y][chosen])

    def _learn_shares(self, state: State, sighted: np.ndarray, rng: np.random.Generator) -> None:
        """Count the exits that tracked people have taken, and draw each member's shares given those."""
        exits = len(self.floor.exits)
        prior = self._usual_shares * exits / math.expm1(self.share_spread**2) + 0.3
        taken = state.memory.setdefault("exits taken", prior)
        followed = state.memory.setdefault("followed", np.zeros(len(state.ids), bool))
        followed[sighted] = True
        gone = (followed & ((state.agents[SINCE] >= LEFT) @ state.weights > 0.5)).nonzero()[0]
        followed[gone] = False
        taken += np.bincount(self._exits_of(state, gone).ravel(), np.tile(state.weights, len(gone)), exits)
        self._set_shares(state, rng.gamma(taken[:, None], size=(exits, state.members)) + 1e-12)

    @property
    def _resizes(self) -> bool:
        return not self.knows_entry and bool(self.rate_spread or self.share_spread)

    def _crowd_flows(self, state: State) -> np.ndarray:
        return state.shared[1 : 1 + len(self.floor.exits)]

    def _rates(self, state: State) -> np.ndarray:
        return state["arrival_rate"] if self.rate_spread else np.full(state.members, state.memory["rate"])

    def _shares(self, state: State) -> np.ndarray:
        """[exit, member]"""
        if self.share_spread:
            return state.shared[-len(self.floor.exits) :]
        return np.broadcast_to(self._usual_shares[:, None], (len(self.floor.exits), state.members))

    def _set_shares(self, state: State, sizes: np.ndarray) -> None:
        self._shares(state)[:] = sizes / sizes.sum(axis=0)

    def _share_edges(self, state: State) -> np.ndarray:
        return np.ascontiguousarray(self._shares(state).cumsum(axis=0).T)

    @cached_property
    def _usual_shares(self) -> np.ndarray:
        """Where the gates are all the edge or come from a file, a wider one takes more people."""
        widths = np.diff(self.floor.exits)[:, 0] + 1e-6
        sizes = widths if self.hall or self.plan or self.layout == "open" else np.ones_like(widths)
        return sizes / sizes.sum()

    @cached_property
    def _crossing_seconds(self) -> float:
        if self.plan:
            return max(self.plan.mean_walk, 1.0) / self.speed_mean
        starts, ends = (self.floor.segments(gates[:: len(gates) // 50 + 1]) for gates in self.floor[2:4])
        distances = np.linalg.norm(starts[:, None, :2] - ends[None, :, 2:], axis=2)
        return max(float(distances.mean()), 1.0) / self.speed_mean

    @property
    def _usual_rate(self) -> float:
        return self.rate or self.agents / self._crossing_seconds

    @property
    def _highest_rate(self) -> float:
        return self._usual_rate * math.exp(FURTHEST_RATE * self.rate_spread)


@kernel
def _resize(agents: np.ndarray, exits: np.ndarray, ratios: np.ndarray, arrived: np.ndarray, key: int) -> None:
    """Thin or thicken each member's people bound for each exit, by [exit, member] ratios.

    A crowd takes a whole crossing to answer to a new rate. Left alone, it would call for the same
    correction at every reading until then, and the filter would overshoot. Those who are added come
    from other members, and take the free slots that are furthest from being reused.
    """
    slots, members = exits.shape
    pool = [[(0, 0)][:0] for _ in range(len(ratios))]
    for slot in range(slots):
        for member in range(members):
            if exits[slot, member] >= 0:
                pool[exits[slot, member]].append((slot, member))
    before = agents.copy()
    for member in range(members):
        own_key, wanted = mix(key, member), np.zeros(len(ratios))
        for slot in range(slots):
            gate = exits[slot, member]
            if gate >= 0:
                wanted[gate] += max(ratios[gate, member] - 1, 0.0)
                if uniform(own_key, slot) > ratios[gate, member]:
                    agents[SINCE, slot, member] = GONE
        age = 1
        for gate in range(len(ratios)):
            for _ in range(int(wanted[gate] + uniform(own_key, slots + gate))):
                while age <= slots and agents[SINCE, (int(arrived[member]) - age) % slots, member] < LEFT:
                    age += 1
                if age <= slots:
                    slot, donor = pool[gate][int(len(pool[gate]) * uniform(mix(own_key, gate), age))]
                    for field in range(len(agents)):
                        agents[field, (int(arrived[member]) - age) % slots, member] = before[
                            field, slot, donor
                        ]
