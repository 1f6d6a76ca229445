"""A forecast's report: its scores beside no change and proportional growth, and a plain verdict."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dust_engine.assessment.forecast import Forecast
from dust_engine.assessment.plots import plots
from dust_engine.assessment.scores import band, baselines, declining, expected_coverage, is_constant, scores
from dust_engine.data.wording import counted, listed
from dust_engine.errors import InputError
from dust_engine.report import Report, Table
from dust_engine.report_text import number_text

FEWEST_TRACTS = 3  # any two points lie on a line
TITLES = {"no_change": "no change", "proportional": "proportional growth"}
HEADINGS = {
    "level_r": "Level r", "change_r": "Change r", "rmse": "RMSE", "mae": "Mean absolute error",
    "bias": "Mean error", "crps": "CRPS",
}  # fmt: skip
TIE = 0.001  # RMSEs that differ by a smaller share are the same


def assess(forecast: Forecast) -> Report:
    base, observed, runs = forecast.base, forecast.observed, forecast.runs
    if len(base) < FEWEST_TRACTS:
        raise InputError(f"A correlation needs at least {FEWEST_TRACTS} tracts, and there are {len(base)}.")
    if not base.any():
        raise InputError("The base is zero in every tract, so there is no growth to compare with.")
    figures = scores(base, observed, runs)
    verdict, sentence = _verdict(forecast, figures)
    figures |= {"verdict": verdict, "tracts": len(base), "runs": len(runs)}
    figures["declining_observed"] = declining(base, observed)
    figures["declining_in_runs"] = declining(base, runs)
    explanation = (
        "Levels flatter any forecast: judge it by its change r, and by its RMSE against the baselines."
    )
    parts = [
        Table("Scores", "scores", _score_rows(figures), explanation),
        *plots(forecast),
        Table("Tracts", "tracts", _tract_rows(forecast), "The largest errors first."),
    ]
    sentence = " ".join([sentence, *_constants(forecast)])
    return Report("Forecast assessment", sentence, parts, _notes(forecast, figures), figures)


def _verdict(forecast: Forecast, figures: dict[str, Any]) -> tuple[str, str]:
    rmse, rivals = figures["rmse"], {name: one["rmse"] for name, one in figures["baselines"].items()}
    best = min(rivals, key=lambda name: rivals[name])
    beaten = [TITLES[name] for name in rivals if rmse < (1 - TIE) * rivals[name]]
    against = " and ".join(f"{number_text(rivals[name], 3)} for {TITLES[name]}" for name in rivals)
    errors = f"its RMSE is {number_text(rmse, 3)}, against {against}."
    if not beaten:
        return "no better", f"The forecast beats neither baseline: {errors}"
    if len(beaten) == 1:
        return "no better", f"The forecast beats {beaten[0]} but not {TITLES[best]}: {errors}"
    rival = baselines(forecast.base, forecast.observed)[best]
    gains = (rival - forecast.observed) ** 2 - (forecast.runs.mean(axis=0) - forecast.observed) ** 2
    if gains.mean() <= stdtrit(len(gains) - 1, 0.95) * gains.std(ddof=1) / np.sqrt(len(gains)):
        return "unclear", f"The forecast beats both baselines, but by a margin that could be chance: {errors}"
    return "better", f"The forecast beats both baselines: {errors}"


def _constants(forecast: Forecast) -> list[str]:
    """Why a correlation is undefined."""
    found = []
    for who, values in ("forecast", forecast.runs.mean(axis=0)), ("observed count", forecast.observed):
        if is_constant(values, values):
            found.append(f"The {who} is constant, so the level correlation is undefined.")
        if is_constant(values - forecast.base, values):
            found.append(f"The {who}'s change is constant, so the change correlation is undefined.")
    return found


def _notes(forecast: Forecast, figures: dict[str, Any]) -> list[str]:
    notes, runs, observed = [], forecast.runs, forecast.observed
    level, change, unchanged = (
        figures["level_r"],
        figures["change_r"],
        figures["baselines"]["no_change"]["level_r"],
    )
    if None not in (level, unchanged):
        notes.append(
            f"Its level correlation is {level:.3f}, where no change scores {unchanged:.3f}."
            + (f" Its change correlation is {change:.3f}." if change is not None else "")
        )
    if not figures["rmse"]:
        notes.append(
            "The forecast equals the observations in every tract. Check that it was made without them."
        )
    notes.append(
        f"{figures['declining_observed']:.0%} of {len(observed):,} tracts declined. The forecast has "
        f"{figures['declining']:.0%} declining"
        + (f", and its single runs {figures['declining_in_runs']:.0%}." if len(runs) > 1 else ".")
    )
    if len(runs) > 1:
        notes.append(
            f"The forecast is the mean of {len(runs):,} runs. Their 90% bands hold "
            f"{figures['coverage90']:.0%} of the observations. So many runs with the right spread would "
            f"hold about {expected_coverage(len(runs)):.0%}."
        )
    notes.append(
        f"Proportional growth is given the observed total, {number_text(observed.sum())}. "
        f"The forecast's total is {number_text(runs.mean(axis=0).sum())}."
    )
    if (
        forecast.x is not None
        and forecast.y is not None
        and (lost := np.isnan(forecast.x + forecast.y)).any()
    ):
        names = listed(np.asarray(forecast.tracts)[lost])
        notes.append(
            f"Scored but not mapped, for lack of coordinates: {counted(lost.sum(), 'tract')} ({names})."
        )
    return notes


def _score_rows(figures: dict[str, Any]) -> pd.DataFrame:
    rivals = {TITLES[name].capitalize(): one for name, one in figures["baselines"].items()}
    keys = [key for key in HEADINGS if key != "crps" or figures["runs"] > 1]
    return pd.DataFrame(
        {"Forecast by": name} | {HEADINGS[key]: "undefined" if one[key] is None else one[key] for key in keys}
        for name, one in ({"The model": figures} | rivals).items()
    )


def _tract_rows(forecast: Forecast) -> pd.DataFrame:
    base, observed, predicted = forecast.base, forecast.observed, forecast.runs.mean(axis=0)
    rows = pd.DataFrame(
        {"tract": forecast.tracts, "base": base, "observed": observed, "predicted": predicted}
    )
    if len(forecast.runs) > 1:
        rows["low"], rows["high"] = band(forecast.runs)
    rows["error"], rows["proportional"] = predicted - observed, baselines(base, observed)["proportional"]
    return rows.sort_values("error", key=lambda errors: -errors.abs(), kind="stable", ignore_index=True)
