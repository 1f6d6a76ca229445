"""Lorenz 63: three variables and the butterfly, the smallest chaotic test of a filter.

dx/dt = σ(y − x), dy/dt = x(ρ − z) − y, dz/dt = xy − βz (Lorenz 1963), by fourth-order Runge–Kutta
with no model noise. Slots 0, 1 and 2 hold x, y and z.
"""

from functools import cached_property

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.settings import number
from dust_engine.state import State
from dust_engine.variables import LARGEST_VALUE, Variables, check_stable


class Lorenz63(Variables):
    estimable = ("sigma", "rho", "beta")

    sigma = number(10, 0.1, 50, "How fast x follows y.", label="σ")
    rho = number(28, 0, 200, "The heating. Chaos begins near 24.7.", label="ρ", slider=(0, 60, 0.5))
    beta = number(8 / 3, 0.1, 20, "How fast z decays.", label="β")
    sigma_spread = number(0, 0, 5, "Uncertainty of σ. Above 0, σ is estimated.", fixed=True)
    rho_spread = number(0, 0, 10, "Uncertainty of ρ. Above 0, ρ is estimated.", fixed=True)
    beta_spread = number(0, 0, 2, "Uncertainty of β. Above 0, β is estimated.", fixed=True)
    start_spread = number(2**0.5, 0, 20, "Standard deviation of each variable at the start.")
    tick = number(0.01, 1e-4, 0.03, "Length of a tick.", fixed=True)

    @property
    def slots(self) -> int:
        return 3

    @cached_property
    def tick_length(self) -> float:
        return float(self.tick)

    def check(self) -> None:
        check_stable(self.tick, max(self.sigma, self.rho, self.beta), "σ, ρ and β")

    def start(self) -> tuple[np.ndarray, float]:
        return np.array([1.509, -1.531, 25.46]), self.start_spread

    def step(self, state: State, until: float, threads: int = 1) -> int:
        ticks, state.time = int(until - state.time), until
        return _integrate(state.agents, self.parameters(state), self.tick_length, ticks)


@inline
def _slope(x: float, y: float, z: float, sigma: float, rho: float, beta: float) -> tuple:
    return sigma * (y - x), x * (rho - z) - y, x * y - beta * z


@inline
def _bounded(value: float) -> float:
    # A wild reading can throw a member so far out that the steps would overflow.
    return min(max(value, -LARGEST_VALUE), LARGEST_VALUE)


@kernel
def _integrate(agents: np.ndarray, parameters: np.ndarray, dt: float, ticks: int) -> int:
    xs, ys, zs, members = agents[0, 0], agents[0, 1], agents[0, 2], agents.shape[2]
    own = np.empty((3, members))
    for row in range(3):
        for member in range(members):
            own[row, member] = parameters[row, min(member, parameters.shape[1] - 1)]
    for _ in range(ticks):
        for m in range(members):
            x, y, z, sigma, rho, beta = xs[m], ys[m], zs[m], own[0, m], own[1, m], own[2, m]
            x1, y1, z1 = _slope(x, y, z, sigma, rho, beta)
            x2, y2, z2 = _slope(x + dt / 2 * x1, y + dt / 2 * y1, z + dt / 2 * z1, sigma, rho, beta)
            x3, y3, z3 = _slope(x + dt / 2 * x2, y + dt / 2 * y2, z + dt / 2 * z2, sigma, rho, beta)
            x4, y4, z4 = _slope(x + dt * x3, y + dt * y3, z + dt * z3, sigma, rho, beta)
            xs[m] = _bounded(x + dt / 6 * (x1 + 2 * (x2 + x3) + x4))
            ys[m] = _bounded(y + dt / 6 * (y1 + 2 * (y2 + y3) + y4))
            zs[m] = _bounded(z + dt / 6 * (z1 + 2 * (z2 + z3) + z4))
    return 3 * members * ticks
