"""Tempered particle filter: takes the readings in small doses, and moves the copies apart after each.

One sharp likelihood leaves all the weight on one member. So the filter weights by the likelihood to a
power that climbs from 0 to 1, each dose as large as the ensemble can bear (Del Moral, Doucet and Jasra
2006; Beskos, Crisan and Jasra 2014). After each dose it resamples, then offers every member a move: go
back to the last update, start from a slightly different state, and run again with fresh noise. The
Metropolis rule accepts or rejects it. The new start is drawn so as to preserve a Gaussian fitted to
the ensemble of that time, which leaves only the likelihoods in the rule.

Each move costs a whole forecast. If the doses run out or the moves fail, the rest of the likelihood goes
unused, which leaves the ensemble wider than it might be, and not collapsed.
"""

from collections.abc import Sequence

import numpy as np

from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.inflation import rescue_setting, widen_if_lost
from dust_engine.filters.common.jitter import covariance_root, nudge
from dust_engine.filters.common.parameters import LEAST_VARIANCE, keep_parameters_open
from dust_engine.filters.common.resampling import effective_size, normalised, resample, scheme_setting
from dust_engine.filters.common.weights import log_likelihoods
from dust_engine.model import Model
from dust_engine.randomness import new_key
from dust_engine.sensor import Observation
from dust_engine.settings import integer, number
from dust_engine.state import State

LEAST_DISTINCT = 0.4  # share of the members; with fewer, the moves are not keeping up


class TemperedParticleFilter(Filter):
    threshold = number(0.7, 0.05, 0.99, "Each dose leaves this share of the members as the effective size.")
    doses = integer(12, 1, 1000, "Most doses in one update.")
    moves = integer(2, 0, 100, "Moves offered to each member after each dose.")
    jitter = number(0.4, 0, 1, "How far a move's start is from the last one, as a share of the spread.")
    resampling = scheme_setting()
    rescue = rescue_setting()

    def forecast(self, model: Model, state: State, until: float, threads: int) -> int:
        if "start" not in state.memory:
            state.memory["start"] = state.copy()
        return model.step(state, until, threads)

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        start: State = state.memory.pop("start", None) or state.copy()
        # The moves start from `start`, so it is the one whose parameters need room.
        if keep_parameters_open(start, rng):
            model.repair(start)
        state.memory |= {
            name: least for name, least in start.memory.items() if name.startswith(LEAST_VARIANCE)
        }
        if self.rescue:
            widen_if_lost(model, state, observations, start)
        numbers = start.continuous_numbers()
        mean, root = numbers.mean(axis=1, keepdims=True), covariance_root(numbers, start.weights)
        fits, remaining, shown = log_likelihoods(model, state, observations), 1.0, Diagnostics()
        for _ in range(self.doses):
            dose = largest_dose(fits, remaining, self.threshold * state.members)
            remaining -= dose
            weights = np.exp(normalised(dose * fits))
            if not shown.resampled:
                shown = Diagnostics(weights[None], resampled=True)
            parents = resample(weights, self.resampling, rng)
            state.keep_members(parents)
            start.keep_members(parents)
            fits = fits[parents]
            for _ in range(self.moves):
                new_start = start.copy()
                nudge(new_start, mean, root, self.jitter, rng)
                model.repair(new_start)
                rerun = _run_again(model, new_start, state, observations, rng)
                new_fits = log_likelihoods(model, rerun, observations)
                accepted = -rng.standard_exponential(state.members) < (1 - remaining) * (new_fits - fits)
                _take(state, rerun, accepted)
                _take(start, new_start, accepted)
                fits = np.where(accepted, new_fits, fits)
            if not remaining or len(np.unique(fits)) < LEAST_DISTINCT * state.members:
                break
        return shown


def largest_dose(fits: np.ndarray, remaining: float, least_size: float) -> float:
    """The highest power of the likelihood, up to `remaining`, that leaves this effective size."""
    gaps = fits - fits.max()

    def bearable(dose: float) -> bool:
        weights = np.exp(dose * gaps)
        return effective_size(weights / weights.sum()) >= least_size

    if not gaps.any() or bearable(remaining):
        return remaining
    # Bisect the logarithm, since a nearly perfect reading calls for a minute dose.
    low, high = min(1e-3 / -gaps.min(), remaining), remaining
    for _ in range(10):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if bearable(middle) else (low, middle)
    return low


def _run_again(
    model: Model, start: State, now: State, observations: Sequence[Observation], rng: np.random.Generator
) -> State:
    rerun = start.copy()
    rerun.key = new_key(rng)
    model.step(rerun, now.time)
    # In a replay, agents have come and gone since the start. They stay as they are now.
    if extra := len(now.ids) - len(rerun.ids):
        rerun.add_slots(extra)
    changed = rerun.ids != now.ids
    rerun.agents[:, changed], rerun.ids[changed] = now.agents[:, changed], now.ids[changed]
    for observation in observations:
        model.notice(rerun, observation, rng)
    return rerun


def _take(state: State, other: State, members: np.ndarray) -> None:
    state.agents = np.where(members, other.agents, state.agents)
    state.shared = np.where(members, other.shared, state.shared)
