"""Scores of the forecast that matters: how many will still be at home when the flood comes."""

from typing import Any

import numpy as np

from dust_engine.models.evacuation.town import HOURS
from dust_engine.moment import Moment
from dust_engine.scores import Judge, Score
from dust_engine.sensor import Sighting

FINAL = "at home in the end"  # in a truth's memory, which no filter sees
RECENT = 3  # readings whose mean "data alone" carries on


class AtHomeJudge(Judge):
    """Data alone fills a shelter's unread hours, past and to come, with the mean of its latest readings."""

    def __init__(self, model: Any, final: float | None = None) -> None:
        """`final` is the true number in a replay."""
        self.scores = {
            "error.at_home_free_run": Score("At home at the flood: error with no data", "people"),
            "error.at_home_observations": Score("At home at the flood: error of data alone", "people"),
            "error.at_home": Score("At home at the flood: error of the forecast", "people"),
            "spread_at_home": Score("At home at the flood: spread of the forecast", "people"),
            "coverage90_at_home": Score("At home at the flood: inside the 90% interval", "%"),
        }
        self._model, self._final = model, final
        self._readings: dict[int, dict[int, float]] = {}  # by shelter, then hour

    def after_update(self, moment: Moment) -> None:
        if moment.time > HOURS:
            return
        final = self._final if moment.truth is None else moment.truth.memory[FINAL]
        forecast, weights = self._model.outlook(moment.ensemble).at_home[-1], moment.ensemble.weights
        free, mean = (
            self._model.outlook(moment.free_run).at_home[-1] @ moment.free_run.weights,
            forecast @ weights,
        )
        inside = weights @ (forecast <= final) >= 0.05 and weights @ (forecast < final) <= 0.95
        moment.marks |= {
            "error.at_home_free_run": (abs(free - final), 1),
            "error.at_home": (abs(mean - final), 1),
            "spread_at_home": (float((forecast - mean) ** 2 @ weights) ** 0.5, 1),
            "coverage90_at_home": (float(inside), 1),
        }
        for sighting in (one for one in moment.observations if isinstance(one, Sighting)):
            for slot, count in zip(sighting.slots.tolist(), sighting.values[:, 0].tolist(), strict=True):
                self._readings.setdefault(slot, {})[int(moment.time)] = count
        if self._readings:
            sheltered = np.mean([_total(hours) for hours in self._readings.values()]) * len(
                moment.ensemble.ids
            )
            alone = np.clip(self._model.people - sheltered, 0, self._model.people)
            moment.marks["error.at_home_observations"] = (float(abs(alone - final)), 1)


def _total(counts: dict[int, float]) -> float:
    values = list(counts.values())
    return float(
        np.interp(np.arange(1, HOURS + 1), list(counts), values, right=np.mean(values[-RECENT:])).sum()
    )
