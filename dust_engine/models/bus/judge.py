"""Scores arrival forecasts against what the buses went on to do. Nothing else looks ahead in the file."""

import numpy as np

from dust_engine.data.transit.recording import BusRecording
from dust_engine.models.bus.settings import BusSettings
from dust_engine.moment import Moment
from dust_engine.scores import Judge, Score

NEAREST, FURTHEST = 300.0, 900.0  # seconds until the true arrival
LONGEST_BRACKET = 300.0  # fixes further apart than this do not say when a stop between them was reached


def true_arrivals(times: np.ndarray, distances: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """[stop] when one run first passed each, between the fixes either side; NaN if they do not show it."""
    arrivals = np.full(len(stops), np.nan)
    after = np.searchsorted(np.maximum.accumulate(distances), stops)
    passed = (after > 0) & (after < len(times))
    after = after[passed]
    gaps = times[after] - times[after - 1]
    shares = (stops[passed] - distances[after - 1]) / (distances[after] - distances[after - 1])
    arrivals[passed] = np.where(gaps <= LONGEST_BRACKET, times[after - 1] + shares * gaps, np.nan)
    return arrivals


class ArrivalJudge(Judge):
    """A case is a fix and a stop that its bus reached 5 to 15 minutes later.

    The baseline is the timetable plus the delay at the last fix that the filter was given. If any run has
    a timetable, those without one are left out, so that both errors are over the same cases.
    """

    def __init__(self, model: BusSettings, recording: BusRecording) -> None:
        self.scores = {
            "error.baseline": Score("Arrivals in 5–15 min: error of timetable plus delay", "s"),
            "error.arrival": Score("Arrivals in 5–15 min: error of the forecast", "s"),
            "arrival_coverage90": Score("Arrivals inside the 90% interval", "%"),
        }
        self._model, self._runs = model, recording.runs
        self._stops = [recording.lines[run.line].stops for run in recording.runs]
        self._timed = any(run.timetable is not None for run in recording.runs)
        self._delays, self._cases = np.zeros(len(recording.runs)), 0
        by_run = np.split(np.argsort(recording.ids, kind="stable"), np.bincount(recording.ids).cumsum()[:-1])
        self._arrivals = [
            true_arrivals(recording.times[rows], recording.values[rows, 0], stops)
            for rows, stops in zip(by_run, self._stops, strict=True)
        ]

    def after_update(self, moment: Moment) -> None:
        assert moment.withheld is not None and moment.newcomers is not None
        (slots, values), ids, now = moment.actual, moment.ensemble.ids, moment.clock
        given = ~moment.withheld
        for some, distances in (slots[given], values[given]), moment.newcomers:
            for run, (distance,) in zip(ids[some].tolist(), distances.tolist(), strict=True):
                if (timetable := self._runs[run].timetable) is not None:
                    self._delays[run] = now - np.interp(distance, self._stops[run], timetable)

        cases, error, baseline, inside = 0, 0.0, 0.0, 0
        for row, run in enumerate(ids[slots].tolist()):
            timetable, ahead = self._runs[run].timetable, self._arrivals[run] - now
            (stops,) = ((ahead >= NEAREST) & (ahead <= FURTHEST)).nonzero()
            if not len(stops) or (self._timed and timetable is None):
                continue
            actual, (forecast,) = (
                self._arrivals[run][stops],
                self._model.arrivals(moment.ensemble, slots[row : row + 1]),
            )
            # A stop that the ensemble takes to be passed already is forecast for now.
            early, expected, late = np.fmax(np.array(forecast)[:, stops], now)
            cases += len(stops)
            error += float(np.abs(expected - actual).sum())
            inside += int(np.count_nonzero((early <= actual) & (actual <= late)))
            if timetable is not None:
                baseline += float(np.abs(timetable[stops] + self._delays[run] - actual).sum())
        if cases:
            self._cases += cases
            moment.marks["error.arrival"] = (error / cases, cases)
            moment.marks["arrival_coverage90"] = (inside / cases, cases)
            if self._timed:
                moment.marks["error.baseline"] = (baseline / cases, cases)

    def totals(self) -> dict[str, int]:
        return {"arrival_cases": self._cases}
