"""The equilibrium of many cities that differ in their numbers, one after another.

Demand for transportable sectors is the same in every zone. So a sector's total production, and the level
of its prices, follow from one small linear system, and only their spread over the zones needs sweeps.
Those are the slowest modes of plain iteration: without them about a fifth of the sweeps are left.
"""

import numpy as np

from dust_engine.compiled import inline, summing_kernel
from dust_engine.models.land_use.sweeps import exponentiate, settle_prices, settle_production, use_floorspace

SOLVED, EXPLOSIVE, PRICES_UNSETTLED, PRODUCTION_UNSETTLED = range(4)
_TRANSPORTABLE, _FLOORSPACE = 1, 2


@inline
def _invert(matrix: np.ndarray) -> bool:
    """Invert I − a in place. Its pivots are all positive just when a's spectral radius is below 1."""
    size = len(matrix)
    for k in range(size):
        pivot = matrix[k, k]
        if not pivot > 1e-12:
            return False
        matrix[k, k] = 1
        for j in range(size):
            matrix[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
    return True


@summing_kernel
def solve_each(
    layout: tuple, coefficients: np.ndarray, exogenous: np.ndarray, rents: np.ndarray, shadows: np.ndarray,
    production: np.ndarray, prices: np.ndarray, outcomes: np.ndarray,
) -> None:  # fmt: skip
    """Fill [solve, sector, zone] production and prices, and [solve, (status, sweeps, sweeps)].

    An input with one row serves every solve, and `prices` with one row is scratch.
    """
    kinds, moved, rank, demands, local, wanted, attractor, log_attractor, added, travel, cost, matrices = (
        layout
    )
    sectors, zones, count = len(kinds), attractor.shape[1], len(moved)
    decay, arrivals = np.empty((count, zones, zones)), np.empty((count, zones, zones))
    work = np.empty((8, count, zones))
    own, pull, price, weight, reach, paid, given, made = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
        work[7],
    )
    use, shares, terms = (
        np.empty((len(local), zones)),
        np.empty((len(local), zones)),
        np.empty((4, len(local))),
    )
    housed = np.empty((len(local), 3), np.int64)
    for d in range(len(local)):
        for column in range(3):
            housed[d, column] = demands[local[d], column]
    amounts, coupling, inverse = (
        np.empty((sectors, count)),
        np.empty((count, count)),
        np.empty((count, count)),
    )
    slopes, levels, totals, decayed_by = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for n in range(count):
        decayed_by[n] = -1
    for row in range(len(production)):
        numbers, jobs = coefficients[min(row, len(coefficients) - 1)], exogenous[min(row, len(exogenous) - 1)]
        rent, shadow = rents[min(row, len(rents) - 1)], shadows[min(row, len(shadows) - 1)]
        x, p = production[row], prices[min(row, len(prices) - 1)]
        for m in range(sectors):
            for n in range(count):
                amounts[m, n] = 0
            for i in range(zones):
                p[m, i] = rent[m, i] if kinds[m] == _FLOORSPACE else added[m, i]
                x[m, i] = wanted[m, i] if kinds[m] == _FLOORSPACE else 0
        for d in range(len(demands)):
            if kinds[demands[d, 1]] == _TRANSPORTABLE:
                amounts[demands[d, 0], rank[demands[d, 1]]] = numbers[4 * sectors + d]
        for m in range(count):
            for n in range(count):
                coupling[m, n] = amounts[moved[m], n]
                inverse[m, n] = (m == n) - coupling[m, n]
        if not _invert(inverse):
            outcomes[row, 0] = EXPLOSIVE
            continue

        for role in range(4):
            for d in range(len(local)):
                terms[role, d] = numbers[4 * sectors + role * len(demands) + local[d]]
        use_floorspace(housed, terms, numbers[3 * sectors :], rent, shadow, attractor, use, shares)
        for d in range(len(local)):
            m, n = housed[d, 0], housed[d, 1]
            for i in range(zones):
                p[m, i] += use[d, i] * rent[n, i]
        for n in range(count):
            sector, matrix = moved[n], matrices[n]
            beta, alpha = numbers[sector], numbers[2 * sectors + sector]
            slopes[n], levels[n] = beta * numbers[sectors + sector], 0
            for i in range(zones):
                appeal = alpha * log_attractor[sector, i] if attractor[sector, i] > 0 else -1e200
                own[n, i], pull[n, i] = p[sector, i], appeal - slopes[n] * shadow[sector, i]
            if beta != decayed_by[n]:
                decayed_by[n], flat, times = beta, decay[n].reshape(-1), travel[matrix].reshape(-1)
                for i in range(len(flat)):
                    flat[i] = -beta * times[i]
                exponentiate(flat)
                for i in range(zones):
                    for j in range(zones):
                        arrivals[n, i, j] = decay[n, j, i]
        outcomes[row, 1] = settle_prices(
            coupling, own, pull, slopes, decay, cost, matrices, price, weight, reach, paid, levels
        )
        if not outcomes[row, 1]:
            outcomes[row, 0] = PRICES_UNSETTLED
            continue
        for n in range(count if len(prices) == len(production) else 0):
            level = 0.0
            for k in range(count):
                level += inverse[n, k] * levels[k]
            for m in range(sectors):
                for i in range(zones):
                    p[m, i] += amounts[m, n] * (paid[n, i] + level)

        for n in range(count):
            for i in range(zones):
                given[n, i] = wanted[moved[n], i]
            for m in range(sectors):
                amount = amounts[m, n]
                if amount > 0:
                    for i in range(zones):
                        given[n, i] += amount * jobs[m, i]
            levels[n] = 0
            for i in range(zones):
                levels[n] += given[n, i]
        for n in range(count):
            totals[n] = 0
            for m in range(count):
                totals[n] += inverse[m, n] * levels[m]
        outcomes[row, 2] = settle_production(coupling, given, totals, arrivals, weight, reach, made)
        outcomes[row, 0] = SOLVED if outcomes[row, 2] else PRODUCTION_UNSETTLED
        for n in range(count):
            for i in range(zones):
                x[moved[n], i] = made[n, i] if attractor[moved[n], i] > 0 else 0
        for d in range(len(local)):
            m, n = housed[d, 0], housed[d, 1]
            for i in range(zones):
                x[n, i] += use[d, i] * (jobs[m, i] + x[m, i])
