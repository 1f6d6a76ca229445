"""The footfall model, with its way in from real counts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dust_engine.data.count_file import CountSettings
from dust_engine.data.counts import Counts, read_counts
from dust_engine.models.footfall.dynamics import FootfallDynamics
from dust_engine.recording import DataSettings, Recording
lazy from dust_engine.models.footfall.counted import CountedTown


class Footfall(FootfallDynamics):
    def read(self, files: Sequence[Path], data: DataSettings) -> Recording:
        assert isinstance(data, CountSettings)
        return read_counts(files, data)

    def fitted_to(self, recording: Recording) -> Any:
        assert isinstance(recording, Counts)
        return CountedTown(recording, **self.as_values())
