"""Zones' totals at several dates, and their covariates: a column for each year, or a row for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.data.table import Table
from dust_engine.data.table_set import (
    LARGEST,
    Wanted,
    amounts,
    ids,
    label,
    matched,
    number,
    read_tables,
    refuse_duplicates,
)  # fmt: skip
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.models.growth.covariates import WHY_NOT, covariate, names_a_place

FEWEST_ZONES, MOST_ZONES, MOST_COVARIATES = 20, 20_000, 40
UNDATED = 0
WIDE, LONG = "zone-by-zone", "year-by-year"
USUAL_VARIABLES = (
    "households",
    "hh",
    "population",
    "pop",
    "people",
    "persons",
    "residents",
    "total",
    "count",
    "",
)
ZONE_HEADINGS = (
    "zone", "zone id", "tract", "tract id", "geoid", "taz", "id", "code", "area code", "lsoa", "msoa",
    "block", "ward", "district", "municipality", "neighbourhood", "neighborhood", "county", "name",
)  # fmt: skip
AREA_UNITS = ("sqmi", "sq mi", "sqkm", "sq km", "km2", "km²", "m2", "ha", "acres")
_GEOGRAPHY = {
    "x": number("x", "easting", required=False),
    "y": number("y", "northing", required=False),
    "lon": number("lon", "longitude", "lng", "long", "intptlon", required=False),
    "lat": number("lat", "latitude", "intptlat", required=False),
    "area": number(
        "land area", "area", *(f"area {unit}" for unit in AREA_UNITS), "aland", "hectares", "acres",
        required=False,
    ),
    "capacity": number("capacity", required=False),
}  # fmt: skip
_YEAR = re.compile(r"(?<!\d)(?:1[89]|2[01])\d\d(?!\d)")


@dataclass
class Zones:
    names: np.ndarray
    totals: dict[int, np.ndarray]  # by year, in order
    variable: str = "households"  # what the totals count
    places: np.ndarray | None = None  # [zone, (x, y)], NaN where unknown
    degrees: bool = False
    area: np.ndarray | None = None
    capacity: np.ndarray | None = None  # in the unit of the totals
    covariates: dict[str, dict[int, np.ndarray]] = field(default_factory=dict)  # by year, or `UNDATED`
    notes: list[str] = field(default_factory=list)


@dataclass
class _Column:
    table: Table
    key: str
    rows: np.ndarray  # [zone] its row in the table, or −1

    def totals(self) -> np.ndarray:
        (values,), table = self.table.numbers(self.key, whole=True), self.table
        table.refuse(self.key, values < 0, "is negative.")
        table.refuse(self.key, values > LARGEST, f"is past the limit of {LARGEST:g}.")
        return self.of(values)

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[self.rows]


def read_zones(files: Sequence[Path], zone: str = "", variable: str = "", chosen: str = "") -> Zones:
    """`zone` and `variable` name columns, and `chosen` lists covariates. Each may be empty."""
    columns = {"zone": label(*([zone] if zone else ZONE_HEADINGS)), **_GEOGRAPHY}
    tables = read_tables(files, {
        WIDE: Wanted(columns, required=False, keep_others=True),
        LONG: Wanted(columns | {"year": number("year")}, required=False, keep_others=True),
    })  # fmt: skip
    if not tables:
        raise InputError(
            f"{listed(tables.unused)} has no column of zones, such as {quoted(zone or 'zone')}. "
            "Name it with the zone option."
        )
    names = pd.unique(ids(first := next(iter(tables.values())), "zone"))
    if not FEWEST_ZONES <= len(names) <= MOST_ZONES:
        raise InputError(
            f"{first.name} has {counted(len(names), 'zone')}. A forecast needs from {FEWEST_ZONES} "
            f"to {MOST_ZONES:,}."
        )
    series: dict[str, dict[int, _Column]] = {}
    for table in tables.values():
        _gather(series, table, names, first.name)
    geography = {key: next(iter(series.pop(key).values())) for key in _GEOGRAPHY if key in series}
    variable = _variable(series, variable, first.name)
    zones = Zones(names, _totals(series.pop(variable), names), variable or "total")
    _place(zones, geography)
    _describe(zones, series, [_split(name)[0] for name in chosen.split(",") if name.strip()])
    zones.notes += tables.notes
    return zones


def _split(heading: str) -> tuple[str, int]:
    year = _YEAR.search(heading)
    name = " ".join(re.findall(r"[^\W_]+", _YEAR.sub(" ", heading, 1).casefold()))
    return name, int(year[0]) if year else UNDATED


def _gather(series: dict[str, dict[int, _Column]], table: Table, names: np.ndarray, of: str) -> None:
    long = "year" in table.cells
    refuse_duplicates(table, "zone", *["year"] * long)
    zones = matched(table, "zone", names, of, every=True)
    years = amounts(table, "year", whole=True) if long else np.full(len(zones), UNDATED)
    if long:
        table.refuse("year", (years < 1) | (years > 9999), "is not a year.")
    for year in np.unique(years):
        rows = np.full(len(names), -1)
        rows[zones[years == year]] = np.flatnonzero(years == year)
        for key in [key for key in table.headings if key not in ("zone", "year")]:
            name, dated = _split(key)
            dates = series.setdefault(name, {})
            if (other := dates.get(when := dated or int(year))) and other.table is table and other.key != key:
                raise InputError(
                    f"{table.name}: {quoted(other.key)} and {quoted(key)} are the same. Remove one."
                )
            dates.setdefault(when, _Column(table, key, rows))


def _variable(series: dict[str, dict[int, _Column]], typed: str, file: str) -> str:
    dated = [name for name, dates in series.items() if len(dates.keys() - {UNDATED}) > 1]
    dated = [name for name in dated if not names_a_place(name)]
    if not dated:
        raise InputError(
            f"{file} needs totals at two dates or more, to learn how zones change: columns such as pop2000 "
            "and pop2010, or a year column."
        )
    if typed and _split(typed)[0] not in dated:
        raise InputError(f"{file} has no {quoted(typed)} at two dates. It has {listed(dated)}.")
    usual = [name for name in USUAL_VARIABLES if name in dated]
    if not typed and not usual and len(dated) > 1:
        raise InputError(f"{file} has {listed(dated)} at several dates. Choose one with the variable option.")
    return _split(typed)[0] if typed else (usual or dated)[0]


def _totals(dates: dict[int, _Column], names: np.ndarray) -> dict[int, np.ndarray]:
    totals = {}
    for year in sorted(dates.keys() - {UNDATED}):
        column, values = dates[year], dates[year].totals()
        if (blank := np.isnan(values)).all():
            continue
        if blank.any():
            row = column.rows[blank.argmax()]
            where = column.table.name + f", line {column.table.cells.index[row]}" * bool(row >= 0)
            raise InputError(
                f"{where}: {quoted(column.key)} has no total in {year} for {listed(names[blank])}."
            )
        if not values.any():
            raise InputError(f"{column.table.name}: {quoted(column.key)} is 0 in every zone in {year}.")
        totals[year] = values
    if len(totals) < 2:
        raise InputError(f"{column.table.name} needs totals at two dates or more, and the others are blank.")
    return totals


def _place(zones: Zones, geography: dict[str, _Column]) -> None:
    values = {
        key: column.of(amounts(column.table, key, signed=key not in ("area", "capacity"), blanks=True))
        for key, column in geography.items()
    }
    values = {key: column for key, column in values.items() if not np.isnan(column).all()}
    zones.area, zones.capacity = values.get("area"), values.get("capacity")
    for x, y in ("x", "y"), ("lon", "lat"):
        if x in values and y in values:
            zones.places, zones.degrees = np.column_stack([values[x], values[y]]), x == "lon"
    if zones.places is not None and zones.degrees and (np.abs(zones.places) > (360, 90)).any():
        raise InputError(f"{geography['lat'].table.name}: lon and lat must be degrees. Call others x and y.")


def _describe(zones: Zones, series: dict[str, dict[int, _Column]], chosen: list[str]) -> None:
    for name in set(chosen) - series.keys() - {"none"}:
        raise InputError(f"There is no covariate {quoted(name)}. The table has {listed(series, 12)}.")
    wanted = [name for name in series if not chosen or name in chosen]
    identifiers = []
    for name in wanted:
        read = {}
        for year, column in series[name].items():
            each = ids(column.table, "zone").astype(str)
            values = None if names_a_place(name) else covariate(column.table, column.key, each, blanks=True)
            if values is None:
                identifiers.append(column.key)
            elif not np.isnan(column.of(values)).all():
                read[year] = column.of(values)
        if read:
            zones.covariates[name] = read
        if len(zones.covariates) > MOST_COVARIATES:
            raise InputError(
                f"The limit is {MOST_COVARIATES} covariates. List some in the covariates option."
            )
    if identifiers and chosen:
        raise InputError(
            f"{quoted(identifiers[0])} identifies places, so it cannot be a covariate. {WHY_NOT}"
        )
    if identifiers:
        zones.notes.append(
            "Refused as covariates, being text or place identifiers: "
            f"{listed(dict.fromkeys(identifiers))}. {WHY_NOT}"
        )
