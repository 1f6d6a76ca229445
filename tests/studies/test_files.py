"""Sweeps over real files, and the folder that a sweep saves in."""

import pytest

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

SMALL = "sweep linear --set run.ticks=20 --vary sensor.noise=1,2"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_thinnings_are_scored_on_withheld_rows(dustlab, walks):
    common = f"station --set filter.members=16 --data {walks}"
    result = dustlab(f"sweep {common} --vary data.every=0,0.4,1.2 --repeats 1 --target 50")
    everything, often, seldom = result["cells"]
    assert everything["error"] is None and everything["readings"] > often["readings"] > seldom["readings"]
    run = dustlab(f"run {common} --set data.every=1.2")["error"]
    assert (seldom["error"], seldom["no_data"]) == (run["analysis"], run["free_run_withheld"])
    assert seldom["data_alone"] == run["observations_withheld"]
    assert result["answer"]["settings"] == {"data.every": 1.2}

    # Both withhold every other frame.
    assert often["error_same_rows"] == pytest.approx(often["error"])
    moments = Experiment(Scenario.load("station", {"filter.members": 16, "data.every": 1.2}, [walks]))
    odd = [moment.score("error.analysis") for moment in moments if round(moment.clock * 5) % 2]
    assert seldom["error_same_rows"] == pytest.approx(sum(odd) / len(odd))


def test_a_file_has_no_interval_and_must_be_readable(dustlab, walks):
    assert "data.every" in dustlab("sweep --vary sensor.interval=1,2 --data", walks)
    assert "gone.csv" in dustlab("sweep --vary data.every=1,2 --data", walks.with_name("gone.csv"))


def test_a_folder_belongs_to_the_contents_of_the_data(dustlab, walks, tmp_path):
    command = f"sweep --set filter.members=4 --vary data.every=2 --repeats 1 --out {tmp_path / 'out'} --data"
    first = dustlab(command, walks)
    moved = walks.rename(tmp_path / "moved.csv")
    again = dustlab(command, moved)
    assert again["cells"] == first["cells"] and again["seconds"]["runs"] == 0
    moved.write_text(moved.read_text().replace("p3,1.150", "p3,1.151"))
    assert "another study" in dustlab(command, moved)


@pytest.mark.parametrize("other", ["--set run.seed=2", "--vary sensor.interval=5", "--score error.forecast"])
def test_another_studys_folder_is_refused_and_left_alone(dustlab, tmp_path, other):
    dustlab(f"{SMALL} --repeats 2 --out", tmp_path)
    before = contents(tmp_path)
    assert "another study" in dustlab(f"{SMALL} --repeats 2 {other} --out", tmp_path)
    assert "2 repeats" in dustlab(f"{SMALL} --repeats 1 --out", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["cells.csv", "runs.jsonl", "figure.png"])
def test_a_users_file_is_never_overwritten(dustlab, tmp_path, name):
    (tmp_path / name).write_bytes(b"\xffmine")
    assert "Choose another --out" in dustlab(f"{SMALL} --out", tmp_path)
    assert contents(tmp_path) == {name: b"\xffmine"}
    assert "Cannot save" in dustlab(f"{SMALL} --out", tmp_path / name)


@pytest.mark.parametrize("lost", [1, 2, 40, 700])
def test_a_half_written_line_and_more_repeats_resume_to_the_same_tables(dustlab, tmp_path, lost):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    dustlab(f"{SMALL} --repeats 3 --out", whole)
    dustlab(f"{SMALL} --repeats 2 --out", cut)
    (cut / "runs.jsonl").write_bytes((cut / "runs.jsonl").read_bytes()[:-lost])
    dustlab(f"{SMALL} --repeats 3 --out", cut)
    assert contents(cut) | {"runs.jsonl": b""} == contents(whole) | {"runs.jsonl": b""}
    assert dustlab(f"{SMALL} --repeats 3 --target 2 --out", cut)["seconds"]["runs"] == 0
