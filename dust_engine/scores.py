"""How wrong an estimate is, always beside no data and data alone."""

import math
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dust_engine.model import Model
from dust_engine.moment import Moment
from dust_engine.sensor import Sighting
from dust_engine.state import NOBODY


class Score(NamedTuple):
    title: str
    unit: str  # "%" for a share from 0 to 1


# Every summary has these, as None where they do not apply.
ALWAYS_REPORTED = (
    "error.analysis",
    "error.forecast",
    "error.free_run",
    "error.observations",
    "error.analysis_observed",
    "coverage90",
)


class Judge:
    """Adds marks to moments. A run's score is the weighted mean of its marks."""

    scores: dict[str, Score]  # by the dotted name that `run --json` gives each

    def before_update(self, moment: Moment) -> None:
        """Mark the forecast."""

    def after_update(self, moment: Moment) -> None:
        """Mark the analysis."""

    def count(self, moment: Moment) -> None:
        """Add a marked moment to `totals`. Glances and the burn-in are left out."""

    def totals(self) -> dict[str, Any]:
        """Scores of the whole run that are not means of marks. They replace any of the same name."""
        return {}


class LatestReadings:
    """The "data alone" estimate: each agent is where it was last read."""

    def __init__(self, width: int) -> None:
        self.ids = np.empty(0, np.int64)
        self.values = np.empty((0, width))

    def record(self, ids: np.ndarray, slots: np.ndarray, values: np.ndarray) -> None:
        self._fit(ids)
        self.ids[slots], self.values[slots] = ids[slots], values

    def holds(self, ids: np.ndarray, slots: np.ndarray) -> np.ndarray:
        self._fit(ids)
        return self.ids[slots] == ids[slots]

    def distances(self, slots: np.ndarray, values: np.ndarray) -> np.ndarray:
        misses = self.values.take(slots, 0) - values
        return np.sqrt(np.vecdot(misses, misses))

    def _fit(self, ids: np.ndarray) -> None:
        if extra := len(ids) - len(self.ids):
            self.ids = np.pad(self.ids, (0, extra), constant_values=NOBODY)
            self.values = np.pad(self.values, ((0, extra), (0, 0)))


class AgentJudge(Judge):
    """Errors of agents whose identity is known."""

    titles: ClassVar[dict[str, str]]

    def __init__(self, model: Model) -> None:
        self.scores = {name: Score(title, model.unit) for name, title in self.titles.items()}
        self.scores["coverage90"] = Score("Inside the 90% interval", "%")
        self.by_rms = model.metric == "rmse"
        self.latest = LatestReadings(len(model.quantities))

    def mark(self, moment: Moment, name: str, distances: np.ndarray) -> None:
        if count := len(distances):
            by_rms = self.by_rms
            value = math.sqrt(distances.dot(distances) / count) if by_rms else float(distances.sum()) / count
            moment.marks[name] = (value, 1 if by_rms else count)

    def record_sightings(self, moment: Moment) -> None:
        for observation in moment.observations:
            if isinstance(observation, Sighting):
                self.latest.record(moment.ensemble.ids, observation.slots, observation.values)


class TwinJudge(AgentJudge):
    """Everyone present in the truth is scored, tracked or not."""

    titles: ClassVar[dict[str, str]] = {
        "error.free_run": "Error with no data",
        "error.forecast": "Error before each update",
        "error.analysis": "Error after each update",
        "error.observations": "Error of data alone, where there is any",
        "error.analysis_observed": "Error after each update, on those same cases",
        "spread": "Ensemble spread",
    }

    def before_update(self, moment: Moment) -> None:
        self.mark(moment, "error.forecast", moment.forecast.distances)

    def after_update(self, moment: Moment) -> None:
        (slots, values), analysis = moment.actual, moment.analysis
        if not len(slots):
            return
        self.record_sightings(moment)
        observed = self.latest.holds(moment.ensemble.ids, slots)
        self.mark(moment, "error.analysis", analysis.distances)
        self.mark(moment, "error.free_run", moment.unfiltered.distances)
        self.mark(moment, "error.observations", self.latest.distances(slots, values)[observed])
        self.mark(moment, "error.analysis_observed", analysis.distances[observed])
        moment.marks["spread"] = (analysis.typical_spread, moment.marks["error.analysis"][1])
        moment.marks["coverage90"] = (analysis.coverage, len(slots))


class ReplayJudge(AgentJudge):
    """Only readings that the filter has not seen are scored.

    The forecast and its two baselines share the rows that are about to be used. The analysis has the
    withheld rows, and baselines of its own on those.
    """

    titles: ClassVar[dict[str, str]] = {
        "error.free_run": "Next reading: error with no data",
        "error.observations": "Next reading: error of 'same as last time'",
        "error.forecast": "Next reading: error of the forecast",
        "error.free_run_withheld": "Withheld rows: error with no data",
        "error.observations_withheld": "Withheld rows: error of 'same as last time'",
        "error.analysis": "Withheld rows: error of the filter",
        "spread": "Ensemble spread",
    }

    def before_update(self, moment: Moment) -> None:
        assert moment.withheld is not None
        used, forecast = ~moment.withheld, moment.forecast
        same_as_last_time = self.latest.distances(*moment.actual)
        for name, distances in ("free_run", moment.unfiltered.distances), ("observations", same_as_last_time):
            self.mark(moment, f"error.{name}", distances[used])
            self.mark(moment, f"error.{name}_withheld", distances[moment.withheld])
        self.mark(moment, "error.forecast", forecast.distances[used])
        self.mark(moment, "spread", np.linalg.norm(forecast.spread[used], axis=1))
        if used.any():
            inside = np.abs(forecast.ranks[used] - 0.5) <= 0.45 + 1e-9
            moment.marks["coverage90"] = (float(inside.mean()), len(inside))

    def after_update(self, moment: Moment) -> None:
        self.mark(moment, "error.analysis", moment.analysis.distances[moment.withheld])
        self.record_sightings(moment)
        if moment.newcomers:
            self.latest.record(moment.ensemble.ids, *moment.newcomers)


class Tally:
    """Running means of marks, in constant memory."""

    def __init__(self) -> None:
        self._sums: dict[str, tuple[float, float]] = {}

    def add(self, marks: dict[str, tuple[float, float]]) -> None:
        for name, (value, weight) in marks.items():
            total, weights = self._sums.get(name, (0.0, 0.0))
            self._sums[name] = (total + value * weight, weights + weight)

    def mean(self, name: str) -> float | None:
        total, weights = self._sums.get(name, (0.0, 0.0))
        return total / weights if weights else None
