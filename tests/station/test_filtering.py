"""What the filters achieve on simulated crowds."""

import numpy as np
import pytest

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario


def scores(preset, settings):
    run = Experiment(Scenario.load(preset, settings))
    run.run()
    return run.scores()


def test_a_hundred_local_members_beat_ten_thousand_global_ones():
    def median_error(settings):
        runs = [scores("station-paper", settings | {"run.seed": seed}) for seed in range(1, 11)]
        return np.median([run["error.analysis"] for run in runs])

    # benchmarks/station.py searches for the best jitter. This is it.
    best_global = median_error({"filter.name": "pf", "filter.members": 10_000, "filter.jitter": 0.9})
    assert median_error({"filter.name": "local-pf", "filter.members": 100}) <= 0.65 * best_global


def test_a_thousand_people_are_tracked():
    result = scores("station-1000", {})
    assert result["error.analysis"] <= 0.6 * result["error.observations"]
    assert 0.8 <= result["coverage90"] <= 0.97


def test_counts_halve_the_error_where_no_camera_sees():
    result = scores("station-counts", {})
    assert result["crowd.unseen.analysis"] <= 0.5 * result["crowd.unseen.free_run"]


def test_the_estimate_beats_the_detections():
    result = scores("station-detections", {"run.ticks": 400})
    assert result["crowd.ospa.analysis"] < result["crowd.ospa.observations"] < result["crowd.ospa.free_run"]


@pytest.mark.parametrize("name", ["local-pf", "enkf"])
def test_tracks_reveal_exit_shares_and_speeds(name):
    settings = {"model.agents": 60, "model.share_spread": 1, "filter.members": 48, "sensor.noise": 0.5}
    run = Experiment(Scenario.load("station", settings | {"filter.name": name, "run.ticks": 800}))
    run.run()
    truth, here = run.source.truth, run.model.present(run.source.truth)[:, 0]

    def misses(state):
        shares = [state[f"exit_share_{gate}"].mean() - truth[f"exit_share_{gate}"][0] for gate in range(1, 6)]
        speeds = state["speed"][here].mean(axis=1) - truth["speed"][here, 0]
        return np.array([np.abs(shares).mean(), np.abs(speeds).mean()])

    assert (misses(run.ensemble) < 0.5 * misses(run.free_run)).all()


def test_detections_help_the_untracked_and_spare_the_tracked():
    settings = {"model.agents": 80, "sensor.density": 0.4, "run.ticks": 100}
    alone, both = (scores("station", settings | more) for more in ({}, {"sensor2.name": "detections"}))
    assert both["error.analysis"] < 0.8 * alone["error.analysis"]
    assert both["error.analysis_observed"] < 1.25 * alone["error.analysis_observed"]
