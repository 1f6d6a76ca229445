"""A forecast from a person's tables: all in one, or with the observations and coordinates apart."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.assessment.forecast import Forecast
from dust_engine.data.header import Column
from dust_engine.data.table import Table
from dust_engine.data.table_set import Wanted, amounts, ids, matched, read_tables, refuse_duplicates
from dust_engine.data.wording import listed, quoted
from dust_engine.errors import InputError

HEADINGS = {
    "tract": "tract, tract id, geoid, zone, zone id, taz, area code, id",
    "base": "base, base year, baseline",
    "observed": "observed, actual, observation",
    "predicted": "predicted, forecast, prediction, simulated, predicted 1, predicted1",
    "run": "run, run id, member, replicate, seed",
    "x": "x, easting",
    "y": "y, northing",
    "longitude": "lon, longitude, lng, long",
    "latitude": "lat, latitude",
}
PLACES = ("x", "y", "longitude", "latitude")
_RUN_COLUMN = re.compile(r"predicted[ _]?\d{1,3}", re.IGNORECASE)  # four digits would be a year


def read_forecast(paths: Sequence[Path], chosen: Mapping[str, str]) -> tuple[Forecast, list[str]]:
    """`chosen` gives a file's own headings. Also returns notes on how the files were read."""
    tables = read_tables(paths, _wanted(chosen))
    predictions = tables["forecast"]
    of_row, tracts = pd.factorize(ids(predictions, "tract"))
    runs = _runs(predictions, of_row, tracts)

    def by_tract(key: str, names: Sequence[str]) -> np.ndarray | None:
        holders = [tables[name] for name in names if name in tables and key in tables[name].cells]
        if not holders:
            return None
        table = holders[0]
        if table is predictions:
            return _once_each(table, key, _values(table, key), of_row, len(tracts))
        refuse_duplicates(table, "tract")
        known = ids(table, "tract")
        if key not in PLACES:
            matched(table, "tract", tracts, predictions.name)
        values = np.empty(len(tracts))
        values[of_row] = _values(table, key)[matched(predictions, "tract", known, table.name)]
        return values

    base, observed = (by_tract(key, ("observations", "forecast")) for key in ("base", "observed"))
    if base is None or observed is None:
        key = "base" if base is None else "observed"
        raise InputError(
            f"{predictions.name} has no column {quoted(chosen.get(key) or key)}. It has "
            f"{listed(predictions.headings.values(), 20)}. Set --{key} to the name that its header uses."
        )
    forecast = Forecast(tracts, base, observed, runs)
    for pair in PLACES[2:], PLACES[:2]:
        x, y = (by_tract(key, ("coordinates", "positions", "observations", "forecast")) for key in pair)
        if x is not None and y is not None and np.isfinite(x + y).any():
            degrees = pair == PLACES[2:]
            if degrees and ((np.abs(x) > 360) | (np.abs(y) > 90)).any():
                raise InputError(
                    "The longitudes and latitudes are not in degrees. Call those columns x and y."
                )
            forecast = replace(forecast, x=x, y=y, degrees=degrees)
            break
    unmapped = ["There is no error map, which needs the columns x and y, or lon and lat."]
    return forecast, tables.notes + unmapped * (forecast.x is None)


def _wanted(chosen: Mapping[str, str]) -> dict[str, Wanted]:
    def columns(required: Sequence[str], optional: Sequence[str]) -> dict[str, Column]:
        return {
            key: Column(
                (chosen[key],) if chosen.get(key) else tuple(HEADINGS[key].split(", ")),
                f"--{key}" * (key in chosen), required=key in required, numeric=key not in ("tract", "run"),
            )
            for key in (*required, *optional)
        }  # fmt: skip

    return {
        "forecast": Wanted(
            columns(("tract", "predicted"), ("base", "observed", "run", *PLACES)), keep_others=True
        ),
        "observations": Wanted(columns(("tract", "observed"), ("base", *PLACES)), required=False),
        "coordinates": Wanted(columns(("tract", *PLACES[2:]), ()), required=False),
        "positions": Wanted(columns(("tract", *PLACES[:2]), ()), required=False),
    }


def _runs(table: Table, of_row: np.ndarray, tracts: np.ndarray) -> np.ndarray:
    """[run, tract] from a row for each tract and run, or from a column for each run."""
    if "run" not in table.cells:
        refuse_duplicates(table, "tract")
        keys = ["predicted"]
        if re.fullmatch(r"predicted[ _]?1", table.headings["predicted"], re.IGNORECASE):
            keys += [key for key in table.headings if _RUN_COLUMN.fullmatch(key)]
        return np.array([_values(table, key) for key in keys])
    refuse_duplicates(table, "tract", "run")
    run, names = pd.factorize(ids(table, "run"))
    if (short := np.bincount(run) < len(tracts)).any():
        lacking = np.delete(tracts, of_row[run == short.argmax()])
        raise InputError(
            f"{table.name} has unmatched tracts: run {quoted(names[short.argmax()])} has no row for "
            f"{listed(lacking)}. Every run needs the same tracts."
        )
    runs = np.empty((len(names), len(tracts)))
    runs[run, of_row] = _values(table, "predicted")
    return runs


def _values(table: Table, key: str) -> np.ndarray:
    values = amounts(table, key, signed=key in PLACES, blanks=True)
    if key not in PLACES and (blank := np.isnan(values)).any():
        row = int(blank.argmax())
        raise InputError(
            f"{table.name}, line {table.cells.index[row]}, column {quoted(table.headings[key])} is blank, so "
            f"tract {quoted(ids(table, 'tract')[row])} is unmatched. Fill it in, or leave the tract out."
        )
    return values


def _once_each(table: Table, key: str, values: np.ndarray, of_row: np.ndarray, count: int) -> np.ndarray:
    """[tract] a value that each of a tract's rows repeats."""
    first, given = np.full(count, np.nan), np.flatnonzero(~np.isnan(values))
    tracts, rows = np.unique(of_row[given], return_index=True)
    first[tracts] = values[given[rows]]
    table.refuse(
        key, np.abs(values - first[of_row]) > 0, "differs from this tract's value in an earlier run."
    )
    return first
