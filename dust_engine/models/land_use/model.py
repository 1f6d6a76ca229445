"""The land-use model, with its ways in from tables and analyses. Each is imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dust_engine.models.land_use.dynamics import LandUseDynamics
from dust_engine.recording import DataSettings, Recording

if TYPE_CHECKING:
    from dust_engine.calibration.problem import Problem
    from dust_engine.scenario import Scenario
    from dust_engine.what_if import Planner


class LandUse(LandUseDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        from dust_engine.models.land_use.surveyed import read_surveys

        return read_surveys(files)

    def fitted_to(self, recording: Recording) -> Any:
        from dust_engine.models.land_use.surveyed import SurveyedCity, Surveys

        assert isinstance(recording, Surveys)
        return SurveyedCity(recording, **self.as_values())

    def calibration_problem(self, scenario: "Scenario", files: Sequence[Path]) -> "Problem":
        from dust_engine.models.land_use.calibration import pose

        return pose(scenario, files)

    def planner(self, scenario: "Scenario", files: Sequence[Path]) -> "Planner":
        from dust_engine.models.land_use.planner import CityPlanner

        return CityPlanner(self, self.own_region(files), scenario.run.seed)
