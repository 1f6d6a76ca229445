"""The three stages of one solve: floorspace demand, prices and production."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from dust_engine.compiled import summing_kernel

TOLERANCE, MOST_SWEEPS = 1e-10, 500
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, __, values: builder.bitcast(
        values[0], context.get_value_type(types.float64)
    )


@summing_kernel
def exponentiate(values: np.ndarray) -> None:
    """exp in place, of numbers up to 700. Unlike the C library's, it runs in vector registers."""
    for i in range(len(values)):
        x = max(values[i], -700.0)
        twos = np.floor(x * 1.4426950408889634 + 0.5)
        rest, total = x - twos * 0.6931471805599453, 0.0
        for term in _TAYLOR:
            total = total * rest + term
        values[i] = total * _from_bits((np.int64(np.int32(twos)) + 1023) << 52)  # type: ignore[call-arg]


@summing_kernel
def use_floorspace(
    demands: np.ndarray, terms: np.ndarray, sigma: np.ndarray, rent: np.ndarray, shadow: np.ndarray,
    attractor: np.ndarray, use: np.ndarray, shares: np.ndarray,
) -> None:  # fmt: skip
    """use[demand, zone] = a·S, with `terms` as [(min, span, delta, omega), demand]."""
    count, zones = use.shape
    for d in range(count):
        n = demands[d, 1]
        for i in range(zones):
            use[d, i] = min(-terms[2, d] * (rent[n, i] + shadow[n, i]), 700.0)
    exponentiate(use.reshape(-1))
    for d in range(count):
        n, slope = demands[d, 1], sigma[demands[d, 0]] * terms[3, d]
        for i in range(zones):
            use[d, i] = terms[0, d] + terms[1, d] * use[d, i]
            shares[d, i] = -slope * use[d, i] * (rent[n, i] + shadow[n, i])
    first = 0
    while first < count:
        end = first + 1
        while end < count and demands[end, 2] == demands[first, 2]:
            end += 1
        if demands[first, 2] >= 0:
            for i in range(zones):
                best = -1e300
                for d in range(first, end):
                    best = max(best, shares[d, i] if attractor[demands[d, 1], i] > 0 else -1e300)
                for d in range(first, end):
                    shares[d, i] = min(shares[d, i] - best, 0.0)
            exponentiate(shares[first:end].reshape(-1))
            for i in range(zones):
                total = 1e-300
                for d in range(first, end):
                    shares[d, i] *= attractor[demands[d, 1], i]
                    total += shares[d, i]
                for d in range(first, end):
                    use[d, i] *= shares[d, i] / total
        first = end


@summing_kernel
def settle_prices(
    coupling: np.ndarray, own: np.ndarray, pull: np.ndarray, slopes: np.ndarray, decay: np.ndarray,
    cost: np.ndarray, matrices: np.ndarray, price: np.ndarray, weight: np.ndarray, reach: np.ndarray,
    paid: np.ndarray, levels: np.ndarray,
) -> int:  # fmt: skip
    """Gauss–Seidel sweeps on each sector's prices less their mean, which is left in `levels`.

    The chance that zone i buys from j ends as decay[i, j]·weight[j]·reach[i], and `paid` as the mean
    price with travel. Returns the number of sweeps, or 0 if they did not settle.
    """
    sectors, zones = price.shape
    fresh = np.empty(zones)
    for n in range(sectors):
        for i in range(zones):
            price[n, i] = paid[n, i] = 0
    for sweep in range(1, MOST_SWEEPS + 1):
        change = size = 0.0
        for n in range(sectors):
            for i in range(zones):
                fresh[i] = own[n, i]
            for k in range(sectors):
                amount = coupling[n, k]
                if amount > 0:
                    for i in range(zones):
                        fresh[i] += amount * paid[k, i]
            level, best = 0.0, -1e300
            for i in range(zones):
                level += fresh[i]
            levels[n] = level = level / zones
            for i in range(zones):
                change += (fresh[i] - level - price[n, i]) ** 2
                size += fresh[i] ** 2
                price[n, i] = fresh[i] - level
                weight[n, i] = pull[n, i] - slopes[n] * price[n, i]
            for i in range(zones):
                best = max(best, weight[n, i])
            for i in range(zones):
                weight[n, i] -= best
            exponentiate(weight[n])
            matrix = matrices[n]
            for i in range(zones):
                total = spent = 0.0
                for j in range(zones):
                    chance = decay[n, i, j] * weight[n, j]
                    total += chance
                    spent += chance * (price[n, j] + cost[matrix, i, j])
                reach[n, i] = 1 / total
                paid[n, i] = spent * reach[n, i]
        if not np.isfinite(size):
            return 0
        if sweep > 1 and change <= TOLERANCE**2 * size:
            return sweep
    return 0


@summing_kernel
def settle_production(
    coupling: np.ndarray, given: np.ndarray, totals: np.ndarray, arrivals: np.ndarray, weight: np.ndarray,
    reach: np.ndarray, made: np.ndarray,
) -> int:  # fmt: skip
    """Gauss–Seidel sweeps, from an even spread of the known totals. `arrivals` is the decay, transposed."""
    sectors, zones = made.shape
    wanted = np.empty(zones)
    for n in range(sectors):
        for i in range(zones):
            made[n, i] = totals[n] / zones
    for sweep in range(1, MOST_SWEEPS + 1):
        worst = 0.0
        for n in range(sectors):
            for i in range(zones):
                wanted[i] = given[n, i]
            for m in range(sectors):
                amount = coupling[m, n]
                if amount > 0:
                    for i in range(zones):
                        wanted[i] += amount * made[m, i]
            for i in range(zones):
                wanted[i] *= reach[n, i]
            change = 0.0
            for j in range(zones):
                total = 0.0
                for i in range(zones):
                    total += wanted[i] * arrivals[n, j, i]
                total *= weight[n, j]
                change += (total - made[n, j]) ** 2
                made[n, j] = total
            worst += change * zones / max(totals[n] ** 2, 1e-300)
        if worst <= TOLERANCE**2:
            return sweep
    return 0
