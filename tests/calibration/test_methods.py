import numpy as np
import pytest
from scipy import stats

import dustlab
from dust_engine.analyses.calibrate import Calibrate
from dust_engine.calibration.likelihood import ErrorTerm
from dust_engine.calibration.problem import Cells, NoConvergenceError, Parameter, Problem
from dust_engine.calibration.screening import indices, sobol
from dust_engine.calibration.search import Search


def ishigami(points):
    x, y, z = (np.pi * (2 * points - 1)).T
    return np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x)


def line():
    """Its level and slope can be told. `idle` does nothing."""
    x = np.linspace(-1.7, 1.7, 60)
    observed = 2 + 3 * x + np.random.default_rng(1).normal(0, 0.1, 60)
    cells = Cells(observed, lambda sets: sets[:, :1] + sets[:, 1:2] * x, coordinates=x[:, None])
    parameters = [Parameter(name, 1, 0, 5) for name in ("level", "slope", "idle")]
    return Search(Problem(parameters=parameters, fitting=cells))


def test_ishigami_indices_lie_in_their_intervals():
    effects = sobol(ishigami, 3, 4096)
    total = [0.558, 0.442, 0.244]
    assert effects.total == pytest.approx(total, abs=0.005)
    assert effects.first_order == pytest.approx([0.314, 0.442, 0], abs=0.005)
    assert (effects.total_interval[0] < total).all() and (effects.total_interval[1] > total).all()


def test_the_estimators_are_scipys():
    a, b = np.random.default_rng(1).random((2, 64, 3))
    runs = np.array([ishigami(np.where(from_b, b, a)) for from_b in [False, True, *np.eye(3, dtype=bool)]])
    given = {"f_A": runs[:1].copy(), "f_B": runs[1:2].copy(), "f_AB": runs[2:, None].copy()}
    theirs = stats.sobol_indices(func=given, n=64)
    first_order, total = indices(runs, np.full((1, 64), 1 / 64))
    assert first_order[0] == pytest.approx(theirs.first_order)
    assert total[0] == pytest.approx(theirs.total_order)


def test_the_likelihoods_gradients_are_its_slopes():
    search = line()
    term, residuals = ErrorTerm(search.cells, search.used), np.sin(np.arange(60) / 9) / 10
    hyper = np.log([0.2, 0.05, 1])
    by_residuals, by_hyper = term.gradients(residuals, hyper)
    cost = term.cost(residuals, hyper)
    moved = [term.cost(residuals, hyper + step) - cost for step in 1e-6 * np.eye(3)]
    assert by_hyper == pytest.approx(1e6 * np.array(moved), 1e-3)
    assert by_residuals.sum() == pytest.approx(1e8 * (term.cost(residuals + 1e-8, hyper) - cost), 1e-3)


@pytest.mark.parametrize("method", ["likelihood", "least-squares", "cross-entropy"])
def test_each_method_finds_a_line_and_leaves_an_idle_parameter_loose(method):
    search = line()
    fit = Calibrate().fit(search, method)
    assert search.values(fit.point)[:2] == pytest.approx([2, 3], abs=0.1)
    assert (np.diff(fit.interval, axis=0)[0] > 0.6).tolist() == [False, False, True]


@pytest.mark.parametrize("method", ["likelihood", "least-squares", "cross-entropy"])
def test_a_fit_that_runs_out_of_rounds_is_no_result(method):
    with pytest.raises(NoConvergenceError, match="did not converge"):
        Calibrate(rounds=1).fit(line(), method)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ("trafic_speed", "Did you mean traffic_speed"),
        ("drift=3:1", "low below high"),
        ("stops", "cannot be fitted"),
    ],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(dustlab.InputError, match=cause):
        dustlab.analyse("calibrate", "bus", parameters=parameters)
