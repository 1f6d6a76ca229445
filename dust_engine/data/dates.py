"""Columns of dates and times, as seconds."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from dust_engine.clock import Clock
from dust_engine.data.table import NUMBER, Table
from dust_engine.settings import choice

DAY = 86_400
YEARS = (1900, 2200)
ORDERS = {"day-first": "%d/%m/%Y", "month-first": "%m/%d/%Y"}
SPREADSHEET_1970 = 25_569  # a spreadsheet's number for 1 January 1970
PACKED = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

_AFTER_HOUR = r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
_HALF = r" ?(?:(?P<half>[ap])\.?m\.?)?"
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>[01]?\d):?(?P<zone_minute>[0-5]\d)?)?"
_STAMP = rf"(?i)^(?P<day>.*?)(?:(?:t|,? +|_)(?P<hour>\d\d?):(?P<minute>[0-5]\d){_AFTER_HOUR}{_HALF}{_ZONE})?$"
# A span such as 6:00-6:59 stands for its start.
_TIME_OF_DAY = (
    rf"(?i)^(?P<hour>\d{{1,3}})(?:[.,]0|[:.h](?P<minute>[0-5]\d){_AFTER_HOUR}|h)?{_HALF}"
    r"(?: ?(?:-|–|to) ?\d\d?(?::\d\d){0,2} ?(?:[ap]m)?)?$"
)
_NUMERIC_DAY = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)$"


class Times(NamedTuple):
    seconds: np.ndarray  # [row] NaN where the cell is empty
    clock: Clock


def date_order_setting() -> Any:
    """Declare this as `date_order` among a reader's `DataSettings`."""
    return choice(
        "auto", ("auto", *ORDERS), "How to read a date such as 02/06/14 if the file leaves it open."
    )


def read_times(table: Table, key: str, order: str = "auto", hour: str = "", weekday: str = "") -> Times:
    """A column of dates, of dates with times, or of numbers.

    `hour` and `weekday` are the keys of further columns, used if the table has them: a time of day for dates
    that have none, and the day's name, which can settle whether the day or the month comes first.
    """
    column = _spellings(table, key)
    if column.categories.str.fullmatch(NUMBER).all():
        seconds, clock = _from_numbers(table, key)
    else:
        seconds, clock = _from_text(table, key, column, order, weekday)
    has_hours = hour in table.cells and table.text(hour).notna().any()
    if has_hours and clock.dated and not np.any(clock.local(seconds) % DAY > 0):
        seconds = seconds + times_of_day(table, hour)
        clock = Clock(True, 0, clock.offsets)
    return Times(seconds, clock)


def times_of_day(table: Table, key: str) -> np.ndarray:
    """[row] seconds after midnight for '6', '6:00', '6 pm', '6:00-6:59' or '25:10:00'; NaN if empty."""
    column = _spellings(table, key)
    seconds = _seconds_of_day(_parts(column, _TIME_OF_DAY))
    _refuse(table, key, column, ~(seconds < 7 * DAY), "is not a time of day, such as 6 or 06:00.")
    return _by_row(column, seconds)


def spreadsheet_days(table: Table, numbers: np.ndarray, decimals: int = 0) -> Times | None:
    """These numbers as a spreadsheet's dates, if they could be."""
    if not SPREADSHEET_1970 < np.nanmin(numbers) <= np.nanmax(numbers) < 4 * SPREADSHEET_1970:
        return None
    table.notes.append(f"{table.name}: dates were read as a spreadsheet's day numbers.")
    return Times(((numbers - SPREADSHEET_1970) * DAY).round(decimals), Clock(True, 0))


def _from_numbers(table: Table, key: str) -> Times:
    (numbers,) = table.numbers(key)
    given = numbers[~np.isnan(numbers)]
    if not len(given):
        return Times(numbers, Clock())
    low, high = given.min(), given.max()
    for digits, layout in PACKED.items():
        if YEARS[0] <= low / 10 ** (digits - 4) and high / 10 ** (digits - 4) < YEARS[1]:
            packed = pd.Series(numbers).round().astype("Int64").astype("str")
            seconds = _since_1970(pd.to_datetime(packed, format=layout, errors="coerce"))
            if digits == 8 or np.isnan(seconds).sum() == len(numbers) - len(given):
                table.refuse(key, np.isnan(seconds) & ~np.isnan(numbers), "is not a date.")
                return Times(seconds, Clock(True, 0))
    if "date" in table.headings[key].casefold() and (days := spreadsheet_days(table, numbers)):
        return days
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= np.median(given) / per_second < 7e9:
            seconds = numbers / per_second
            table.refuse(key, (seconds < 0) | (seconds > 7e9), "is far from the other times.")
            return Times(seconds, Clock(True, per_second, ((0, 0),)))
    return Times(numbers, Clock())


def _from_text(table: Table, key: str, column: pd.Categorical, order: str, weekday: str) -> Times:
    parts = _parts(column, _STAMP)
    days = pd.Categorical(parts["day"])
    days = pd.Categorical.from_codes(np.append(days.codes, -1)[column.codes], days.categories)
    midnights, of_day = _midnights(table, key, days, order, weekday), _seconds_of_day(parts)
    _refuse(table, key, column, ~(of_day <= DAY), "has an impossible time of day.")
    seconds, clock = midnights + _by_row(column, of_day), Clock(True, 0)
    zoned = ((parts["utc"] != "") | (parts["sign"] != "")).to_numpy()
    if not zoned.any():
        return Times(seconds, clock)
    _refuse(table, key, column, ~zoned, "has no time zone, but other rows do. Give all rows one, or none.")
    ahead = 3600 * _number(parts["zone_hour"]) + 60 * _number(parts["zone_minute"])
    offsets, given = _by_row(column, np.where(parts["sign"] == "-", -ahead, ahead)), column.codes >= 0
    seconds -= offsets
    return Times(seconds, clock.with_offsets(seconds[given], offsets[given]))


def _midnights(table: Table, key: str, days: pd.Categorical, order: str, weekday: str) -> np.ndarray:
    """[row] the start of each day."""
    pieces = days.categories.str.extract(_NUMERIC_DAY)
    numeric = pieces[0].notna().to_numpy()
    starts = _since_1970(pd.to_datetime(days.categories.where(~numeric), format="%Y-%m-%d", errors="coerce"))
    for place in np.flatnonzero(np.isnan(starts) & ~numeric).tolist():
        starts[place] = _spelled_day(days.categories[place])
        if np.isnan(starts[place]):
            break
    _refuse(
        table, key, days, np.isnan(starts) & ~numeric, "is not a date, such as 2014-06-02 or 2 June 2014."
    )
    if numeric.any():
        century = pd.Series(np.where(pieces[2] < "69", "20", "19")).where(pieces[2].str.len() == 2, "")
        whole = pieces[0] + "/" + pieces[1] + "/" + century + pieces[2]
        readings = {
            name: np.where(
                numeric, _since_1970(pd.to_datetime(whole, format=layout, errors="coerce")), starts
            )
            for name, layout in ORDERS.items()
        }
        order = _settled_order(table, key, days, readings, weekday) if order == "auto" else order
        starts = readings[order]
        _refuse(table, key, days, np.isnan(starts), f"is not a date when read {order}, as the others are.")
        table.notes.append(f"{table.name}: dates were read {order}.")
    years = 1970 + starts / DAY / 365.25
    _refuse(table, key, days, (years < YEARS[0]) | (years > YEARS[1]), "is not between 1900 and 2200.")
    return _by_row(days, starts)


def _settled_order(
    table: Table, key: str, days: pd.Categorical, readings: dict[str, np.ndarray], weekday: str
) -> str:
    faults = {name: int(np.isnan(starts).sum()) for name, starts in readings.items()}
    differ = readings["day-first"] != readings["month-first"]
    if not any(faults.values()) and weekday in table.cells:
        named = pd.Series(_spellings(table, weekday)).str[:3].str.casefold().to_numpy()
        names = np.array(["thu", "fri", "sat", "sun", "mon", "tue", "wed"])  # 1970 began on a Thursday
        for name, starts in readings.items():
            agrees = names[(starts // DAY % 7).astype(int)][days.codes] == named
            faults[name] = -int(agrees[days.codes >= 0].all())
    # Nobody writes the month first with dots.
    if faults["day-first"] == faults["month-first"] <= 0:
        open_question = differ & ~days.categories.str.contains(".", regex=False)
        advice = "Set data.date_order to day-first or month-first."
        _refuse(table, key, days, open_question, f"could have the day or the month first. {advice}")
    return min(faults, key=lambda name: faults[name])


def _spelled_day(spelling: str) -> float:
    """NaN unless the year, month and day are all there: dateutil fills in what is not."""
    if not (spelling[:4].isdigit() or any(map(str.isalpha, spelling))) or len(spelling) > 40:
        return np.nan
    try:
        one, other = (parser.parse(spelling, default=datetime(2000 + n, n, n), ignoretz=True) for n in (1, 3))
    except ValueError, OverflowError:
        return np.nan
    return (one - datetime(1970, 1, 1)).total_seconds() if one == other else np.nan


def _spellings(table: Table, key: str) -> pd.Categorical:
    return table.text(key).remove_unused_categories()


def _parts(column: pd.Categorical, pattern: str) -> pd.DataFrame:
    """[spelling] the pattern's groups: empty where one is unused, NaN where nothing matches."""
    found = pc.extract_regex(pa.array(column.categories, pa.large_string()), pattern)
    return pa.Table.from_arrays(found.flatten(), [field.name for field in found.type]).to_pandas()


def _seconds_of_day(parts: pd.DataFrame) -> np.ndarray:
    hours, half = _number(parts["hour"]), parts["half"].str.casefold()
    on_dial = np.where(hours <= 12, hours % 12 + 12 * (half == "p"), np.nan)
    hours = np.where(half == "", hours, on_dial)
    return 3600 * hours + 60 * _number(parts["minute"]) + _number(parts["second"])


def _number(digits: pd.Series) -> np.ndarray:
    return ("0" + digits.str.replace(",", ".")).astype(float).to_numpy()


def _since_1970(moments: pd.Series | pd.DatetimeIndex) -> np.ndarray:
    return (np.asarray(moments, "datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _by_row(column: pd.Categorical, values: np.ndarray) -> np.ndarray:
    return np.append(values, np.nan)[column.codes]


def _refuse(table: Table, key: str, column: pd.Categorical, wrong: np.ndarray, reason: str) -> None:
    table.refuse(key, np.append(wrong, False)[column.codes], reason)
