"""Scores that a study adds to a run's own, so that what it compares meets on the same cases."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from dust_engine.model import Model
from dust_engine.moment import Moment
from dust_engine.randomness import stream_key
from dust_engine.recording import Recording
from dust_engine.replay import Replay
from dust_engine.scenario import Scenario
from dust_engine.scores import AgentJudge


class Thinnings:
    """Each is the settings that decide which rows of one recording are used."""

    def __init__(self, settings: Sequence[dict[str, object]]) -> None:
        self._settings = settings
        self._known: list[tuple[Scenario, np.ndarray]] = []

    def always_withheld(self, scenario: Scenario, recording: Recording) -> np.ndarray:
        """[row] for this scenario's seed. A thinning that uses every row has no say."""
        if not self._known:
            thinned = [scenario.changed(settings) for settings in self._settings]
            by_period = {one.data.every: one for one in thinned}
            on_time = {every: Replay(one, recording).on_time() for every, one in by_period.items()}
            self._known = [(one, on_time[one.data.every]) for one in thinned]
        key, everyone = stream_key(scenario.run.seed, "sensor"), np.arange(len(recording.labels))
        rows = np.ones(len(recording.ids), bool)
        for thinning, kept in self._known:
            used = kept & thinning.sensors["sensor"].chosen(everyone, key)[recording.ids]
            if not used.all():
                rows &= ~used
        return rows


class _ErrorJudge(AgentJudge):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        del self.scores["coverage90"]  # the run's own judge has that


class SameRowsJudge(_ErrorJudge):
    titles: ClassVar[dict[str, str]] = {
        "same_rows.free_run": "Rows that every thinning withholds: error with no data",
        "same_rows.observations": "Rows that every thinning withholds: error of 'same as last time'",
        "same_rows.analysis": "Rows that every thinning withholds: error of the filter",
    }

    def __init__(self, model: Model, recording: Recording, rows: np.ndarray) -> None:
        super().__init__(model)
        self._recording, self._rows = recording, rows

    def after_update(self, moment: Moment) -> None:
        assert moment.withheld is not None and moment.newcomers is not None
        if moment.withheld.any():
            times, ids = self._recording.times, moment.ensemble.ids[moment.actual.slots]
            first, last = times.searchsorted(moment.clock), times.searchsorted(moment.clock, "right")
            cases = moment.withheld & self._rows[first + self._recording.ids[first:last].searchsorted(ids)]
            self.mark(moment, "same_rows.free_run", moment.unfiltered.distances[cases])
            self.mark(moment, "same_rows.observations", self.latest.distances(*moment.actual)[cases])
            self.mark(moment, "same_rows.analysis", moment.analysis.distances[cases])
        self.record_sightings(moment)
        self.latest.record(moment.ensemble.ids, *moment.newcomers)


class EveryRowJudge(_ErrorJudge):
    """Every row, used or not. Each choice of sites withholds other rows, so only the whole is comparable."""

    titles: ClassVar[dict[str, str]] = {
        "every_row.free_run": "Every row: error with no data",
        "every_row.observations": "Every row: error of the latest reading",
        "every_row.analysis": "Every row, used or withheld: error of the filter",
    }

    def after_update(self, moment: Moment) -> None:
        assert moment.newcomers is not None
        self.record_sightings(moment)
        self.latest.record(moment.ensemble.ids, *moment.newcomers)
        self.mark(moment, "every_row.free_run", moment.unfiltered.distances)
        self.mark(moment, "every_row.observations", self.latest.distances(*moment.actual))
        self.mark(moment, "every_row.analysis", moment.analysis.distances)


class LastReadingJudge(_ErrorJudge):
    """A forecast's fair rival in a twin: the reading before, and not the one that is about to be used."""

    titles: ClassVar[dict[str, str]] = {
        "last_reading.observations": "Error of the last reading before each update, where there is one",
        "last_reading.forecast": "Error before each update, on those same cases",
    }

    def before_update(self, moment: Moment) -> None:
        read = self.latest.holds(moment.ensemble.ids, moment.actual.slots)
        self.mark(moment, "last_reading.observations", self.latest.distances(*moment.actual)[read])
        self.mark(moment, "last_reading.forecast", moment.forecast.distances[read])
        self.record_sightings(moment)
