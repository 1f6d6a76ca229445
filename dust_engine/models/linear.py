"""Linear: a few drifting values, for which the Kalman filter is the exact answer.

Each tick, a value keeps a share `persistence` of itself and gets a random kick. With `coupling` it also
mixes with its two neighbours on a ring, so that a reading of one says something of the others.

Without coupling, the best possible error has a closed form. Over an interval of k ticks a value keeps
a = persistence^k and gains the variance q = spread² (1 − a²). Read with the variance r = noise², its
variance after an update settles at the positive root of a² P² + (q + r − a² r) P − q r = 0. A value that
is never read keeps spread².
"""

import math
from functools import cached_property

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.randomness import mix, normal
from dust_engine.settings import integer, number
from dust_engine.state import State
from dust_engine.variables import Variables


class Linear(Variables):
    agents = integer(4, 1, 200, "Number of values.", label="Variables", fixed=True, slider=(1, 40, 1))
    persistence = number(
        0.98, 0, 0.9999, "Share of a value that is left a tick later.", slider=(0, 0.99, 0.01)
    )
    spread = number(2, 0.001, 1000, "Standard deviation of an uncoupled value, at the start and for ever.")
    coupling = number(
        0, 0, 0.5, "Share of a value swapped with its neighbours each tick.", slider=(0, 0.5, 0.01)
    )

    @property
    def slots(self) -> int:
        return self.agents

    def start(self) -> tuple[np.ndarray, float]:
        return np.zeros(self.agents), self.spread

    def step(self, state: State, until: float, threads: int = 1) -> int:
        first, state.time = int(state.time), until
        _drift(state.agents[0], *self._rates, state.key, first, int(until))
        return state.agents.size * (int(until) - first)

    def prior_moments(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(self.agents), self.spread**2 * np.eye(self.agents)

    def tick_matrices(self) -> tuple[np.ndarray, np.ndarray]:
        (own, neighbour, kick), same = self._rates, np.eye(self.agents)
        return own * same + neighbour * (np.roll(same, 1, 0) + np.roll(same, -1, 0)), kick**2 * same

    @cached_property
    def _rates(self) -> tuple[float, float, float]:
        kept = float(self.persistence)
        return kept * (1 - self.coupling), kept * self.coupling / 2, self.spread * math.sqrt(1 - kept**2)


@kernel
def _drift(
    values: np.ndarray, own: float, neighbour: float, kick: float, key: int, first: int, last: int
) -> None:
    count, members = values.shape
    for tick in range(first, last):
        before = values.copy()
        for slot in range(count):
            left, right, own_key = before[slot - 1], before[(slot + 1) % count], mix(mix(key, tick), slot)
            for member in range(members):
                mixed = own * before[slot, member] + neighbour * (left[member] + right[member])
                values[slot, member] = mixed + kick * normal(own_key, member)
