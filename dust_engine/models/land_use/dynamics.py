"""The equilibrium as a model that runs: each year the jobs drift, and the city settles afresh."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from dust_engine.model import Model
from dust_engine.models.land_use import fitted
from dust_engine.models.land_use.city import City, Region
from dust_engine.models.land_use.solver import solve
from dust_engine.models.land_use.synthetic import synthetic_city
from dust_engine.randomness import generator
from dust_engine.recording import DataSettings
from dust_engine.settings import choice, file, integer, number, text
from dust_engine.state import NOBODY, Field, Schema, State
lazy from dust_engine.models.land_use.reading import read_region

LEAST_PRODUCTION = 1e-12  # keeps a logarithm finite
MOST_LOG_GROWTH = 20.0


class YearSettings(DataSettings):
    every = number(
        0, 0, 200, "Years between the surveys that are used; 0 uses all. The rest score the run.", "years",
        label="Use a survey every", live=True, slider=(0, 10, 1),
    )  # fmt: skip
    forget = number(1000, 1, 1000, "A cell unseen for this long counts as new if seen again.", "years")


class LandUseDynamics(Model):
    """An agent is a cell: one sector in one zone. Members differ in their parameters and their jobs."""

    quantities = ("log_production",)
    unit, time_unit, metric = "log", "years", "rmse"
    agent_words = ("cell", "cells")
    reach, permanent = math.inf, True
    data_settings = YearSettings
    replay_defaults: ClassVar[Mapping[str, Any]] = {
        "sensor.density": 1,
        "sensor.noise": 0.02,
        "model.wander": 0.01,
    }

    city = integer(
        1, 0, 1_000_000, "Which synthetic city: each has its own rents, jobs and appeal.", fixed=True
    )
    side = integer(5, 2, 14, "Zones along each side of the synthetic city.", "zones", fixed=True)
    tables = file("Your own city in place of the synthetic one: a folder, a zip or a workbook.", fixed=True)
    fitted = text("", "Calibrated values, as 'beta.retail=2.1; …'. The ensemble starts about them.")
    job_growth = number(
        0.01, -0.2, 0.2, "Mean yearly step in the log of each zone's exogenous jobs.",
        label="Job growth", slider=(-0.05, 0.05, 0.005),
    )  # fmt: skip
    job_noise = number(
        0.05, 0, 0.5, "Standard deviation of that step.", label="Job shocks", slider=(0, 0.2, 0.01)
    )  # fmt: skip
    wander = number(
        0, 0, 0.5, "Yearly step in each cell's log production that the equations do not explain.",
        label="Unexplained change", slider=(0, 0.05, 0.005),
    )  # fmt: skip
    survey_bias = number(0.05, 0, 1, "Smooth, lasting error in the log of a simulated calibration survey.")
    survey_noise = number(0.02, 0, 1, "Independent error in the log of that survey.")
    floorspace = choice(
        "fixed", ("fixed", "elastic"), "In a what-if, fixed floorspace moves rents; elastic follows demand."
    )

    @cached_property
    def base(self) -> City:
        return own_region(Path(self.tables)).city if self.tables else synthetic_city(self.city, self.side)

    @cached_property
    def cells(self) -> np.ndarray:
        """[id] each agent's place in a flattened [sector, zone] array."""
        return np.flatnonzero(self.base.cells)

    @cached_property
    def schema(self) -> Schema:
        ranges = self.base.parameters.items()
        parameters = (
            Field(name, shared=True, parameter=True, low=low, high=high) for name, (low, high) in ranges
        )
        jobs = (
            Field(f"log growth of {name}", shared=True, low=-MOST_LOG_GROWTH, high=MOST_LOG_GROWTH)
            for name in self.base.cell_names(self._employing)
        )
        return Schema(Field("log_production"), Field("unexplained"), *parameters, *jobs)

    @property
    def slots(self) -> int:
        return len(self.cells)

    def check(self) -> None:
        # Calibration and what-ifs may be given other tables, which these values are then of.
        if self.tables:
            fitted.from_text(self.fitted, self.base)

    def prior(self, members: int, key: int, known: Mapping[str, Any]) -> State:
        return self._start(members, key, self.fitted)

    def truth(self, key: int) -> State:
        """A fit to the synthetic city is a guess at its truth. Of a real city, a fit is all that is known."""
        return self._start(1, key, self.fitted if self.tables else "")

    def step(self, state: State, until: float, threads: int = 1) -> int:
        growth, ticks = state.shared[len(self.base.parameters) :], range(int(state.time), int(until))
        for tick in ticks:
            growth += generator(state.key, tick).normal(self.job_growth, self.job_noise, growth.shape)
            np.clip(growth, -MOST_LOG_GROWTH, MOST_LOG_GROWTH, out=growth)
            growth[self._restated(tick + 1)] = 0
            if self.wander:
                rng = generator(state.key, tick, "wander")
                state["unexplained"][:] += rng.normal(0, self.wander, state.agents.shape[1:])
        state.time = until
        if ticks:  # an equilibrium has no memory, so only the last year needs solving
            self._settle(state, threads)
        return bool(ticks) * len(state.ids) * state.members

    def own_region(self, files: Sequence[Path]) -> Region | None:
        """What these files hold or, with none, `tables`. None for the synthetic city."""
        return read_region(files) if files else own_region(Path(self.tables)) if self.tables else None

    @cached_property
    def _employing(self) -> np.ndarray:
        """[sector, zone] where there are exogenous jobs."""
        return self.base.exogenous > 0

    def _city_at(self, tick: int) -> City:
        return self.base

    def _restated(self, tick: int) -> Any:
        """Which of the drifting jobs are known afresh in this year."""
        return []

    def _first_ids(self) -> np.ndarray:
        return np.arange(self.slots)

    def _start(self, members: int, key: int, values: str) -> State:
        ids, centres = self._first_ids(), fitted.from_text(values, self.base)
        state = State.empty(self.schema, len(ids), members, key)
        state.ids[:] = ids
        state.shared[: len(centres)] = fitted.draw(self.base, centres, members, generator(key, "start")).T
        self._settle(state, 1)
        return state

    def _settle(self, state: State, threads: int, slots: np.ndarray | None = None) -> None:
        slots = (state.ids != NOBODY).nonzero()[0] if slots is None else slots
        city = self._city_at(int(state.time))
        values, growth = np.split(state.shared.T, [len(city.parameters)], axis=1)
        exogenous = np.tile(city.exogenous, (state.members, 1, 1))
        exogenous[:, self._employing] *= np.exp(np.minimum(growth, MOST_LOG_GROWTH))
        numbers = city.coefficients_at(np.clip(values, *city.bounds))
        made = solve(city, numbers, exogenous=exogenous, threads=threads).production
        made = made.reshape(state.members, -1).T[self.cells[state.ids[slots]]]
        state["log_production"][slots] = (
            np.log(np.maximum(made, LEAST_PRODUCTION)) + state["unexplained"][slots]
        )


def own_region(path: Path) -> Region:
    """Read once, for as long as the files stay as they are."""
    files = sorted(path.glob("*")) if path.is_dir() else [path]
    return _own_region(path, tuple(file.stat().st_mtime_ns for file in files if file.exists()))


@lru_cache(maxsize=2)
def _own_region(path: Path, stamps: tuple[int, ...]) -> Region:
    return read_region([path])
