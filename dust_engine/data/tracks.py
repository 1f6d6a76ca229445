"""Track files: who was where, and when. Without the who, they are detections."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from dust_engine.clock import Clock
from dust_engine.data.examples import CREDIT, cache_folder
from dust_engine.data.ordering import number_ids, sort_rows, take_rows
from dust_engine.data.track_file import Reading, TrackFile, read_track_file
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError
from dust_engine.recording import Recording

SAMPLE_ROWS = 50_000  # for the speed
BANDS = 1 << 18
FASTEST = 12.0  # m/s; no crowd keeps this up, so its lengths are not in metres


def read_tracks(
    paths: Sequence[Path], columns: Mapping[str, str] | None = None, unit: str | None = None, **more: Any
) -> Recording:
    """Join files. The other arguments are the fields of a `Reading`."""
    if not paths:
        raise InputError("No track file was given.")
    how = Reading(columns or {}, unit, **more)
    files = [read_track_file(Path(path), how) for path in paths]
    times, x, y = (_joined([getattr(file, field) for file in files]) for field in ("times", "x", "y"))
    clock, named = _joint_clock(files), [file.people for file in files if file.people is not None]
    if 0 < len(named) < len(files):
        raise InputError("Some of these files have ids and some do not. Set data.id to none to use no ids.")
    if named:
        ids, labels = number_ids(named[0] if len(named) == 1 else union_categoricals(named), times)
        order, repeats = sort_rows(times, ids, len(labels))
        _refuse_clashes(files, order[repeats - 1], order[repeats], times, labels, ids, x, y)
    else:
        ids, labels = np.zeros(len(times), np.int8), np.empty(0, object)
        order, repeats = _by_place(times, x, y)
    notes = [note for file in files for note in file.notes]
    if len(repeats):
        first = _place(files, order[repeats].min())
        notes.append(f"Dropped {counted(len(repeats), 'exact repeat')} (first: {first}).")
        order = np.delete(order, repeats)

    times, ids, positions = take_rows(order, times, ids, [x, y])
    if unstated := [file.name for file in files if not file.units.length_stated]:
        if named and (speed := _fast_speed(times, ids, positions)) > FASTEST:
            raise InputError(
                f"{unstated[0]} states no unit of length, and in metres its people would move at "
                f"{speed:,.0f} m/s. Set data.unit to m, cm or mm."
            )
        if not any("in metres" in note for note in notes):
            notes.append("No unit of length is stated, so x and y are in metres (data.unit).")
    notes += [CREDIT] * any(Path(path).parent == cache_folder().resolve() for path in paths)
    what = counted(len(labels), "person", "people") if named else "anonymous detections"
    start, end = (clock.shown(t, True) if clock.dated else f"{t:.15g} s" for t in (times[0], times[-1]))
    names = ", ".join(file.name for file in files)
    summary = f"Read {counted(len(order), 'row')} of {what}, from {start} to {end}, in {names}."
    understood = tuple(column for file in files for column in file.columns)
    return Recording(times, ids, positions, labels, (summary, *notes), clock=clock, columns=understood)


def _refuse_clashes(
    files: Sequence[TrackFile],
    earlier: np.ndarray,
    later: np.ndarray,
    times: np.ndarray,
    labels: np.ndarray,
    ids: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
) -> None:
    clashes = (x[earlier] != x[later]) | (y[earlier] != y[later])
    if clashes.any():
        one, other = earlier[clashes][0], later[clashes][0]
        all_alike = len(labels) == 1 and clashes.sum() > 1
        advice = " If no row says who is who, set data.id to none." if all_alike else ""
        raise InputError(
            f"{_place(files, other)}: id {quoted(labels[ids[one]])} at {times[one]:.15g} s "
            f"already has a different position ({_place(files, one)}).{advice}"
        )


def _by_place(times: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order by time, x and y, and the places in it that repeat the row before them."""
    # Only rows in the same narrow band of x need the slow sort by three keys.
    low, span = x.min(), np.ptp(x) or 1
    order, ties = sort_rows(times, ((x - low) * ((BANDS - 1) / span)).astype(np.int32), BANDS)
    places = np.union1d(ties - 1, ties)
    rows = order[places]
    order[places] = rows[np.lexsort((y[rows], x[rows], times[rows]))]
    same = [column[order[ties]] == column[order[ties - 1]] for column in (x, y)]
    return order, ties[same[0] & same[1]]


def _fast_speed(times: np.ndarray, ids: np.ndarray, positions: np.ndarray) -> float:
    """The upper quartile of people's speeds, each from end to end so that noise counts for little."""
    rows = pd.DataFrame(positions[:SAMPLE_ROWS], columns=["x", "y"]).assign(time=times[:SAMPLE_ROWS])
    people = rows.groupby(ids[:SAMPLE_ROWS])
    moves = (people.last() - people.first())[people.size() > 4]
    return float((np.hypot(moves["x"], moves["y"]) / moves["time"]).quantile(0.75))


def _joint_clock(files: Sequence[TrackFile]) -> Clock:
    if len({(file.clock.dated, bool(file.clock.offsets)) for file in files}) > 1:
        raise InputError("Only some of these files have dates, or a time zone. Write all times one way.")
    return files[0].clock


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _place(files: Sequence[TrackFile], row: int) -> str:
    """The file and line of a row of the joined files."""
    for file in files:
        if row < len(file.lines):
            break
        row -= len(file.lines)
    return f"{file.name}, line {file.lines[row]}"
