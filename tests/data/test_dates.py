from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_engine.clock import Clock
from dust_engine.data.dates import read_times, times_of_day
from dust_engine.data.header import Column
from dust_engine.data.table import read_table
from dust_engine.errors import InputError

COLUMNS = {"date": Column(("date",)), "hour": Column(("hour",)), "weekday": Column(("weekday",))}
TWO_PM = datetime(2014, 6, 13, 14, tzinfo=UTC).timestamp()


def table_of(folder, *rows):
    path = folder / "times.csv"
    path.write_text(
        "date;hour;weekday;n\n" + "".join(f"{row}{';' * (2 - row.count(';'))};1\n" for row in rows)
    )
    return read_table(path, COLUMNS)


def read(folder, *rows, order="auto"):
    return read_times(table_of(folder, *rows), "date", order, "hour", "weekday")


@pytest.mark.parametrize(
    "row",
    [
        "2014-06-13T14:00:00", "2014-06-13 14:00", "2014-06-13T14:00:00.000Z", "2014-06-13T09:00:00-05:00",
        "2014-06-13 19:30:00+0530", "2014-06-13 14:00:00 UTC", "2014/06/13 14:00", "13/06/2014 14:00",
        "6/13/14 2:00 PM", "13.06.2014;14", "13 June 2014;14:00-14:59", "13-Jun-14;2 pm",
        "Friday 13 June 2014 14:00", "20140613;14:00:00", "201406131400", "41803;14", "1402668000",
        "1402668000000", "2014-06-13 00:00:00;14", "2014-06-12;38:00:00", "June 13, 2014;14.0",
    ],
)  # fmt: skip
def test_spellings_of_one_moment(tmp_path, row):
    seconds, clock = read(tmp_path, row, "")
    assert seconds[0] == TWO_PM and np.isnan(seconds[1]) and clock.dated


def test_day_or_month_first_is_never_guessed(tmp_path):
    with pytest.raises(InputError, match=r"line 2.*data\.date_order"):
        read(tmp_path, "02/06/14;0", "03/06/14;0")
    for rows, order, month in [
        (["02/06/14;0"], "month-first", "02"),
        (["02/06/14;0", "13/06/2014;0"], "auto", "06"),
        (["02/06/14;0;Monday"], "auto", "06"),
        (["02/06/14;0;Thu"], "auto", "02"),
    ]:
        seconds, clock = read(tmp_path, *rows, order=order)
        assert clock.written(seconds[0])[:7] == f"2014-{month}"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["13/06/14;0", "06/14/14;0"], "line 3.*day-first"),
        (["2014-06-13 14:00Z", "2014-06-13 15:00"], "line 3.*no time zone"),
        (["June 2014;0"], "not a date"),
        (["2014-02-30;0"], "not a date"),
        (["2014-13-06;0"], "not a date"),
        (["2014-06-13 25:00"], "impossible"),
        (["2014-06-13;noonish"], "not a time of day"),
        (["0214-06-13;1"], "1900"),
    ],
)
def test_refusals_name_the_cause(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, *rows)


def test_times_are_written_back_as_the_file_has_them(tmp_path):
    for rows in (["2014-03-30T00:00:00+00:00", "2014-03-30T02:00:00+01:00"], ["1402668000500"], ["12.5"]):
        seconds, clock = read(tmp_path, *rows)
        assert [str(clock.written(time)) for time in seconds] == rows


def test_a_named_zone_changes_what_is_shown_and_not_what_is_written():
    clock = Clock(dated=True).in_zone("Europe/London", np.array([TWO_PM]))
    assert (clock.shown(TWO_PM), clock.written(TWO_PM)) == ("Fri 13 Jun 2014, 15:00", TWO_PM)


def test_timetables_run_past_midnight(tmp_path):
    assert times_of_day(table_of(tmp_path, ";25:10:30", ";12 am"), "hour").tolist() == [90630, 0]


@settings(max_examples=20, deadline=None)
@given(
    st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%y %H:%M:%S", "%d %b %Y %I:%M:%S %p"]),
)
def test_any_moment_survives(tmp_path_factory, moment, layout):
    seconds, _ = read(tmp_path_factory.mktemp("dates"), moment.strftime(layout), order="day-first")
    assert seconds[0] == moment.replace(microsecond=0, tzinfo=UTC).timestamp()
