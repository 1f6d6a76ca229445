"""Track files: who was where, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from dust_engine.data.header import Column
from dust_engine.data.table import read_table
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
    lines: np.ndarray
    times: np.ndarray
    people: pd.Categorical
    positions: np.ndarray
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
    times = np.concatenate([file.times for file in files])
    positions = np.concatenate([file.positions for file in files])
    ids, labels = _number_people(union_categoricals([file.people for file in files]), times)

    # One integer key sorts several times faster than two keys do.
    keys = pd.factorize(times, sort=True)[0] * len(labels) + ids
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    earlier, later = order[repeats - 1], order[repeats]
    clashes = (positions[earlier] != positions[later]).any(axis=1)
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

    summary = (
        f"Read {counted(len(order), 'row')} of {counted(len(labels), 'person', 'people')}, "
        f"from {times.min():.15g} s to {times.max():.15g} s, in {', '.join(file.name for file in files)}."
    )
    return Recording(times[order], ids[order], positions.take(order, axis=0), labels, (summary, *notes))


def _wanted_columns(chosen: Mapping[str, str]) -> dict[str, Column]:
    if unknown := chosen.keys() - HEADINGS.keys():
        raise InputError(f"Tracks have the columns time, id, x and y, not {quoted(min(unknown))}.")
    wanted = {
        key: Column((chosen[key],) if chosen.get(key) else names, f"data.{key}")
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
    people, lines, positions = table.text("id"), table.cells.index.to_numpy(), np.column_stack([x, y])
    missing = np.isnan(times) | np.isnan(x) | np.isnan(y) | people.isna()
    if missing.all():
        raise InputError(f"{table.name} has no row with all of time, id, x and y.")
    if missing.any():
        table.notes.append(
            f"{table.name}: skipped {counted(int(missing.sum()), 'row')} with a missing time, id or position, "
            f"first on line {lines[missing][0]}."
        )
        lines, times, positions = lines[~missing], times[~missing], positions[~missing]
        people = people[~missing].remove_unused_categories()
    return _File(table.name, lines, times, _without_point_zero(people), positions, table.notes)


def _without_point_zero(people: pd.Categorical) -> pd.Categorical:
    """Programs write whole-number ids as 12.0 once the column has held a blank."""
    if not people.categories.str.fullmatch(r"-?[0-9]+(?:[.,]0)?").all():
        return people
    merged, labels = people.categories.str.replace(r"[.,]0$", "", regex=True).factorize()
    return pd.Categorical.from_codes(merged[people.codes], labels)


def _number_people(people: pd.Categorical, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids in order of first appearance, ties by label, and the label of each."""
    labels = people.categories.to_numpy(dtype=object)
    first_seen = np.full(len(labels), np.inf)
    np.minimum.at(first_seen, people.codes, times)
    by_label = people.categories.argsort()
    order = by_label[np.argsort(first_seen[by_label], kind="stable")]
    return np.argsort(order).astype(np.int64)[people.codes], labels[order]


def _place(files: Sequence[_File], row: int) -> str:
    """The file and line of a row of the joined files."""
    for file in files:
        if row < len(file.lines):
            break
        row -= len(file.lines)
    return f"{file.name}, line {file.lines[row]}"
