"""The five steps of a year, after UrbanSim (Waddell 2002). The coefficients are not UrbanSim's."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from dust_engine.models.growth.kernel import FAINTEST, take, vacate
from dust_engine.models.growth.region import (
    CONSTANT,
    OCCUPANCY,
    PRICE,
    PROJECT,
    RICH,
    Behaviour,
    Region,
    Stock,
)
from dust_engine.randomness import stream_key

NO_LOG = np.empty((0, 2), np.int64)


class Events(NamedTuple):
    """What happened in a year."""

    removed: np.ndarray  # [segment, block] households who left the region
    vacated: np.ndarray  # [segment, block] households who set out to move within it
    projects: np.ndarray  # [project] blocks, in order
    moves: np.ndarray  # [move, (segment, block)] in order
    unplaced: int


def projects_needed(households: int, dwellings: int, vacancy: float) -> int:
    return math.ceil(max(0, households / (1 - vacancy) - dwellings) / PROJECT - 1e-9)


class Simulator:
    def __init__(self, region: Region, behaviour: Behaviour, growth: float, vacancy: float) -> None:
        self.region, self.behaviour, self.growth, self.vacancy = region, behaviour, growth, vacancy
        # Rows: each segment's choice of a home, the builders' choice of a site, and the hedonic price.
        rows = (*behaviour.location, behaviour.building, behaviour.price)
        self._fixed = np.array([self._fixed_part(row) for row in rows])
        self._on_price, self._on_rich = (
            np.array([[row.get(on, 0.0)] for row in rows]) for on in (PRICE, RICH)
        )
        self._even = np.ones((1, len(region.blocks)))
        self._controls: dict[int, np.ndarray] = {}

    def pass_year(
        self, stock: Stock, appeal: np.ndarray, year: int, key: int, logged: bool = False
    ) -> Events:
        """Bring one run's stock to `year`, in place. `appeal` is [tract]."""
        (households, dwellings, log_price), region = stock, self.region
        rich = households[region.rich_segment] / np.maximum(households.sum(axis=0), 1)
        utilities = self._fixed + self._on_price * log_price + self._on_rich * rich
        weights = utilities[:-1] + appeal[region.tract_of]
        weights -= weights.max(axis=1, keepdims=True)
        np.exp(np.maximum(weights, FAINTEST, out=weights), out=weights)

        if (control := self._controls.get(year)) is None:
            control = region.control(year, self.growth)
            self._controls = {year: control}
        surplus, removed = households.sum(axis=1) - control, np.zeros_like(households)
        for segment in np.flatnonzero(surplus > 0).tolist():
            leaving = surplus[segment : segment + 1]
            removed[segment] = take(households[segment], self._even, leaving, key + 3 + segment, NO_LOG)[0]

        vacated = vacate(households, self.behaviour.rates, key)
        households -= vacated
        seekers = control - households.sum(axis=1)

        sites = np.maximum(region.capacity - dwellings, 0) // PROJECT
        needed = projects_needed(control.sum(), dwellings.sum(), self.vacancy)
        projects = np.empty((min(needed, sites.sum()), 2), np.int64) if logged else NO_LOG
        dwellings += PROJECT * take(sites, weights[-1:], np.array([needed]), key + 1, projects)[0]

        vacant = dwellings - households.sum(axis=0)
        placed = int(min(seekers.sum(), vacant.sum()))
        moves = np.empty((placed, 2), np.int64) if logged else NO_LOG
        households += take(vacant, weights[:-1], seekers, key + 2, moves)

        occupancy = (dwellings - vacant) / np.maximum(dwellings, 1)
        hedonic = utilities[-1] + self.behaviour.price.get(OCCUPANCY, 0.0) * occupancy
        log_price += self.behaviour.adjustment * (hedonic - log_price)
        return Events(removed, vacated, projects[:, 1], moves, int(seekers.sum()) - placed)

    def years(self, count: int, key: int, appeal: np.ndarray) -> Iterator[tuple[Stock, int]]:
        """One run from the base year: each later year's stock, which is reused, and how many had no home."""
        stock = self.region.stock.copy()
        for tick in range(1, count + 1):
            yield stock, self.pass_year(stock, appeal, self.region.year + tick, year_key(key, tick)).unplaced

    def _fixed_part(self, coefficients: Mapping[str, float]) -> np.ndarray:
        start = np.full(len(self.region.blocks), coefficients.get(CONSTANT, 0.0))
        terms = (coefficients.get(name, 0.0) * values for name, values in self.region.covariates.items())
        return sum(terms, start)


def year_key(*parts: object) -> int:
    """With room above it for a key to each step."""
    return stream_key(*parts) >> 1
