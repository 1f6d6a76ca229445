"""A forecast from zone totals: which years it learns from, and what it found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dust_engine.analyses.forecast.zone_model import ZoneModel, rmse
from dust_engine.analyses.forecast.zone_table import Zones, read_zones
from dust_engine.analysis import Progress
from dust_engine.assessment.scores import scores
from dust_engine.data.wording import counted, listed
from dust_engine.errors import InputError
from dust_engine.models.growth.tract_report import TractForecast, tract_report
from dust_engine.report import Report, Table
from dust_engine.report_text import number_text

if TYPE_CHECKING:
    from dust_engine.analyses.forecast.analysis import GrowthForecast

MOST_PERIODS = 20


def zone_report(settings: GrowthForecast, files: Sequence[Path], progress: Progress) -> Report:
    zones = read_zones(files, settings.zone, settings.variable, settings.covariates)
    start, base, until = _years(list(zones.totals), settings.base_year, settings.until)
    before, after, observed = zones.totals[start], zones.totals[base], zones.totals.get(until)
    if settings.total:
        total, source = settings.total, "as given"
    elif observed is not None:
        total, source = observed.sum(), "which is all that it was told of that year"
    else:
        total = after.sum() * (after.sum() / before.sum()) ** ((until - base) / (base - start))
        source = f"continuing the growth of {start}–{base}"
    model = ZoneModel(zones, start, base, progress)
    outlook = model.forecast(until, total, settings.carry_over)
    report = tract_report(
        TractForecast(
            zones.names, base, after, until, *outlook, observed, zones.places, zones.degrees, "zone"
        )
    )
    report.figures["training_years"] = [start, base]
    report.figures["cross_validation"] = scores(before, after, model.held_out[None])
    coefficients = {"variable": ["constant", *model.names]}
    coefficients |= zip(("homes that stand", "building"), model.coefficients, strict=True)
    explanation = f"Per standard deviation, and shrunk towards 0 by a ridge penalty of {model.penalty:g}."
    report.parts.append(Table("What drove growth", "coefficients", pd.DataFrame(coefficients), explanation))
    if not model.has_skill:
        report.sentence += " The variables explained nothing, so this forecast is proportional growth."
    held_out, rival = (number_text(rmse(one, after), 3) for one in (model.held_out, model.proportional))
    report.notes += [
        f"It learnt from '{zones.variable}' in {start}–{base}. On parts of the region held out in turn, "
        "its RMSE "
        f"for that period was {held_out}, against {rival} for proportional growth.",
        f"The regional total in {until} is {total:,.0f}, {source}.",
        *_cautions(zones, model),
        *zones.notes,
    ]
    return report


def _years(known: list[int], base: int, until: int) -> tuple[int, int, int]:
    """The start and end of training, and the year to forecast."""
    if base and base not in known[1:]:
        raise InputError(
            f"The base year must have totals, and some before it: {listed(map(str, known[1:]))}."
        )
    if not base:
        earlier = [year for year in known[1:] if year < (until or max(known[-1], known[1] + 1))]
        base = earlier[-1] if earlier else known[1]
        if not until and len(known) > 3:  # yearly counts: score a stretch, and not the last year alone
            base = known[len(known) // 2] if known[-1] - base < 5 else base
    until = until or (known[-1] if known[-1] > base else 2 * base - known[known.index(base) - 1])
    if until <= base:
        raise InputError(
            f"{until} overlaps the training years, which end in {base}. "
            "A score on those says nothing of a forecast."
        )
    start = min((year for year in known if year < base), key=lambda year: abs(base - year - (until - base)))
    if until - base > MOST_PERIODS * (base - start):
        raise InputError(
            f"{until} is past the limit of {MOST_PERIODS} times the training period, {start}–{base}."
        )
    return start, base, until


def _cautions(zones: Zones, model: ZoneModel) -> list[str]:
    variables, notes = model.variables, []
    if not variables.located.any():
        notes.append("With no coordinates (x and y, or lon and lat), access and growth nearby were not used.")
    elif lost := int((~variables.located).sum()):
        notes.append(
            f"Taken as average in access and growth nearby, having no coordinates: {counted(lost, 'zone')}."
        )
    if zones.area is None and variables.located.any():
        notes.append("With no area column, areas were judged from the distances between zones.")
    elif zones.area is not None and (lacking := ~(zones.area > 0)).any():
        notes.append(f"Given the median area, having none: {listed(zones.names[lacking])}.")
    if late := [name for name in zones.covariates if name not in variables.covariates]:
        notes.append(f"Left out, being dated after training starts: {listed(late)}.")
    if undated := [name for name, dates in zones.covariates.items() if 0 in dates]:
        notes.append(f"Taken as known in {model.start}, having no year in their names: {listed(undated)}.")
    if blank := [name for name, dates in zones.covariates.items() if np.isnan(list(dates.values())).any()]:
        notes.append(f"Blank cells were taken as average in {listed(blank)}.")
    return notes + [f"The data cannot identify {name!r}: {why}." for name, why in model.unidentified.items()]
