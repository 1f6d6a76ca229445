"""The evacuation model, with its ways in from arrivals and surveys."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dust_engine.models.evacuation.dynamics import EvacuationDynamics
from dust_engine.recording import DataSettings, Recording
lazy from dust_engine.analysis import Progress
lazy from dust_engine.models.evacuation.counted import Arrivals, CountedEvacuation, read_arrivals
lazy from dust_engine.models.evacuation.fit_report import fit_report
lazy from dust_engine.report import Report
lazy from dust_engine.scenario import Scenario


class Evacuation(EvacuationDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        return read_arrivals(files, self.people)

    def fitted_to(self, recording: Recording) -> Any:
        assert isinstance(recording, Arrivals)
        return CountedEvacuation(recording, **self.as_values())

    def calibration_report(self, scenario: Scenario, files: Sequence[Path], progress: Progress) -> Report:
        return fit_report(scenario, files, progress)
