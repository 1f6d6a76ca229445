"""The land-use model in plain NumPy, one solve at a time, just as its equations are written.

It is the yardstick for the kernel's speed, and the oracle of its tests.
"""

import numpy as np

from dust_engine.models.land_use.city import FLOORSPACE, TRANSPORTABLE, City


def solve(
    city: City, values: np.ndarray | None = None, shadow: np.ndarray | None = None, start: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """[sector, zone] induced production and prices, for one set of the city's uncertain parameters."""
    numbers = city.coefficients if values is None else city.coefficients_at(values[None])[0]
    beta, lam, alpha, sigma, least, span, delta, omega = (
        city.part(role, numbers)[:, None]
        for role in ("beta", "lambda", "alpha", "sigma", "min", "span", "delta", "omega")
    )
    h = np.zeros(city.rent.shape) if shadow is None else shadow
    consumer, used, group = city.demands.T
    built, moved = city.kinds == FLOORSPACE, city.kinds == TRANSPORTABLE

    # Rents are given, so demand and substitution are worked out once.
    q = (city.rent + h)[used]
    a = least + span * np.exp(-delta * q)
    for members in (group == one for one in np.unique(group[group >= 0])):
        appeal = (city.attractor[used] * np.exp(-sigma[consumer] * omega * a * q))[members]
        a[members] *= appeal / appeal.sum(axis=0)
    amounts = np.zeros((len(city.sectors), *city.rent.shape))
    amounts[consumer, used] = a

    t, c = city.disutility[city.matrices[moved]], city.cost[city.matrices[moved]]
    attraction, beta, lam = (city.attractor**alpha)[moved, None], beta[moved, None], lam[moved, None]
    p = np.where(built[:, None], city.rent, start)
    for _ in range(500):
        chance = attraction * np.exp(-beta * (lam * (p + h)[moved, None] + t))
        chance /= chance.sum(axis=2, keepdims=True)
        paid = p.copy()
        paid[moved] = (chance * (p[moved, None] + c)).sum(axis=2)
        before, p = p, np.where(built[:, None], p, city.value_added + np.einsum("mni,ni->mi", amounts, paid))
        if np.abs(p - before).max() <= 1e-10 * np.abs(p).max():
            break
    else:
        raise ArithmeticError("prices did not converge")

    x = np.zeros(p.shape)
    for _ in range(500):
        before, x = x, city.exogenous_demand + np.einsum("mni,mi->ni", amounts, city.exogenous + x)
        x[moved] = np.einsum("ni,nij->nj", x[moved], chance)
        if np.abs(x - before).max() <= 1e-10 * x.max():
            return x, p
    raise ArithmeticError("production did not converge")
