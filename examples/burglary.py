"""Burglary: offenders on daily routines strike along their way, and reports show where.

A toy town, after routine activity theory, fitted to no real place. Each day every offender walks from home
to one of a few haunts, and may burgle a neighbourhood on the way. How tempting each one is stays hidden.

    dustlab serve --model examples/burglary.py
    dustlab run burglary-regeneration --model examples/burglary.py
"""

from functools import cached_property
from typing import ClassVar

import numpy as np

from dustlab import Field, SimpleModel, integer, number

SIDE = 6  # neighbourhoods along each side of the town
HAUNTS = 3
PLACES = np.indices((SIDE, SIDE)).reshape(2, -1).T
MONTH = 30


class Burglary(SimpleModel):
    fields = (
        Field("count", low=0),  # a running total of burglaries, in which a month-old one weighs 1/e
        Field("appeal", low=-4, high=4),  # log of how tempting the neighbourhood is
    )
    quantities = ("count",)
    agents = SIDE**2
    agent_words = ("neighbourhood", "neighbourhoods")
    unit, time_unit = "a month", "days"
    preset: ClassVar = {"sensor.name": "counts", "sensor.noise": 3, "sensor.interval": 7, "run.ticks": 364}
    scenes: ClassVar = {
        "regeneration": {
            "summary": "A corner of the town is rebuilt in mid-year, and the model is not told.",
            "truth.regeneration": 0.9,
        }
    }

    offenders = integer(60, 1, 500, "Offenders in the town.", slider=(10, 200, 10))
    regeneration = number(
        0, 0, 1, "Share of burglaries that the rebuilt corner prevents.", slider=(0, 1, 0.1)
    )
    rebuilt_on = integer(180, 0, 10_000, "When the rebuilding is done.", "days")
    urge = number(0.2, 0, 1, "Burglaries on a day's walk, past neighbourhoods of usual appeal.")

    @cached_property
    def routes(self):
        """[offender, haunt, neighbourhood] the share of each walk that is spent in each place."""
        town = np.random.default_rng(0)  # the same map for the truth and every member
        homes = town.uniform(0, SIDE, (self.offenders, 1, 1, 2))
        haunts = town.triangular(0, SIDE / 3, SIDE, (self.offenders, HAUNTS, 1, 2))
        way = (homes + np.linspace(0, 1, 12)[:, None] * (haunts - homes)).astype(int)
        return (way[..., None, :] == PLACES).all(axis=-1).mean(axis=2)

    def start(self, state, rng):
        state.appeal = rng.normal(0, 0.7, state.shape).clip(-4, 4)
        usual = self.urge * self.routes.mean(axis=1).sum(axis=0)
        state.count = rng.poisson(MONTH * usual[:, None] * np.exp(state.appeal))

    def tick(self, state, rng):
        today = rng.integers(HAUNTS, size=(self.offenders, 1, state.shape[1]))
        passing = np.tensordot(self.routes, today == np.arange(HAUNTS)[:, None], axes=([0, 1], [0, 1]))
        chances = self.urge * passing * np.exp(state.appeal)
        if state.tick >= self.rebuilt_on:
            chances[(PLACES < SIDE / 2).all(axis=1)] *= 1 - self.regeneration
        state.count += rng.poisson(chances) - state.count / MONTH
        state.appeal = (0.998 * state.appeal + rng.normal(0, 0.045, state.shape)).clip(-4, 4)
