"""Workbooks, Parquet and the field's own layouts give what the plain CSV gives."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_engine.data import parquet, workbook
from dust_engine.data.tracks import read_tracks
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.results import save_run
from dust_engine.scenario import Scenario

SAVERS = {
    ".xlsx": lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1),
    ".parquet": lambda table, path: table.to_parquet(path),
    ".tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
}
PETRACK = "# framerate: 5 fps\n# id frame x/cm y/cm z/cm\n"


def read(*files, **data):
    scenario = Scenario.load(None, {f"data.{key}": value for key, value in data.items()}, files)
    return scenario.model.read(scenario.files, scenario.data)


def rows_of(recording):
    return list(zip(recording.times, recording.labels[recording.ids], *recording.values.T, strict=True))


def written(folder, content):
    (path := folder / "rows.txt").write_bytes(content.encode())
    return path


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("kind", ["tracks", "counts", "wide counts", "buses"])
def test_every_kind_of_table_in_every_format(kind, suffix, walkers, shared_data, tmp_path):
    others, hours = [], pd.date_range("2024-06-03", periods=30, freq="h")
    table = pd.DataFrame({"date": hours, "Café": range(30), "Quay": range(100, 130)})
    if kind == "tracks":
        table = walkers
    elif kind == "counts":
        table = table.melt("date", var_name="camera", value_name="count")
    elif kind == "buses":
        folder = shared_data / "bus" / "capmetro"
        table, others = pd.read_csv(next(folder.glob("positions*")), nrows=150), [next(folder.glob("stops*"))]
        if suffix == ".parquet":
            table["timestamp"] = pd.to_datetime(table["timestamp"])
    table.to_csv(tmp_path / "plain.csv", index=False)
    SAVERS[suffix](table, tmp_path / f"other{suffix}")
    plain, other = (read(tmp_path / name, *others) for name in ("plain.csv", f"other{suffix}"))
    assert len(plain.times) > 50
    assert rows_of(other) == rows_of(plain)
    assert other.clock == plain.clock


def test_parquet_of_single_precision_durations_and_categories(walkers, tmp_path):
    table = walkers.astype({"x": "float32", "id": "category"})
    table["time"] = pd.to_timedelta((walkers["time"] * 1000).round(), unit="ms")
    table.to_parquet(tmp_path / "a.parquet", row_group_size=100)
    assert sorted(rows_of(read(tmp_path / "a.parquet"))) == list(walkers.itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("content", "data"),
    [
        (PETRACK + "7 10 35 150 176\n", {}),
        ("# framerate: 5.00\n\n# PersID\tFrame\tX\tY\tZ\n 7  10  35  150 176 \r\n# end\n", {"unit": "cm"}),
        ("#framerate: 5\n#X,Y,Z: coordinates (in metres)\n#ID\tFR\tX\tY\tZ\n7\t10\t0.35\t1.5\t0\n", {}),
        ("7 10 35 150 176\n", {"unit": "cm", "frame_rate": 5}),
        ("10.0\t7.0\t0.35\t1.5\n", {"frame_rate": 5}),
        ("10;7;0,35;1,5\n", {"frame_rate": 5}),
        ("  1.0e+01  7.000e+00  3.5e-01  0.0e+00  1.5e+00  0 0 0  \n", {"frame_rate": 5}),
        ("1.5,0.35,7,2\n", {"columns": "y x id time"}),
        ("time id x (cm) y (cm)\n2 7 35 150\n", {}),
        ("Frame,ID,X,Y\n10,7,0.35,1.5\n", {"frame_rate": 5}),
        ("Filmed at 5 fps\nframe,id,x,y\n10,7,0.35,1.5\n", {}),
        ("frame,time,id,x,y\n99,2,7,0.35,1.5\n", {}),
        ("time,id,x,y\n0:00:02.0,7,0.35,1.5\n", {}),
    ],
)
def test_layouts(content, data, tmp_path):
    assert rows_of(read(written(tmp_path, content), **data)) == [(2, "7", 0.35, 1.5)]


@pytest.mark.parametrize(
    ("cells", "data"),
    [
        ("time\n2024-06-03T09:00:00.2", {}),
        ("time\n03/06/2024 09:00:00.2", {"date_order": "day-first"}),
        ("date,time\n3 June 2024,09:00:00.2", {}),
        ("timestamp\n1717405200200", {}),
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_dates_as_times(cells, data, separator, tmp_path):
    content = cells.replace("\n", ",id,x,y\n") + ",1,2,3\n"
    recording = read(written(tmp_path, content.replace(",", separator)), **data)
    assert recording.times[0] == pytest.approx(1717405200.2, abs=1e-6)
    assert recording.clock.shown(recording.times[0]) == "Mon 3 Jun 2024, 09:00"


@pytest.mark.parametrize(
    ("content", "data", "message"),
    [
        ("10 7 0.35 1.5\n", {}, "does not state its frame rate. Set data.frame_rate"),
        ("7 10 35 150 176\n", {}, "frame rate or its unit of length.*data.frame_rate.*data.unit"),
        ("# framerate: 5\n# id frame x y z\n7 10 35 150 176\n", {}, "unit of length. Set data.unit"),
        (PETRACK + "7 10 35 150 176\n", {"frame_rate": 25}, "states 5 frames a second"),
        (PETRACK + "7 10 35 150 176\n", {"unit": "m"}, "in cm, but data.unit is m"),
        (PETRACK + "7 10 35 150 176\n7 11 35\n", {}, "line 4: '7 11 35' has 3 cells"),
        (PETRACK + "7 10 oops 150 176\n7 11 35 150 176\n", {}, "line 3, column 'x/cm': 'oops'"),
        ("0.2 7 0.35 1.5\n", {}, "data.columns"),
        ("1 2 3\n", {}, "3 columns of numbers and no header"),
        ("time,id,x,y\n0,1,2,3\n", {"frame_rate": 25}, "has times and not frames"),
        ("time,id,x,y\n03/06/2024 09:00,1,2,3\n", {}, "data.date_order"),
        ("time,id,x,y\n01:30,1,2,3\n", {}, "or minutes and seconds"),
        ("time,id,x,y\n23:59:59,1,2,3\n00:00:01,1,2,3\n", {}, "past midnight"),
        ("time,walker,x,y\n0,1,2,3\n", {}, "it has 'walker'. Set data.id"),
        ("time,id,x,y\n" + "".join(f"{t},1,{130 * t},0\n" for t in range(6)), {}, "130 m/s. Set data.unit"),
    ],
)
def test_nothing_that_changes_the_result_is_guessed(content, data, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path, content), **data)


def test_a_headerless_file_with_the_id_first_is_not_taken_for_ucy(walkers, tmp_path):
    rows = walkers.assign(time=(walkers["time"] * 5).round(), id=walkers["id"].str[1:])
    path = written(tmp_path, rows[["id", "time", "x", "y"]].to_csv(sep=" ", header=False, index=False))
    assert len(read(path, frame_rate=5, unit="m").labels) == 12


@settings(max_examples=20)
@given(
    rows=st.dictionaries(
        st.tuples(st.integers(0, 9), st.integers(0, 99)), st.tuples(*[st.floats(-99, 99)] * 2), min_size=1
    ),
    gap=st.sampled_from([" ", "\t", "   ", " \t"]),
    margin=st.sampled_from(["", "  "]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_spacing_of_petrack_rows_is_read_exactly(tmp_path_factory, rows, gap, margin, end):
    lines = [margin + gap.join(map(str, (*key, *place, 1.7))) + margin for key, place in rows.items()]
    content = end.join([*PETRACK.replace("cm", "m").splitlines(), *lines])
    recording = read_tracks([written(tmp_path_factory.getbasetemp(), content)])
    assert sorted(rows_of(recording)) == sorted((f / 5, str(who), *at) for (who, f), at in rows.items())


@pytest.mark.parametrize(
    ("name", "data", "people"),
    [
        ("040_c_56_h-.txt", {}, 75),
        ("traj_UNI_CORR_500_01.txt", {"data.unit": "m"}, 148),
        ("students003.txt", {"data.frame_rate": 25}, 434),
    ],
)
def test_real_files_replay_better_than_same_as_last_time(name, data, people, shared_data):
    short = {"run.ticks": 50, "run.threads": 1, "filter.members": 100}
    experiment = Experiment(Scenario.load(None, data | short, [shared_data / "tracks" / name]))
    error = experiment.run()["error"]
    assert len(experiment.source.recording.labels) == people
    assert error["forecast"] < error["observations"] < error["free_run"]


def test_the_two_layouts_of_zara_agree_on_walking_speed(shared_data):
    speeds = []
    for name in "crowds_zara01.txt", "zara01_obsmat.txt":
        recording = read(shared_data / "tracks" / name, frame_rate=25)
        steps = (
            pd.DataFrame(np.column_stack([recording.times, recording.values])).groupby(recording.ids).diff()
        )
        speeds.append((np.hypot(steps[1], steps[2]) / steps[0]).mean())
    assert 1 < speeds[0] < 1.3
    assert speeds[1] == pytest.approx(speeds[0], rel=0.05)


@pytest.mark.parametrize(
    ("pattern", "model"),
    [("tracks/*.txt", "station"), ("footfall/*", "footfall"), ("bus/wmata/*", "bus"), ("bus/*.pb", "bus")],
)
def test_the_columns_choose_the_model(pattern, model, shared_data):
    files = sorted(shared_data.glob(pattern))
    assert {Scenario.load(data=given).names["model"] for given in (files, files[::-1])} == {model}


def test_workbooks_and_parquet_that_cannot_be_read(walkers, tmp_path, monkeypatch):
    with pd.ExcelWriter(tmp_path / "twice.xlsx") as book:
        for name in "AB":
            walkers[:3].to_excel(book, sheet_name=name, index=False)
    (book := openpyxl.Workbook()).save(tmp_path / "blank.xlsx")
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "corner.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2_000_000))
    with zipfile.ZipFile(tmp_path / "open.ods", "w") as archive:
        archive.writestr("content.xml", "")
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "twice.xlsx").read_bytes()[:900])
    walkers.to_parquet(tmp_path / "long.parquet")
    walkers[:2].assign(x=[[1], [2]]).to_parquet(tmp_path / "lists.parquet")
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "long.parquet").read_bytes()[:900])
    monkeypatch.setattr(workbook, "MOST_INFLATED_BYTES", 1_000_000)
    monkeypatch.setattr(parquet, "MOST_CELLS", 1000)
    causes = {
        "twice.xlsx": "has the same columns in the sheets 'A', 'B'", "blank.xlsx": "is empty",
        "corner.xlsx": "has a sheet that spans more", "bomb.xlsx": "unpacks to more",
        "cut.xlsx": "is damaged", "open.ods": "is an OpenDocument",
        "long.parquet": "unpacks to more", "cut.parquet": "is damaged",
        "lists.parquet": ".*other than numbers",
    }  # fmt: skip
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"^{name} {cause}"):
            read(tmp_path / name)


def test_names_stay_text_in_exports(walkers, tmp_path):
    walkers.replace({"p1": "=1+1", "p2": "<b>x</b>"}).to_csv(tmp_path / "a.csv", index=False)
    experiment = Experiment(Scenario.load(None, {"filter.members": 10}, [tmp_path / "a.csv"]))
    save_run(experiment, experiment, tmp_path / "out")
    assert {"'=1+1", "<b>x</b>"} < set(pd.read_csv(tmp_path / "out" / "estimates.csv")["id"])
