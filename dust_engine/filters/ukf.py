"""Unscented Kalman filter: carries a mean and a covariance through the model on a few chosen points.

For d numbers, the 2d sigma points stand either side of the mean along the columns of the covariance's
root (Julier and Uhlmann 2004). The model moves them, their mean and covariance are the forecast, a
Kalman update follows, and fresh points are placed.

Here the members are the sigma points, all of equal weight, and 2d + 1 of them are the textbook set with
κ = 1/2. More members hold further sets, turned at random and at other distances. That samples the
model's own noise, which no matrix describes. No weight is negative, so the covariance cannot stop being
positive semi-definite. Each agent gets a small filter of its own if agents are independent, or if the
whole state would need more sigma points than there are members.
"""

import math
from collections.abc import Sequence

import numpy as np

from dust_engine.compiled import summing_kernel
from dust_engine.errors import InputError
from dust_engine.filters.common.ensemble_kalman import EnsembleKalman
from dust_engine.filters.common.parameters import update_shared
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sensor, Sighting
from dust_engine.state import State

MOST_NUMBERS = 500  # in one covariance; the update is cubic in them


class UnscentedKalmanFilter(EnsembleKalman):
    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        if not model.identities or not all(sensor.identifies(model) for sensor in sensors):
            raise InputError(
                "ukf needs to know whose each reading is, and these do not say. Use letkf or pf."
            )
        size = len(model.schema.continuous)
        if self.members <= 2 * size:
            raise InputError(
                f"ukf needs {2 * size + 1} sigma points here. Raise filter.members to that or more."
            )
        super().check(model, sensors)

    def analyse(self, model: Model, state: State, observation: Observation, rng: np.random.Generator) -> None:
        assert isinstance(observation, Sighting)
        predicted, values = observation.predict(model, state), observation.values
        size = len(state.schema.continuous) * len(state.ids) + len(state.schema.continuous_shared)
        together = model.reach and 2 * size < state.members and size <= MOST_NUMBERS
        if together:
            numbers = state.continuous_numbers()[:, None]
            fields, slots = np.arange(len(numbers)), np.zeros(1, np.int64)
            noise = observation.noise.repeat(values.shape[1])[None]
            predicted, values = predicted.reshape(1, values.size, -1), values.reshape(1, -1)
        else:
            update_shared(state, observation, predicted)
            numbers, fields, slots = state.agents, state.schema.continuous, observation.slots
            noise = observation.noise[:, None].repeat(values.shape[1], axis=1)
        # Each agent starts at its own place in the pattern, or one member would be everyone's extreme.
        pattern, turns = (
            sigma_points(len(fields), state.members, rng),
            rng.integers(state.members, size=len(slots)),
        )
        readings = (np.ascontiguousarray(predicted), np.ascontiguousarray(values), noise)
        _update(numbers, fields, slots, *readings, np.hstack([pattern, pattern]), turns)
        if together:
            state.set_continuous_numbers(numbers[:, 0])


def sigma_points(size: int, members: int, rng: np.random.Generator) -> np.ndarray:
    """[number, member] points with a mean of exactly 0 and a covariance of exactly I."""
    sets = members // (2 * size)
    axes = np.linalg.qr(rng.standard_normal((sets, size, size)))[0]
    # Distances spread as a Gaussian's are, so that the ensemble's intervals can be trusted.
    squares = rng.chisquare(size, sets)
    axes *= np.sqrt(squares / squares.sum() * members / 2)[:, None, None]
    one_side = axes.transpose(1, 0, 2).reshape(size, -1)
    points = np.hstack([one_side, -one_side, np.zeros((size, members - 2 * size * sets))])
    return points[:, rng.permutation(members)]


@summing_kernel
def _update(
    numbers: np.ndarray,
    fields: np.ndarray,
    slots: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    pattern: np.ndarray,
    turns: np.ndarray,
) -> None:
    """One filter a slot of [field, slot, member] numbers. `pattern` is the sigma points, twice over."""
    width, members = values.shape[1], numbers.shape[2]
    size = width + len(fields)
    points, mean, covariance = np.empty((size, members)), np.empty(size), np.empty((size, size))
    negligible = np.empty(size)
    for group, slot in enumerate(slots):
        # The joint mean and covariance of the predicted readings and the state.
        for i in range(size):
            source = predicted[group, i] if i < width else numbers[fields[i - width], slot]
            first, shift = np.float64(source[0]), 0.0
            for member in range(members):
                shift += (source[member] - first) / members
            for member in range(members):
                points[i, member] = source[member] - first - shift
            mean[i] = first + shift
            for j in range(i + 1):
                total = 0.0
                for member in range(members):
                    total += points[i, member] * points[j, member]
                covariance[j, i] = total / members
            negligible[i] = 1e-14 * covariance[i, i]

        # The Kalman update, one reading at a time. Carrying on through the state's own rows, with no
        # noise, is Cholesky's method. It skips a direction with no variance left, where Cholesky would fail.
        for i in range(size):
            variance = max(covariance[i, i], 0.0) + (noise[group, i] ** 2 if i < width else 0.0)
            miss = values[group, i] - mean[i] if i < width else 0.0
            usable = variance > negligible[i] or i < width
            for j in range(i + 1, size if usable else 0):
                gain = covariance[i, j] / variance
                mean[j] += gain * miss
                for k in range(j, size):
                    covariance[j, k] -= gain * covariance[i, k]
            for j in range(i, size):
                covariance[i, j] = covariance[i, j] / math.sqrt(variance) if usable else 0.0

        # Fresh sigma points: the mean, plus the root times the pattern.
        for i in range(width, size):
            for member in range(members):
                points[i, member] = mean[i]
            for j in range(width, i + 1):
                root, offsets = covariance[j, i], pattern[j - width, turns[group] :]
                for member in range(members):
                    points[i, member] += root * offsets[member]
            for member in range(members):
                numbers[fields[i - width], slot, member] = points[i, member]
