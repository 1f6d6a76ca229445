"""One file of counts, with a row for each camera and hour (long) or a column for each camera (wide)."""

import re
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.count_hours import HOUR, in_whole_hours, on_calendar_days
from dust_engine.data.dates import DAY, date_order_setting, read_times, spreadsheet_days
from dust_engine.data.header import Column, Header, find_header
from dust_engine.data.table import GROUPED, NUMBER, Table, read_head, read_table
from dust_engine.data.wording import counted, listed, quoted
from dust_engine.errors import InputError
from dust_engine.recording import DataSettings, Understood
from dust_engine.settings import integer, number, text

LARGEST_COUNT = 1e7
HEADINGS = {
    "date": "date, sensing date, count date, datetime, date time, timestamp, start time, start, time, "
    "day, hour",
    "hour": "hour, hour of day, hourday, hr, time, time of day, start time",
    "weekday": "weekday, day of week, day name, day",
    "camera": "locationname, location name, locname, camera name, sensor name, site name, camera, sensor, "
    "site, location, address, place, counter, name, camera id, sensor id, site id, location id, id",
    "count": "count, counts, totalcount, total count, hourly counts, hourly count, total of directions, "
    "footfall, incount, in count, pedestrians, people, visitors, total, value",
    "longitude": "longitude, lon, lng, long, x lon",
    "latitude": "latitude, lat, y lat",
}
# In a wide file, these columns of numbers are not cameras.
NOT_A_CAMERA = re.compile(
    r"(brc)? ?(year|quarter|month|week|day|mdate|weekday|hour)( ?(num|number|no|name|of \w+))?"
    r"|(grand )?total|sum|index|id|row|unnamed: \d+"
)


class CountSettings(DataSettings):
    forget = number(1e9, 0.1, 1e9, "A camera unread for this long starts again as a new one.", "s")
    date = text("", "Heading of the dates, or of the dates with times.")
    hour = text("", "Heading of the hours, if they have a column of their own.")
    camera = text("", "Heading of the cameras' names, in a long file.")
    count = text("", "Heading of the counts, in a long file.")
    ignore = text("", "Headings in a wide file that are not cameras, with commas between them.")
    date_order = date_order_setting()
    day_starts = integer(
        -1, -1, 23, "Earlier hours belong to the day after their date. -1 follows the order of the rows.", "h"
    )
    zone = text("", "For times in UTC, the town's time zone, such as Europe/London.")
    start = text("", "First date to replay, such as 2024-01-01.")
    end = text("", "Last date to replay.")


@dataclass
class CountFile:
    name: str
    notes: list[str]
    places: pd.DataFrame  # longitude and latitude, by camera
    columns: tuple[Understood, ...]
    has_counts: bool = False
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # time, camera, count, line
    clock: Clock = field(default_factory=Clock)


def read_count_file(path: Path, data: CountSettings) -> CountFile:
    columns = _columns(path, data)
    wide = "date" in columns and "camera" not in columns
    table = read_table(path, columns, keep_others=wide)
    file = CountFile(table.name, table.notes, _places(table), table.understood({"count": "people an hour"}))
    if "date" not in columns:
        if file.places.empty:
            raise InputError(f"{table.name} has neither counts nor coordinates.")
        return file

    names, counts = _wide_counts(table, data) if wide else _long_counts(table)
    times, clock = _times(table, data)
    named = np.ones(len(times), bool) if wide else names.codes >= 0
    usable = _noted(table, np.isnan(times) | ~named, "with no time or no camera")
    if not usable.any():
        raise InputError(f"{table.name} has no row with both a time and a camera.")
    within = _within_dates(table, clock.local(times), clock, data)
    if clock.dated and "hour" in table.cells:
        series = np.where(usable, 0 if wide else names.codes, -1)
        times = on_calendar_days(table, times, series, clock, data.day_starts)

    kept, width = (usable & within).nonzero()[0], counts.shape[1]
    cameras = names.take(np.tile(np.arange(width), len(kept)) if wide else kept)
    rows = pd.DataFrame({"time": times[kept].repeat(width), "camera": cameras, "count": counts[kept].ravel()})
    rows["line"] = table.cells.index.to_numpy()[kept].repeat(width)
    for wrong, what in (rows["count"].isna(), "blank cell"), (rows["count"] < 0, "negative count"):
        if wrong.any():
            table.notes.append(
                f"{table.name}: {counted(int(wrong.sum()), what)} taken as no reading, "
                f"first on line {rows['line'][wrong].iloc[0]}."
            )
    rows = rows[rows["count"] >= 0]
    if len(kept) and rows.empty:
        raise InputError(f"{table.name} has no counts: every cell is blank or negative.")
    rows = in_whole_hours(table, rows, clock) if len(rows) else rows
    return replace(file, has_counts=True, rows=rows, clock=clock)


def _columns(path: Path, data: CountSettings) -> dict[str, Column]:
    """The columns that this file has, which tell its layout. No column serves twice."""
    chosen = {key: getattr(data, key, "") for key in HEADINGS}
    known = {
        key: Column(
            (chosen[key],) if chosen[key] else tuple(names.split(", ")), f"data.{key}" * (key in data.param)
        )
        for key, names in HEADINGS.items()
    }
    content = read_head(path)
    header = find_header(path.name, content, {"date": known["date"]})
    if not header.places(known["date"]):
        places = {key: known[key] for key in ("longitude", "latitude")}
        header = find_header(path.name, content, places)
        if not all(map(header.places, places.values())):
            return {"date": known["date"]}  # which the table reader refuses, showing the header
        names = (*known["camera"].names, *HEADINGS["camera"].split(", "))
        return places | {"camera": replace(known["camera"], names=names)}

    columns: dict[str, Column] = {}
    taken: set[int] = set()
    for key in sorted(known, key=lambda key: not chosen[key]):
        if column := _best(header, known[key], taken) or (known[key] if chosen[key] else None):
            columns[key] = column
    # A wide file may number its rows under "id" and add them up under "total".
    camera, count = (columns[key].names[0] if key in columns else "" for key in ("camera", "count"))
    if camera and (camera != "id" or data.camera or count not in ("", "total")):
        return {"count": known["count"]} | columns
    wanted = ("date", "hour", "weekday", "count" if data.count else "")
    return {key: columns[key] for key in wanted if key in columns}


def _best(header: Header, column: Column, taken: set[int]) -> Column | None:
    """The column under the best of its names that is still free, which is then taken."""
    for name in column.names:
        narrowed = replace(column, names=(name,))
        if (places := header.places(narrowed)) and places[0] not in taken:
            taken.update(places)
            return narrowed
    return None


def _long_counts(table: Table) -> tuple[pd.Categorical, np.ndarray]:
    table.notes.append(f"{table.name}: counts were read from column {quoted(table.headings['count'])}.")
    return table.text("camera"), _counts(table, ["count"])


def _wide_counts(table: Table, data: CountSettings) -> tuple[pd.Categorical, np.ndarray]:
    others = [key for key in table.headings if key not in ("date", "hour", "weekday")]
    ignored = {name.strip().casefold() for name in data.ignore.split(",")}
    if data.count:
        cameras = ["count"]
    else:
        cameras = [key for key in others if key.casefold() not in ignored and _could_be_camera(table, key)]
    if not cameras:
        raise InputError(f"{table.name} has no column of counts. Name one with data.count.")
    if left_out := [table.headings[key] for key in others if key not in cameras]:
        table.notes.append(f"{table.name}: not taken as cameras: {listed(left_out)}.")
    names: pd.Series = pd.Series([table.headings[key] for key in cameras], dtype="str").str.normalize("NFC")
    return pd.Categorical(names), _counts(table, cameras)


def _could_be_camera(table: Table, key: str) -> bool:
    """One number is enough, so that a mistyped count is refused and does not hide its camera."""
    if NOT_A_CAMERA.fullmatch(key.casefold().replace("_", " ")):
        return False
    return bool(
        table.cells[key].dropna().astype("str").str.strip().str.fullmatch(f"{NUMBER}|{GROUPED}").any()
    )


def _counts(table: Table, keys: list[str]) -> np.ndarray:
    """[row, column]"""
    columns = table.numbers(*keys, whole=True)
    for key, column in zip(keys, columns, strict=True):
        table.refuse(
            key, column > LARGEST_COUNT, f"is past the limit of {LARGEST_COUNT:,.0f} people an hour."
        )
    return np.column_stack(columns)


def _times(table: Table, data: CountSettings) -> tuple[np.ndarray, Clock]:
    times, clock = read_times(table, "date", data.date_order, "hour", "weekday")
    if clock.dated or np.isnan(times).all():
        return times, clock
    if table.headings["date"].casefold() not in ("time", "hour", "timestamp") or "hour" in table.cells:
        table.refuse("date", ~np.isnan(times), "is not a date, such as 2014-06-02.")
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    if len(steps) and steps.min() < 0.1 and (days := spreadsheet_days(table, times)):
        return days
    in_hours = not len(steps) or steps.min() < 60
    unit = "hours" if in_hours else "seconds"
    table.notes.append(f"{table.name}: times were read as {unit} from a Monday's start.")
    return (times * HOUR, Clock(per_second=1 / HOUR)) if in_hours else (times, clock)


def _within_dates(table: Table, local: np.ndarray, clock: Clock, data: CountSettings) -> np.ndarray:
    outside = np.zeros(len(local), bool)
    for key, beyond in ("start", np.less), ("end", np.greater):
        if typed := getattr(data, key):
            if not clock.dated:
                raise InputError(f"data.{key} needs dates, and {table.name} has none.")
            try:
                outside |= beyond(local // DAY, (date.fromisoformat(typed) - date(1970, 1, 1)).days)
            except ValueError:
                raise InputError(f"data.{key} must be a date such as 2024-01-31, not {typed!r}.") from None
    if outside.any():
        table.notes.append(
            f"{table.name}: left out {counted(int(outside.sum()), 'row')} outside data.start to data.end."
        )
    return ~outside


def _noted(table: Table, wrong: np.ndarray, why: str) -> np.ndarray:
    """Report the wrong rows, and mark the others."""
    if wrong.any():
        table.notes.append(
            f"{table.name}: skipped {counted(int(wrong.sum()), 'row')} {why}, "
            f"first on line {table.cells.index[int(wrong.argmax())]}."
        )
    return ~wrong


def _places(table: Table) -> pd.DataFrame:
    if not {"camera", "longitude", "latitude"} <= set(table.cells):
        return pd.DataFrame()
    longitudes, latitudes = table.numbers("longitude", "latitude")
    table.refuse("longitude", np.abs(longitudes) > 180, "is not a longitude in degrees.")
    table.refuse("latitude", np.abs(latitudes) > 90, "is not a latitude in degrees.")
    places = pd.DataFrame({"camera": table.text("camera"), "longitude": longitudes, "latitude": latitudes})
    return places.dropna().drop_duplicates("camera").astype({"camera": "str"}).set_index("camera")
