"""Lorenz 96: chaotic weather on a ring, the standard test of a filter in many dimensions.

dxᵢ/dt = (xᵢ₊₁ − xᵢ₋₂) xᵢ₋₁ − xᵢ + F (Lorenz 1996), by fourth-order Runge–Kutta with no model noise.
"""

from functools import cached_property

import numpy as np

from dust_engine.compiled import inline, kernel
from dust_engine.settings import integer, number
from dust_engine.state import State
from dust_engine.variables import LARGEST_VALUE, Variables, check_stable


class Lorenz96(Variables):
    reach = 4.0
    estimable = ("forcing",)

    agents = integer(
        40, 4, 100_000, "Variables on the ring.", label="Variables", fixed=True, slider=(4, 200, 1)
    )  # fmt: skip
    forcing = number(8, 0, 30, "The forcing F. Chaos begins near 5.", label="Forcing", slider=(0, 12, 0.5))
    forcing_spread = number(0, 0, 4, "Uncertainty of the forcing. Above 0, it is estimated.", fixed=True)
    start_spread = number(0.001**0.5, 0, 5, "Standard deviation of each variable at the start.")
    tick = number(0.05, 1e-4, 0.1, "Length of a tick. 0.05 stands for six hours of weather.", fixed=True)

    @property
    def slots(self) -> int:
        return self.agents

    @cached_property
    def tick_length(self) -> float:
        return float(self.tick)

    @property
    def period(self) -> float:
        """The distance round the ring."""
        return float(self.agents)

    def check(self) -> None:
        check_stable(self.tick, 1.25 * self.forcing, "forcing")

    def start(self) -> tuple[np.ndarray, float]:
        return np.eye(1, self.agents)[0], self.start_spread

    def locate(self, state: State) -> np.ndarray:
        return self._places

    def step(self, state: State, until: float, threads: int = 1) -> int:
        ticks, state.time = int(until - state.time), until
        return _integrate(state.agents, self.parameters(state), self.tick_length, ticks)

    def repair(self, state: State, slots: np.ndarray | None = None) -> None:
        """A member thrown far outside the attractor would make the steps unstable, and never come back."""
        super().repair(state)
        np.clip(state.agents, -self._farthest, self._farthest, out=state.agents)

    @cached_property
    def _farthest(self) -> float:
        return max(1 / self.tick, 2.5 * (self.forcing + 2 * self.forcing_spread))

    @cached_property
    def _places(self) -> np.ndarray:
        return np.arange(self.agents, dtype=float)[:, None]


@inline
def _wrap(ring: np.ndarray, size: int, members: int) -> None:
    """Copy the last two variables before the first, and the first after the last."""
    for i in range(2 * members):
        ring[i] = ring[size + i]
    for i in range(members):
        ring[size + 2 * members + i] = ring[2 * members + i]


@kernel
def _integrate(agents: np.ndarray, parameters: np.ndarray, dt: float, ticks: int) -> int:
    # Flat arrays make each stage one long loop, in which a neighbour is `members` places away.
    size, members, x = agents.size, agents.shape[2], agents.reshape(-1)
    ring, slope, total, forcing = np.empty(size + 3 * members), np.empty(size), np.empty(size), np.empty(size)
    two_back, one_back, here, ahead = ring, ring[members:], ring[2 * members :], ring[3 * members :]
    for i in range(members):
        forcing[i] = parameters[0, min(i, parameters.shape[1] - 1)]
    for i in range(members, size):
        forcing[i] = forcing[i - members]
    for _ in range(ticks):
        for i in range(size):
            here[i], total[i] = x[i], x[i]
        for weight, stride in ((dt / 6, dt / 2), (dt / 3, dt / 2), (dt / 3, dt), (dt / 6, 0.0)):
            _wrap(ring, size, members)
            for i in range(size):
                slope[i] = (ahead[i] - two_back[i]) * one_back[i] - here[i] + forcing[i]
            for i in range(size):
                total[i] += weight * slope[i]
                here[i] = x[i] + stride * slope[i]
        for i in range(size):
            # A wild reading can throw a member so far out that the steps would overflow.
            x[i] = min(max(total[i], -LARGEST_VALUE), LARGEST_VALUE)
    return size * ticks
