"""The growth model, with its ways in from tables and analyses."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.recording import DataSettings, Recording
lazy from dust_engine.analysis import Progress
lazy from dust_engine.models.growth.calibration import calibration_report
lazy from dust_engine.models.growth.counted import CountedGrowth, TractCounts, read_counts
lazy from dust_engine.models.growth.planner import GrowthPlanner
lazy from dust_engine.report import Report
lazy from dust_engine.scenario import Scenario
lazy from dust_engine.what_if import Planner


class Growth(GrowthDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        return read_counts(files)

    def fitted_to(self, recording: Recording) -> Any:
        assert isinstance(recording, TractCounts)
        return CountedGrowth(recording.records, **self.as_values())

    def calibration_report(self, scenario: Scenario, files: Sequence[Path], progress: Progress) -> Report:
        return calibration_report(scenario, files, progress)

    def planner(self, scenario: Scenario, files: Sequence[Path]) -> Planner:
        return GrowthPlanner(self, files, scenario.run.seed)
