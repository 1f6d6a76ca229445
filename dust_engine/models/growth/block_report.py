"""A forecast by the block model, year by year."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dust_engine.analysis import Progress
from dust_engine.assessment.scores import band
from dust_engine.errors import InputError
from dust_engine.models.growth.dynamics import GrowthDynamics
from dust_engine.models.growth.estimation import Estimates
from dust_engine.models.growth.history import MOST_YEARS
from dust_engine.models.growth.outlook import Outlook, look_ahead
from dust_engine.models.growth.region import Behaviour, Records, Region
from dust_engine.models.growth.simulation import Simulator
from dust_engine.models.growth.tract_report import TractForecast, tract_report
from dust_engine.report import Plot, Report, Series, Table

USUAL_YEARS = 10


def block_report(
    records: Records, behaviour: Behaviour, found: Estimates, model: GrowthDynamics, seed: int,
    progress: Progress,
    until: int = 0, total: float = 0, runs: int = 30,
) -> Report:  # fmt: skip
    region = records.region
    stated = max([region.year, *region.controls])
    until = until or max(records.observed, default=stated if stated > region.year else stated + USUAL_YEARS)
    if until <= region.year:
        raise InputError(
            f"{until} overlaps the training years, which end in {region.year}. Choose a later year."
        )
    if until > region.year + MOST_YEARS:
        raise InputError(
            f"{until} is past the limit of {MOST_YEARS} years after the base year, {region.year}."
        )
    if total:
        shares = np.maximum(region.control(until, model.growth), 1e-9)
        region = replace(region, controls={until: np.rint(total * shares / shares.sum())})
    simulator = Simulator(region, behaviour, model.growth, model.vacancy)
    outlook = look_ahead(simulator, until - region.year, runs, model.appeal_spread, seed, progress)
    low, high = np.stack([band(year) for year in outlook.runs.transpose(1, 0, 2)], axis=1)
    report = tract_report(
        TractForecast(
            region.tracts, region.year, outlook.tracts[0], until, outlook.tracts[-1], low[-1], high[-1],
            records.observed.get(until), region.tract_places, region.degrees, runs=outlook.runs[:, -1],
        )
    )  # fmt: skip
    years = np.arange(region.year, until + 1)
    tracts = {"year": years.repeat(len(region.tracts)), "tract": np.tile(region.tracts, len(years))}
    tracts |= {"households": outlook.tracts.ravel(), "low": low.ravel(), "high": high.ravel()}
    report.parts += [
        _trajectories(records, years, outlook, low, high),
        Table("Coefficients", "coefficients", found.table(), "Give it with the rest to reuse it."),
        Table("Tracts by year", "tracts-by-year", pd.DataFrame(tracts), "Households, with 90% bands."),
        Table("Blocks by year", "blocks-by-year", _blocks(region, years, outlook), "Means of the runs."),
    ]
    report.figures |= {"unplaced": float(outlook.unplaced[-1]), "unidentified": found.unidentified}
    if outlook.unplaced.any():
        report.sentence += (
            f" From {years[outlook.unplaced.astype(bool).argmax()]} zoning leaves too few dwellings: "
            f"{outlook.unplaced[-1]:,.0f} households are unplaced in {until}."
        )
    if until > stated and not total:
        report.notes.append(
            f"No control total is given after {stated}, so households grow {model.growth:.1%} a year."
        )
    report.notes.append(
        "The forecast gives no place a constant of its own. "
        "Its bands allow each tract a hidden appeal with a "
        f"standard deviation of {model.appeal_spread:g}; without that, "
        f"{outlook.declining:.0%} of tracts decline in a run."
    )
    report.notes = found.warnings + report.notes + found.notes + records.notes
    return report


def _trajectories(
    records: Records, years: np.ndarray, outlook: Outlook, low: np.ndarray, high: np.ndarray
) -> Plot:
    order, series = np.argsort(outlook.tracts[-1] - outlook.tracts[0]), []
    seen = {year: counts for year, counts in records.observed.items() if year <= years[-1]}
    for tract in dict.fromkeys(order[[-1, 0]]):
        name = f"Tract {records.region.tracts[tract]}"
        series.append(Series(name, years, outlook.tracts[:, tract], low=low[:, tract], high=high[:, tract]))
        if seen:
            counts = np.array([counts[tract] for counts in seen.values()])
            series.append(Series(f"{name}, observed", np.array(list(seen)), counts, "points", "observed"))
    explanation = "The tracts forecast to gain most and least, with 90% bands."
    return Plot("Two tracts, year by year", "Year", "Households", series, explanation)


def _blocks(region: Region, years: np.ndarray, outlook: Outlook) -> pd.DataFrame:
    *homes, dwellings, log_price = outlook.blocks.transpose(1, 0, 2).reshape(len(region.segments) + 2, -1)
    return pd.DataFrame({
        "year": years.repeat(len(region.blocks)), "block": np.tile(region.blocks, len(years)),
        "tract": np.tile(region.tracts[region.tract_of], len(years)),
        **{f"households {name}": part.round(2) for name, part in zip(region.segments, homes, strict=True)},
        "units": dwellings.round(2), "price": np.exp(log_price),
    })  # fmt: skip
