"""How well each whole member explains the readings."""

from collections.abc import Sequence

import numpy as np

from dust_engine.model import Model
from dust_engine.sensor import Observation
from dust_engine.state import State


def log_likelihoods(model: Model, state: State, observations: Sequence[Observation]) -> np.ndarray:
    """[member], up to a constant. Readings err independently, so their logs add up."""
    total = np.zeros(state.members)
    for observation in observations:
        total += observation.log_likelihood(observation.predict(model, state)).sum(axis=0)
    return total
