import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_engine.data.count_file import CountSettings
from dust_engine.data.counts import read_counts
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

CLEAN = [
    ("2014-06-13T00:00:00", "A", 5), ("2014-06-13T00:00:00", "B", 1200),
    ("2014-06-13T01:00:00", "A", 7), ("2014-06-13T01:00:00", "B", 9),
]  # fmt: skip


def read(folder, *texts, **keys):
    paths = [folder / f"{index}.csv" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    return read_counts(paths, CountSettings(**keys))


def rows(counts):
    times = map(counts.clock.written, counts.times)
    return list(zip(times, counts.labels[counts.ids], counts.values[:, 0], strict=True))


def hourly(start, hours, layout="%Y-%m-%d %H:%M"):
    return pd.date_range(start, periods=hours, freq="h").strftime(layout)


@pytest.mark.parametrize(
    "texts",
    [
        ["Date,Hour,LocationName,InCount\r"
         "13/06/14,0,A ,5\r13/06/14,0,B,1200\r,,,\r13/06/14,1,A,7\r13/06/14,1,B,9"],
        ['Footfall\n\ntimestamp;B;A;year;notes\n'
         '2014-06-13 01:00;9;7;2014;rain\n2014-06-13 00:00;1 200;5;2014;\n'],
        ["timestamp,A,B\n41803,5,1200\n41803.04167,7,9\n"],
        ['id,date,time,A,B,Total\n1,13 June 2014,00:00,5,"1,200",1205\n2,13 June 2014,01:00,7,9,16\n'],
        ["time,A,B\n2014-06-13 00:00,5,1200\n",
         "site,count,datetime\na,7,2014-06-13 01:00\nB,9,2014-06-13 01:00\n"],
        ["time,A,B\n2014-06-13 00:00,2,600\n2014-06-13 00:30,3,600\n"
         "2014-06-13 01:00,7,4\n2014-06-13 01:30,0,5\n"],
    ],
)  # fmt: skip
def test_every_layout_gives_the_same_rows(tmp_path, texts):
    assert rows(read(tmp_path, *texts)) == CLEAN


def test_a_camera_whose_counts_are_all_grouped_is_kept(tmp_path):
    assert rows(read(tmp_path, "time;A;B\n2014-06-13 00:00;5;1 200\n")) == CLEAN[:2]


def test_every_row_that_is_set_aside_is_counted(tmp_path):
    lines = [f"{time},1,2" for time in hourly("2014-03-29 12:00", 60) if time != "2014-03-30 01:00"]
    lines += ["2014-03-29 12:00,1,9", "2014-04-05 00:00,,-1", "2014-04-05 01:00,,4", ",3,3"]
    counts = read(tmp_path, "\n".join(["time,A,B", *lines]))
    report = " ".join(counts.report)
    for words in (
        "119 hourly counts", "1 exact repeat", "1 second count", "2 blank cells", "1 negative count",
        "1 row with no time", "98 hours, in 2 gaps", "1 hour fell when clocks go forward",
        "lack 1 hourly count",
    ):  # fmt: skip
        assert words in report
    assert counts.values[1, 0] == 2


def test_a_clock_change_with_offsets_loses_nothing(tmp_path):
    times = pd.date_range("2014-10-26", periods=5, freq="h", tz="Europe/London")
    counts = read(tmp_path, "time,A\n" + "".join(f"{time.isoformat()},1\n" for time in times))
    assert [row[0] for row in rows(counts)] == [time.isoformat() for time in times]
    assert "1 clock change" in " ".join(counts.report)
    epochs = "time,A\n" + "".join(f"{time.timestamp():.0f},1\n" for time in times)
    in_london = read(tmp_path, epochs, zone="Europe/London")
    assert (in_london.clock.local(in_london.times) // 3600 % 24).tolist() == [0, 1, 1, 2, 3]


@pytest.mark.parametrize("start", [0, 6])
def test_a_day_may_start_in_the_morning(tmp_path, start):
    times = pd.date_range(f"2024-05-01 {start}:00", periods=72, freq="h")
    dates = list((times - pd.Timedelta(hours=start)).strftime("%Y-%m-%d"))
    if start:
        dates[24] = dates[0]  # a slip of the pen
    lines = [
        f"{date},{time.hour}:00-{time.hour}:59,{n}"
        for n, (date, time) in enumerate(zip(dates, times, strict=True))
    ]
    expected = [(time.isoformat(), "A", n) for n, time in enumerate(times)]
    assert rows(read(tmp_path, "\n".join(["date,hour,A", *lines]))) == expected
    if not start:
        assert rows(read(tmp_path, "\n".join(["date,hour,A", *lines[::-1]]))) == expected


def test_coordinates_come_from_any_file(tmp_path):
    counts = read(
        tmp_path, "Name,Lat,Lon\nb,60,10.01\nA,60.001,10.01\n", "time,A,B,C\n2014-06-13 00:00,1,2,3\n"
    )
    np.testing.assert_allclose(counts.places, [[0, 111.2], [0, 0], [np.nan, np.nan]], atol=0.1)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("name,lat,lon\nA,1,2\n", {}, "holds no counts"),
        ("a,b\n1,2\n", {}, "no column 'date'.*data.date"),
        ("date,site,n\n2014-06-13 00:00,A,1\n", {}, "data.count"),
        ("date,A\n2014-06-13,1\n2014-06-14,1\n", {}, "needs hourly counts"),
        ("date,A\n2014-06-13 00:00,1\n2014-06-13 01:00,1O\n", {}, "line 3.*'1O'"),
        ("date;A\n2014-06-13 00:00;1.234\n2014-06-13 01:00;12\n", {}, "point may mark thousands"),
        ("date,A\n2014-06-13 00:00,1e9\n", {}, "limit"),
        ("date,A\n2014-06-13 00:00,1\n", {"start": "2015-01-01"}, "No count lies between"),
        ("date,A\n2014-06-13 00:00,1\n", {"end": "June"}, "data.end must be a date"),
        ("date,A\n2014-06-13 00:00Z,1\n", {"zone": "Leeds"}, "data.zone"),
        ("date,street,n\n" + "".join(f"2014-06-13 0{n // 2}:00,{'AB'[n % 2]},{n}\n" for n in range(6)),
         {}, "data.camera"),
    ],
)  # fmt: skip
def test_refusals_name_the_cause(tmp_path, text, keys, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **keys)


@settings(max_examples=15)
@given(st.permutations(range(12)), st.integers(1, 11))
def test_order_and_splitting_change_nothing(tmp_path_factory, order, cut):
    lines = [f"2014-06-13 0{n // 3}:00,{'ABC'[n % 3]},{n}" for n in range(12)]
    parts = [
        "\n".join(["time,camera,count", *(lines[n] for n in part)]) for part in (order[:cut], order[cut:])
    ]
    counts = read(tmp_path_factory.mktemp("counts"), *parts)
    assert counts.values[:, 0].tolist() == list(range(12))


def test_leeds_files_read_together(shared_data):
    counts = read_counts(sorted((shared_data / "footfall").glob("leeds_*.csv")), CountSettings())
    assert len(counts.times) == 23_424 + 6_720 and len(counts.labels) == 8
    assert np.isfinite(counts.places).all() and (np.diff(np.unique(counts.times)) == 3600).all()


def test_auckland_lacks_only_the_hour_that_clocks_skip():
    scenario = Scenario.load("footfall-auckland")
    counts = read_counts(scenario.files, scenario.data)
    assert len(counts.times) == 21 * (366 * 24 - 1) and np.isfinite(counts.places).all()
    assert "Heart of the City" in counts.report[1] and "1 hour from Sun 29 Sep 2024, 02:00" in " ".join(
        counts.report
    )
