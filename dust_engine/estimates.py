"""An ensemble's mean and spread for some agents, and how well it holds known values."""

import math
from typing import NamedTuple

import numpy as np

from dust_engine.compiled import summing_kernel
from dust_engine.model import Model
from dust_engine.state import State


class Estimate(NamedTuple):
    mean: np.ndarray  # [agent, quantity]
    spread: np.ndarray  # [agent, quantity] standard deviation


class Comparison(NamedTuple):
    mean: np.ndarray
    spread: np.ndarray
    ranks: np.ndarray  # [agent, quantity] the share of the ensemble below each value
    distances: np.ndarray  # [agent] from the mean to the value
    typical_spread: float  # the error that the ensemble expects of itself, in the model's metric
    coverage: float  # share of the values inside the central 90% of the ensemble


def estimate(model: Model, state: State, slots: np.ndarray) -> Estimate:
    found = Estimate(*_moments(state.agents, model.quantity_fields, slots, state.weights))
    model.settle(found.mean)
    return found


def compare(
    model: Model, state: State, slots: np.ndarray, values: np.ndarray, noise: float = 0
) -> Comparison:
    """With `noise`, the values are readings, and the ensemble is blurred by as much."""
    fields, by_rms = model.quantity_fields, model.metric == "rmse"
    found = Comparison(*_compare(state.agents, fields, slots, state.weights, values, float(noise), by_rms))
    if model.settle(found.mean):
        found.distances[:] = np.linalg.norm(found.mean - values, axis=1)
    return found


@summing_kernel
def _moments(agents: np.ndarray, fields: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> tuple:
    mean, spread = np.empty((len(slots), len(fields))), np.empty((len(slots), len(fields)))
    for row, slot in enumerate(slots):
        for column, field in enumerate(fields):
            # Measuring from the first member keeps an exact agreement exact.
            first = np.float64(agents[field, slot, 0])
            shift = squares = 0.0
            for member in range(len(weights)):
                offset = agents[field, slot, member] - first
                shift += weights[member] * offset
                squares += weights[member] * offset * offset
            mean[row, column] = first + shift
            spread[row, column] = math.sqrt(max(squares - shift * shift, 0.0))
    return mean, spread


@summing_kernel
def _compare(
    agents: np.ndarray,
    fields: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    noise: float,
    by_rms: bool,
) -> tuple:
    mean, spread = _moments(agents, fields, slots, weights)
    ranks, distances = np.empty_like(mean), np.zeros(len(slots))
    covered, spreads = 0, 0.0
    for row, slot in enumerate(slots):
        variance = 0.0
        for column, field in enumerate(fields):
            value = values[row, column]
            below = up_to = 0.0
            if noise > 0:
                for member in range(len(weights)):
                    miss = (agents[field, slot, member] - value) / (noise * math.sqrt(2))
                    below += weights[member] * 0.5 * math.erfc(miss)
                up_to = below
            else:
                for member in range(len(weights)):
                    below += weights[member] * (agents[field, slot, member] < value)
                    up_to += weights[member] * (agents[field, slot, member] <= value)
            ranks[row, column] = (below + up_to) / 2
            covered += (up_to >= 0.05 - 1e-9) and (below <= 0.95 + 1e-9)
            distances[row] += (mean[row, column] - value) ** 2
            variance += spread[row, column] ** 2
        distances[row] = math.sqrt(distances[row])
        spreads += variance if by_rms else math.sqrt(variance)
    count = max(len(slots), 1)
    typical_spread = math.sqrt(spreads / count) if by_rms else spreads / count
    return mean, spread, ranks, distances, typical_spread, covered / (count * len(fields))
