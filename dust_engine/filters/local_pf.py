"""Local particle filter: weights and resamples each agent on its own.

Each agent's copies are weighted by that agent's reading alone, so the members needed no longer grow
with the crowd. Plain resampling would soon leave no copy with the right speed or exit. So each copy
stands for a small Gaussian, shaped like the whole cloud: it is weighted by how well that Gaussian
explains the reading, and its children are drawn from the Gaussian given the reading. That is the
optimal proposal on Liu and West's (2001) kernel, whose width is the jitter. A reading much sharper
than the cloud would leave few copies with any weight, so there the Gaussians widen, towards an EnKF
(as in Frei and Künsch 2013). Numbers that a whole member shares belong to no agent, and get a Kalman update.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from dust_engine.compiled import kernel, summing_kernel
from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.parameters import keep_parameters_open, update_shared
from dust_engine.filters.common.recovery import recover_lost
from dust_engine.filters.common.resampling import SCHEMES, choose_parents, scheme_setting
from dust_engine.model import Model
from dust_engine.randomness import mix, new_key, uniform
from dust_engine.sensor import Observation, Sighting
from dust_engine.settings import number
from dust_engine.state import State

WIDEST = 0.85


class LocalParticleFilter(Filter):
    jitter = number(0.3, 0, 1, "Least width of each member's Gaussian, as a share of the agent's own spread.")
    refresh = number(0, 0, 1, "Share of members given a fresh guess at an agent's unknowns at each reading.")
    resampling = scheme_setting()

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        keep_parameters_open(state, rng)
        updates = []
        for observation in observations:
            if len(state.schema.continuous_shared):
                update_shared(state, observation, observation.predict(model, state))
            if isinstance(observation, Sighting):
                updates.append(self._follow(model, state, observation, rng))
                model.repair(state, observation.slots)
            else:
                updates.append(self._share_out(model, state, observation, rng))
                model.repair(state)
        weights, slots = map(np.concatenate, zip(*updates, strict=True))
        return Diagnostics(weights, slots, resampled=True) if len(slots) else Diagnostics()

    def _follow(
        self, model: Model, state: State, sighting: Sighting, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        recover_lost(model, state, sighting, self.refresh, rng)
        draws = rng.standard_normal((*sighting.values.shape, state.members), np.float32)
        continuous, scheme = state.schema.continuous, SCHEMES.index(self.resampling)
        fields = (continuous, np.searchsorted(continuous, model.quantity_fields))
        readings = (sighting.slots, sighting.values, sighting.noise, draws)
        return _update_each(
            state.agents, *fields, *readings, self.jitter, scheme, new_key(rng)
        ), sighting.slots

    def _share_out(
        self, model: Model, state: State, counts: Observation, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A reading of many agents weights each of them, with the others as the ensemble has them."""
        slots, log_likelihoods = counts.agent_log_likelihoods(model, state)
        weights = softmax(log_likelihoods, axis=1)
        _resample_each(state.agents, slots, weights, SCHEMES.index(self.resampling), new_key(rng))
        return weights, slots


@kernel
def _resample_each(agents: np.ndarray, slots: np.ndarray, weights: np.ndarray, scheme: int, key: int) -> None:
    for row, slot in enumerate(slots):
        _resample_agent(agents, slot, weights[row], scheme, np.int64(mix(key, slot)))


@kernel
def _resample_agent(agents: np.ndarray, slot: int, weights: np.ndarray, scheme: int, key: int) -> np.ndarray:
    """Copy every field together, labels too, and return the parents. A parent is never overwritten."""
    parents = choose_parents(weights, scheme, key)
    for field in range(agents.shape[0]):
        for member, parent in enumerate(parents):
            agents[field, slot, member] = agents[field, slot, parent]
    return parents


@summing_kernel
def _update_each(
    agents: np.ndarray,
    continuous: np.ndarray,
    seen: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    noise: np.ndarray,
    normal_draws: np.ndarray,
    jitter: float,
    scheme: int,
    key: int,
) -> np.ndarray:
    """`seen` says which of the `continuous` fields a reading holds. Returns each agent's weights."""
    fields, members = len(continuous), agents.shape[2]
    weights = np.empty((len(slots), members))
    mean, covariance, gains = np.empty(fields), np.empty((fields, fields)), np.empty((len(seen), fields))
    anomalies, centres, children = (
        np.empty((fields, members)),
        np.empty((fields, members)),
        np.empty((fields, members)),
    )
    misses = np.empty(members)
    for row, slot in enumerate(slots):
        for field in range(fields):
            mean[field] = agents[continuous[field], slot].astype(np.float64).mean()
            for member in range(members):
                anomalies[field, member] = agents[continuous[field], slot, member] - mean[field]
        for field in range(fields):
            for other in seen:
                total = 0.0
                for member in range(members):
                    total += anomalies[field, member] * anomalies[other, member]
                covariance[field, other] = total / members
        cloud = 0.0
        for component in range(len(seen)):
            cloud += covariance[seen[component], seen[component]] / len(seen)
        width = max(jitter, WIDEST * (cloud / (cloud + noise[row] ** 2)) ** 2)
        shrinkage = np.sqrt(1 - width**2)  # so that the Gaussians add no spread
        for field in range(fields):
            for other in seen:
                covariance[field, other] *= width**2
            for member in range(members):
                centres[field, member] = shrinkage * anomalies[field, member]

        # Weight, and condition every Gaussian on the reading, one component at a time.
        log_weights = weights[row]
        log_weights[:] = 0
        for component, observed in enumerate(seen):
            variance = covariance[observed, observed] + noise[row] ** 2
            for member in range(members):
                misses[member] = values[row, component] - mean[observed] - centres[observed, member]
                log_weights[member] -= 0.5 * misses[member] ** 2 / variance
            for field in range(fields):
                gains[component, field] = covariance[field, observed] / variance
                for member in range(members):
                    centres[field, member] += gains[component, field] * misses[member]
            for other in seen:
                shared = covariance[observed, other]
                for field in range(fields):
                    covariance[field, other] -= gains[component, field] * shared
        largest, total = log_weights.max(), 0.0
        for member in range(members):
            weights[row, member] = np.exp(np.float32(log_weights[member] - largest))
            total += weights[row, member]
        weights[row] /= total

        own_key = mix(key, slot)
        parents = _resample_agent(agents, slot, weights[row], scheme, np.int64(own_key))

        # Another member's anomaly is a draw with the cloud's covariance. Condition that too.
        turn = 1 + int(uniform(own_key, members + 1) * (members - 1))
        for field in range(fields):
            for member in range(members):
                donor = member + turn
                children[field, member] = (
                    width * anomalies[field, donor - members if donor >= members else donor]
                )
        for component, observed in enumerate(seen):
            draws = normal_draws[row, component]
            bias = draws.mean()
            for member in range(members):
                misses[member] = noise[row] * (draws[member] - bias) - children[observed, member]
            for field in range(fields):
                for member in range(members):
                    children[field, member] += gains[component, field] * misses[member]
        for field in range(fields):
            for member in range(members):
                moved = mean[field] + centres[field, parents[member]] + children[field, member]
                agents[continuous[field], slot, member] = moved
    return weights
