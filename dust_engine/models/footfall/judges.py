"""Scores of footfall: the number in town in a twin, and each camera's forecasts on real counts."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dust_engine.models.footfall.baseline import Baseline
from dust_engine.moment import Moment
from dust_engine.recording import Recording
from dust_engine.scores import Judge, Score
from dust_engine.state import State

UNIT = "people/h"
# The errors that a CountJudge sums, on rows about to be used and on withheld ones.
USED = ("forecast", "baseline", "free_run", "observations")
WITHHELD = ("analysis", "baseline_withheld", "free_run_withheld", "observations_withheld")


class InTownJudge(Judge):
    """No camera reads the number in town, so there is no error of data alone."""

    def __init__(self) -> None:
        self.scores = {
            "error.in_town_free_run": Score("Number in town: error with no data", "people"),
            "error.in_town": Score("Number in town: error after each update", "people"),
        }

    def after_update(self, moment: Moment) -> None:
        assert moment.truth is not None
        for name, state in zip(self.scores, (moment.free_run, moment.ensemble), strict=True):
            moment.marks[name] = (abs(_in_town(state) - _in_town(moment.truth)), 1)


class CountJudge(Judge):
    """A run's error is each camera's RMSE over time, averaged over cameras. A moment's is over cameras."""

    def __init__(self, recording: Recording, hour_of_week: Callable[[int], int]) -> None:
        self.scores = {
            "error.baseline": Score("Next reading: error of hour-of-week mean plus AR(1)", UNIT),
            "error.baseline_withheld": Score("Withheld rows: error of hour-of-week mean plus AR(1)", UNIT),
            "error.last_quarter.forecast": Score("Last 25% of rows: error of the forecast", UNIT),
            "error.last_quarter.baseline": Score(
                "Last 25% of rows: error of hour-of-week mean plus AR(1)", UNIT
            ),
        }
        cameras = len(recording.labels)
        self.baseline = np.empty(0)  # [case] its forecast of the latest moment's `actual`
        self._baseline, self._hour_of_week = Baseline(cameras), hour_of_week
        self._latest, self._squares = np.zeros(cameras), np.empty((0, 5))
        self._last_quarter = recording.times[3 * len(recording.times) // 4]
        # [in the last quarter?, withheld?, camera, the four squared errors and then the number of cases]
        self._sums = np.zeros((2, 2, cameras, 5))

    def before_update(self, moment: Moment) -> None:
        assert moment.withheld is not None and moment.newcomers is not None
        tick, withheld = int(moment.time), moment.withheld
        ids, counts = moment.ensemble.ids[moment.actual.slots], moment.actual.values[:, 0].copy()
        hour = self._hour_of_week(tick)
        self.baseline = self._baseline.forecast_then_learn(tick, hour, ids, counts, ~withheld)
        guesses = moment.forecast.mean[:, 0], self.baseline, moment.unfiltered.mean[:, 0], self._latest[ids]
        self._squares = np.ones((len(ids), 5))
        self._squares[:, :4] = (np.array(guesses).T - counts[:, None]) ** 2
        for name, cases in ("error.baseline", ~withheld), ("error.baseline_withheld", withheld):
            if len(squares := self._squares[cases, 1]):
                moment.marks[name] = (float(squares.sum() / len(squares)) ** 0.5, 1)
        self._latest[ids[~withheld]] = counts[~withheld]
        if len(moment.newcomers.slots):
            ids, counts = moment.ensemble.ids[moment.newcomers.slots], moment.newcomers.values[:, 0].copy()
            self._baseline.forecast_then_learn(tick, hour, ids, counts, np.ones(len(ids), bool))
            self._latest[ids] = counts

    def count(self, moment: Moment) -> None:
        assert moment.withheld is not None
        withheld, ids = moment.withheld, moment.ensemble.ids[moment.actual.slots]
        self._squares[withheld, 0] = moment.analysis.distances[withheld] ** 2
        self._sums[int(moment.clock >= self._last_quarter), withheld.astype(int), ids] += self._squares

    def totals(self) -> dict[str, Any]:
        used, withheld = self._sums.sum(axis=0)
        names = (*USED, *WITHHELD, "last_quarter.forecast", "last_quarter.baseline")
        errors = (*_mean_rmse(used), *_mean_rmse(withheld), *_mean_rmse(self._sums[1, 0])[:2])
        return {f"error.{name}": error for name, error in zip(names, errors, strict=True)}


def _mean_rmse(sums: np.ndarray) -> list[float | None]:
    sums = sums[sums[:, 4] > 0]
    return np.sqrt(sums[:, :4] / sums[:, 4:]).mean(axis=0).tolist() if len(sums) else [None] * 4


def _in_town(state: State) -> float:
    return float(state["people"].sum(axis=0) @ state.weights)
