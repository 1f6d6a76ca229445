"""Files of counts: how many people passed each camera in each hour."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from dust_engine.clock import Clock
from dust_engine.data.count_file import CountFile, CountSettings, read_count_file
from dust_engine.data.count_hours import HOUR, describe_gaps
from dust_engine.data.ordering import number_ids, sort_rows
from dust_engine.data.packaged import credit
from dust_engine.data.table import relabelled
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.recording import Recording

MOST_CAMERAS = 300
MOST_CLASHES = 0.2  # a larger share of repeated hours means that a column was misunderstood
METRES_A_DEGREE = 111_195


@dataclass(frozen=True)
class Counts(Recording):
    """Times are the starts of hours."""

    places: np.ndarray = field(kw_only=True)  # [id, 2] metres east and north; NaN where unknown
    credit: str = field(default="", kw_only=True)


def read_counts(paths: Sequence[Path], data: CountSettings) -> Counts:
    """Join files in long or wide layout. Any of them may instead list the cameras' coordinates."""
    every_file = [read_count_file(Path(path), data) for path in paths]
    files = [file for file in every_file if len(file.rows)]
    if not files:
        if any(file.has_counts for file in every_file):
            raise InputError("No count lies between data.start and data.end.")
        raise InputError(
            f"{listed([file.name for file in every_file])} says where cameras are, but holds no counts. "
            "Add a file of counts with another --data."
        )
    notes = [note for file in every_file for note in file.notes]
    times, counts = (np.concatenate([file.rows[key] for file in files]) for key in ("time", "count"))
    cameras = _same_names_merged(union_categoricals([file.rows["camera"] for file in files]), notes)
    ids, labels = number_ids(cameras, times)
    if len(labels) > MOST_CAMERAS:
        raise InputError(
            f"The files name {len(labels):,} cameras, past the limit of {MOST_CAMERAS}. "
            "Check that data.camera is the column of their names."
        )
    clock = _joint_clock(files, times, data.zone)
    order = _without_repeats(files, times, ids, counts, labels, notes)
    times, ids = times[order], ids[order].astype(np.int64)
    summary = (
        f"Read {counted(len(order), 'hourly count')} at {counted(len(labels), 'camera')}, from "
        f"{clock.shown(times[0])} to {clock.shown(times[-1])}, in {', '.join(file.name for file in files)}."
    )
    notes += describe_gaps(times, ids, clock)
    places = _places(every_file, labels, notes)
    credits = " ".join(sorted({credit(Path(path)) for path in paths} - {""}))
    report = tuple(filter(None, (summary, credits, *notes)))
    columns = tuple(column for file in every_file for column in file.columns)
    return Counts(
        times, ids, counts[order, None], labels, report, clock=clock, columns=columns, places=places,
        credit=credits,
    )  # fmt: skip


def _plain(names: pd.Index) -> pd.Index:
    return names.str.casefold().str.replace(r"\s+", " ", regex=True)


def _same_names_merged(cameras: pd.Categorical, notes: list[str]) -> pd.Categorical:
    cameras = cameras.remove_unused_categories()
    names = pd.Series(cameras.categories)
    first = names.groupby(_plain(cameras.categories).to_numpy()).transform("min")
    if len(respelled := names[names != first]):
        notes.append(f"Took names that differ only in case or spacing as one camera: {listed(respelled)}.")
    return relabelled(cameras, first)


def _joint_clock(files: Sequence[CountFile], times: np.ndarray, zone: str) -> Clock:
    first = files[0]
    for file in files:
        if (file.clock.dated, bool(file.clock.offsets)) != (first.clock.dated, bool(first.clock.offsets)):
            raise InputError(
                f"{first.name} and {file.name} cannot share a clock: only one of them has dates, or a time "
                "zone. Write their times in the same way."
            )
    if ((times - times[0]) % HOUR).any():
        raise InputError(
            "The hours of these counts do not line up: their time zones differ by part of an hour."
        )
    if not first.clock.offsets:
        if zone:
            raise InputError("data.zone is for times in UTC, but these are on the local clock. Leave it out.")
        return first.clock
    if not zone:
        local = np.concatenate([file.clock.local(file.rows["time"].to_numpy()) for file in files])
        return first.clock.with_offsets(times, local - times)
    try:
        return first.clock.in_zone(zone, np.unique(times))
    except KeyError, ValueError, OSError:
        raise InputError(f"data.zone must be a time zone such as Europe/London, not {zone!r}.") from None


def _without_repeats(
    files: Sequence[CountFile],
    times: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    labels: np.ndarray,
    notes: list[str],
) -> np.ndarray:
    """The rows in order of time and camera, with the first of each repeated hour."""
    order, repeats = sort_rows(times, ids, len(labels))
    later = order[repeats]
    differs = counts[later] != counts[order[repeats - 1]]
    if not differs.all():
        first = _place(files, later[~differs].min())
        notes.append(f"Set aside {counted(int((~differs).sum()), 'exact repeat')} (first: {first}).")
    if differs.any():
        row = later[differs].min()
        if differs.sum() > MOST_CLASHES * len(order) and len(np.unique(times[later[differs]])) > 1:
            raise InputError(
                f"{_place(files, row)}: {quoted(labels[ids[row]])} already has another count for this hour, "
                f"as in {counted(int(differs.sum()), 'case')} in all. If a column tells them apart, name "
                "it with data.camera or data.hour; if they are directions, add them up."
            )
        notes.append(
            f"Set aside {counted(int(differs.sum()), 'second count')} for a repeated hour, as when clocks go "
            f"back, and kept the earlier row (first: {_place(files, row)})."
        )
    return np.delete(order, repeats)


def _place(files: Sequence[CountFile], row: int) -> str:
    for file in files:
        if row < len(file.rows):
            break
        row -= len(file.rows)
    return f"{file.name}, line {file.rows['line'].iloc[row]}"


def _places(files: Sequence[CountFile], labels: np.ndarray, notes: list[str]) -> np.ndarray:
    given = [file.places for file in files if len(file.places)]
    if not given:
        return np.full((len(labels), 2), np.nan)
    table = pd.concat(given)
    table.index = _plain(table.index)
    table, names = table[~table.index.duplicated()], _plain(pd.Index(labels, dtype="str"))
    degrees = table.reindex(names).to_numpy()
    if (unplaced := np.isnan(degrees[:, 0])).any():
        notes.append(f"No coordinates were given for {listed(labels[unplaced])}.")
    if spare := int((~table.index.isin(names)).sum()):
        notes.append(f"{counted(spare, 'camera')} with coordinates had no counts.")
    # A town is small enough to be flat. The first camera listed is the origin.
    origin = table.to_numpy()[0]
    offsets = (degrees - origin + 180) % 360 - 180
    return offsets * METRES_A_DEGREE * [np.cos(np.radians(origin[1])), 1]
