"""The evacuation model, with its ways in from arrivals and surveys. Each is imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dust_engine.models.evacuation.dynamics import EvacuationDynamics
from dust_engine.recording import DataSettings, Recording

if TYPE_CHECKING:
    from dust_engine.analysis import Progress
    from dust_engine.report import Report
    from dust_engine.scenario import Scenario


class Evacuation(EvacuationDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        from dust_engine.models.evacuation.counted import read_arrivals  # a twin does without the readers

        return read_arrivals(files, self.people)

    def fitted_to(self, recording: Recording) -> Any:
        from dust_engine.models.evacuation.counted import Arrivals, CountedEvacuation

        assert isinstance(recording, Arrivals)
        return CountedEvacuation(recording, **self.as_values())

    def calibration_report(
        self, scenario: "Scenario", files: Sequence[Path], progress: "Progress"
    ) -> "Report":
        from dust_engine.models.evacuation.fit_report import fit_report

        return fit_report(scenario, files, progress)
