"""A region from a person's tables of blocks, households and past events."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError
from dust_engine.models.growth.covariates import WHY_NOT, covariate
from dust_engine.models.growth.history import MOST_YEARS, log_prices, read_past, years_of
from dust_engine.models.growth.region import CONSTANT, OCCUPANCY, PRICE, RICH, Records, Region, Stock

MOST_BLOCKS, MOST_SEGMENTS, MOST_COVARIATES, MOST_DWELLINGS = 500_000, 20, 30, 50_000_000
_BLOCK, _TRACT, _SEGMENT = label("block", "block id"), label("tract", "tract id"), label("segment")
_YEAR, _ORDER, _UNITS = number("year"), number("order", required=False), number("units", "dwellings")
_PRICES = {"price": number("price", required=False), "log_price": number("log price", "lp", required=False)}
_BASE_YEAR = {"year": number("year", required=False)}
_PLACES = {
    "x": number("x", required=False), "y": number("y", required=False),
    "lon": number("lon", "longitude", required=False), "lat": number("lat", "latitude", required=False),
}  # fmt: skip
_BLOCKS = {"block": _BLOCK, "tract": _TRACT, "units": _UNITS, "capacity": number("capacity")}
_MOVES = {"from_block": label("from block", "from"), "to_block": label("to block", "to")}
_OPTIONAL = {
    "controls": {"year": _YEAR, "segment": _SEGMENT, "total": number("total")},
    "rates": {"segment": _SEGMENT, "rate": number("rate")},
    "moves": {"year": _YEAR, "order": _ORDER, "segment": _SEGMENT, **_MOVES},
    "projects": {"year": _YEAR, "order": _ORDER, "block": _BLOCK, "units": _UNITS},
    "prices": {"year": _YEAR, "block": _BLOCK, "price": number("price")},
    "observations": {
        "year": _YEAR, "tract": _TRACT, "households": number("households", "count"),
        "sd": number("sd", required=False),
    },
    "coefficients": {"coefficient": label("coefficient"), "estimate": number("estimate")},
}  # fmt: skip
WANTED = {
    "blocks": Wanted(_BLOCKS | _PLACES | _PRICES | _BASE_YEAR, keep_others=True),
    "households": Wanted({"block": _BLOCK, "segment": _SEGMENT, "count": number("count", "households")}),
    **{name: Wanted(columns, required=False) for name, columns in _OPTIONAL.items()},
}


def holds_blocks(files: Sequence[Path]) -> bool:
    """Whether these are block tables, even incomplete ones, and not zone totals."""
    signs = {
        "block stock": Wanted({"block": _BLOCK, "tract": _TRACT, "units": _UNITS}, required=False),
        "block residents": Wanted(
            {"block": _BLOCK, "segment": _SEGMENT, "n": number("count")}, required=False
        ),
    }
    return bool(read_tables(files, signs))


def read_records(files: Sequence[Path]) -> Records:
    tables = read_tables(files, WANTED)
    region = _region(tables)
    controls = (
        _controls(tables["controls"], region, tables["households"].name) if "controls" in tables else {}
    )
    records = Records(replace(region, controls=controls))
    homes = region.stock.households.sum(axis=1)
    matching = [year for year, totals in controls.items() if (totals == homes).all()]
    dated = years_of(tables["blocks"])[:1].tolist() if "year" in tables["blocks"].cells else matching[:1]
    if "moves" in tables or "projects" in tables:
        read_past(records, tables, dated[0] if dated else None)
    else:
        later = [*controls, *(years_of(tables["observations"]) if "observations" in tables else ())]
        if not dated and later and not controls:
            raise InputError(f"{tables['blocks'].name} needs a year column, to say when its figures are of.")
        records.region = replace(records.region, year=int(dated[0] if dated else min(later, default=1) - 1))
    if table := tables.get("rates"):
        refuse_duplicates(table, "segment")
        segments = matched(table, "segment", region.segments, tables["households"].name, every=True)
        table.refuse("rate", (rates := amounts(table, "rate")) > 1, "is above 1. A rate is a share.")
        records.rates = rates[np.argsort(segments)]
    if table := tables.get("coefficients"):
        refuse_duplicates(table, "coefficient")
        values = amounts(table, "estimate", signed=True).tolist()
        records.coefficients = dict(zip(ids(table, "coefficient"), values, strict=True))
    if table := tables.get("observations"):
        _observe(records, table, tables["blocks"].name)
    sizes = counted(len(region.blocks), "block"), counted(len(region.tracts), "tract")
    records.notes.insert(0, f"Read {sizes[0]} in {sizes[1]}. The base year is {records.region.year}.")
    if len(region.segments) > 1:
        records.notes.append(f"The rich share is that of {quoted(region.segments[region.rich_segment])}.")
    records.notes += tables.notes
    return records


def _region(tables: TableSet) -> Region:
    blocks, households = tables["blocks"], tables["households"]
    refuse_duplicates(blocks, "block")
    refuse_duplicates(households, "block", "segment")
    names, (tract_of, tracts) = ids(blocks, "block"), pd.factorize(ids(blocks, "tract"))
    segment_of, segments = pd.factorize(ids(households, "segment"))
    dwellings, capacity = (amounts(blocks, key, whole=True).astype(np.int64) for key in ("units", "capacity"))
    others = [key for key in blocks.headings if key not in WANTED["blocks"].columns]
    for table, what, count, most in (
        (blocks, "blocks", len(names), MOST_BLOCKS),
        (blocks, "covariates", len(others), MOST_COVARIATES),
        (blocks, "dwellings", dwellings.sum(dtype=float), MOST_DWELLINGS),
        (households, "segments", len(segments), MOST_SEGMENTS),
    ):
        if count > most:
            raise InputError(f"{table.name} has {count:,.0f} {what}, past the limit of {most:,}.")
    blocks.refuse("units", dwellings > capacity, "is overfull: it is more than the block's capacity.")
    homes = np.zeros((len(segments), len(names)), np.int64)
    homes[segment_of, matched(households, "block", names, blocks.name)] = amounts(
        households, "count", whole=True
    )
    blocks.refuse(
        "units", homes.sum(axis=0) > dwellings, f"is overfull: {households.name} has more households."
    )
    if not homes.any():
        raise InputError(f"{households.name} has no households.")
    if "year" in blocks.cells:
        blocks.refuse("year", (years := years_of(blocks)) != years[0], "differs. Give the base year alone.")

    covariates = {}
    for key in others:
        if key in (RICH, PRICE, OCCUPANCY, CONSTANT, "adjustment"):
            raise InputError(f"{blocks.name}: the model works out {quoted(key)} itself. Remove or rename it.")
        if (values := covariate(blocks, key, tract_of)) is None:
            raise InputError(
                f"{blocks.name}, column {quoted(key)} is text or a place identifier, so it cannot be a "
                f"covariate. {WHY_NOT} Remove it."
            )
        covariates[key] = values
    axes = next((pair for pair in (("lon", "lat"), ("x", "y")) if set(pair) <= set(blocks.cells)), None)
    if axes is None:
        raise InputError(f"{blocks.name} needs the columns x and y, or lon and lat.")
    return Region(
        names, tracts, tract_of, np.column_stack([amounts(blocks, key, signed=True) for key in axes]),
        np.minimum(capacity, MOST_DWELLINGS), covariates, tuple(segments),
        Stock(homes, dwellings, log_prices(blocks)), 0, degrees=axes[0] == "lon",
    )  # fmt: skip


def _controls(table: Table, region: Region, of: str) -> dict[int, np.ndarray]:
    refuse_duplicates(table, "year", "segment")
    years, rows = np.unique(years_of(table), return_inverse=True)
    totals, stated = np.full((len(years), len(region.segments)), -1), amounts(table, "total")
    table.refuse("total", stated > MOST_DWELLINGS, f"is past the limit of {MOST_DWELLINGS:,}.")
    totals[rows, matched(table, "segment", region.segments, of)] = np.rint(stated)
    for row, segment in np.argwhere(totals < 0):
        raise InputError(f"{table.name} has no total for {quoted(region.segments[segment])} in {years[row]}.")
    return dict(zip(years.tolist(), totals, strict=True))


def _observe(records: Records, table: Table, of: str) -> None:
    refuse_duplicates(table, "year", "tract")
    region, years, counts = records.region, years_of(table), amounts(table, "households")
    table.refuse("year", years > region.year + MOST_YEARS, f"is over {MOST_YEARS} years after the base year.")
    tracts = matched(table, "tract", region.tracts, of)
    noise = amounts(table, "sd", blanks=True) if "sd" in table.cells else np.full(len(years), np.nan)
    for year in np.unique(years[years > region.year]).tolist():
        records.observed[year], records.noise[year] = both = np.full((2, len(region.tracts)), np.nan)
        both[:, tracts[years == year]] = counts[years == year], noise[years == year]
    if (early := years <= region.year).any():
        records.notes.append(
            f"{table.name}: {counted(int(early.sum()), 'row')} from {region.year} or before "
            "overlap the years "
            "that the model is fitted to, so they score nothing."
        )
