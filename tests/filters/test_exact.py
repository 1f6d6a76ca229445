"""Filters and their steps against exact answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.estimates import estimate
from dust_engine.filters.common.eigen import decompose
from dust_engine.filters.common.inflation import rotate
from dust_engine.filters.common.localisation import gaspari_cohn, nearby_readings
from dust_engine.filters.common.regression import regress
from dust_engine.filters.letkf import transform
from dust_engine.filters.ukf import sigma_points

seeds = st.integers(0, 2**32)


def analyses(run):
    estimates = [estimate(run.model, moment.ensemble, moment.ensemble.ids) for moment in run]
    return np.array([one.mean for one in estimates]), np.array([one.spread**2 for one in estimates])


@pytest.mark.parametrize(("noise", "interval", "density"), [(1.5, 5, 1), (0.3, 20, 0.5), (4, 1, 1)])
def test_kalman_settles_at_the_closed_form_variance(experiment, noise, interval, density):
    run = experiment(
        "linear", sensor_noise=noise, sensor_interval=interval, sensor_density=density, run_ticks=400
    )
    *_, last = run
    kept = 0.98 ** (2 * interval)
    gained, r = 4 * (1 - kept), noise**2
    expected = np.full(4, 4.0)
    expected[last.observations[0].slots] = np.roots([kept, gained + r - kept * r, -gained * r]).max()
    np.testing.assert_allclose(last.analysis.spread[:, 0] ** 2, expected, rtol=1e-6)


def test_kalman_is_as_wrong_as_it_expects(experiment):
    run = experiment("linear", model_coupling=0.2, sensor_density=0.5, run_ticks=10_000)
    marks = np.array([(moment.score("error.analysis"), moment.score("spread")) for moment in run])
    assert np.mean(marks[:, 0] ** 2) == pytest.approx(np.mean(marks[:, 1] ** 2), rel=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "enkf", "method": "perturbed"},
        *({"name": n} for n in ("enkf", "letkf", "ukf", "pf", "tempered-pf", "abc")),
    ],
    ids=str,
)
def test_filters_converge_to_kalman(experiment, settings):
    world = {"model_coupling": 0.1, "sensor_density": 0.75, "run_ticks": 150}
    mean, variance = analyses(experiment("linear", **world))
    few, many = (
        analyses(experiment("linear", members=members, **world, **settings)) for members in (100, 6400)
    )
    misses = [np.sqrt(np.mean((means - mean) ** 2 / variance)) for means, _ in (few, many)]
    assert misses[1] < min(0.06, misses[0] / 3)
    assert np.mean(many[1] / variance) == pytest.approx(1, abs=0.06)


@given(seeds, st.integers(1, 12), st.integers(2, 9))
def test_both_square_root_updates_give_the_kalman_mean_and_covariance(seed, readings, members):
    rng = np.random.default_rng(seed)
    numbers, reads = rng.normal(size=(5, members)), rng.normal(size=(readings, 5))
    values, noise = rng.normal(size=readings), rng.uniform(0.1, 2, readings)
    prior, predicted = np.cov(numbers), reads @ numbers
    gain = prior @ reads.T @ np.linalg.inv(reads @ prior @ reads.T + np.diag(noise**2))
    misses, scale = values - predicted.mean(axis=1), noise * np.sqrt(members - 1)
    seen = (predicted - predicted.mean(axis=1, keepdims=True)) / scale[:, None]
    serial = regress(numbers, predicted, values[:, None], noise)
    for after in serial, transform(numbers[None], seen[None], (misses / scale)[None, :, None])[0]:
        np.testing.assert_allclose(after.mean(axis=1), numbers.mean(axis=1) + gain @ misses, atol=1e-8)
        np.testing.assert_allclose(np.cov(after), prior - gain @ reads @ prior, atol=1e-8)


@given(seeds, st.integers(3, 50))
def test_rotation_moves_members_and_keeps_their_moments(seed, members):
    rng = np.random.default_rng(seed)
    before = rng.normal(5, 2, (3, members))
    rotate(after := before.copy(), rng)
    assert not np.allclose(after, before)
    np.testing.assert_allclose(after.mean(axis=1), before.mean(axis=1))
    np.testing.assert_allclose(np.cov(after), np.cov(before), atol=1e-9)


@given(seeds, st.integers(1, 6), st.integers(0, 40))
def test_sigma_points_have_exact_moments(seed, size, extra):
    points = sigma_points(size, 2 * size + extra, np.random.default_rng(seed))
    np.testing.assert_allclose(points.mean(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(points @ points.T / points.shape[1], np.eye(size), atol=1e-12)


@given(seeds, st.integers(1, 16), st.integers(1, 20), st.sampled_from([0, 1, 1e4]))
def test_small_matrices_are_decomposed_whatever_their_rank(seed, size, rank, scale):
    roots = scale * np.random.default_rng(seed).normal(size=(40, size, rank))
    values, vectors = decompose(matrices := roots @ roots.mT)
    np.testing.assert_allclose(vectors * values[:, None] @ vectors.mT, matrices, atol=1e-6 * (1 + scale**2))
    np.testing.assert_allclose(vectors @ vectors.mT - np.eye(size), 0, atol=1e-12)


def test_the_taper_has_its_published_values_and_wraps_round_a_ring():
    np.testing.assert_allclose(gaspari_cohn(np.array([0, 1, 1.5, 2, np.inf])), [1, 5 / 24, 19 / 1152, 0, 0])
    places = np.arange(40.0)[:, None]
    nearby = nearby_readings(places, places[:1], np.ones(1), 40.0)
    assert list(nearby.agents) == [0, 1, 2, 3, 37, 38, 39]
    np.testing.assert_allclose(nearby.tapers[1:4], nearby.tapers[:3:-1])
