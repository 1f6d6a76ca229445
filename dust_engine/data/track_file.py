"""One file of tracks or detections, in seconds and metres."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.dates import DAY, read_times, spreadsheet_days, times_of_day
from dust_engine.data.header import Column, Header, find_header
from dust_engine.data.parquet import parquet_header
from dust_engine.data.table import Table, is_parquet, read_table, read_text, relabelled, table_of_text
from dust_engine.data.track_layouts import (
    ETH_UCY,
    PETRACK,
    Layout,
    family_of,
    has_plain_rows,
    layout_of_numbers,
    regular_rows,
)
from dust_engine.data.track_units import Units, take_units
from dust_engine.data.units import METRES, SECONDS
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.recording import Understood

HEADINGS = {
    "time": ("time", "t", "timestamp", "seconds", "datetime", "date_time", "date"),
    "frame": ("frame", "frame_id", "frame_number", "frame_no", "frame_index", "frameid", "fr"),
    "id": (
        "id", "track_id", "person_id", "pedestrian_id", "ped_id", "agent_id", "persid", "trackid", "pedid",
        "person", "pedestrian", "track", "ped", "agent",
    ),
    "x": ("x", "pos_x", "x_pos", "position_x"),
    "y": ("y", "pos_y", "y_pos", "position_y"),
}  # fmt: skip
NO_IDS = "none"
# Beside any other column, a file with no ids may only have them under a heading of its own.
NOT_AN_ID = re.compile(
    r"(?i)|z|v[xyz]|w|h|width|height|score|conf\w*|prob\w*|class|type|camera|sensor|units?"
)


@dataclass(frozen=True)
class Reading:
    """What the person says of their files. Empty or 0 leaves it to the file."""

    headings: Mapping[str, str] = field(default_factory=dict)
    unit: str | None = None
    frame_rate: float = 0
    names: str = ""  # of a headerless file's columns, in order
    date_order: str = "auto"

    def __post_init__(self) -> None:
        if self.unit not in (None, "m", "cm", "mm"):
            raise InputError(f"data.unit must be m, cm or mm, not {self.unit!r}.")
        if unknown := self.headings.keys() - HEADINGS.keys():
            raise InputError(f"Tracks have the columns time, frame, id, x and y, not {quoted(min(unknown))}.")

    @cached_property
    def known(self) -> dict[str, Column]:
        return {
            key: Column((self.headings.get(key) or "",) if self.headings.get(key) else names, f"data.{key}")
            for key, names in HEADINGS.items()
        }

    def wanted(self, name: str, header: Header) -> dict[str, Column]:
        """The columns to read, of those that this header has."""
        has = {key for key, column in self.known.items() if header.places(column)}
        suits_frames = ("frame" in has) + bool(self.frame_rate) > ("time" in has)
        by_frame = self.headings.get("frame") or (suits_frames and not self.headings.get("time"))
        keys = ["frame" if by_frame else "time", "id", "x", "y"]
        if self.headings.get("id", "").casefold() == NO_IDS:
            keys.remove("id")
        elif "id" not in has and not self.headings.get("id") and has.issuperset((keys[0], "x", "y")):
            keys.remove("id")
            taken = {place for key in has for place in header.places(self.known[key])}
            others = [heading for place, heading in enumerate(header.headings) if place not in taken]
            if doubts := [heading for heading in others if not NOT_AN_ID.fullmatch(heading)]:
                raise InputError(
                    f"{name} has no column 'id', but it has {listed(doubts)}. Set data.id to the heading "
                    f"that says who is who, or to {NO_IDS} if the rows are anonymous detections."
                )
        wanted = {key: replace(self.known[key], numeric=key != "id") for key in keys}
        named = {heading.strip().casefold() for heading in self.headings.values()}
        if not {"unit", "units"} & named:
            wanted["unit"] = Column(("unit", "units"), required=False)
        day = Column(("date",), required=False)
        if not by_frame and "date" not in named and header.places(day) != header.places(wanted["time"]):
            wanted["date"] = day
        return wanted


@dataclass(frozen=True)
class TrackFile:
    """The complete readings of one file."""

    name: str
    lines: pd.Index
    times: np.ndarray
    people: pd.Categorical | None  # None if the rows are anonymous
    x: np.ndarray
    y: np.ndarray
    clock: Clock
    units: Units
    columns: tuple[Understood, ...]
    notes: list[str]
    incomplete: int  # rows left out


def read_track_file(path: Path, how: Reading) -> TrackFile:
    if is_parquet(path):
        return _readings(read_table(path, how.wanted(path.name, parquet_header(path))), how, "")
    content, notes = read_text(path)
    file = read_track_text(path.name, content, find_layout(path.name, content, how), how)
    return replace(file, notes=[*notes, *file.notes])


def find_layout(name: str, content: bytes, how: Reading) -> Layout:
    places, header, refusal = {key: how.known[key] for key in "xy"}, None, None
    try:
        header = find_header(name, content, places)
    except InputError as error:
        refusal = error
    named = header and all(map(header.places, places.values())) and not how.names
    if header and named and has_plain_rows(content, header):
        return Layout(header, family_of(header))
    if layout := layout_of_numbers(name, content, places, how.names):
        return layout
    if how.names:
        raise InputError(f"data.columns is for rows of plain numbers, and {name} has none near its top.")
    if refusal:
        raise refusal
    return Layout(find_header(name, content, {key: how.known[key] for key in ("time", "id", "x", "y")}))


def read_track_text(name: str, content: bytes, layout: Layout, how: Reading) -> TrackFile:
    header = layout.header
    table = table_of_text(name, regular_rows(content, header), header, how.wanted(name, header))
    table.notes[:0] = filter(None, [layout.note])
    return _readings(table, how, layout.family)


def _readings(table: Table, how: Reading, family: str) -> TrackFile:
    units = take_units(table, how.unit, how.frame_rate, needs_unit=family == PETRACK)
    if family == ETH_UCY and not units.length_stated:
        table.notes.append(f"{table.name}: positions are in metres, as in every ETH/UCY file.")
    times, x, y, clock = _measurements(table, how, units)
    people, lines = table.text("id") if "id" in table.cells else None, table.cells.index
    missing = np.isnan(times) | np.isnan(x) | np.isnan(y)
    if people is not None:
        missing |= people.codes < 0
    if missing.all():
        raise InputError(f"{table.name} has no row with all of time, {'id, ' * (people is not None)}x and y.")
    if missing.any():
        table.notes.append(
            f"{table.name}: skipped {counted(int(missing.sum()), 'row')} "
            f"with a missing time, id or position, first on line {lines[missing][0]}."
        )
        lines, times, x, y = lines[~missing], times[~missing], x[~missing], y[~missing]
        people = None if people is None else people[~missing].remove_unused_categories()
    people = None if people is None else _as_whole_numbers(people)
    words = {"x": units.x, "y": units.y, "frame": f"{units.frame_rate:g} a second"}
    words["time"] = "date and time" if clock.dated else units.time or "s"
    about = (clock, units, table.understood(words), table.notes, int(missing.sum()))
    return TrackFile(table.name, lines, times, people, x, y, *about)


def _measurements(
    table: Table, how: Reading, units: Units
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Clock]:
    key, clock = "frame" if "frame" in table.cells else "time", Clock()
    first = next((cell for cell in table.cells[key].iloc[:1000].dropna() if cell != "None"), 0)
    if key == "time" and re.search(r"\d(:|[/.-]\d+[/.-]\d| [A-Za-z]{3})", str(first)):
        (x, y), (times, clock) = table.numbers("x", "y"), _written_times(table, how, str(first))
    else:
        times, x, y = table.numbers(key, "x", "y")
        per_second = units.frame_rate or 1 / SECONDS[units.time or "s"]
        early = np.unique(
            times[:10_000][~np.isnan(times[:10_000])] if key == "time" and not units.time else []
        )
        if len(early) and early[0] > 1e11:  # so large a number counts from 1970, and its size tells its unit
            times, clock = read_times(table, key)
        elif len(early) > 1 and np.diff(early).max() < 1e-3 and (days := spreadsheet_days(table, times, 3)):
            times, clock = days
        elif per_second != 1:
            times = times / per_second
    # Dividing gives the nearest float, so that 35 cm in one file equals 0.35 m in another.
    x, y = (x if METRES[unit] == 1 else x / (1 / METRES[unit]) for x, unit in ((x, units.x), (y, units.y)))
    return times, x, y, clock


def _written_times(table: Table, how: Reading, first: str) -> tuple[np.ndarray, Clock]:
    if not re.fullmatch(r"(?i)\s*\d+:[\d:.,]+ ?([ap]m)?\s*", first):
        return read_times(table, "time", how.date_order)
    written = table.cells["time"].astype("str")
    short = written.notna() & (written.str.count(":") == 1)
    table.refuse("time", short, "could be hours and minutes, or minutes and seconds. Write it as h:mm:ss.")
    if "date" in table.cells:
        return read_times(table, "date", how.date_order, "time")
    times = times_of_day(table, "time")
    if np.nanmax(np.diff(np.sort(times)), initial=0) > DAY / 2:
        raise InputError(f"{table.name} seems to run past midnight. Add a column 'date'.")
    return times, Clock()


def _as_whole_numbers(people: pd.Categorical) -> pd.Categorical:
    """Programs write whole-number ids as 12.0, or as 1.200000e+01."""
    names = people.categories
    if not names.str.fullmatch(r"-?[0-9]+(?:[.,]0+)?|\d[.,]\d+[eE]\+0\d").all():
        return people
    whole = names.str.replace(r"[.,]0+$", "", regex=True)
    if whole.str.contains("+", regex=False).any():
        whole = pd.Index([f"{float(name.replace(',', '.')):.15g}" for name in whole], dtype="str")
    return relabelled(people, whole)
