"""Estimating the numbers that a whole member shares, such as a rate or a forcing."""

import numpy as np

from dust_engine.filters.common.regression import regress
from dust_engine.sensor import Observation
from dust_engine.state import State

LEAST_VARIANCE = "least variance of "  # opens each key in `state.memory`
LEAST_SPREAD = 0.1  # of a parameter, as a share of its spread before any reading


def update_shared(state: State, observation: Observation, predicted: np.ndarray) -> None:
    """Update the shared numbers from all the readings, for filters that update agents locally."""
    fields, members = state.schema.continuous_shared, state.members
    if not len(fields):
        return
    numbers, values = state.shared[fields], observation.values
    if 4 * values.size <= members or members < 3:
        state.shared[fields] = regress(numbers, predicted, values, observation.noise)
        return

    # Among many readings, chance correlations alone would seem to pin every parameter down. So each is
    # fitted on its own, and the information that chance would give is taken off.
    predicted = predicted.reshape(values.size, members)
    means, spreads = numbers.mean(axis=1), numbers.std(axis=1, ddof=1)
    standard = (numbers - means[:, None]) / np.maximum(spreads, 1e-300)[:, None]
    misses, variances = values.ravel() - predicted.mean(axis=1), predicted.var(axis=1, ddof=1)
    noise = observation.noise.repeat(values.shape[1])
    for row, slopes in enumerate(standard @ predicted.T / (members - 1)):
        unexplained = np.maximum(variances - slopes**2, 0)
        precisions = 1 / (unexplained + noise**2)
        apparent = slopes**2 @ precisions
        real = apparent - unexplained @ precisions / (members - 2)
        if real > 0:
            trust = real / apparent
            step = trust * (slopes * misses) @ precisions / (1 + trust * real)
            narrowed = standard[row] / np.sqrt(1 + trust * real)
            state.shared[fields[row]] = means[row] + spreads[row] * (step + narrowed)
            misses = misses - trust * step * slopes


def keep_parameters_open(state: State, rng: np.random.Generator) -> bool:
    """Top up the spread of shared parameters before an update, so that they can always move again.

    Nothing else widens a parameter, so each update would leave it surer, right or wrong. Returns whether
    any moved, in which case the model should repair them.
    """
    moved = False
    for field in state.schema.shared:
        if field.parameter and not field.label:
            values = state[field.name]
            variance = values.var()
            least = state.memory.setdefault(LEAST_VARIANCE + field.name, LEAST_SPREAD**2 * variance)
            if variance < least:
                draws = rng.standard_normal(state.members)
                values += np.sqrt(least - variance) * (draws - draws.mean())
                np.clip(values, field.low, field.high, out=values)
                moved = True
    return moved
