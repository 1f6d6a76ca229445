"""The traditional calibration: a constant for each sector and zone, nudged until the base year is met."""

from typing import NamedTuple

import numpy as np

from dust_engine.analysis import Progress, quietly
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.models.land_use.city import TRANSPORTABLE, City
from dust_engine.models.land_use.solver import solve

TOLERANCE, MOST_ROUNDS = 5e-5, 5_000
DAMPINGS = (0.3, 0.1, 0.03, 0.01)  # each is tried if the one before swings
PATIENCE = 200  # rounds without a better fit


class ShadowFit(NamedTuple):
    shadow: np.ndarray  # [sector, zone]
    coefficients: np.ndarray  # with demand for transportable sectors rescaled to their totals
    production: np.ndarray
    prices: np.ndarray
    misses: np.ndarray  # [round] the worst relative miss
    damping: float


def fit_shadow_prices(
    city: City,
    observed: np.ndarray,
    coefficients: np.ndarray | None = None,
    progress: Progress = quietly,
    dampings: tuple[float, ...] = DAMPINGS,
    rescale: bool = True,
) -> ShadowFit:
    """`observed` is [sector, zone], NaN where it is unknown."""
    start, closest = city.coefficients if coefficients is None else coefficients, None
    for damping in dampings:
        fit = _iterate(city, observed, start.copy(), damping, rescale, progress)
        if fit.misses[-1] < TOLERANCE:
            return fit
        if closest is None or fit.misses[-1] < closest.misses[-1]:
            closest = fit
        if len(fit.misses) == MOST_ROUNDS:  # it was creeping, and smaller steps would be slower still
            break
    assert closest
    misses = np.nan_to_num(np.abs(closest.production / observed - 1))
    worst = misses == misses.max()
    raise NoConvergenceError(
        f"No convergence: shadow prices did not bring every cell within {TOLERANCE:.3%} of its observed "
        f"production. After {len(closest.misses):,} rounds {city.cell_names(worst)[0]} was still "
        f"{misses.max():.3%} out. Its demand may be unable to reach that figure at any price."
    )


def _iterate(
    city: City, observed: np.ndarray, numbers: np.ndarray, damping: float, rescale: bool, progress: Progress
) -> ShadowFit:
    known, shadow = ~np.isnan(observed), np.zeros(observed.shape)
    totalled = (city.kinds == TRANSPORTABLE) & known.any(axis=1) & rescale
    targets, misses, best = np.nansum(observed, axis=1)[totalled], [], 0
    totals = np.ones(len(totalled))
    for count in range(MOST_ROUNDS):
        solution = solve(city, numbers, shadow=shadow, prices=True, strict=not count)
        if np.isnan(solution.production).any():
            break
        made, prices = solution.production[0], solution.prices[0]
        ratios = np.where(known, made / observed, 1)
        misses.append(np.abs(ratios - 1).max())
        best = count if misses[-1] <= misses[best] else best
        if misses[-1] < TOLERANCE or count - best > PATIENCE:
            break
        if not count % 20:
            progress(count, MOST_ROUNDS, "Fitting shadow prices")
        # Shadow prices only move a transportable sector about, so its total is met by scaling demand.
        totals[totalled] = (made * known).sum(axis=1)[totalled] / targets
        city.part("min", numbers)[:] /= totals[city.demands[:, 1]] ** damping
        steps = 1 - damping + damping * ratios / totals[:, None]
        shadow = np.where(known, np.maximum(0, (prices + shadow) * steps) - prices, 0)
    return ShadowFit(shadow, numbers, made, prices, np.array(misses), damping)
