"""What the view keeps of each hour."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dust_app.scene import Scene, band
from dust_engine.experiment import Experiment
from dust_engine.models.footfall.judges import CountJudge
from dust_engine.models.footfall.town import WEEK
from dust_engine.moment import Moment
from dust_engine.sensor import Observation, Sighting
from dust_engine.state import State

COUNTS = ("low", "high", "forecast", "mean", "yardstick", "truth", "reading")
IN_TOWN = ("low", "mean", "high", "yardstick", "truth")
NINETY = 1.645  # standard deviations
SURPRISE = 4  # standard deviations above the forecast, and at least half as many again


class Hour(NamedTuple):
    """The yardstick is the free run in a twin, and the baseline on real counts. Gaps are NaN."""

    time: float
    counts: np.ndarray  # [COUNTS, id]; the band is of the forecast made an hour before
    in_town: np.ndarray  # [IN_TOWN]
    fullest: float  # people at one place
    surprise: tuple[int, float] | None  # where, and by how many


def hour_of(experiment: Experiment, moment: Moment, readings: Sequence[Observation]) -> Hour:
    state, truth, (slots, values) = moment.ensemble, moment.truth, moment.actual
    counts = np.full((len(COUNTS), len(experiment.model.town.names)), np.nan)  # type: ignore[attr-defined]
    ids, forecast, spread = state.ids[slots], moment.forecast.mean[:, 0], moment.forecast.spread[:, 0]
    analysis = moment.analysis.mean[:, 0]
    counts[:4, ids] = (
        np.maximum(forecast - NINETY * spread, 0),
        forecast + NINETY * spread,
        forecast,
        analysis,
    )
    judge = next((judge for judge in experiment.judges if isinstance(judge, CountJudge)), None)
    counts[4, ids] = judge.baseline if judge else moment.unfiltered.mean[:, 0]
    counts[5, ids] = values[:, 0]
    for reading in readings:
        if isinstance(reading, Sighting):
            counts[6, state.ids[reading.slots]] = reading.values[:, 0]

    others = [np.nan, np.nan]
    if truth is not None:
        others = [in_town(moment.free_run) @ moment.free_run.weights, in_town(truth)[0]]
    excess = np.where(
        analysis - forecast > np.maximum(SURPRISE * spread, forecast / 2 + 50), analysis - forecast, 0
    )
    learning = truth is None and moment.time < WEEK  # until then, a miss may just be an ordinary week
    return Hour(
        moment.time,
        counts,
        np.append(band(in_town(state), state.weights), others),
        float((state["people"] @ state.weights).max(initial=0)),
        (int(ids[excess.argmax()]), float(excess.max())) if excess.any() and not learning else None,
    )


def hours_of(scene: Scene, span: int) -> list[Hour]:
    """The last `span` hours, with the present one even if it has not been updated."""
    hours, moment, experiment = list(scene.memory), scene.moment, scene.experiment
    if moment and (not hours or moment.time > hours[-1].time):
        hours.append(hour_of(experiment, moment, scene.readings if experiment.observed else []))
    return [hour for hour in hours if hour.time >= scene.time - span]


def in_town(state: State) -> np.ndarray:
    """[member]"""
    return state["people"].sum(axis=0)
