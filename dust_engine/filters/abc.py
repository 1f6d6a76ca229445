"""Approximate Bayesian computation: keeps the members whose simulated readings look most like the real ones.

No likelihood is evaluated. Each member simulates the readings, noise and all; these are boiled down to a
few summaries; and the members nearest to the real summaries are kept. The summaries are the patterns in
which the members differ most, since with many of them no member would be near. The kept members are then
corrected for the distance that remains, by regression (Beaumont, Zhang and Balding 2002).
"""

from collections.abc import Sequence

import numpy as np

from dust_engine.errors import InputError
from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.inflation import rescue_setting, widen_if_lost
from dust_engine.filters.common.jitter import covariance_root, nudge
from dust_engine.filters.common.parameters import keep_parameters_open
from dust_engine.filters.common.resampling import resample, scheme_setting
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sensor
from dust_engine.settings import flag, integer, number
from dust_engine.state import State

MEMBERS_FOR_A_SLOPE = 4  # kept members for each summary, below which a regression would fit noise


class ApproximateBayesianFilter(Filter):
    keep = number(0.5, 0.001, 1, "Share of the members that are kept: those nearest to the readings.")
    summaries = integer(6, 1, 100, "How many summaries the readings are boiled down to.")
    adjust = flag(True, "Correct the kept members for their distance from the readings, by regression.")
    jitter = number(0.5, 0, 1, "Noise that parts the copies, as a share of the kept members' spread.")
    resampling = scheme_setting()
    rescue = rescue_setting()

    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        if self.members * self.keep < 2:
            raise InputError("abc must keep at least 2 members. Raise filter.members or filter.keep.")

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        keep_parameters_open(state, rng)
        if self.rescue:
            widen_if_lost(model, state, observations)
        gaps = self._summarised_gaps(model, state, observations, rng)
        count = round(self.keep * state.members)
        kept = np.argsort((gaps**2).sum(axis=0), kind="stable")[:count]
        weights = np.zeros(state.members)
        weights[kept] = 1 / count

        numbers = state.continuous_numbers()
        own = numbers[:, kept].astype(float)
        mean, widening = own.mean(axis=1, keepdims=True), 1.0
        if self.adjust and count >= MEMBERS_FOR_A_SLOPE * len(gaps):
            near = gaps[:, kept]
            slopes = (own - mean) @ np.linalg.pinv(near - near.mean(axis=1, keepdims=True))
            own -= slopes @ near
            # Fitted slopes take up some of the spread by chance, and have errors of their own.
            mean, widening = own.mean(axis=1, keepdims=True), (count - 1) / (count - 1 - len(gaps))
        numbers[:, kept] = own = mean + widening * (own - mean)
        state.set_continuous_numbers(numbers)

        state.keep_members(resample(weights, self.resampling, rng))
        nudge(state, mean, covariance_root(own, weights[kept]), self.jitter, rng)
        model.repair(state)
        return Diagnostics(weights[None], resampled=True)

    def _summarised_gaps(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> np.ndarray:
        """[summary, member] simulated less real, in standard deviations of the simulated summary."""
        parts = [
            (one.predict(model, state) - one.values[:, :, None]) / one.noise[:, None, None]
            for one in observations
        ]
        gaps = np.concatenate([part.reshape(-1, state.members) for part in parts])
        if len(gaps) > self.summaries:
            root = covariance_root(gaps, state.weights)
            gaps = np.linalg.svd(root, full_matrices=False)[0][:, : self.summaries].T @ gaps
        # In units of the noise, each summary's own noise is standard.
        gaps = gaps + rng.standard_normal(gaps.shape)
        return gaps / gaps.std(axis=1, keepdims=True)
