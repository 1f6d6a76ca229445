"""Finding agents again after the ensemble has lost them."""

import numpy as np

from dust_engine.estimates import estimate
from dust_engine.model import Model
from dust_engine.sensor import Sighting
from dust_engine.state import State

# A reading this many standard deviations away is as likely to mean a lost agent as bad luck.
SURPRISE = 4.0


def recover_lost(
    model: Model, state: State, sighting: Sighting, refresh: float, rng: np.random.Generator
) -> None:
    """Restart some members near each reading that the ensemble cannot explain, with fresh guesses.

    Resampling and regression only recombine what the members already hold. So a share `refresh` of
    members get fresh guesses at every reading, and more, the more it surprises.
    """
    mean, spread = estimate(model, state, sighting.slots)
    misses = sighting.values - mean
    surprise = (misses**2 / (spread**2 + sighting.noise[:, None] ** 2)).sum(axis=1)
    lost = 0.5 + 0.5 * np.tanh((surprise - SURPRISE**2) / 4)
    draws = rng.random((len(sighting), state.members), np.float32)
    rows, members = (draws < lost[:, None]).nonzero()
    scatter = rng.standard_normal((len(rows), misses.shape[1])) * sighting.noise[rows, None]
    state.agents[model.quantity_fields, sighting.slots[rows, None], members[:, None]] = (
        sighting.values[rows] + scatter
    )
    model.redraw(state, sighting.slots, draws < (refresh + 0.5 * lost)[:, None], rng)
