"""Rents that clear a fixed supply of floorspace."""

from typing import NamedTuple

import numpy as np

from dust_engine.analysis import Progress, quietly
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.errors import InputError
from dust_engine.models.land_use.city import City
from dust_engine.models.land_use.solver import solve

TOLERANCE, MOST_ROUNDS = 1e-4, 2_000
STEP, LONGEST_STEP = 0.3, 30  # share by which a rent moves, for each share of excess demand
MOST_GROWTH = 100  # of a rent; and at one part in this many of its start, floorspace stands empty instead


class InfeasibleSupplyError(InputError):
    """No rent brings demand down to the floorspace that there is."""


class Market(NamedTuple):
    """Each is [solve, sector, zone]."""

    production: np.ndarray
    prices: np.ndarray  # rents, for floorspace
    vacant: np.ndarray  # where floorspace is left over at almost no rent


def clear_rents(
    city: City,
    coefficients: np.ndarray,
    supply: np.ndarray,
    shadow: np.ndarray | None = None,
    progress: Progress = quietly,
) -> Market:
    """`coefficients` is [solve, coefficient], and `supply` [solve, sector, zone] with NaN for no limit."""
    shadow = np.zeros(city.rent.shape) if shadow is None else shadow
    supply = np.broadcast_to(supply, (len(coefficients), *city.rent.shape))
    limited = ~np.isnan(supply) & city.cells
    # What people respond to is the rent with its shadow price, so that is what moves.
    start = city.rent + shadow
    usual = np.maximum(start, np.where(city.rent > 0, city.rent, city.rent.max()))
    lowest = np.maximum(np.minimum(start, usual / MOST_GROWTH), shadow)
    felt, open_ = np.tile(start, (len(coefficients), 1, 1)), np.arange(len(coefficients))
    market = Market(np.empty(felt.shape), np.empty(felt.shape), np.zeros(felt.shape, bool))
    steps, excess = np.full(felt.shape, STEP), np.zeros(felt.shape)
    for _ in range(MOST_ROUNDS):
        progress(len(coefficients) - len(open_), len(coefficients), "Clearing the market for floorspace")
        now = felt[open_]
        solution = solve(city, coefficients[open_], rent=now - shadow, shadow=shadow, prices=True)
        ratios = np.where(limited[open_], solution.production / np.maximum(supply[open_], 1e-300), 1)
        vacant = (now <= lowest) & (ratios < 1 - TOLERANCE)
        misses = np.abs(np.where(vacant, 0, ratios - 1))
        done = misses.max(axis=(1, 2)) < TOLERANCE
        for whole, part in zip(market, (solution.production, solution.prices, vacant), strict=True):
            whole[open_[done]] = part[done]
        if done.all():
            return market
        # A fixed step creeps where rents are low and swings where they are high, so each cell has its own.
        swung = excess[open_] * (ratios - 1) < 0
        steps[open_] = np.minimum(steps[open_] * np.where(swung, 0.5, 1.1), LONGEST_STEP)
        excess[open_] = ratios - 1
        change = np.clip(steps[open_] * (ratios - 1), -STEP, STEP) * np.maximum(now, usual / MOST_GROWTH)
        felt[open_] = np.where(limited[open_], np.maximum(now + change, lowest), now)
        soaring = limited[open_] & (ratios > 1 + TOLERANCE) & (felt[open_] >= MOST_GROWTH * usual)
        if soaring.any():
            row = int(soaring.any(axis=(1, 2)).argmax())
            raise InfeasibleSupplyError(
                f"Infeasible supply: the rent of {city.cell_names(soaring[row])[0]} grew {MOST_GROWTH}-fold, "
                f"and demand was still {ratios[row][soaring[row]][0]:,.2f} times the floorspace. "
                "Add floorspace, take jobs away, or let it follow demand with model.floorspace=elastic."
            )
        open_ = open_[~done]
    worst = misses.max(axis=0)
    raise NoConvergenceError(
        f"No convergence: after {MOST_ROUNDS:,} rounds of rents, demand for "
        f"{city.cell_names(worst == worst.max())[0]} was still {worst.max():.2%} from its supply."
    )
