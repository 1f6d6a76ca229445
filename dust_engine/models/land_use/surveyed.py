"""Replaying a person's own surveys, year by year."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.models.land_use.city import City, Region
from dust_engine.models.land_use.dynamics import LandUseDynamics
from dust_engine.models.land_use.reading import read_region
from dust_engine.recording import Recording
from dust_engine.state import State


@dataclass(frozen=True)
class Surveys(Recording):
    region: Region = field(kw_only=True)
    cells: np.ndarray = field(kw_only=True)  # [id] its place in a flattened [sector, zone] array


def read_surveys(files: Sequence[Path]) -> Surveys:
    region = read_region(files)
    city, observed = region.city, np.array([survey.observed.ravel() for survey in region.surveys])
    when, where = np.nonzero(~np.isnan(observed))
    years = np.array([survey.year for survey in region.surveys], float)[when]
    if len(set(years)) < 2:
        raise InputError(
            f"These tables have observed production for {counted(len(set(years)), 'year')}, and a replay "
            "needs two or more. To run the city against a simulated truth, give them as model.tables instead."
        )
    ids, cells = pd.factorize(where)
    order, names = np.lexsort((ids, years)), np.array(city.cell_names(np.ones(city.exogenous.shape, bool)))
    read = (
        f"Read {counted(len(cells), 'cell')} in {len(set(years))} surveys, {years[0]:.0f} to {years[-1]:.0f}."
    )
    values = np.log(observed[when, where])[order, None]
    return Surveys(
        years[order], ids[order], values, names[cells], (read, *region.notes), region=region, cells=cells
    )


class SurveyedCity(LandUseDynamics):
    """A year's jobs, rents and travel come into force in that year, and never earlier."""

    def __init__(self, surveys: Surveys, **values: Any) -> None:
        super().__init__(**values)
        self._surveys, self._first_year = surveys.region.surveys, int(surveys.times[0])
        self.base, self.cells = self._city_at(0), surveys.cells

    def admit(
        self, state: State, slots: np.ndarray, values: np.ndarray, noise: float, rng: np.random.Generator
    ) -> None:
        """What the equations miss at a cell's first reading is taken to last."""
        state["unexplained"][slots] = 0
        self._settle(state, 1, slots)
        explained = state["log_production"][slots]
        super().admit(state, slots, values, noise, rng)
        state["unexplained"][slots] = state["log_production"][slots] - explained

    @cached_property
    def _years(self) -> np.ndarray:
        return np.array([survey.year for survey in self._surveys])

    def _city_at(self, tick: int) -> City:
        return self._surveys[self._years.searchsorted(self._first_year + tick, "right") - 1].city

    def _restated(self, tick: int) -> Any:
        return (self._city_at(tick).exogenous != self._city_at(tick - 1).exogenous)[self._employing]

    def _first_ids(self) -> np.ndarray:
        return np.arange(0)
