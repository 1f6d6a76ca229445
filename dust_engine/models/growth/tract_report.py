"""What every growth forecast shows: its table, a map of change and, for an observed year, its scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dust_engine.assessment.forecast import Forecast
from dust_engine.assessment.reporting import assess
from dust_engine.report import Report, Table, ZoneMap


class TractForecast(NamedTuple):
    names: np.ndarray
    base_year: int
    base: np.ndarray
    year: int
    predicted: np.ndarray
    low: np.ndarray  # the 90% band
    high: np.ndarray
    observed: np.ndarray | None  # NaN where a tract was not
    places: np.ndarray | None
    degrees: bool
    word: str = "tract"
    runs: np.ndarray | None = None  # [run, tract], whose mean is `predicted`


def tract_report(forecast: TractForecast) -> Report:
    names, base_year, base, year, predicted, low, high, observed, places, degrees, word, runs = forecast
    observed = np.full(len(base), np.nan) if observed is None else observed
    sentence = (
        f"From {base_year} to {year} the region goes from {base.sum():,.0f} to {predicted.sum():,.0f}, and "
        f"{(predicted < base - 0.5).sum():,} of {len(base):,} {word}s are forecast to decline."
    )
    report = Report("", sentence, notes=[f"{year} has too few observations to score the forecast."])
    if (seen := ~np.isnan(observed)).sum() > 2:
        x, y = (None, None) if places is None else places[seen].T
        scored = predicted[seen] if runs is None else runs[:, seen]
        report = assess(Forecast(names[seen], base[seen], observed[seen], scored, x, y, degrees))
        report.sentence += f" {sentence}"
        if runs is None:
            report.figures["coverage90"] = inside = float(
                ((low <= observed) & (observed <= high))[seen].mean()
            )
            report.notes.append(f"The 90% bands hold {inside:.0%} of the observations.")
        if not seen.all():
            report.notes.append(f"Only the {seen.sum():,} {word}s observed in {year} are scored.")
    report.title = f"Growth forecast, {base_year} to {year}"
    report.figures |= {"base_year": base_year, "year": year, "total": float(predicted.sum())}
    rows = pd.DataFrame({"tract": names, "base": base, "observed": observed, "predicted": predicted})
    rows["low"], rows["high"] = low, high
    explanation = "With its 90% band. Assess reads this table, once the observed column is filled."
    report.parts = [part for part in report.parts if getattr(part, "name", "") != "tracts"]
    if places is not None and (there := ~np.isnan(places).any(axis=1)).any():
        rows[["lon", "lat"] if degrees else ["x", "y"]] = places
        change = ZoneMap(
            "Forecast change", places[there, 0], places[there, 1], (predicted - base)[there],
            list(names[there]),
            explanation="Faint where the 90% band includes no change.",
            signed=True, sure=((low > base) | (high < base))[there], degrees=degrees,
        )  # fmt: skip
        report.parts.insert(min(len(report.parts), 1), change)
    report.parts.append(Table("Forecast", "forecast", rows, explanation))
    return report
