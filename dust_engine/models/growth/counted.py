"""The growth model on a person's own region, corrected by the tract counts in their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dust_engine.errors import InputError
from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.models.growth.estimation import Estimates, behaviour_of
from dust_engine.models.growth.region import Behaviour, Records, Region
from dust_engine.models.growth.tables import read_records
from dust_engine.recording import Recording
from dust_engine.sensor import LEAST_NOISE, Observation, Sighting
from dust_engine.state import State

MOST_NUMBERS = 100_000_000  # in one ensemble


@dataclass(frozen=True)
class TractCounts(Recording):
    """The first frame is the base year, so that every tract takes the slot of its own number."""

    records: Records = field(kw_only=True)


def read_counts(files: Sequence[Path]) -> TractCounts:
    records = read_records(files)
    region = records.region
    if not records.observed:
        raise InputError(
            f"A replay needs an observations table (year, tract, households) after {region.year}."
        )
    counts = {region.year: region.tract_households(region.stock), **records.observed}
    table = np.array(list(counts.values()), float)
    rows, tracts = np.nonzero(~np.isnan(table))
    times, values = np.array(list(counts), float)[rows], table[rows, tracts, None]
    return TractCounts(times, tracts, values, region.tracts, tuple(records.notes), records=records)


class CountedGrowth(GrowthDynamics):
    def __init__(self, records: Records, **settings: Any) -> None:
        super().__init__(**settings)
        self._records = records

    @cached_property
    def city(self) -> Region:
        return self._records.region

    @cached_property
    def _fitted(self) -> tuple[Behaviour, Estimates]:
        return behaviour_of(self._records, self.price_only)

    @property
    def usual_behaviour(self) -> Behaviour:
        return self._fitted[0]

    @property
    def remarks(self) -> tuple[str, ...]:
        return (*self._fitted[1].warnings, *self._fitted[1].notes)

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        if len(self.schema.per_agent) * self.slots * members > MOST_NUMBERS:
            raise InputError(
                f"{members:,} members of this region are past the limit of {MOST_NUMBERS:,} numbers. "
                "Lower filter.members, or split the tracts that have most blocks."
            )
        return State.empty(self.schema, 0, members, key)

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        self._start(state)

    def notice(self, state: State, observation: Observation, rng: np.random.Generator) -> None:
        """A count's own stated error replaces the sensor's."""
        stated = self._records.noise.get(self.city.year + round(state.time))
        if stated is not None and isinstance(observation, Sighting):
            own = np.maximum(stated[observation.slots], LEAST_NOISE)
            observation.noise = np.where(np.isnan(own), observation.noise, own)
