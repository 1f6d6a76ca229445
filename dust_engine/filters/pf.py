"""Particle filter: weights and resamples whole simulations.

This is the bootstrap filter of Gordon, Salmond and Smith (1993).
Each member is a whole simulation. Its weight is multiplied by the likelihood of the readings, and when
too few members hold the weight, they are copied over the rest. The likelihood is a product over all
readings, so the members needed grow exponentially with the number of agents.
"""

from collections.abc import Sequence

import numpy as np

from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.inflation import rescue_setting, widen_if_lost
from dust_engine.filters.common.jitter import resample_with_jitter
from dust_engine.filters.common.parameters import keep_parameters_open
from dust_engine.filters.common.resampling import effective_size, normalised, resample, scheme_setting
from dust_engine.filters.common.weights import log_likelihoods
from dust_engine.model import Model
from dust_engine.sensor import Observation
from dust_engine.settings import number
from dust_engine.state import State


class ParticleFilter(Filter):
    threshold = number(
        0.5, 0, 1, "Resample when the effective sample size falls to this share of the members."
    )
    jitter = number(
        0.9, 0, 10, "Noise on duplicated members, as a multiple of a width that follows their spread."
    )
    resampling = scheme_setting()
    rescue = rescue_setting()

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        if keep_parameters_open(state, rng):
            model.repair(state)
        if self.rescue:
            widen_if_lost(model, state, observations)
        log_weights = np.zeros(state.members) if state.log_weights is None else state.log_weights
        state.log_weights = normalised(log_weights + log_likelihoods(model, state, observations))
        weights = state.weights

        resampled = effective_size(weights) <= self.threshold * state.members
        if resampled:
            resample_with_jitter(state, weights, resample(weights, self.resampling, rng), self.jitter, rng)
            model.repair(state)
        return Diagnostics(weights[None], resampled=resampled)
