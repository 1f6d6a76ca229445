import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.data.tracks import read_tracks
from dust_engine.errors import InputError

HEADER = "time,id,x,y\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")

    def read(*contents, **settings):
        paths = [folder / f"{name}.csv" for name in "abc"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode())
        return read_tracks(paths, **settings)

    return read


def rows_of(recording):
    return list(zip(recording.times, recording.labels[recording.ids], *recording.values.T, strict=True))


def test_grand_central(shared_data):
    path = shared_data / "tracks" / "grand_central.csv"
    recording = read_tracks([path])
    assert recording.report == (
        "Read 17,782 rows of 274 people, from 0 s to 119.8 s, in grand_central.csv.",
        "No unit of length is stated, so x and y are in metres (data.unit).",
    )
    expected = pd.read_csv(path, dtype={"id": str})
    assert sorted(rows_of(recording)) == sorted(expected.itertuples(index=False, name=None))


def test_files_are_joined_and_people_numbered_by_first_appearance(read):
    recording = read(HEADER + "2,a,1,2\n1,z,3,4\n", "Y;X;Track ID;t\n6,5;5;z;2\n8;7;m;1\n")
    assert rows_of(recording) == [(1, "m", 7, 8), (1, "z", 3, 4), (2, "z", 5, 6.5), (2, "a", 1, 2)]
    assert recording.ids.tolist() == [0, 1, 1, 2]
    assert recording.ids.dtype == np.int64


def test_every_row_set_aside_is_counted(read):
    recording = read(
        HEADER + "0,1,1,2\n\n1,1,,2\nNaN,2,1,2\n2,NA,1,2\n0,1,1.0,2\n3,1,5,6\n4,1,5, n/a\n", unit="m"
    )
    assert rows_of(recording) == [(0, "1", 1, 2), (3, "1", 5, 6)]
    assert recording.report == (
        "Read 2 rows of 1 person, from 0 s to 3 s, in a.csv.",
        "a.csv: skipped 1 empty row.",
        "a.csv: skipped 4 rows with a missing time, id or position, first on line 4.",
        "Dropped 1 exact repeat (first: a.csv, line 7).",
    )


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (["12.0", "12", "3.0"], ["12", "3"]),
        (["007", "7"], ["007", "7"]),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        (["9007199254740993", "9007199254740992"], ["9007199254740993", "9007199254740992"]),
    ],
)
def test_labels(read, ids, labels):
    recording = read(HEADER + "".join(f"{time},{label},0,0\n" for time, label in enumerate(ids)))
    assert recording.labels.tolist() == labels


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (HEADER + "2,1,35,150\n", {"unit": "cm"}),
        ("time (s),id,x (cm),y [cm]\n2,1,35,150\n", {}),
        ("timeMs,id,x_mm,y/mm\n2000,1,350,1500\n", {"unit": "mm"}),
        (HEADER + "ms,,cm,cm\n2000,1,35,150\n", {}),
        (HEADER + "-,-,-,-\n2,1,0.35,1.5\n", {}),
        ("Positions in cm\n" + HEADER + "2,1,35,150\n", {"unit": "cm"}),
        ("Made on dd/mm/yyyy\n" + HEADER + "2,1,0.35,1.5\n", {}),
        ("time,Who,x,East (cm),y (cm)\n2,1,9,35,150\n", {"columns": {"id": "who", "x": "East (cm)"}}),
    ],
)
def test_units_become_seconds_and_metres(read, content, settings):
    assert rows_of(read(content, **settings)) == [(2, "1", 0.35, 1.5)]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("when,id,east,y\n0,1,2,3\n", {}, "no column 'time' or 'x'.* Set data.time, data.x"),
        (HEADER + "0,1,2,3\n", {"columns": {"id": "who"}}, "no column 'who'.* Set data.id"),
        (HEADER + "0,1,2,3\n", {"columns": {"x": "y"}}, "cannot be both x and y"),
        (HEADER + "0,1,2,3\n", {"unit": "ft"}, "data.unit must be m, cm or mm"),
        (HEADER + "0,1,2,-inf\n", {}, "a.csv, line 2, column 'y': '-inf' is not a finite number"),
        (HEADER + "0,1,2,3\n,1,2 m,3\n", {}, "line 3, column 'x': '2 m'"),
        (HEADER + "0,1,,3\n", {}, "no row with all of"),
        (HEADER + "s,,m,m\n", {}, "no row with all of"),
        ("time,id,x (cm),y (cm)\n0,1,2,3\n", {"unit": "m"}, "in cm, but data.unit is m"),
        ("time,id,x (px),y (px)\n0,1,2,3\n", {"unit": "m"}, "unit 'px' is not one of"),
        (HEADER + "frames,,m,m\n0,1,2,3\n", {}, "does not state its frame rate"),
        ("time,id,x (m),y (m)\ns,,cm,cm\n0,1,2,3\n", {}, "header says m, but the units row says cm"),
        ("Positions in cm\n" + HEADER + "0,1,2,3\n", {}, "mentions the unit 'cm'.* Set data.unit"),
        ("Times in ms\n" + HEADER + "0,1,2,3\n", {}, "mentions milliseconds"),
        ("time,id,x,y,unit\n0,1,2,3,mm\n", {}, "mentions the unit 'mm'"),
        ("time,id,xcm,ycm\n0,1,2,3\n", {"columns": {"x": "xcm", "y": "ycm"}}, "mentions the unit 'cm'"),
    ],
)
def test_refusals_name_the_cause(read, content, settings, message):
    with pytest.raises(InputError, match=message):
        read(content, **settings)


def test_two_positions_at_one_time_name_both_lines(read):
    with pytest.raises(InputError) as refusal:
        read(HEADER + "0,1,,\n0.5,7,2,3\n", HEADER + "0.5,7,2,4\n")
    assert (
        str(refusal.value)
        == "b.csv, line 2: id '7' at 0.5 s already has a different position (a.csv, line 3)."
    )


@given(
    st.dictionaries(
        st.tuples(st.integers(-5, 5), st.sampled_from(["1", "01", "10", "2", "Zoë"])),
        st.tuples(st.floats(-100, 100), st.floats(-100, 100)),
        min_size=1,
    ),
    st.randoms(),
)
def test_shuffling_repeating_and_splitting_rows_changes_nothing(read, readings, random):
    rows = [(*key, *position) for key, position in readings.items()]
    first_seen = {label: time for time, label, *_ in sorted(rows, reverse=True)}
    lines = [",".join(map(str, row)) + "\n" for row in rows + random.choices(rows, k=3)]
    random.shuffle(lines)
    recording = read(HEADER + "".join(lines[:2]), HEADER + "".join(lines[2:]), unit="m")
    assert rows_of(recording) == sorted(rows, key=lambda row: (row[0], first_seen[row[1]], row[1]))
