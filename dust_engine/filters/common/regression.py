"""The ensemble Kalman update, one reading at a time.

Readings with independent errors can be taken in turn, so no matrix is ever inverted. Each number moves
by its regression on the predicted reading: the gain is cov(number, predicted) / (var(predicted) + noise²).

- Perturbed observations (Burgers, van Leeuwen and Evensen 1998): each member is pulled towards the
  reading plus its own draw of the noise, which leaves the right spread on average.
- Square root (Whitaker and Hamill 2002): the mean is pulled towards the reading, and the anomalies are
  shrunk to exactly the right spread.
"""

import math

import numpy as np

from dust_engine.compiled import summing_kernel

SQUARE_ROOT = np.empty((0, 0), np.float32)  # no draws


def regress(
    numbers: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    draws: np.ndarray = SQUARE_ROOT,
) -> np.ndarray:
    """[number, member] given [reading, component] values. `draws` perturb them, a row for each value."""
    rows = np.concatenate([predicted.reshape(values.size, -1), numbers], dtype=np.float64)
    _regress(rows, values.ravel(), noise.repeat(values.shape[1]), draws)
    return rows[values.size :]


@summing_kernel
def regress_each(
    agents: np.ndarray,
    fields: np.ndarray,
    slots: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    draws: np.ndarray,
) -> None:
    """Update these fields of each slot from its own reading alone, in place."""
    width, members = values.shape[1], agents.shape[2]
    rows, own_noise = np.empty((width + len(fields), members)), np.empty(width)
    for reading, slot in enumerate(slots):
        for component in range(width):
            own_noise[component] = noise[reading]
            for member in range(members):
                rows[component, member] = predicted[reading, component, member]
        for row, field in enumerate(fields):
            for member in range(members):
                rows[width + row, member] = agents[field, slot, member]
        _regress(rows, values[reading], own_noise, draws[reading * width : (reading + 1) * width])
        for row, field in enumerate(fields):
            for member in range(members):
                agents[field, slot, member] = rows[width + row, member]


@summing_kernel
def _regress(rows: np.ndarray, values: np.ndarray, noise: np.ndarray, draws: np.ndarray) -> None:
    """The first rows predict the values. They are updated too, ready for their turn."""
    members = rows.shape[1]
    anomalies, misses = np.empty(members), np.empty(members)
    for reading, value in enumerate(values):
        mean = variance = 0.0
        for member in range(members):
            mean += rows[reading, member] / members
        for member in range(members):
            anomalies[member] = rows[reading, member] - mean
            variance += anomalies[member] ** 2 / (members - 1)
        total = variance + noise[reading] ** 2
        if len(draws):
            bias = 0.0
            for member in range(members):
                bias += draws[reading, member] / members
            for member in range(members):
                perturbed = value + noise[reading] * (draws[reading, member] - bias)
                misses[member] = perturbed - rows[reading, member]
        else:
            shrinkage = 1 / (1 + noise[reading] / math.sqrt(total))
            for member in range(members):
                misses[member] = value - mean - shrinkage * anomalies[member]
        for row in range(reading + 1, len(rows)):
            first, covariance = rows[row, 0], 0.0
            for member in range(members):
                covariance += (rows[row, member] - first) * anomalies[member]
            gain = covariance / ((members - 1) * total)
            for member in range(members):
                rows[row, member] += gain * misses[member]
