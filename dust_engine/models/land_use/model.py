"""The land-use model, with its ways in from tables and analyses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dust_engine.models.land_use.dynamics import LandUseDynamics
from dust_engine.recording import DataSettings, Recording
lazy from dust_engine.calibration.problem import Problem
lazy from dust_engine.models.land_use.calibration import pose
lazy from dust_engine.models.land_use.planner import CityPlanner
lazy from dust_engine.models.land_use.surveyed import SurveyedCity, Surveys, read_surveys
lazy from dust_engine.scenario import Scenario
lazy from dust_engine.what_if import Planner


class LandUse(LandUseDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        return read_surveys(files)

    def fitted_to(self, recording: Recording) -> Any:
        assert isinstance(recording, Surveys)
        return SurveyedCity(recording, **self.as_values())

    def calibration_problem(self, scenario: Scenario, files: Sequence[Path]) -> Problem:
        return pose(scenario, files)

    def planner(self, scenario: Scenario, files: Sequence[Path]) -> Planner:
        return CityPlanner(self, self.own_region(files), scenario.run.seed)
