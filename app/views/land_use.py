"""Land use: each sector's production over the zones."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from dust_app.views.zones import Zones, ZoneView
from dust_engine.experiment import Experiment
from dust_engine.state import NOBODY


class LandUseView(ZoneView):
    sliders: ClassVar[Mapping[str, tuple[float, float, float]]] = {
        "sensor.noise": (0, 0.3, 0.01),
        "sensor.interval": (1, 10, 1),
    }

    @classmethod
    def zones(cls, experiment: Experiment) -> Zones:
        model: Any = experiment.model
        city, ids = model.base, np.full(model.base.exogenous.shape, NOBODY)
        ids.flat[model.cells] = np.arange(len(model.cells))
        sectors = (ids != NOBODY).any(axis=1).nonzero()[0]
        return Zones(city.zones, city.places, [city.sectors[sector] for sector in sectors], ids[sectors])

    @classmethod
    def shown(cls, quantities: np.ndarray) -> np.ndarray:
        return np.exp(quantities)
