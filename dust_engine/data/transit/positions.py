"""Vehicle positions from tables and GTFS-realtime snapshots, in one order whatever the files' own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.dates import read_times
from dust_engine.data.header import Column
from dust_engine.data.table import Table, read_table
from dust_engine.data.transit.columns import coordinates_in, frame_of, names_in
from dust_engine.data.transit.feed import FIELDS, read_feed
from dust_engine.data.wording import counted
from dust_engine.errors import InputError
from dust_engine.recording import Understood

UTC = Clock(True, 1, ((0, 0),))


def read_positions(
    tables: Sequence[Path], feeds: Sequence[Path], columns: Mapping[str, Column], date_order: str
) -> tuple[pd.DataFrame, Clock, list[str], tuple[Understood, ...]]:
    """Every row, under `FIELDS`, with its clock, notes and columns."""
    understood: tuple[Understood, ...] = ()
    parts, clocks, notes = [], [], []
    for path in tables:
        table = read_table(path, columns)
        fixes, clock = fixes_of_table(table, date_order)
        parts.append(fixes)
        clocks.append(clock)
        notes += table.notes
        understood += table.understood({"latitude": "degrees", "longitude": "degrees"})
    snapshots = [read_feed(path) for path in feeds]
    if rows := [row for vehicles, _ in snapshots for row in vehicles]:
        parts.append(fixes_of_feed(rows))
        clocks.append(UTC)
    if others := sum(others for _, others in snapshots):
        notes.append(
            f"Skipped {counted(others, 'feed entity', 'feed entities')} other than vehicle positions."
        )
    if not parts:
        raise InputError(f"{feeds[0].name} holds no vehicle positions. Give the VehiclePositions feed.")
    if len({(clock.dated, bool(clock.offsets)) for clock in clocks}) > 1:
        raise InputError("Some position files give a time zone and others do not. Write all times one way.")
    written = [clock for clock in clocks if not clock.per_second] or clocks
    offsets = tuple(sorted({offset for clock in written for offset in clock.offsets}))
    clock = Clock(written[0].dated, written[0].per_second, offsets)
    return pd.concat(parts, ignore_index=True), clock, notes, understood


def fixes_of_table(table: Table, date_order: str) -> tuple[pd.DataFrame, Clock]:
    if not {"vehicle", "trip"} & set(table.cells):
        raise InputError(
            f"{table.name} has no column that says which bus is which, such as vehicle_id or trip_id. "
            "Set data.vehicle to its heading."
        )
    times, clock = read_times(table, "time", date_order)
    names = {key: names_in(table, key) for key in FIELDS[3:]}
    names["vehicle"] = np.where(names["vehicle"] == "", names["trip"], names["vehicle"])
    return frame_of({"time": times, **coordinates_in(table), **names}), clock


def fixes_of_feed(rows: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=FIELDS).astype(dict.fromkeys(FIELDS[3:], object))


def tidied(fixes: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """One complete row for each vehicle and time, in order of time, and how many were set aside for what."""
    missing = fixes[["time", "latitude", "longitude"]].isna().any(axis=1) | (fixes["vehicle"] == "")
    missing |= (fixes["latitude"] == 0) & (fixes["longitude"] == 0)  # a receiver with no fix
    complete = fixes[~missing].sort_values(["time", "vehicle", "trip", "latitude", "longitude", "route"])
    distinct = complete.drop_duplicates(["time", "vehicle", "latitude", "longitude"])
    single = distinct.drop_duplicates(["time", "vehicle"])
    return single.reset_index(drop=True), {
        "with no time, bus or position": int(missing.sum()),
        "repeated": len(complete) - len(distinct),
        "with a second position for one bus and time": len(distinct) - len(single),
    }
