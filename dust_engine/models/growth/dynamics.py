"""The growth model as the loop sees it: each tract is an agent, which carries its blocks with it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.models.growth.made_up import BEHAVIOUR, GROWTH, USUAL_HOUSEHOLDS, VACANCY, made_up
from dust_engine.models.growth.region import Behaviour, Region, Stock
from dust_engine.models.growth.simulation import Simulator, year_key
from dust_engine.randomness import generator
from dust_engine.recording import DataSettings
from dust_engine.settings import integer, number, text
from dust_engine.state import Field, Schema, State
from dust_engine.threads import share_out

TRACT_FIELDS = (
    Field("count", "households", low=0),
    Field("dwellings", low=0),
    Field("appeal", parameter=True, low=-5, high=5),  # a disturbance that a filter estimates
)
WORTH_THREADS = 3_000  # blocks; below this a year is mostly Python


class TractSettings(DataSettings):
    every = number(
        0, 0, 100, "Years between the counts that are used; 0 uses all. The rest score the run.", "years",
        label="Use counts every", live=True, slider=(0, 10, 1),
    )  # fmt: skip
    forget = number(1e9, 1e3, 1e9, "A tract is never dropped, however long it goes uncounted.", "years")


class GrowthDynamics(Model):
    """A filter moves a tract's totals and its appeal. `repair` shares the totals out among its blocks."""

    quantities = ("count",)
    unit = "households"
    time_unit = "years"
    agent_words = ("tract", "tracts")
    metric = "rmse"
    permanent = True
    data_settings = TractSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {
        "sensor.name": "counts",
        "sensor.density": 1.0,
        "sensor.noise": 5.0,
    }

    households = integer(
        USUAL_HOUSEHOLDS, 2_000, 2_000_000, "Households in the made-up region. A tract holds about 430.",
        label="Households", fixed=True, slider=(10_000, 200_000, 1_000),
    )  # fmt: skip
    region = integer(1, 0, 2**31 - 1, "Another number gives another made-up region.", fixed=True)
    growth = number(
        GROWTH, -0.1, 0.1, "Yearly change in the region's households, where no table gives their total.",
        label="Regional growth", slider=(-0.03, 0.03, 0.005),
    )  # fmt: skip
    vacancy = number(VACANCY, 0, 0.5, "Builders add dwellings until this share of them is empty.")
    appeal_spread = number(
        0.5, 0, 2, "Standard deviation of each tract's hidden appeal, which no covariate explains.",
        label="Hidden appeal", slider=(0, 1.5, 0.1),
    )  # fmt: skip
    coefficients = text(
        "", "Coefficients to change, as 'location low: access = 0.8; moving rate: high = 0.1'."
    )
    price_only = text(
        "cost", "Covariates that are estimated to affect prices but no one's choice, with commas."
    )

    @cached_property
    def city(self) -> Region:
        return made_up(self.households, self.region)[0]

    @property
    def usual_behaviour(self) -> Behaviour:
        return BEHAVIOUR

    @cached_property
    def behaviour(self) -> Behaviour:
        return self.usual_behaviour.changed(self.city, self.typed_coefficients)

    @property
    def typed_coefficients(self) -> dict[str, float]:
        typed = {}
        for entry in filter(str.strip, self.coefficients.split(";")):
            name, _, value = entry.rpartition("=")
            try:
                typed[name.strip()] = float(value)
            except ValueError:
                raise InputError(
                    f"model.coefficients: {entry.strip()[:60]!r} must be name = number."
                ) from None
        return typed

    @cached_property
    def simulator(self) -> Simulator:
        return Simulator(self.city, self.behaviour, self.growth, self.vacancy)

    @cached_property
    def schema(self) -> Schema:
        parts = [*(f"{segment} households" for segment in self.city.segments), "dwellings", "log price"]
        ranks = range(1, self.city.rank_in_tract.max() + 2)
        blocks = (Field(f"{part} in block {rank}", label=True) for part in parts for rank in ranks)
        return Schema(*TRACT_FIELDS, *blocks, Field("unplaced", "households", shared=True, label=True))

    @property
    def slots(self) -> int:
        return len(self.city.tracts)

    def check(self) -> None:
        _ = self.behaviour

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        state = State.empty(self.schema, self.slots, members, key)
        state.ids[:] = np.arange(self.slots)
        self._start(state)
        return state

    def step(self, state: State, until: float, threads: int = 1) -> int:
        ticks = range(int(state.time) + 1, int(until) + 1)
        state.time = until
        if not ticks:
            return 0
        blocks = np.ascontiguousarray(self.blocks(state).transpose(2, 0, 1))
        counts = self._whole(blocks[:, :-1], generator(state.key, "rounding", ticks[0]))
        appeal, unplaced = state["appeal"].T, state["unplaced"]

        def advance(member: int) -> None:
            stock = Stock(counts[member, :-1], counts[member, -1], blocks[member, -1])
            for tick in ticks:
                year, key = self.city.year + tick, year_key(state.key, tick, member)
                unplaced[member] = self.simulator.pass_year(stock, appeal[member], year, key).unplaced

        share_out(advance, range(state.members), threads if blocks.shape[2] > WORTH_THREADS else 1)
        blocks[:, :-1] = counts
        self._store(state, blocks.transpose(1, 2, 0))
        return len(ticks) * self.slots * state.members

    def blocks(self, state: State) -> np.ndarray:
        """[part, block, member] a copy of each segment's households, then dwellings, then the log price."""
        return self._by_rank(state)[:, self.city.rank_in_tract, self.city.tract_of]

    def locate(self, state: State) -> np.ndarray:
        return self.city.tract_places

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        super().repair(state)
        city, blocks = self.city, self.blocks(state)
        capacity, homes, dwellings = city.capacity[:, None], blocks[:-2], blocks[-2]
        # The trace gives an empty tract something to scale.
        homes += 1e-12 * capacity
        dwellings += 1e-12 * capacity
        homes *= (state["count"] / np.maximum(self._summed(homes.sum(axis=0)), 1e-100))[city.tract_of]
        dwellings *= (state["dwellings"] / np.maximum(self._summed(dwellings), 1e-100))[city.tract_of]
        lived_in = homes.sum(axis=0)
        np.minimum(np.maximum(dwellings, lived_in), capacity, out=dwellings)
        homes *= np.minimum(dwellings / np.maximum(lived_in, 1e-100), 1)
        self._store(state, blocks)

    def redraw(self, state: State, slots: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> None:
        fresh = self.appeal_spread * rng.standard_normal(chosen.shape)
        state["appeal"][slots] = np.where(chosen, fresh, state["appeal"][slots])

    def _start(self, state: State) -> None:
        draws = generator(state.key, "appeal").standard_normal((state.members, self.slots))
        state["appeal"][:] = self.appeal_spread * draws.T
        self._store(state, np.vstack(self.city.stock)[:, :, None])

    def _by_rank(self, state: State) -> np.ndarray:
        parts = len(self.city.segments) + 2
        return state.agents[len(TRACT_FIELDS) :].reshape(parts, -1, self.slots, state.members)

    def _store(self, state: State, blocks: np.ndarray) -> None:
        state.agents = np.ascontiguousarray(state.agents)  # so that `_by_rank` is a view
        self._by_rank(state)[:, self.city.rank_in_tract, self.city.tract_of] = blocks
        state["count"][:], state["dwellings"][:] = (
            self._summed(blocks[:-2].sum(axis=0)),
            self._summed(blocks[-2]),
        )

    def _summed(self, values: np.ndarray) -> np.ndarray:
        return self.city.by_tract(values.T).T

    @staticmethod
    def _whole(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Round [member, part, block] at random. A block's parts share one draw, so that none is overfull."""
        draws = rng.uniform(1e-6, 1 - 1e-6, (len(counts), 1, counts.shape[2]))
        dwellings = (counts[:, -1:] + draws).astype(np.int64)
        running = np.minimum((counts[:, :-1].cumsum(axis=1) + draws).astype(np.int64), dwellings)
        return np.concatenate([np.diff(running, axis=1, prepend=0), dwellings], axis=1)
