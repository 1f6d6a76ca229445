"""Ensemble Kalman filter: moves every member towards the readings, by regression."""

from collections.abc import Sequence

import numpy as np

from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.recovery import recover_lost
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sighting
from dust_engine.settings import number
from dust_engine.state import State


class EnsembleKalmanFilter(Filter):
    inflation = number(0, 0, 10, "Factor on the anomalies after each update. 0 adapts it to the readings.")

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        for observation in observations:
            if isinstance(observation, Sighting) and not model.reach:
                recover_lost(model, state, observation, 0.02, rng)
                where = (state.schema.continuous, observation.slots[:, None])
                numbers, predicted = state.agents[where], observation.predict(model, state)
                state.agents[where] = _updated(numbers, predicted, observation.values, observation.noise, rng)
                model.repair(state, observation.slots)
            else:
                predicted = observation.predict(model, state).reshape(1, -1, state.members)
                noise = np.repeat(observation.noise, observation.values.shape[1])[None]
                values = observation.values.reshape(1, -1)
                numbers = _updated(state.continuous_numbers()[None], predicted, values, noise, rng)[0]
                mean = numbers.mean(axis=1, keepdims=True)
                state.set_continuous_numbers(mean + (self.inflation or 1.04) * (numbers - mean))
                model.repair(state)
        return Diagnostics()


def _updated(
    numbers: np.ndarray,
    predicted: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    noise, degrees = noise.reshape(len(values), -1, 1), max(numbers.shape[2] - 1, 1)
    draws = rng.standard_normal(predicted.shape)
    misses = (values[:, :, None] - predicted) / noise + draws - draws.mean(axis=2, keepdims=True)
    seen = (predicted - predicted.mean(axis=2, keepdims=True)) / noise
    covariance = seen @ seen.mT + degrees * np.eye(seen.shape[1])
    anomalies = numbers - numbers.mean(axis=2, keepdims=True)
    return numbers + anomalies @ seen.mT @ np.linalg.solve(covariance, misses)
