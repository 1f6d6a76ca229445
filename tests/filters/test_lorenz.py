"""The published Lorenz scores, the two failures, and defaults that need no tuning."""

import statistics

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from dust_engine.errors import InputError

LONG_63, LONG_96 = {"run_ticks": 50_000}, {"run_ticks": 1500}
TABLE = [
    ("lorenz63", {"method": "perturbed", "members": 100, "inflation": 1.01} | LONG_63, 0.56),
    ("lorenz63", {"members": 10, "inflation": 1.02} | LONG_63, 0.60),
    ("lorenz63-pf", LONG_63, 0.28),
    ("lorenz96", {"method": "perturbed", "members": 40, "inflation": 1.06} | LONG_96, 0.22),
    ("lorenz96", {"members": 24, "inflation": 1.013} | LONG_96, 0.18),
    ("lorenz96-letkf", LONG_96, 0.22),
]


@pytest.mark.parametrize(("preset", "settings", "stated"), TABLE)
def test_each_row_of_the_table_is_matched(experiment, preset, settings, stated):
    errors = [experiment(preset, run_seed=seed, **settings).run()["error"]["analysis"] for seed in (1, 2, 3)]
    assert statistics.median(errors) == pytest.approx(stated, rel=0.1)


@pytest.mark.parametrize("preset", ["lorenz96-unlocalised", "lorenz96-pf"])
def test_the_two_failures_are_worse_than_no_data_and_sure_of_themselves(experiment, preset):
    summary = experiment(preset, run_ticks=1000).run()
    assert summary["error"]["analysis"] > summary["error"]["free_run"] > 10 * summary["spread"]


@pytest.mark.parametrize("preset", ["linear", "lorenz63", "lorenz96"])
def test_default_presets_beat_both_baselines_with_honest_intervals(experiment, preset):
    summary = experiment(preset).run()
    error = summary["error"]
    assert error["analysis"] < 0.7 * min(error["free_run"], error["observations"])
    assert 0.8 < summary["coverage90"] < 0.97


@pytest.mark.parametrize("name", ["ukf", "letkf", "pf", "tempered-pf", "abc"])
def test_every_filter_follows_the_butterfly_untuned(experiment, name):
    summary = experiment("lorenz63", name=name, run_ticks=15_000).run()
    assert summary["error"]["analysis"] < 0.6 * summary["error"]["observations"]


def test_adaptive_inflation_copes_with_a_wrong_model(experiment):
    wrong = {"truth_forcing": 9, "members": 40, "run_ticks": 1000, "rescue": False}
    adaptive, none = (experiment("lorenz96", inflation=factor, **wrong).run() for factor in (0, 1))
    assert adaptive["error"]["analysis"] < 0.5 < 2 < none["error"]["analysis"]


def test_unread_variables_are_corrected_through_read_ones(experiment):
    assert experiment("lorenz96", members=40, sensor_density=0.3).run()["error"]["analysis"] < 1


def test_adaptive_inflation_does_not_blow_up_unread_variables(experiment):
    error = experiment("lorenz96", members=40, sensor_density=0.1).run()["error"]
    assert error["analysis"] < 1.2 * error["free_run"]


@pytest.mark.parametrize("name", ["enkf", "letkf", "ukf", "pf", "tempered-pf", "abc"])
def test_any_filter_estimates_a_parameter_and_keeps_it_open(experiment, name):
    run = experiment("lorenz63", name=name, truth_rho=32, model_rho_spread=4, run_ticks=8000)
    run.run()
    assert run.ensemble["rho"].mean() == pytest.approx(32, abs=0.8)
    assert 0.1 < run.ensemble["rho"].std() < 1


def test_a_few_local_members_estimate_a_shared_parameter(experiment):
    run = experiment(
        "lorenz96", name="letkf", members=10, truth_forcing=10, model_forcing_spread=2, run_ticks=600
    )
    run.run()
    assert run.ensemble["forcing"].mean() == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(
    ("preset", "slope"),
    [
        (
            "lorenz63",
            lambda _, v: [10 * (v[1] - v[0]), v[0] * (28 - v[2]) - v[1], v[0] * v[1] - 8 / 3 * v[2]],
        ),
        ("lorenz96", lambda _, x: (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + 8),
    ],
)
def test_the_models_solve_their_equations(experiment, preset, slope):
    model = experiment(preset, model_tick=0.005, model_start_spread=3).model
    state = model.prior(3, 1, {})
    exact = [solve_ivp(slope, (0, 0.2), start, rtol=1e-10, atol=1e-10).y[:, -1] for start in state["value"].T]
    model.step(state, 40)
    np.testing.assert_allclose(state["value"].T, exact, atol=1e-4)


def test_an_unstable_step_is_refused(experiment):
    with pytest.raises(InputError, match=r"model\.tick must be at most"):
        experiment("lorenz96", truth_forcing=30)


@pytest.mark.parametrize(
    ("name", "members", "density"), [("enkf", 10, 0.5), ("enkf", 10, 0.1), ("letkf", 3, 0.25)]
)
def test_too_few_members_and_readings_lose_the_truth_but_stay_on_the_attractor(
    experiment, name, members, density
):
    settings = {"sensor_density": density, "run_ticks": 400, "run_burn_in": 150}
    error = experiment("lorenz96", name=name, members=members, **settings).run()["error"]
    assert error["analysis"] < 1.6 * error["free_run"]  # an unrelated trajectory scores √2 times
