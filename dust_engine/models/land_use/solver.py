"""Solving a city many times over on all cores, and saying by name why a solve has no result."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.cores import CORES
from dust_engine.models.land_use.city import FLOORSPACE, TRANSPORTABLE, City
from dust_engine.models.land_use.kernel import EXPLOSIVE, PRICES_UNSETTLED, SOLVED, solve_each
from dust_engine.models.land_use.sweeps import MOST_SWEEPS
from dust_engine.threads import share_out

TRIPS_A_JOB = 500_000  # pairs of zones, over sectors and solves: a few milliseconds' work


class Solution(NamedTuple):
    production: np.ndarray  # [solve, sector, zone] induced production
    prices: np.ndarray  # the same shape, if asked for
    sweeps: np.ndarray  # [solve, (prices, production)]


def solve(
    city: City,
    coefficients: np.ndarray | None = None,
    *,
    exogenous: np.ndarray | None = None,
    rent: np.ndarray | None = None,
    shadow: np.ndarray | None = None,
    prices: bool = False,
    threads: int = CORES,
    strict: bool = True,
) -> Solution:
    """Each input is the city's own, another for all solves, or has solves on a first axis.

    A solve with no equilibrium raises `NoConvergenceError` or, unless `strict`, is NaN.
    """
    shape = city.exogenous.shape
    numbers = _rows(coefficients, city.coefficients)
    inputs = numbers, _rows(exogenous, city.exogenous), _rows(rent, city.rent), _rows(shadow, np.zeros(shape))
    count, layout = max(map(len, inputs)) if len(numbers) else 0, _layout(city)
    production, outcomes = np.empty((count, *shape)), np.zeros((count, 3), np.int64)
    priced = np.empty((count if prices else 0, *shape))
    size = max(TRIPS_A_JOB // (max(len(layout[1]), 1) * shape[1] ** 2), 1)

    def work(start: int) -> None:
        rows = slice(start, start + size)
        own = (given[rows] if len(given) > 1 else given for given in inputs)
        solve_each(
            layout, *own, production[rows], priced[rows] if prices else np.empty((1, *shape)), outcomes[rows]
        )

    share_out(work, range(0, count, size), threads)
    if (failed := outcomes[:, 0] != SOLVED).any():
        if strict:
            first = int(failed.argmax())
            raise NoConvergenceError(_cause(city, numbers[min(first, len(numbers) - 1)], outcomes[first, 0]))
        production[failed] = priced[failed[: len(priced)]] = np.nan
    return Solution(production, priced, outcomes[:, 1:])


def spectral_radius(city: City, coefficients: np.ndarray | None = None) -> float:
    """How much each round of induced demand is of the round before."""
    consumers, inputs, _ = city.demands.T
    amounts = np.zeros((len(city.sectors),) * 2)
    amounts[consumers, inputs] = city.part("min", coefficients) * (city.kinds[inputs] == TRANSPORTABLE)
    return float(np.abs(np.linalg.eigvals(amounts)).max())


def _cause(city: City, coefficients: np.ndarray, status: int) -> str:
    if status == EXPLOSIVE:
        return (
            "No convergence: the transportable sectors demand more of each other than they produce (spectral "
            f"radius {spectral_radius(city, coefficients):.3f}, which must be below 1). Lower their min "
            "in the demand table, or narrow its uncertain range."
        )
    if status == PRICES_UNSETTLED:
        return (
            f"No convergence: prices had not settled after {MOST_SWEEPS} sweeps. Location may be too "
            "sensitive to price: lower beta or lambda, or check the units of rent and cost."
        )
    return (
        f"No convergence: production had not settled after {MOST_SWEEPS} sweeps. The transportable "
        f"sectors nearly feed themselves (spectral radius {spectral_radius(city, coefficients):.3f})."
    )


def _rows(given: np.ndarray | None, usual: np.ndarray) -> np.ndarray:
    return np.require(usual if given is None else given, float, ["C", "W"]).reshape(-1, *usual.shape)


@lru_cache(maxsize=4)
def _layout(city: City) -> tuple[np.ndarray, ...]:
    """What the kernel needs that is the same in every solve."""
    moved = (city.kinds == TRANSPORTABLE).nonzero()[0]
    rank = np.cumsum(city.kinds == TRANSPORTABLE) - 1
    local = (city.kinds[city.demands[:, 1]] == FLOORSPACE).nonzero()[0]
    log_attractor = np.log(np.where(city.attractor > 0, city.attractor, 1))
    # Only differences between a zone's trips matter, and the shortest at zero keeps exp in range.
    travel = city.disutility - city.disutility.min(axis=2, keepdims=True)
    whole = [np.array(one, np.int64, order="C") for one in (city.kinds, moved, rank, city.demands, local)]
    reals = city.exogenous_demand, city.attractor, log_attractor, city.value_added, travel, city.cost
    return (
        *whole,
        *(np.array(one, float, order="C") for one in reals),
        city.matrices[moved].astype(np.int64),
    )
