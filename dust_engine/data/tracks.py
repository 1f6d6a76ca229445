"""Track files: who was where, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from dust_engine.data.header import Column
from dust_engine.data.ordering import number_ids, sort_rows, take_rows
from dust_engine.data.table import read_table, relabelled
from dust_engine.data.track_units import MEASURED, take_scales
from dust_engine.data.wording import counted, quoted
from dust_engine.errors import InputError
from dust_engine.recording import Recording

HEADINGS = {
    "time": ("time", "t", "timestamp", "seconds"),
    "id": ("id", "track_id", "person_id", "pedestrian_id", "ped_id", "agent_id"),
    "x": ("x", "pos_x", "x_pos", "position_x"),
    "y": ("y", "pos_y", "y_pos", "position_y"),
}


@dataclass(frozen=True)
class _File:
    """The complete readings of one file, in seconds and metres."""

    name: str
    lines: pd.Index
    times: np.ndarray
    people: pd.Categorical
    x: np.ndarray
    y: np.ndarray
    notes: list[str]


def read_tracks(
    paths: Sequence[Path], columns: Mapping[str, str] | None = None, unit: str | None = None
) -> Recording:
    """Join `time,id,x,y` files. `columns` gives the files' own headings; `unit` is that of x and y."""
    if not paths:
        raise InputError("No track file was given.")
    if unit not in (None, "m", "cm", "mm"):
        raise InputError(f"data.unit must be m, cm or mm, not {unit!r}.")
    wanted = _wanted_columns(columns or {})
    files = [_read_file(Path(path), wanted, unit) for path in paths]
    times, x, y = (_joined([getattr(file, field) for file in files]) for field in ("times", "x", "y"))
    ids, labels = number_ids(union_categoricals([file.people for file in files]), times)
    order, repeats = sort_rows(times, ids, len(labels))
    earlier, later = order[repeats - 1], order[repeats]
    clashes = (x[earlier] != x[later]) | (y[earlier] != y[later])
    if clashes.any():
        one, other = earlier[clashes][0], later[clashes][0]
        raise InputError(
            f"{_place(files, other)}: id {quoted(labels[ids[one]])} at {times[one]:.15g} s "
            f"already has a different position ({_place(files, one)})."
        )
    notes = [note for file in files for note in file.notes]
    if len(repeats):
        order = np.delete(order, repeats)
        notes.append(
            f"Dropped {counted(len(repeats), 'exact repeat')} (first: {_place(files, later.min())})."
        )

    times, ids, positions = take_rows(order, times, ids, [x, y])
    summary = (
        f"Read {counted(len(order), 'row')} of {counted(len(labels), 'person', 'people')}, "
        f"from {times[0]:.15g} s to {times[-1]:.15g} s, in {', '.join(file.name for file in files)}."
    )
    return Recording(times, ids, positions, labels, (summary, *notes))


def _wanted_columns(chosen: Mapping[str, str]) -> dict[str, Column]:
    if unknown := chosen.keys() - HEADINGS.keys():
        raise InputError(f"Tracks have the columns time, id, x and y, not {quoted(min(unknown))}.")
    wanted = {
        key: Column((chosen[key],) if chosen.get(key) else names, f"data.{key}", numeric=key in MEASURED)
        for key, names in HEADINGS.items()
    }
    if not {"unit", "units"} & {heading.strip().casefold() for heading in chosen.values() if heading}:
        wanted["unit"] = Column(("unit", "units"), required=False)
    return wanted


def _read_file(path: Path, wanted: Mapping[str, Column], unit: str | None) -> _File:
    table = read_table(path, wanted)
    scales = take_scales(table, unit)
    # Dividing gives the nearest float, so that 35 cm in one file equals 0.35 m in another.
    times, x, y = (
        column if scales[key] == 1 else column / (1 / scales[key])
        for key, column in zip(MEASURED, table.numbers(*MEASURED), strict=True)
    )
    people, lines = table.text("id"), table.cells.index
    missing = np.isnan(times) | np.isnan(x) | np.isnan(y) | people.isna()
    if missing.all():
        raise InputError(f"{table.name} has no row with all of time, id, x and y.")
    if missing.any():
        table.notes.append(
            f"{table.name}: skipped {counted(int(missing.sum()), 'row')} "
            f"with a missing time, id or position, first on line {lines[missing][0]}."
        )
        lines, times, x, y = lines[~missing], times[~missing], x[~missing], y[~missing]
        people = people[~missing].remove_unused_categories()
    return _File(table.name, lines, times, _without_point_zero(people), x, y, table.notes)


def _without_point_zero(people: pd.Categorical) -> pd.Categorical:
    """Programs write whole-number ids as 12.0 once the column has held a blank."""
    if not people.categories.str.fullmatch(r"-?[0-9]+(?:[.,]0)?").all():
        return people
    return relabelled(people, people.categories.str.replace(r"[.,]0$", "", regex=True))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _place(files: Sequence[_File], row: int) -> str:
    """The file and line of a row of the joined files."""
    for file in files:
        if row < len(file.lines):
            break
        row -= len(file.lines)
    return f"{file.name}, line {file.lines[row]}"
