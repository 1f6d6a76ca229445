"""The one loop: what it scores, what it hides from filters, and what must change nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

SMALL = {"model.agents": 30, "filter.members": 24, "run.ticks": 60, "sensor.density": 0.7}


def experiment(**changes):
    changes = {key.replace("_", ".", 1): value for key, value in changes.items()}
    return Experiment(Scenario.load("station", SMALL | changes))


def figures(run):
    summary = run.run()
    del summary["seconds"]
    return summary


def test_scores_are_the_mean_distances_that_they_claim_to_be():
    run, latest, distances = experiment(), {}, {"analysis": [], "free_run": [], "observations": []}
    for moment in run:
        present = run.model.present(moment.truth)[:, 0]
        truth, sighting = moment.truth.agents[:2, :, 0].T, moment.observations[0]
        latest |= dict(zip(moment.truth.ids[sighting.slots], sighting.values, strict=True))
        for name, state in ("analysis", moment.ensemble), ("free_run", moment.free_run):
            distances[name] += list(np.linalg.norm(state.agents[:2].mean(axis=2).T - truth, axis=1)[present])
        for person, place in zip(moment.truth.ids[present], truth[present], strict=True):
            if person in latest:
                distances["observations"].append(np.linalg.norm(latest[person] - place))
    assert len(distances["observations"]) < len(distances["analysis"])
    for name, values in distances.items():
        assert run.scores()[f"error.{name}"] == pytest.approx(np.mean(values), rel=1e-4)


def test_with_no_readings_the_filter_is_the_free_run():
    errors = figures(experiment(sensor_density=0))["error"]
    assert errors["analysis"] == errors["forecast"] == errors["free_run"] > 1
    assert errors["observations"] is None


def test_a_hidden_truth_does_not_reach_the_ensemble():
    usual = experiment(sensor_density=0, model_rate=1)
    hurried = experiment(sensor_density=0, model_rate=1, truth_speed_spread=0.8)
    usual.run(), hurried.run()
    assert not np.array_equal(usual.source.truth["x"], hurried.source.truth["x"])
    np.testing.assert_array_equal(usual.ensemble.agents, hurried.ensemble.agents)


@settings(max_examples=8)
@given(stops=st.lists(st.integers(1, 59), max_size=6), threads=st.integers(1, 2))
def test_pausing_glancing_and_threads_change_nothing(stops, threads):
    paused = experiment(run_threads=threads)
    for stop in sorted(stops):
        list(paused.advance(stop))
        paused.glance()
    assert figures(paused) == figures(experiment())


def test_filters_and_further_sensors_leave_the_truth_and_readings_alone():
    others = [experiment(filter_name="pf", filter_members=7), experiment(sensor2_name="counts")]
    for usual, *moments in zip(experiment(), *others, strict=True):
        for moment in moments:
            np.testing.assert_array_equal(moment.observations[0].values, usual.observations[0].values)


def test_seeds_differ():
    assert figures(experiment(run_seed=2))["error"] != figures(experiment())["error"]


def test_a_saved_scenario_repeats_mid_run_changes(tmp_path):
    run = experiment()
    for tick, key, value in (12, "sensor.noise", 0.3), (22, "sensor.interval", 3), (40, "sensor.density", 1):
        list(run.advance(tick))
        run.change(key, value)
    (tmp_path / "run.toml").write_text(run.scenario.to_toml())
    assert figures(run) == figures(Experiment(Scenario.load(tmp_path / "run.toml"))) != figures(experiment())


@pytest.mark.parametrize("name", ["none", "pf", "local-pf"])
@pytest.mark.parametrize(
    "edge",
    [
        {"sensor_density": 1},
        {"sensor_noise": 0},
        {"filter_members": 1},
        {"model_agents": 1, "sensor_density": 1},
    ],
)
def test_extremes_give_a_sensible_run(name, edge):
    summary = figures(experiment(filter_name=name, **edge))
    assert 0 <= summary["error"]["analysis"] < 40
    assert 0 <= summary["coverage90"] <= 1
    if name == "local-pf" and "sensor_noise" in edge:
        assert summary["error"]["analysis_observed"] < 0.2


@pytest.mark.parametrize("sensor", ["tracks", "counts", "detections"])
def test_an_empty_hall_has_no_error(sensor):
    summary = figures(experiment(model_agents=0, sensor_name=sensor))
    assert not summary["error"]["analysis"]
    assert (summary["ticks"], summary["agent_steps"]) == (60, 0)
