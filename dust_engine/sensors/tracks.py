"""Tracks: a noisy reading of each of a fixed share of the agents, with their identity."""

import numpy as np

from dust_engine.model import Model
from dust_engine.randomness import in_share, normals
from dust_engine.sensor import Sensor, Sighting
from dust_engine.state import State


class Tracks(Sensor):
    def observe(self, model: Model, truth: State, key: int) -> Sighting:
        slots = model.present_slots(truth)
        if self.density < 1:
            slots = slots[in_share(key, truth.ids[slots], self.density)]
        exact = truth.agents[model.quantity_fields, slots[:, None], 0]
        errors = normals(key, int(truth.time), truth.ids[slots], exact.shape[1])
        return Sighting(exact + self.noise * errors, np.full(len(slots), self.noise), slots)
