"""City growth: households and dwellings over the tracts."""

from typing import Any

import numpy as np

from dust_app.views.zones import Zones, ZoneView
from dust_engine.experiment import Experiment
from dust_engine.state import NOBODY, State


class GrowthView(ZoneView):
    @classmethod
    def zones(cls, experiment: Experiment) -> Zones:
        model: Any = experiment.model
        city, places = model.city, model.city.tract_places
        if city.degrees:
            places = places * (np.cos(np.radians(np.nanmean(places[:, 1]))), 1)
        layers = ["households", *(f"{segment} households" for segment in city.segments), "dwellings"]
        ids = np.full((len(layers), len(city.tracts)), NOBODY)
        ids[0] = np.arange(len(city.tracts))
        return Zones([f"tract {name}" for name in city.tracts], places, layers, ids)

    @classmethod
    def members(cls, experiment: Experiment, state: State) -> np.ndarray:
        model: Any = experiment.model
        members = super().members(experiment, state)
        if len(state.ids):  # a replay has no tract before its first counts
            members[1:] = model.city.by_tract(model.blocks(state)[:-1].swapaxes(1, 2)).swapaxes(1, 2)
        return members
