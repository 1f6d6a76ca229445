import numpy as np
import pytest

from dust_engine import catalogue
from dust_engine.experiment import Experiment
from dust_engine.models.footfall import Footfall
from dust_engine.scenario import Scenario


def twin(**settings):
    keys = {key.replace("_", ".", 1): value for key, value in settings.items()}
    return Experiment(Scenario.load("footfall", {"run.threads": 1} | keys))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_preset_beats_both_baselines(seed):
    summary = twin(run_seed=seed).run()
    error = summary["error"]
    assert error["analysis"] < 0.6 * error["free_run"] and error["in_town"] < 0.6 * error["in_town_free_run"]
    assert max(error["analysis"], error["analysis_observed"]) < error["observations"]
    assert 0.8 <= summary["coverage90"] <= 0.97


def test_only_the_filter_notices_the_event():
    experiment = twin(run_ticks=44)
    experiment.run()
    states = experiment.source.truth, experiment.ensemble, experiment.free_run
    truth, estimate, free = (state["people"][2].mean() for state in states)
    assert truth > 4 * free and estimate == pytest.approx(truth, rel=0.2)


def test_a_wrong_stay_is_put_right():
    experiment = twin(truth_stay=2.2, truth_stay_spread=0, truth_event_size=0)
    experiment.run()
    assert 1 / experiment.ensemble["leaving"].mean() == pytest.approx(2.2, rel=0.12)


def test_people_are_neither_made_nor_lost_by_moving():
    """Little's law: on average, the number present is the arrivals an hour times the stay."""
    model = Footfall(stay=2.0, stay_spread=0, town_spread=0, place_spread=0, scatter=0)
    state, present, counted = model.truth(1), [], []
    model.step(state, 168)
    for tick in range(169, 337):
        model.step(state, tick)
        present.append(state["people"].sum())
        counted.append(state["count"].sum())
    arrivals = model.town.arrivals.sum(axis=1).mean()
    assert np.mean(present) == pytest.approx(2 * arrivals)
    assert np.mean(counted) == pytest.approx(arrivals + 0.5 * np.exp(-0.5) * np.mean(present))


def test_one_long_step_equals_many_short_ones():
    model = Footfall()
    whole, parts = model.prior(5, 3, {}), model.prior(5, 3, {})
    model.step(whole, 30)
    for until in 1, 7, 30:
        model.step(parts, until)
    np.testing.assert_array_equal(whole.agents, parts.agents)


@pytest.mark.parametrize("name", sorted(catalogue.entries("filter").keys() - {"kalman"}))
def test_every_general_filter_runs(name, made_up_counts, tmp_path):
    made_up_counts[: 3 * 60].to_csv(path := tmp_path / "counts.csv", index=False)
    settings = {"filter.name": name, "filter.members": 30, "run.ticks": 50, "run.threads": 1}
    for files in [], [path]:
        summary = Experiment(Scenario.load("footfall", settings, files)).run()
        assert 0 < summary["error"]["forecast"] < 1500


@pytest.mark.parametrize("places", [1, 40])
def test_towns_of_any_size(places):
    error = twin(model_places=places, sensor_density=1, run_ticks=72).run()["error"]
    assert error["analysis"] < error["free_run"]
