"""Ensemble Kalman filter: moves every member towards the readings, by regression.

The ensemble's own covariance stands in for the Kalman filter's (Evensen 1994), so the model may be
anything and whatever is correlated with a reading is corrected too: speeds, parameters, unread variables.
No member is ever discarded. `common/regression.py` has the update, in its two forms.

N members span only N − 1 directions, and see chance correlations between unrelated things. So one
update of everything fails when there are many more readings than members. Where the model says that
its agents are independent, each gets an update of its own.
"""

from collections.abc import Sequence

import numpy as np

from dust_engine.errors import InputError
from dust_engine.filters.common.ensemble_kalman import EnsembleKalman, rotate_agents, update_each_agent
from dust_engine.filters.common.inflation import rotate
from dust_engine.filters.common.regression import SQUARE_ROOT, regress
from dust_engine.filters.letkf import update_locally
from dust_engine.model import Model
from dust_engine.sensor import Observation, Sensor, Sighting
from dust_engine.settings import choice, flag
from dust_engine.state import State

MOST_COUPLED_AGENTS = 2_000  # one update of everything is quadratic in them


class EnsembleKalmanFilter(EnsembleKalman):
    method = choice(
        "square-root", ("square-root", "perturbed"),
        "square-root shrinks the spread exactly. perturbed gives each member its own noisy reading.",
    )  # fmt: skip
    rotation = flag(True, "Mix the members at random after a square-root update.")
    per_agent = flag(True, "Update independent agents one by one, each from its own reading.")

    def check(self, model: Model, sensors: Sequence[Sensor]) -> None:
        super().check(model, sensors)
        if (model.reach or not self.per_agent) and model.slots > MOST_COUPLED_AGENTS:
            raise InputError(
                f"enkf updates at most {MOST_COUPLED_AGENTS:,} {model.agent_words[1]} together. Use letkf."
            )

    @property
    def keeps_to_slots(self) -> bool:
        return self.per_agent

    def analyse(self, model: Model, state: State, observation: Observation, rng: np.random.Generator) -> None:
        draws, values = SQUARE_ROOT, observation.values
        if self.method == "perturbed":
            draws = rng.standard_normal((values.size, state.members), np.float32)
        if self.per_agent and not model.reach and isinstance(observation, Sighting):
            update_each_agent(model, state, observation, draws)
            if self.rotation and draws is SQUARE_ROOT:
                rotate_agents(state, observation.slots, rng)
            return
        if not model.identities or (self.per_agent and not model.reach):
            update_locally(model, state, observation)  # a count of a place bears on those who are there
            return
        predicted = observation.predict(model, state)
        numbers = regress(state.continuous_numbers(), predicted, values, observation.noise, draws)
        # Mixing members would part their numbers from their labels.
        if self.rotation and draws is SQUARE_ROOT and not state.schema.has_labels:
            rotate(numbers, rng)
        state.set_continuous_numbers(numbers)
