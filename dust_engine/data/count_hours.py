"""Putting counts on the hours that they belong to, and saying which hours have none."""

import numpy as np
import pandas as pd

from dust_engine.clock import Clock
from dust_engine.data.dates import DAY
from dust_engine.data.table import Table
from dust_engine.data.wording import counted
from dust_engine.errors import InputError

HOUR = 3600
EARLY = 5  # seconds by which a logger's or a spreadsheet's time may fall short of the hour


def on_calendar_days(
    table: Table, times: np.ndarray, series: np.ndarray, clock: Clock, day_starts: int
) -> np.ndarray:
    """Times for a file with dates and hours in separate columns, whose day may run from 06:00 to 05:59.

    `series` numbers each row's camera, or is -1 for a row to pass over.
    """
    rows = np.argsort(series, kind="stable")[np.count_nonzero(series < 0) :]
    local, first = clock.local(times[rows]), np.diff(series[rows], prepend=-1) != 0
    days, of_day = np.divmod(local, DAY)
    start = day_starts * HOUR if day_starts >= 0 else _day_start(days, of_day, first)
    if not start:
        return times
    late = of_day < start
    table.notes.append(
        f"{table.name}: its day starts at {start // HOUR:02.0f}:00, so the earlier hours of each date "
        "were taken as the next morning."
    )
    local = local + DAY * late
    slips = _date_slips(local, of_day, series[rows], first)
    if slips.any():
        table.notes.append(
            f"{table.name}: redated {counted(np.count_nonzero(slips), 'row')} whose hour came twice, to fit "
            f"between the rows around it, first on line {table.cells.index[rows[slips != 0].min()]}."
        )
    times = times.copy()
    times[rows] += DAY * late + slips
    return times


def _day_start(days: np.ndarray, of_day: np.ndarray, first: np.ndarray) -> float:
    """Zero unless the rows run on through midnight with the date unchanged."""
    midnight = ~first[1:] & (of_day[:-1] >= DAY - HOUR) & (of_day[1:] < HOUR)
    new_date = np.diff(days) != 0
    if np.count_nonzero(midnight & ~new_date) <= np.count_nonzero(midnight & new_date):
        return 0
    runs_on = np.diff(of_day) % DAY <= HOUR
    if 2 * np.count_nonzero(runs_on) < len(runs_on):  # newest first, or in no order
        return 0
    changes = of_day[1:][new_date & ~first[1:]]
    return float(pd.Series(changes if len(changes) else of_day[:1]).mode()[0])


def _date_slips(local: np.ndarray, of_day: np.ndarray, series: np.ndarray, first: np.ndarray) -> np.ndarray:
    """[row] what to add to a repeated time whose neighbours on both sides agree on another day."""
    repeated = pd.DataFrame({"time": local, "series": series}).duplicated(keep=False).to_numpy()
    origins = local - np.cumsum(np.where(first, 0, np.diff(of_day, prepend=0) % DAY))
    sound = pd.Series(np.where(repeated, np.nan, origins)).groupby(series)
    before, after = sound.ffill().to_numpy(), sound.bfill().to_numpy()
    return np.where(before == after, before - origins, 0)


def in_whole_hours(table: Table, rows: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    """Counts of shorter periods are added up, where an hour has them all."""
    times = rows["time"].to_numpy()
    past_hour = (clock.local(times) + EARLY) % HOUR - EARLY
    period = _period(rows)
    if period >= DAY - HOUR:
        raise InputError(
            f"{table.name} has one time a day or fewer for each camera, and the model needs hourly counts. "
            "If the hours have a column of their own, name it with data.hour."
        )
    hours = rows.assign(time=(times - past_hour).round())
    if period > 0.75 * HOUR:
        if moved := np.count_nonzero(past_hour.round()):
            table.notes.append(f"{table.name}: moved {counted(moved, 'count')} to the start of the hour.")
        return hours
    if HOUR % period:
        raise InputError(f"{table.name} has a count every {period:g} s, which does not divide an hour.")
    repeats = hours.assign(part=(past_hour + EARLY) // period).duplicated(["time", "camera", "part"])
    groups = hours[~repeats].groupby(["time", "camera"], observed=True, as_index=False)
    sums = groups.agg(count=("count", "sum"), line=("line", "min"), parts=("count", "size"))
    whole = sums["parts"] == HOUR // period
    table.notes.append(
        f"{table.name}: added up counts of {period / 60:g} minutes into hours, and set aside "
        f"{counted(int(sums['parts'][~whole].sum()), 'count')} from incomplete hours and "
        f"{counted(int(repeats.sum()), 'repeat')}."
    )
    if not whole.any():
        raise InputError(f"{table.name} has a count every {period / 60:g} minutes, but no complete hour.")
    return sums[whole].drop(columns="parts")


def _period(rows: pd.DataFrame) -> float:
    """The usual seconds between one camera's rows, to the minute."""
    times, cameras = rows["time"].to_numpy(), rows["camera"].cat.codes.to_numpy()
    order = np.lexsort((times, cameras))
    steps = np.diff(times[order])[np.diff(cameras[order]) == 0]
    steps = np.maximum((steps[steps > 0] / 60).round(), 1) * 60
    return float(pd.Series(steps).mode()[0]) if len(steps) else HOUR


def describe_gaps(times: np.ndarray, ids: np.ndarray, clock: Clock) -> list[str]:
    """Sentences on the hours that have no count at all, and on those that lack some cameras."""
    hours, frames = np.unique(times, return_inverse=True)
    missing, notes = (np.diff(hours) / HOUR - 1).astype(int), []
    if missing.any():
        longest = missing.argmax()
        notes.append(
            f"No camera has a count for {counted(int(missing.sum()), 'hour')}, in "
            f"{counted(np.count_nonzero(missing), 'gap')}; the longest is "
            f"{counted(missing[longest], 'hour')} from {clock.shown(hours[longest] + HOUR)}."
        )
    if clock.dated and not clock.offsets:
        skipped = pd.to_datetime(hours[:-1][missing == 1] + HOUR, unit="s")
        spring = (skipped.day_of_week == 6) & (skipped.hour <= 3) & skipped.month.isin([3, 4, 9, 10])
        if spring.any():
            notes[-1] += f" Of these, {counted(int(spring.sum()), 'hour')} fell when clocks go forward."
    elif changes := len(clock.offsets[1:]):
        notes.append(f"Followed {counted(changes, 'clock change')}: the weekly profile keeps to local time.")
    first_frames = frames[np.unique(ids, return_index=True)[1]]
    if holes := int((len(hours) - first_frames).sum()) - len(times):
        notes.append(f"Single cameras lack {counted(holes, 'hourly count')} after their first.")
    if late := np.count_nonzero(first_frames):
        notes.append(f"{counted(late, 'camera')} began after the first hour.")
    return notes
