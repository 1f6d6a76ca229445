"""Kalman filter: the exact answer for a linear model with Gaussian noise.

The state is Gaussian for ever, so a mean and a covariance say all that can be known (Kalman 1960). No
filter can do better, which makes this one the yardstick for the rest. It simulates nothing: the members
only draw the Gaussian for scores and plots, with exactly its mean and variances.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist
from typing import Protocol, runtime_checkable

import numpy as np

from dust_engine.errors import InputError
from dust_engine.filter import Diagnostics, Filter
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.sensor import Observation, Sensor, Sighting
from dust_engine.state import State


@runtime_checkable
class LinearGaussian(Protocol):
    """A model with one number in each slot, which a tick takes from x to A x + N(0, Q)."""

    def prior_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance at tick 0."""

    def tick_matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """A and Q."""


class KalmanFilter(Filter):
    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        if not isinstance(model, LinearGaussian):
            raise InputError("kalman is exact only for a linear model with Gaussian noise. Use enkf or ukf.")
        if not all(sensor.names_agents(model) for sensor in sensors):
            raise InputError("kalman needs readings that say which variable they are of.")
        if self.members < 2:
            raise InputError(
                "kalman shows its variance through the members. Set filter.members to 2 or more."
            )

    def forecast(self, model: Model, state: State, until: float, threads: int) -> int:
        assert isinstance(model, LinearGaussian)
        mean, covariance = state.memory.get("gaussian") or model.prior_moments()
        transition, noise = model.tick_matrices()
        ticks, state.time = int(until - state.time), until
        for _ in range(ticks):
            mean = transition @ mean
            covariance = transition @ covariance @ transition.T + noise
        _hold(state, mean, covariance)
        return ticks * len(mean)

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        mean, covariance = state.memory["gaussian"]
        same = np.eye(len(mean))
        for sighting in observations:
            assert isinstance(sighting, Sighting)
            reads, noise = same[sighting.slots], np.diag(sighting.noise**2)
            gain = np.linalg.solve(reads @ covariance @ reads.T + noise, reads @ covariance).T
            mean = mean + gain @ (sighting.values[:, 0] - reads @ mean)
            # Joseph's form is a sum of squares, so rounding cannot make a variance negative.
            kept = same - gain @ reads
            covariance = kept @ covariance @ kept.T + gain @ noise @ gain.T
        _hold(state, mean, covariance)
        return Diagnostics()


def _hold(state: State, mean: np.ndarray, covariance: np.ndarray) -> None:
    state.memory["gaussian"] = mean, covariance
    variances, directions = np.linalg.eigh(covariance)
    root = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
    anomalies = root @ _standard_cloud(len(mean), state.members)
    anomalies *= np.sqrt(covariance.diagonal() / np.maximum((anomalies**2).mean(axis=1), 1e-300))[:, None]
    state.agents[0] = mean[:, None] + anomalies


@lru_cache(maxsize=4)
def _standard_cloud(variables: int, members: int) -> np.ndarray:
    """[variable, member] evenly spaced quantiles of a Gaussian, in another order for each variable."""
    quantiles = [NormalDist().inv_cdf((member + 0.5) / members) for member in range(members)]
    return generator("cloud").permuted(np.tile(quantiles, (variables, 1)), axis=1)
