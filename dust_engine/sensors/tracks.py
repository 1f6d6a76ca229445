"""Tracks: a noisy reading of each of a fixed share of the agents, with their identity."""

import math

from scipy.special import ndtr, ndtri

from dust_engine.crowd import Crowd
from dust_engine.crowd_scores import OccupancyJudge
from dust_engine.errors import InputError
from dust_engine.model import Model
from dust_engine.randomness import in_share
from dust_engine.scores import Judge
from dust_engine.sensor import Sensor, Sighting
from dust_engine.settings import flag, number
from dust_engine.state import State


class Tracks(Sensor):
    offset = number(0, -1e6, 1e6, "Added to every reading, unknown to the filter.", live=True)
    favour = number(
        0, -1, 1, "In a crowd, 1 tracks only the fastest people and −1 the slowest, unknown to the filter."
    )
    score_crowd = flag(False, "Also score the people in each zone, to compare with counts and detections.")

    def check(self, model: Model) -> None:
        if not model.identities:
            raise InputError(
                "tracks name people, and this ensemble does not know who has come in. Use counts."
            )
        if (self.favour or self.score_crowd) and not isinstance(model, Crowd):
            raise InputError("sensor.favour and sensor.score_crowd need people on a floor.")

    def judges(self, model: Model, leads: bool) -> list[Judge]:
        return [OccupancyJudge(model, leads)] if self.score_crowd else []

    def observe(self, model: Model, truth: State, key: int) -> Sighting:
        slots = model.present_slots(truth)
        if self.density < 1:
            chances = self.density
            if self.favour:
                assert isinstance(model, Crowd)
                # A Gaussian copula, which keeps the share of everyone at the density.
                appeal = ndtri(self.density) + self.favour * model.paces(truth)[slots, 0]
                chances = ndtr(appeal / math.sqrt(1 + 1e-12 - self.favour**2))
            slots = slots[in_share(key, truth.ids[slots], chances)]
        sighting = self.sight(model, truth, slots, key)
        if self.offset:
            sighting.values += self.offset
        return sighting
