"""Census: each year a fresh share of the places report their count, with an error in proportion to it."""

import numpy as np

from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import generator
from dust_engine.sensor import Sensor, Sighting
from dust_engine.settings import number
from dust_engine.state import State


class Census(Sensor):
    density = number(
        1, 0, 1, "The chance that a place reports, each time.",
        label="Observation density", live=True, slider=(0, 1, 0.05),
    )  # fmt: skip
    noise = number(
        0.02, 0, 1e6, "Standard deviation of a report, as a share of the count.", "× the count",
        label="Noise", live=True, slider=(0, 0.2, 0.005),
    )  # fmt: skip

    def check(self, model: Model) -> None:
        if model.quantities != ("count",) or model.unit != "households":
            raise InputError(
                "census needs places that each have a count of households. Use tracks or counts."
            )

    def observe(self, model: Model, truth: State, key: int) -> Sighting:
        rng, exact = generator(key, int(truth.time)), truth["count"][:, 0]
        slots = np.flatnonzero(rng.random(len(exact)) < self.density)
        reports = np.maximum(exact * (1 + self.noise * rng.standard_normal(len(exact))), 0)[slots]
        # The stated error may not give the truth away, and one that followed a place's own report would
        # trust low reports most. So it leans on the usual report as the noise grows.
        lean = min(self.noise, 1)
        sizes = (1 - lean) * reports + lean * reports.sum() / max(len(reports), 1)
        return Sighting(reports[:, None], self.noise * np.maximum(sizes, 1), slots)
