"""A made-up region with two job centres, and the years that led to its base year."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from dust_engine.models.growth.region import (
    CONSTANT,
    OCCUPANCY,
    PRICE,
    PROJECT,
    RICH,
    Behaviour,
    Region,
    Stock,
    Year,
)
from dust_engine.models.growth.simulation import Simulator, year_key
from dust_engine.randomness import generator

WIDTH = 20.0  # km, however many blocks there are
DECAY = 0.15  # of a region's width: the distance at which a job counts 1/e as much
USUAL_HOUSEHOLDS = 43_000  # in 10 × 10 tracts of 2 × 2 blocks
BASE_YEAR, WARM_UP, TRAINING = 2020, 5, 3
GROWTH, VACANCY = 0.01, 0.08
SEGMENTS, SHARES = ("low", "middle", "high"), (0.35, 0.40, 0.25)
BEHAVIOUR = Behaviour(
    rates=np.array([0.15, 0.10, 0.07]),
    location=(
        {"access": 0.5, "amenity": 0.3, PRICE: -1.5, RICH: -0.5},
        {"access": 0.4, "amenity": 0.5, PRICE: -1.0, RICH: 0.5},
        {"access": 0.3, "amenity": 0.7, PRICE: -0.5, RICH: 1.5},
    ),
    building={"amenity": 0.5, PRICE: 1.5},
    price={"access": 0.2, "amenity": 0.1, "cost": 0.2, RICH: 0.5, OCCUPANCY: 1, CONSTANT: -0.5 * 0.25 - 0.92},
)


@lru_cache(maxsize=4)
def made_up(
    households: int, seed: int, changes: tuple[tuple[str, float], ...] = ()
) -> tuple[Region, list[Year]]:
    """A region of about this many households, and its last years. No tract had hidden appeal in them."""
    region = _founded(households, generator(seed, "region"))
    behaviour = BEHAVIOUR.changed(region, dict(changes))
    simulator, stock = Simulator(region, behaviour, GROWTH, VACANCY), region.stock.copy()
    past, no_appeal = [], np.zeros(len(region.tracts))
    for year in range(region.year + 1, BASE_YEAR + 1):
        start = stock.copy()
        events = simulator.pass_year(stock, no_appeal, year, year_key(seed, "past", year), logged=True)
        projects = np.column_stack([events.projects, np.full(len(events.projects), PROJECT)])
        past.append(Year(year, start, events.removed, events.vacated, projects, events.moves))
    return replace(region, stock=stock, year=BASE_YEAR), past[WARM_UP:]


def _founded(households: int, rng: np.random.Generator) -> Region:
    across = max(round(10 * math.sqrt(households / USUAL_HOUSEHOLDS)), 2)
    side, tracts = 2 * across, across**2
    row, column = np.divmod(np.arange(side**2), side)
    tract_of = row // 2 * across + column // 2
    places = (np.column_stack([column, row]) + 0.5) * WIDTH / side - WIDTH / 2
    out = np.hypot(*places.T)
    jobs = np.exp(-out / 2) + 0.5 * np.exp(-np.hypot(*(places - (5, 4)).T) / 2)
    amenity = _standard(rng.standard_normal(tracts)[tract_of] + 0.5 * rng.standard_normal(side**2))
    access, cost = _standard(np.log(_reached(jobs.reshape(side, side)))), rng.standard_normal(side**2)

    built = (40 + 200 * np.exp(-out / 6)) * np.exp(0.4 * rng.standard_normal(tracts))[tract_of]
    scale = households / ((1 - VACANCY) * (1 + GROWTH) ** (WARM_UP + TRAINING) * built.sum())
    spare = 120 * (1 - np.exp(-out / 6)) * rng.exponential(size=tracts)[tract_of]
    dwellings, spare = np.rint(scale * np.array([built, spare])).astype(np.int64)
    homes = rng.multinomial(np.rint((1 - VACANCY) * dwellings).astype(np.int64), SHARES).T.copy()
    stock = Stock(homes, dwellings, 0.2 * access + 0.1 * amenity + 0.2 * cost)
    return Region(
        _numbered(side**2), _numbered(tracts), tract_of, places, dwellings + spare,
        {"access": access, "amenity": amenity, "cost": cost}, SEGMENTS, stock,
        BASE_YEAR - WARM_UP - TRAINING, jobs=jobs,
    )  # fmt: skip


def _reached(jobs: np.ndarray) -> np.ndarray:
    """Jobs discounted by distance, which on a grid is a convolution."""
    side = len(jobs)
    offsets = np.abs(np.fft.fftfreq(2 * side, 1 / (2 * side)))
    discount = np.exp(-np.hypot(offsets, offsets[:, None]) / (DECAY * side))
    return np.fft.irfft2(np.fft.rfft2(jobs, discount.shape) * np.fft.rfft2(discount))[:side, :side].ravel()


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _numbered(count: int) -> np.ndarray:
    return np.array([str(number).zfill(len(str(count)) + 1) for number in range(1, count + 1)], object)
