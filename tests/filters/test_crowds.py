"""The Kalman filters on people."""

import numpy as np
import pytest

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario


@pytest.mark.parametrize("name", ["enkf", "letkf", "ukf"])
def test_each_person_is_tracked_and_their_speed_is_learnt(experiment, name):
    *_, last = run = experiment("station-1000", name=name, model_agents=150, run_ticks=200)
    summary, slots = run.summary(), last.actual.slots
    assert summary["error"]["analysis"] < 0.7 * summary["error"]["observations"]
    assert 0.8 < summary["coverage90"] < 0.97
    speeds = [state["speed"][slots].mean(axis=1) for state in (last.ensemble, last.free_run, last.truth)]
    assert np.median(abs(speeds[0] - speeds[2])) < 0.2 * np.median(abs(speeds[1] - speeds[2]))


def test_one_update_of_a_whole_crowd_fails(experiment):
    settings = {"name": "enkf", "members": 30, "run_ticks": 150}
    whole, each = (experiment("station", per_agent=flag, **settings).run()["error"] for flag in (False, True))
    assert whole["analysis_observed"] > whole["observations"] > 1.5 * each["analysis_observed"]


def test_chance_correlations_with_counts_do_no_harm(experiment):
    counts = {"sensor_name": "counts", "sensor_density": 0.25, "model_agents": 100}
    error = experiment("station", name="enkf", members=40, run_ticks=200, **counts).run()["error"]
    assert error["analysis"] < 1.05 * error["free_run"]


@pytest.mark.parametrize("name", ["enkf", "letkf"])
def test_without_identities_only_shared_parameters_move(experiment, name):
    run = experiment("station-counts", name=name, model_agents=100)
    list(run.advance(100))
    run.forecast(200)
    (counts,), before = run.observe().observations, run.ensemble.copy()
    run.filter.analyse(run.model, run.ensemble, counts, np.random.default_rng(1))
    np.testing.assert_array_equal(run.ensemble.agents, before.agents)
    assert not np.allclose(run.ensemble["arrival_rate"], before["arrival_rate"])


@pytest.mark.parametrize("name", ["enkf", "letkf", "ukf", "tempered-pf", "abc"])
def test_a_replay_in_which_people_come_and_go_beats_no_data(tmp_path, name):
    rows = [
        f"{2 * who + step / 2},{who},{2 + 0.6 * step},{3 * who}" for who in range(4) for step in range(16)
    ]
    (path := tmp_path / "tracks.csv").write_text("\n".join(["time,id,x,y", *rows]))
    error = Experiment(Scenario.load("station", {"filter.name": name}, [path])).run()["error"]
    assert error["forecast"] < 0.5 * error["free_run"]
