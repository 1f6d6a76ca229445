"""Sobol's indices of a function on the unit cube, with bootstrap intervals.

The estimators are those of `scipy.stats.sobol_indices` (Saltelli and others 2010), which the tests hold them
to. SciPy's own bootstrap takes no seed, and gives NaN for an input that has no effect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

from dust_engine.analysis import Progress, quietly
from dust_engine.randomness import generator

RESAMPLES = 400


class Effects(NamedTuple):
    first_order: np.ndarray  # [input]
    total: np.ndarray
    first_order_interval: np.ndarray  # [(low, high), input] 90%
    total_interval: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.total / (self.total.sum() or 1)


def sobol(
    function: Callable[[np.ndarray], np.ndarray],
    inputs: int,
    samples: int,
    seed: int = 0,
    progress: Progress = quietly,
    batch: int = 256,
) -> Effects:
    """`function` takes [set, input] to [set], and is given `samples` × (`inputs` + 2) sets in all."""
    rng = generator(seed, "sobol")
    a, b = np.hsplit(qmc.Sobol(2 * inputs, rng=rng).random(samples), 2)
    outcomes = np.empty((inputs + 2, samples))
    for page, from_b in enumerate([False, True, *np.eye(inputs, dtype=bool)]):
        points = np.where(from_b, b, a)
        for first in range(0, samples, batch):
            progress(page * samples + first, outcomes.size, "Running the model")
            outcomes[page, first : first + batch] = function(points[first : first + batch])
    resamples = rng.multinomial(samples, np.full(samples, 1 / samples), RESAMPLES) / samples
    first_order, total = indices(outcomes, np.vstack([np.full(samples, 1 / samples), resamples]))
    intervals = (np.quantile(index[1:], (0.05, 0.95), axis=0) for index in (first_order, total))
    return Effects(first_order[0], total[0], *intervals)


def indices(outcomes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[weighting, input] first-order and total effects, from [A, B, then A with each input of B; sample]."""
    centred = outcomes - outcomes[:2].mean()
    a, b, changes = centred[0], centred[1], centred[2:] - centred[0]
    variance = (weights @ (a**2 + b**2) / 2 - (weights @ (a + b) / 2) ** 2)[:, None]
    variance = np.where(variance > 0, variance, np.inf)
    return weights @ (b * changes).T / variance, weights @ (changes**2).T / 2 / variance
