"""Keeping an ensemble as wide as its errors.

A small ensemble, or a wrong model, grows too sure of itself and then ignores the readings. Inflation
widens it about its mean. The adaptive kind compares the misses with what the spread and the noise lead
one to expect, and widens the forecast until they agree.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dust_engine.compiled import summing_kernel
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sighting
from dust_engine.settings import flag
from dust_engine.state import State

# Surprise is in standard deviations; factors are on the variance.
LEARNING_RATE = 0.003
TOLERANCE = 1.1  # misses this much larger than expected are put down to chance
LOST = 4.0
MOST_LASTING, MOST_AT_ONCE = 4.0, 10.0
UNREAD_SHARE = 0.1  # of the climate's variance; any wider, and chance correlations throw unread agents astray


def inflate(
    model: Model,
    state: State,
    factor: float,
    slots: np.ndarray | None = None,
    widest: float = math.inf,
    every: int = 1,
) -> None:
    """Scale the anomalies of these slots, or of all, but not past the variance `widest`."""
    slots = np.arange(len(state.ids)) if slots is None else slots
    fields = (state.schema.continuous, model.quantity_fields[0])
    _scale_anomalies(state.agents, *fields, slots, state.weights, float(factor), widest, every)


def inflate_adaptively(model: Model, state: State, sighting: Sighting, rescue: bool) -> None:
    """Widen a forecast by a factor learnt from the misses so far, and by more if it has just lost track."""
    # Sampling alone narrows an ensemble by about one part in its size at each update.
    least = 1 + 1 / state.members if model.reach else 1.0
    lasting = state.memory.get("inflation", least)
    surprise, extra = _surprise(model, state, sighting, TOLERANCE * lasting)
    learnt = lasting * math.exp(LEARNING_RATE * min(max(surprise, -10), 10))
    state.memory["inflation"] = min(max(learnt, least), MOST_LASTING)
    widest = _climate(state, sighting) if model.reach else math.inf
    at_once = extra if rescue and model.reach else 1.0
    everywhere = least * at_once if model.reach == math.inf else least
    if everywhere > 1:
        inflate(model, state, math.sqrt(everywhere), None, widest)
    if (rest := math.sqrt(lasting * at_once / everywhere)) > 1:
        inflate(model, state, rest, sighting.slots, widest)
        # On a grid, errors spread from place to place. Elsewhere the misses say nothing of unread agents.
        if 0 < model.reach < math.inf and len(sighting) < len(state.ids):
            unread = np.delete(np.arange(len(state.ids)), sighting.slots)
            inflate(model, state, rest, unread, UNREAD_SHARE * widest)


def rescue_setting() -> Any:
    return flag(True, "Widen the forecast of a coupled model when the readings fall far outside it.")


def widen_if_lost(
    model: Model, state: State, observations: Sequence[Observation], *others: State, every: int = 2
) -> None:
    """No update can reach a truth far outside the ensemble, so widen one that has lost track.

    A particle filter moves only every second member, in case the readings were just unlucky.
    """
    for sighting in observations if model.reach else ():
        if isinstance(sighting, Sighting):
            widest, extra = _climate(state, sighting), _surprise(model, state, sighting, 1.0)[1]
            for ensemble in (state, *others) if extra > 1 else ():
                inflate(model, ensemble, math.sqrt(extra), None, widest, every)
                model.repair(ensemble)


def rotate(numbers: np.ndarray, rng: np.random.Generator, reflections: int = 32) -> None:
    """Mix [number, member] at random in place, keeping the mean and the covariance.

    Square-root updates otherwise tend to leave all the spread in one stray member (Sakov and Oke 2008).
    """
    members = numbers.shape[1]
    _reflect(numbers, rng.random((min(members, reflections), members)))


def _climate(state: State, sighting: Sighting) -> float:
    """The variance of all that has been read. An ensemble as wide as that has nothing left to forget."""
    if "climate" not in state.memory:
        state.memory["climate"] = np.zeros(3)
    return _add_readings(state.memory["climate"], sighting.values, sighting.noise)


@summing_kernel
def _add_readings(sums: np.ndarray, values: np.ndarray, noise: np.ndarray) -> float:
    for reading in range(len(values)):
        sums[0] += 1
        sums[1] += values[reading, 0]
        sums[2] += values[reading, 0] ** 2 - noise[reading] ** 2
    return sums[2] / sums[0] - (sums[1] / sums[0]) ** 2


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
    agents: np.ndarray,
    fields: np.ndarray,
    measured: int,
    slots: np.ndarray,
    weights: np.ndarray,
    factor: float,
    widest: float,
    every: int,
) -> None:
    members, moved = len(weights), np.zeros(len(weights))
    moved[::every] = 1
    for slot in slots:
        first, shift, squares = np.float64(agents[measured, slot, 0]), 0.0, 0.0
        for member in range(members):
            shift += weights[member] * (agents[measured, slot, member] - first)
            squares += weights[member] * (agents[measured, slot, member] - first) ** 2
        growth = min(factor, math.sqrt(max(widest / max(squares - shift**2, 1e-100), 1.0))) - 1
        for field in fields:
            first, shift = np.float64(agents[field, slot, 0]), 0.0
            for member in range(members):
                shift += weights[member] * (agents[field, slot, member] - first)
            for member in range(members):
                agents[field, slot, member] += (
                    growth * moved[member] * (agents[field, slot, member] - first - shift)
                )


@summing_kernel
def _reflect(numbers: np.ndarray, mirrors: np.ndarray) -> None:
    """A mirror whose normal sums to zero leaves the mean where it is."""
    members = numbers.shape[1]
    for mirror in range(len(mirrors)):
        mean = length = 0.0
        for member in range(members):
            mean += mirrors[mirror, member] / members
        for member in range(members):
            length += (mirrors[mirror, member] - mean) ** 2
        for member in range(members):
            mirrors[mirror, member] = (mirrors[mirror, member] - mean) * math.sqrt(2 / length)
    # Each number goes through all the mirrors while it is in the cache.
    own = np.empty(members)
    for row in range(len(numbers)):
        for member in range(members):
            own[member] = numbers[row, member]
        for mirror in range(len(mirrors)):
            along = 0.0
            for member in range(members):
                along += own[member] * mirrors[mirror, member]
            for member in range(members):
                own[member] -= along * mirrors[mirror, member]
        for member in range(members):
            numbers[row, member] = own[member]
