"""Reading a city from a person's tables."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dust_engine.data.table import Table
from dust_engine.data.table_set import (
    TableSet,
    Wanted,
    amounts,
    ids,
    label,
    matched,
    number,
    read_tables,
    refuse_duplicates,
)  # fmt: skip
from dust_engine.data.wording import listed, quoted
from dust_engine.models.land_use import assembly
from dust_engine.models.land_use.assembly import inconsistent
from dust_engine.models.land_use.city import FLOORSPACE, KINDS, TRANSPORTABLE, City, Region, Survey


def _optional(*names: str) -> dict:
    return {name: number(name, required=False) for name in names}


_ZONE, _SECTOR = label("zone", "zone id"), label("sector", "sector id")
WANTED = {
    "zones": Wanted({"zone": _ZONE, **_optional("x", "y")}),
    "sectors": Wanted(
        {"sector": _SECTOR, "kind": label("kind"), "beta": number("beta")}
        | _optional("lambda", "alpha", "sigma", "value_added")
    ),
    "demand": Wanted(
        {"consumer": label("consumer"), "input": label("input"), "min": number("min")}
        | _optional("span", "delta", "omega")
        | {"substitute_group": label("substitute_group", required=False)}
    ),
    "zone_sector": Wanted(
        {"zone": _ZONE, "sector": _SECTOR, "exogenous": number("exogenous")}
        | _optional("year", "observed", "rent", "attractor", "supply", "exogenous_demand", "value_added")
    ),
    "travel": Wanted(
        {"origin": label("origin"), "destination": label("destination"), "disutility": number("disutility")}
        | _optional("cost", "year")
        | {"sector": label("sector", required=False)}
    ),
    "uncertain": Wanted(
        {"parameter": label("parameter"), "low": number("low"), "high": number("high")}, required=False
    ),
}


def read_own_tables(files: Sequence[Path]) -> Region:
    tables = read_tables(files, WANTED)
    for name, key in ("zones", "zone"), ("sectors", "sector"):
        refuse_duplicates(tables[name], key)
    zones, sectors = tuple(ids(tables["zones"], "zone")), tuple(ids(tables["sectors"], "sector"))
    assembly.check_size(len(zones), len(sectors))
    kinds, of_sectors = _sectors(tables["sectors"])
    demands, terms = _demands(tables, sectors)
    travel_years, disutility, cost, matrices = _travel(tables, zones, sectors, kinds)
    placed = {"x", "y"} <= set(tables["zones"].cells)
    if placed:
        places = np.column_stack([amounts(tables["zones"], axis, signed=True) for axis in "xy"])
    else:
        places = assembly.layout(disutility[0])
    blank = np.zeros((len(sectors), len(zones)))
    city = City(
        zones, places, sectors, kinds, demands, np.concatenate([of_sectors, terms]), exogenous=blank,
        exogenous_demand=blank, rent=blank * np.nan, attractor=blank + 1, supply=blank * np.nan,
        value_added=blank + _column(tables["sectors"], "value_added", 0)[:, None], disutility=disutility[0],
        cost=cost[0], matrices=matrices, placed=placed,
    )  # fmt: skip
    surveys, trips = [], list(zip(disutility, cost, strict=True))
    for year, given in _years(tables, city, travel_years):
        observed = given.pop("observed")
        # A blank keeps the value of the year before.
        kept: dict[str, Any] = {
            key: np.where(np.isnan(cells), getattr(city, key), cells) for key, cells in given.items()
        }
        now = trips[max(int(travel_years.searchsorted(year, "right")) - 1, 0)]
        city = replace(city, **kept, disutility=now[0], cost=now[1])
        if (lacking := np.isnan(city.rent) & city.cells & (kinds == FLOORSPACE)[:, None]).any():
            name = tables["zone_sector"].name
            raise inconsistent(f"{name} gives no rent for {listed(city.cell_names(lacking))}.")
        surveys.append(Survey(year, replace(city, rent=np.nan_to_num(city.rent)), observed))
    base = surveys[0].city
    ranges = _ranges(tables["uncertain"], base) if "uncertain" in tables else base.parameters
    surveys = [survey._replace(city=replace(survey.city, ranges=ranges)) for survey in surveys]
    return Region(surveys, tables.notes)


def _column(table: Table, key: str, usual: float) -> np.ndarray:
    if key not in table.cells:
        return np.full(len(table.cells), float(usual))
    return np.nan_to_num(amounts(table, key, blanks=True), nan=usual)


def _sectors(table: Table) -> tuple[np.ndarray, np.ndarray]:
    written = pd.Index(ids(table, "kind"), dtype="str").str.casefold().str.replace(r"[\s_-]", "", regex=True)
    kinds = pd.Index(KINDS).get_indexer(written)
    table.refuse("kind", kinds < 0, f"is not one of: {', '.join(KINDS)}.")
    beta = _column(table, "beta", np.nan)
    table.refuse("kind", np.isnan(beta) & (kinds == TRANSPORTABLE), "needs a beta, which is blank.")
    others = (_column(table, key, usual) for key, usual in (("lambda", 1), ("alpha", 1), ("sigma", 0)))
    return kinds, np.concatenate([np.nan_to_num(beta), *others])


def _demands(tables: TableSet, sectors: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    table = tables["demand"]
    consumers, inputs = (
        matched(table, key, sectors, tables["sectors"].name) for key in ("consumer", "input")
    )
    refuse_duplicates(table, "consumer", "input")
    groups = np.full(len(inputs), -1)
    if "substitute_group" in table.cells:
        named = table.text("substitute_group").codes.astype(np.int64)
        groups[named >= 0] = pd.factorize((consumers * len(named) + named)[named >= 0])[0]
    others = (_column(table, key, usual) for key, usual in (("span", 0), ("delta", 0), ("omega", 1)))
    terms = np.array([amounts(table, "min"), *others])
    return assembly.in_groups(np.column_stack([consumers, inputs, groups]), terms)


def _row_years(table: Table) -> np.ndarray:
    if "year" not in table.cells:
        return np.zeros(len(table.cells), np.int64)
    years = amounts(table, "year", whole=True).astype(np.int64)
    table.refuse(
        "year", years - years.min() > assembly.MOST_YEARS, f"is over {assembly.MOST_YEARS} years on."
    )
    return years


def _travel(
    tables: TableSet, zones: tuple[str, ...], sectors: tuple[str, ...], kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Years, [year, matrix, origin, destination] disutility and cost, and each sector's matrix."""
    table = tables["travel"]
    ends = [matched(table, key, zones, tables["zones"].name) for key in ("origin", "destination")]
    refuse_duplicates(
        table, *(key for key in ("origin", "destination", "sector", "year") if key in table.cells)
    )
    years, year = np.unique(_row_years(table), return_inverse=True)
    whose = np.full(len(year), -1)
    if "sector" in table.cells:
        whose = matched(table, "sector", sectors, tables["sectors"].name, blanks=True)
    owners, matrix = np.unique(whose, return_inverse=True)
    assembly.check_size(len(zones), len(sectors), len(years) * len(owners))
    matrices = pd.Index(owners).get_indexer(np.arange(len(sectors)))
    for sector in ((matrices < 0) & (kinds == TRANSPORTABLE) & (owners[0] >= 0)).nonzero()[0]:
        raise inconsistent(f"{table.name} has no trips for sector {quoted(sectors[sector])}.")
    trips = np.full((2, len(years), len(owners), len(zones), len(zones)), np.nan)
    cost = amounts(table, "cost") if "cost" in table.cells else np.zeros(len(year))
    trips[:, year, matrix, ends[0], ends[1]] = amounts(table, "disutility"), cost
    if len(gaps := np.argwhere(np.isnan(trips[0, 0]))):
        owner, origin, destination = gaps[0]
        raise inconsistent(
            f"{table.name} has no trip from {quoted(zones[origin])} to {quoted(zones[destination])}"
            + f" for {quoted(sectors[owners[owner]])}" * bool(owners[owner] >= 0)
            + f". It needs every pair of zones, each with itself too, and lacks {len(gaps):,}."
        )
    for later in range(1, len(years)):
        trips[:, later] = np.where(np.isnan(trips[:, later]), trips[:, later - 1], trips[:, later])
    return years, trips[0], trips[1], np.maximum(matrices, 0)


def _years(tables: TableSet, city: City, travel_years: np.ndarray) -> list[tuple[int, dict[str, np.ndarray]]]:
    """Each year's [sector, zone] columns, NaN where blank. A change of travel makes a year too."""
    table = tables["zone_sector"]
    zone = matched(table, "zone", city.zones, tables["zones"].name, every=True)
    sector = matched(table, "sector", city.sectors, tables["sectors"].name)
    refuse_duplicates(table, *(key for key in ("zone", "sector", "year") if key in table.cells))
    written = _row_years(table)
    if len(travel_years) > 1 and "year" not in table.cells:
        raise inconsistent(f"{tables['travel'].name} has several years, and {table.name} has no year column.")
    years = np.union1d(written, travel_years[1:][travel_years[1:] > written.min()])
    keys = ("exogenous", "observed", "rent", "attractor", "supply", "exogenous_demand", "value_added")
    cells = np.full((len(years), len(keys), *city.exogenous.shape), np.nan)
    built = city.kinds[sector] == FLOORSPACE
    for place, key in enumerate(keys):
        values = _column(table, key, np.nan)
        if key in ("rent", "supply"):
            values[~built & (values == 0)] = np.nan
            if key in table.cells:
                table.refuse(key, ~built & (values > 0), "is inconsistent: only floorspace has one.")
        elif key == "exogenous":
            table.refuse(key, built & (values > 0), "is inconsistent: floorspace has a supply instead.")
        cells[years.searchsorted(written), place, sector, zone] = values
    return [
        (int(year), dict(zip(keys, given, strict=True))) for year, given in zip(years, cells, strict=True)
    ]


def _ranges(table: Table, city: City) -> dict[str, tuple[float, float]]:
    refuse_duplicates(table, "parameter")
    example = next(iter(city.parameters), "beta.retail")
    known = f"the city's parameters, which have names such as {example}"
    places = matched(table, "parameter", city.coefficient_names, known)
    low, high, nominal = amounts(table, "low"), amounts(table, "high"), city.coefficients[places]
    table.refuse("high", high <= low, "is not above its low.")
    table.refuse(
        "parameter", (nominal < low) | (nominal > high), "is inconsistent: its value is outside this range."
    )
    inelastic = np.zeros(len(city.coefficients), bool)
    city.part("span", inelastic)[:] = city.kinds[city.demands[:, 1]] != FLOORSPACE
    table.refuse("parameter", inelastic[places], "is inconsistent: only floorspace demand is elastic.")
    return {city.coefficient_names[at]: (float(low[row]), float(high[row])) for row, at in enumerate(places)}
