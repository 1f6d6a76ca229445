"""What the ensemble Kalman filters do before and after their own update."""

from collections.abc import Sequence

import numpy as np

from dust_engine.errors import InputError
from dust_engine.estimates import estimate
from dust_engine.filter import Diagnostics, Filter
from dust_engine.filters.common.inflation import (
    inflate,
    inflate_adaptively,
    rescue_setting,
    rotate,
    widen_if_lost,
)
from dust_engine.filters.common.parameters import keep_parameters_open, update_shared
from dust_engine.filters.common.recovery import recover_lost
from dust_engine.filters.common.regression import SQUARE_ROOT, regress_each
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sensor, Sighting
from dust_engine.settings import number
from dust_engine.state import State

FAR_OFF = 5.0  # standard deviations
FEW_REFLECTIONS = 6  # enough to stop stray members from building up, at a small share of the update's cost


class EnsembleKalman(Filter):
    __abstract = True

    inflation = number(
        0, 0, 2, "Factor on the anomalies after each update; 1 is none. 0 adapts it to the misses instead."
    )
    rescue = rescue_setting()
    refresh = number(0, 0, 1, "Share of members given a fresh guess at an agent's unknowns at each reading.")

    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        if self.members < 2:
            raise InputError("A Kalman filter needs a spread to work with. Set filter.members to 2 or more.")
        if 0 < self.inflation < 1:
            raise InputError("filter.inflation is a factor such as 1.05. Use 1 for none, or 0 to adapt it.")
        if not len(model.schema.continuous) and not len(model.schema.continuous_shared):
            raise InputError(
                f"Each member has different {model.agent_words[1]}, who cannot be averaged, and nothing "
                "shared is unknown, so a Kalman filter has nothing to move. Use a particle filter."
            )

    def update(
        self, model: Model, state: State, observations: Sequence[Observation], rng: np.random.Generator
    ) -> Diagnostics:
        keep_parameters_open(state, rng)
        for observation in observations:
            if not isinstance(observation, Sighting):
                self.analyse(model, state, observation, rng)
                model.repair(state)
                continue
            slots = None if model.reach else observation.slots
            if not model.reach:
                doubtful = observation if self.refresh else _far_off(model, state, observation)
                if len(doubtful):
                    recover_lost(model, state, doubtful, self.refresh, rng)
            if not self.inflation:
                inflate_adaptively(model, state, observation, self.rescue)
            elif self.rescue:
                widen_if_lost(model, state, [observation], every=1)
            self.analyse(model, state, observation, rng)
            if self.inflation:
                inflate(model, state, self.inflation, slots)
            model.repair(state, slots if self.keeps_to_slots else None)
        return Diagnostics()

    @property
    def keeps_to_slots(self) -> bool:
        """Whether a sighting of an independent agent leaves the others as they were."""
        return True

    def analyse(self, model: Model, state: State, observation: Observation, rng: np.random.Generator) -> None:
        """Move the ensemble by one sensor's readings."""
        raise NotImplementedError


def _far_off(model: Model, state: State, sighting: Sighting) -> Sighting:
    """The readings of agents who are surely lost.

    Resampling drops a needless fresh guess at once, but regression keeps it and widens the ensemble. So
    these filters restart fewer agents than a particle filter does.
    """
    mean, spread = estimate(model, state, sighting.slots)
    far = ((sighting.values - mean) ** 2 / (spread**2 + sighting.noise[:, None] ** 2)).sum(
        axis=1
    ) > FAR_OFF**2
    return Sighting(sighting.values[far], sighting.noise[far], sighting.slots[far])


def rotate_agents(state: State, slots: np.ndarray, rng: np.random.Generator) -> None:
    """Mix the members of these slots alone, unless that would part them from shared unknowns."""
    if not len(state.schema.continuous_shared):
        where = (state.schema.continuous, slots[:, None])
        numbers = np.ascontiguousarray(state.agents[where])
        rotate(numbers.reshape(-1, state.members), rng, FEW_REFLECTIONS)
        state.agents[where] = numbers


def update_each_agent(
    model: Model, state: State, sighting: Sighting, draws: np.ndarray = SQUARE_ROOT
) -> None:
    """One small Kalman update for each agent, from its own reading."""
    predicted = np.ascontiguousarray(sighting.predict(model, state))
    update_shared(state, sighting, predicted)
    readings = (sighting.slots, predicted, np.ascontiguousarray(sighting.values), sighting.noise)
    regress_each(state.agents, state.schema.continuous, *readings, draws)
