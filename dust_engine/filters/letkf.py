"""Local ensemble transform Kalman filter: updates each place from the readings near it.

A few members cannot span a large state, but they can span one neighbourhood. So each agent gets its own
update, in which a reading counts for less the further away it is (Hunt, Kostelich and Szunyogh 2007).
The update works among the members: it finds the mixture of them that best fits the nearby readings.
A sighting of an independent agent is near that agent alone.
"""

import numpy as np

from dust_engine.filters.common.eigen import decompose
from dust_engine.filters.common.ensemble_kalman import EnsembleKalman, rotate_agents, update_each_agent
from dust_engine.filters.common.inflation import rotate
from dust_engine.filters.common.localisation import nearby_readings
from dust_engine.filters.common.parameters import update_shared
from dust_engine.filters.common.regression import regress
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sighting
from dust_engine.settings import flag, number
from dust_engine.state import State

SIGNIFICANCE = 4.0  # times what chance alone would explain
BATCH = 500_000  # numbers held at once, so that memory does not grow with the agents


class LocalEnsembleTransformKalmanFilter(EnsembleKalman):
    radius = number(
        0, 0, 1e6, "Distance at which a reading counts 0.6 as much. 0 takes it from the model or the camera."
    )
    rotation = flag(True, "Mix the members at random after each update.")

    def analyse(self, model: Model, state: State, observation: Observation, rng: np.random.Generator) -> None:
        if isinstance(observation, Sighting) and not model.reach:
            update_each_agent(model, state, observation)
            if self.rotation:
                rotate_agents(state, observation.slots, rng)
            return
        update_locally(model, state, observation, self.radius)
        if self.rotation and not state.schema.has_labels:
            numbers = state.continuous_numbers().astype(float, copy=False)
            rotate(numbers, rng)
            state.set_continuous_numbers(numbers)


def update_locally(model: Model, state: State, observation: Observation, radius: float = 0) -> None:
    """Update each agent from the readings near it, and the shared numbers from all of them."""
    predicted, fields = observation.predict(model, state), state.schema.continuous
    if not len(fields):
        update_shared(state, observation, predicted)
        return
    places, footprints = model.locate(state), observation.footprints()
    if places is not None and isinstance(observation, Sighting):
        footprints = places[observation.slots], np.full(len(observation), radius or model.reach)
    if places is None or footprints is None or not np.isfinite(footprints[1]).all():
        # With no distances, everything is near everything.
        numbers = regress(state.continuous_numbers(), predicted, observation.values, observation.noise)
        state.set_continuous_numbers(numbers)
        return
    update_shared(state, observation, predicted)

    radii = np.full(len(observation), radius) if radius else footprints[1]
    # A model on a ring gives the distance round it as `period`.
    agents, readings, tapers = nearby_readings(places, footprints[0], radii, getattr(model, "period", None))
    mean = predicted.mean(axis=2, dtype=float)
    scale = 1 / (observation.noise[:, None] * np.sqrt(state.members - 1))
    seen, misses = (predicted - mean[:, :, None]) * scale[:, :, None], (observation.values - mean) * scale
    size = max(BATCH // (readings.shape[1] * predicted[0].size + len(fields) * state.members), 1)
    for start in range(0, len(agents), size):
        batch = slice(start, start + size)
        near, roots = readings[batch], np.sqrt(tapers[batch])[:, :, None]
        where = (fields, agents[batch, None])
        before = state.agents[where]
        nearby = (seen.take(near, axis=0) * roots[..., None]).reshape(len(near), -1, state.members)
        after = transform(before, nearby, (misses.take(near, axis=0) * roots).reshape(len(near), -1, 1))
        state.agents[where] = after if model.reach else before + trust(before, nearby) * (after - before)


def trust(numbers: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[agent, field, 1] how much of an update is more than chance, from 0 to 1.

    One agent adds little to a count of many, so most of its correlations with the count are accidents of
    the sample, and following them does more harm than having no data.
    """
    anomalies = numbers - numbers.mean(axis=2, keepdims=True, dtype=float)
    variances = (seen**2).sum(axis=2, keepdims=True)
    apparent = (anomalies @ seen.mT) ** 2 @ (1 / (1 + variances))
    by_chance = anomalies.var(axis=2, ddof=1, keepdims=True) * (variances / (1 + variances)).sum(
        1, keepdims=True
    )
    return np.maximum(1 - SIGNIFICANCE * by_chance / np.maximum(apparent, 1e-300), 0)


def transform(numbers: np.ndarray, seen: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Update [agent, field, member] numbers, each agent on its own.

    `seen` is Y, the [agent, reading, member] anomalies of the predicted readings, and `misses` is d, both
    divided by the noise and by √(N − 1). With C = I + YᵀY, the anomalies X move the mean by X C⁻¹ Yᵀ d
    and become X C^(−1/2).
    """
    anomalies = numbers - numbers.mean(axis=2, keepdims=True, dtype=float)
    # YYᵀ has the same eigenvalues as YᵀY, so decompose whichever is smaller.
    if seen.shape[1] < seen.shape[2]:
        strengths, vectors = decompose(seen @ seen.mT)
        directions, pulls = vectors.mT @ seen, misses.mT @ vectors
        strengths = np.maximum(strengths, 0)[:, None]
        along, roots = anomalies @ directions.mT, np.sqrt(1 + strengths)
        change = -(along / (roots * (1 + roots))) @ directions
    else:
        strengths, vectors = decompose(seen.mT @ seen)
        pulls, strengths = misses.mT @ seen @ vectors, np.maximum(strengths, 0)[:, None]
        along = anomalies @ vectors
        change = (along * (1 / np.sqrt(1 + strengths) - 1)) @ vectors.mT
    return numbers + change + along @ (pulls / (1 + strengths)).mT
