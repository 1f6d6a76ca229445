"""Keeping an ensemble as wide as its errors.

A small ensemble, or a wrong model, grows too sure of itself and then ignores the readings. Inflation
widens it about its mean. The adaptive kind compares the misses with what the spread and the noise lead
one to expect, and widens the forecast until they agree.
"""

import math

import numpy as np

from dust_engine.compiled import summing_kernel
from dust_engine.model import Model
from dust_engine.sensor import Sighting
from dust_engine.state import State

# Surprise is in standard deviations; factors are on the variance.
LEARNING_RATE = 0.003
TOLERANCE = 1.1  # misses this much larger than expected are put down to chance
FLOOR = 1.0
LOST = 4.0
MOST_LASTING, MOST_AT_ONCE = 4.0, 10.0
MOST_REFLECTIONS = 32


def inflate(state: State, factor: float, slots: np.ndarray | None = None) -> None:
    """Scale the anomalies of these slots, or of all."""
    slots = np.arange(len(state.ids)) if slots is None else slots
    _scale_anomalies(state.agents, state.schema.continuous, slots, state.weights, float(factor))


def inflate_adaptively(model: Model, state: State, sighting: Sighting) -> None:
    """Widen a forecast by a factor learnt from the misses so far, and by more if it has just lost track."""
    # Sampling alone narrows an ensemble by about one part in its size at each update.
    least = 1 + FLOOR / state.members if model.reach else 1.0
    lasting = state.memory.get("inflation", least)
    surprise, extra = _surprise(model, state, sighting, TOLERANCE * lasting)
    learnt = lasting * math.exp(LEARNING_RATE * min(max(surprise, -10), 10))
    state.memory["inflation"] = min(max(learnt, least), MOST_LASTING)
    if model.reach:
        inflate(state, math.sqrt(lasting * extra))
    elif lasting > 1:
        inflate(state, math.sqrt(lasting), sighting.slots)


def widen_if_lost(model: Model, state: State, sighting: Sighting) -> None:
    """Widen a forecast only if the readings are far outside it."""
    if (extra := _surprise(model, state, sighting, 1.0)[1]) > 1:
        inflate(state, math.sqrt(extra))
        model.repair(state)


def rotate(numbers: np.ndarray, rng: np.random.Generator) -> None:
    """Mix [number, member] at random in place, keeping the mean and the covariance.

    Square-root updates otherwise tend to leave all the spread in one stray member (Sakov and Oke 2008).
    """
    members = numbers.shape[1]
    _reflect(numbers, rng.random((min(members, MOST_REFLECTIONS), members)))


def _surprise(model: Model, state: State, sighting: Sighting, factor: float) -> tuple[float, float]:
    """How much too large the misses are for a forecast widened by `factor`, and what more it needs."""
    # Where agents are independent, one that is lost says little about the rest.
    worst = math.inf if model.reach else 9.0
    predicted = sighting.predict(model, state)
    score, information = _score(predicted, state.weights, sighting.values, sighting.noise, factor, worst)
    if not information:
        return 0.0, 1.0
    surprise = score / math.sqrt(2 * information)
    return surprise, min(1 + max(surprise - LOST, 0) * math.sqrt(2 / information), MOST_AT_ONCE)


@summing_kernel
def _score(
    predicted: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    factor: float,
    worst: float,
) -> tuple[float, float]:
    """Twice the slope, and twice the expected curvature, of the log likelihood in the log of the factor."""
    score = information = 0.0
    for reading in range(len(values)):
        for component in range(values.shape[1]):
            mean = variance = 0.0
            for member in range(len(weights)):
                mean += weights[member] * predicted[reading, component, member]
            for member in range(len(weights)):
                variance += weights[member] * (predicted[reading, component, member] - mean) ** 2
            total = factor * variance + noise[reading] ** 2
            share = factor * variance / total
            score += share * (min((values[reading, component] - mean) ** 2 / total, worst) - 1)
            information += share**2
    return score, information


@summing_kernel
def _scale_anomalies(
    agents: np.ndarray, fields: np.ndarray, slots: np.ndarray, weights: np.ndarray, factor: float
) -> None:
    for field in fields:
        for slot in slots:
            first, shift = np.float64(agents[field, slot, 0]), 0.0
            for member in range(len(weights)):
                shift += weights[member] * (agents[field, slot, member] - first)
            for member in range(len(weights)):
                agents[field, slot, member] += (factor - 1) * (agents[field, slot, member] - first - shift)


@summing_kernel
def _reflect(numbers: np.ndarray, mirrors: np.ndarray) -> None:
    """A mirror whose normal sums to zero leaves the mean where it is."""
    members = numbers.shape[1]
    for normal in mirrors:
        mean = length = 0.0
        for member in range(members):
            mean += normal[member] / members
        for member in range(members):
            normal[member] -= mean
            length += normal[member] ** 2
        for row in range(len(numbers)):
            along = 0.0
            for member in range(members):
                along += numbers[row, member] * normal[member]
            along *= 2 / length
            for member in range(members):
                numbers[row, member] -= along * normal[member]
