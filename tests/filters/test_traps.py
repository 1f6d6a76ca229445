"""Faults that public filters have had, and settings at their edges."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from dust_engine.errors import InputError
from dust_engine.estimates import estimate
from dust_engine.experiment import Experiment
from dust_engine.filters.common.resampling import SCHEMES, choose_parents, resample
from dust_engine.sensor import Sighting

FILTERS = ["kalman", "enkf", "letkf", "ukf", "pf", "tempered-pf", "abc", "local-pf"]
PLAIN_PF = {"name": "pf", "jitter": 0, "rescue": False}


def sighting(values, noise=1.5, slots=None):
    slots = np.arange(len(values)) if slots is None else np.array(slots)
    return Sighting(np.array(values, float)[:, None], np.full(len(values), float(noise)), slots)


def updated(run, *observations):
    """The ensemble at the first readings, given these in their place."""
    run.forecast(run.source.ticks)
    run.observe().observations = list(observations)
    run.update()
    return run.ensemble


@pytest.mark.parametrize("name", FILTERS)
def test_a_missing_reading_is_skipped_alone(experiment, name):
    with_gap = updated(experiment("linear", name=name), sighting([3, np.nan, -3, np.inf]))
    without = updated(experiment("linear", name=name), sighting([3, -3], slots=[0, 2]))
    np.testing.assert_array_equal(with_gap.agents, without.agents)
    assert with_gap["value"][0] @ with_gap.weights > 1


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("wild", "noise"), [(1e9, 1), (1, 0)])
def test_likelihoods_that_underflow_leave_a_usable_ensemble(experiment, name, wild, noise):
    run = experiment("linear", name=name, run_ticks=50)
    state = updated(run, sighting([wild, 0, 0, 0], noise))
    assert state.weights.sum() == pytest.approx(1)
    assert np.isfinite(run.run()["error"]["analysis"])


@pytest.mark.parametrize("scheme", range(len(SCHEMES)))
@given(key=st.integers(0, 2**62), empty=st.integers(0, 5))
def test_weights_that_sum_short_of_one_do_not_run_off_the_end(scheme, key, empty):
    parents = choose_parents(np.array([0.13] * 7 + [0.0] * empty), scheme, key)
    assert len(parents) == 7 + empty
    assert 0 <= parents.min() <= parents.max() < 7


@pytest.mark.parametrize("scheme", SCHEMES)
def test_resampling_is_unbiased(scheme):
    weights, rng, repeats = np.array([0.02, 0.5, 0, 0.13, 0.3, 0.05]), np.random.default_rng(1), 10_000
    copies = np.bincount(np.concatenate([resample(weights, scheme, rng) for _ in range(repeats)])) / repeats
    assert (abs(copies - 6 * weights) <= 4 * np.sqrt(6 * weights * (1 - weights) / repeats)).all()


def test_weights_are_a_gaussian_likelihood_of_one_shared_reading_and_are_carried(experiment):
    run = experiment("linear", threshold=0, sensor_noise=3, run_ticks=15, **PLAIN_PF)
    expected = np.ones(100)
    for moment in run:
        expected *= norm.pdf(moment.observations[0].values, moment.ensemble["value"], 3).prod(axis=0)
        np.testing.assert_allclose(moment.ensemble.weights, expected / expected.sum())


def test_weights_are_reset_by_resampling(experiment):
    run = experiment("linear", threshold=1, run_ticks=15, **PLAIN_PF)
    for moment in run:
        assert moment.diagnostics.resampled
        np.testing.assert_array_equal(moment.ensemble.weights, 0.01)


def test_the_sensor_takes_noise_as_a_standard_deviation(experiment):
    run = experiment("linear", name="none", members=1, sensor_noise=3, sensor_interval=1, run_ticks=1000)
    errors = [moment.observations[0].values - moment.truth["value"] for moment in run]
    assert np.std(errors) == pytest.approx(3, rel=0.05)


def test_reported_weights_and_means_belong_to_the_members_of_that_moment(experiment):
    run, resampled = experiment("linear", name="pf", threshold=0.2, run_ticks=100), set()
    while run.forecast(100):
        moment = run.observe()
        before, weights = moment.ensemble["value"].copy(), moment.ensemble.weights
        np.testing.assert_allclose(moment.forecast.mean[:, 0], before @ weights)
        run.update()
        weights = weights * norm.pdf(moment.observations[0].values, before, 1.5).prod(axis=0)
        np.testing.assert_allclose(moment.diagnostics.weights[0], weights / weights.sum())
        np.testing.assert_allclose(
            moment.analysis.mean[:, 0], moment.ensemble["value"] @ moment.ensemble.weights
        )
        resampled.add(bool(moment.diagnostics.resampled))
    assert resampled == {True, False}


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("lorenz63", {"members": 7, "run_ticks": 3000}),
        ("lorenz96", {"model_start_spread": 1, "run_ticks": 100}),
        ("station-paper", {"sensor_interval": 5, "run_ticks": 200}),
    ],
)
def test_the_ukf_survives_a_singular_covariance(experiment, preset, settings):
    *_, last = run = experiment(preset, name="ukf", sensor_noise=0, run_burn_in=0, **settings)
    assert np.isfinite(estimate(run.model, run.ensemble, last.actual.slots).spread).all()
    assert run.scores()["error.analysis"] < 0.05


@pytest.mark.parametrize(
    ("preset", "name"),
    [*(("linear", name) for name in FILTERS), ("station", "enkf"), ("station", "tempered-pf")],
)
def test_results_follow_the_seed_and_not_the_threads_or_pauses(experiment, preset, name):
    settings = {"name": name, "run_ticks": 20}
    whole, other = experiment(preset, **settings), experiment(preset, run_seed=2, **settings)
    paused = Experiment(whole.scenario.changed({"run.threads": 2}))
    for tick in range(1, 21):
        list(paused.advance(tick))
        paused.glance()
    assert whole.run()["error"] == paused.summary()["error"] != other.run()["error"]
    np.testing.assert_array_equal(whole.ensemble.agents, paused.ensemble.agents)


def test_resampling_copies_every_field_together(experiment):
    run = experiment("station", threshold=1, sensor_noise=20, sensor_interval=30, **PLAIN_PF)
    run.forecast(30)

    for observation in run.observe().observations:
        run.model.notice(run.ensemble, observation, np.random.default_rng(1))
    before, after = run.ensemble.copy(), run.update().ensemble
    parents = abs(after["x"][:, :, None] - before["x"][:, None]).sum(axis=0).argmin(axis=1)
    assert len(set(parents)) < 100
    # The repair that follows may round.
    np.testing.assert_allclose(after.agents, before.agents[..., parents], atol=1e-3)
    np.testing.assert_allclose(after.shared, before.shared[:, parents])


@pytest.mark.parametrize("name", FILTERS[1:-1])
@pytest.mark.parametrize(
    "edge", [{"members": 1}, {"members": 2}, {"sensor_noise": 0}, {"sensor_density": 0.1}], ids=str
)
@pytest.mark.parametrize("preset", ["lorenz96", "station"])
def test_edges_give_a_finite_run_or_name_the_setting(experiment, preset, name, edge):
    try:
        run = experiment(preset, name=name, run_ticks=15, run_burn_in=0, **{"members": 20} | edge)
    except InputError as error:
        assert "members" in edge
        assert "filter.members" in str(error)
    else:
        assert run.run()["error"]["analysis"] < 20


@pytest.mark.parametrize(
    ("preset", "settings", "reason"),
    [
        ("station", {"name": "kalman"}, "linear model"),
        ("station-counts", {"name": "ukf"}, "whose each reading is"),
        ("lorenz96", {"inflation": 0.05}, "factor such as"),
        ("lorenz96", {"model_agents": 5000}, "Use letkf"),
    ],
)
def test_pairs_that_cannot_work_are_refused_with_the_reason(experiment, preset, settings, reason):
    with pytest.raises(InputError, match=reason):
        experiment(preset, **settings)
