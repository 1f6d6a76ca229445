"""What a sweep computes, and what it refuses."""

import csv
import math
import shlex
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

from dust_engine.experiment import Experiment
from dust_engine.studies.plan import Plan
from dust_engine.studies.ready import ready_studies
from dust_engine.studies.study import Study

SHORT = "sweep linear --set run.ticks=30 --repeats 2"


def kalman_error(noise, interval=5, variables=40):
    """The expected root mean square of errors that have the Kalman filter's settled variance."""
    kept = 0.98 ** (2 * interval)
    gained, read = 4 * (1 - kept), noise**2
    variance = max(np.roots([kept, gained + read - kept * read, -gained * read]))
    return math.sqrt(variance / variables) * stats.chi(variables).mean()


def test_the_answer_is_the_one_that_the_kalman_variance_gives(dustlab):
    result = dustlab(
        "sweep linear --set model.agents=40 --set filter.members=2 --set run.ticks=300 --set run.burn_in=50",
        *["--vary", "sensor.noise=0.5,1,1.5,2,3", "--repeats", "5", "--target", "0.8"],
    )
    for cell in result["cells"]:
        assert cell["error"] == pytest.approx(kalman_error(cell["sensor.noise"]), rel=0.04)
        assert cell["low"] < cell["error"] < cell["high"] < min(cell["no_data"], cell["data_alone"])
    limit, answer = brentq(lambda noise: kalman_error(noise) - 0.8, 0.5, 3), result["answer"]
    assert 1 < limit < 1.5 and answer["settings"] == {"sensor.noise": 1}
    assert limit - 0.2 < answer["crossing"]["low"] <= limit <= answer["crossing"]["high"] < limit + 0.2


def test_cells_share_truths_and_are_what_run_gives(dustlab, tmp_path):
    result = dustlab("sweep linear --set run.ticks=40 --vary sensor.noise=1,2 --repeats 3 --out", tmp_path)
    with (tmp_path / "runs.csv").open() as file:
        no_data = np.array([run["error.free_run"] for run in csv.DictReader(file)]).reshape(2, 3)
    assert (no_data[0] == no_data[1]).all() and len(set(no_data[0])) == 3
    runs = [
        dustlab(f"run linear --set run.ticks=40 --set sensor.noise=2 --set run.seed={n}") for n in (1, 2, 3)
    ]
    errors, cell = [run["error"]["analysis"] for run in runs], result["cells"][1]
    assert (cell["low"], cell["high"]) == pytest.approx(
        stats.t.interval(0.9, 2, np.mean(errors), stats.sem(errors))
    )
    assert dustlab(*shlex.split(result["command"])[1:])["cells"] == result["cells"]


def test_a_refused_and_a_failed_cell_spare_the_rest(dustlab, monkeypatch):
    update = Experiment.update

    def fail_once(experiment):
        assert (experiment.filter.members, experiment.scenario.run.seed) != (5, 2), "broken on purpose"
        return update(experiment)

    monkeypatch.setattr(Experiment, "update", fail_once)
    result = dustlab(f"{SHORT} --vary filter.members=1,5,9 --target 100")
    refused, failed, sound = result["cells"]
    assert refused["error"] is None and "2 or more" in refused["problem"]
    assert "1 of 2 runs failed" in failed["problem"] and sound["problem"] is None
    assert result["answer"]["settings"] == {"filter.members": 9}
    assert any("2 of 3 cells failed" in note for note in result["answer"]["notes"])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--vary sensor.noize=1,2", "Did you mean sensor.noise"),
        ("--vary filter.name=kalman,enkff", "Did you mean enkf"),
        ("--vary sensor.density=0.5,2", "from 0 to 1"),
        ("--vary sensor.noise=1,one", "not 'one'"),
        ("--vary sensor.noise=1,1.0", "twice"),
        ("--vary sensor.noise=1,,2", "none empty"),
        ("--vary sensor.noise=1 --vary sensor.noise=2", "varied twice"),
        ("--vary run.ticks=1,2", "both set and varied"),
        ("--vary run.seed=1,2", "--repeats"),
        ("--vary model.name=linear,bus", "cannot be compared"),
        ("--vary sensor.noise=1 --score error.analisis", "Did you mean error.analysis"),
        ("--vary sensor.noise=1 --score coverage90", "cannot be"),
        ("--vary sensor.noise=1 --target nan", "above 0"),
        ("--vary sensor.noise=1 --repeats 0", "from 1 to"),
        ("--vary sensor.noise=1 --workers 0", "from 1 to"),
        ("", "something to vary"),
        (" ".join(f"--vary {key}={','.join('123456789' * 9)}" for key in "abcdef"), "past the limit"),
    ],
)
def test_slips_are_refused_before_anything_runs(dustlab, tmp_path, more, message):
    assert message in dustlab(f"{SHORT} {more} --out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_kinds_of_sensor_are_compared_by_a_score_that_they_share(dustlab):
    small = "station-paper --set model.agents=8 --set filter.members=8 --set run.ticks=100"
    result = dustlab(f"sweep {small} --vary sensor.name=tracks,detections,counts --repeats 1")
    assert result["score"]["name"] == "crowd.occupancy.analysis" and result["score"]["unit"] == "people"
    tracked = dustlab(f"run {small} --set sensor.score_crowd=true")
    assert result["cells"][0]["error"] == tracked["crowd"]["occupancy"]["analysis"]
    assert len({cell["no_data"] for cell in result["cells"]}) == 1
    assert "cannot be compared" in dustlab(
        f"sweep {small} --vary sensor.name=tracks,counts --score error.analysis"
    )


def test_a_forecast_stands_beside_the_reading_before_it(dustlab):
    still = "--set model.persistence=0 --set model.agents=100 --set filter.members=2"
    (cell,) = dustlab(f"{SHORT} {still} --vary sensor.noise=0.01 --score error.forecast")["cells"]
    # Values that forget their past have a spread of 2, and two of them differ by √2 times that.
    assert (cell["error"], cell["data_alone"]) == pytest.approx((2, 2 * math.sqrt(2)), rel=0.1)


def test_a_setting_goes_to_the_filters_that_have_it():
    study = Study("linear", {"filter.inflation": 1.5}, vary={"filter.name": ["kalman", "enkf"]})
    assert [cell.recipe.values.get("filter.inflation") for cell in Plan(study).cells] == [None, 1.5]


@pytest.mark.parametrize("name", ready_studies())
def test_every_cell_of_a_ready_made_study_can_run(name):
    assert all(cell.recipe for cell in Plan(Study.load(name)).cells)


def test_a_study_is_a_file_that_options_can_change(dustlab, tmp_path):
    text = 'scenario = "linear"\nrepeats = 1\n[set]\nrun.ticks = 20\n'
    text += "[vary]\nsensor.noise = [1, 2]\nsensor.interval = [2, 4]"
    (study := tmp_path / "mine.toml").write_text(text)
    cells = dustlab("sweep --set sensor.noise=3", study)["cells"]
    assert [(cell["sensor.interval"], cell["readings"]) for cell in cells] == [(2, 40), (4, 20)]
    study.write_text(text.replace("repeats", "repeat"))
    assert "Did you mean repeats" in dustlab("sweep", study)


def test_listing_studies_imports_nothing_heavy():
    code = "import sys, dust_app.cli as c; c.main(['list']); assert not {'numba', 'panel'} & set(sys.modules)"
    assert "members-and-crowd" in subprocess.check_output([sys.executable, "-c", code], text=True)
