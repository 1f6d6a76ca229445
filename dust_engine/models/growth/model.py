"""The growth model, with its ways in from tables and analyses. Each is imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.recording import DataSettings, Recording

if TYPE_CHECKING:
    from dust_engine.analysis import Progress
    from dust_engine.report import Report
    from dust_engine.scenario import Scenario
    from dust_engine.what_if import Planner


class Growth(GrowthDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        from dust_engine.models.growth.counted import read_counts

        return read_counts(files)

    def fitted_to(self, recording: Recording) -> Any:
        from dust_engine.models.growth.counted import CountedGrowth, TractCounts

        assert isinstance(recording, TractCounts)
        return CountedGrowth(recording.records, **self.as_values())

    def calibration_report(
        self, scenario: "Scenario", files: Sequence[Path], progress: "Progress"
    ) -> "Report":
        from dust_engine.models.growth.calibration import calibration_report

        return calibration_report(scenario, files, progress)

    def planner(self, scenario: "Scenario", files: Sequence[Path]) -> "Planner":
        from dust_engine.models.growth.planner import GrowthPlanner

        return GrowthPlanner(self, files, scenario.run.seed)
