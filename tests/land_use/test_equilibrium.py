from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dustlab
from benchmarks.land_use_numpy import solve as plain_solve
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.models.land_use.city import FLOORSPACE, TRANSPORTABLE
from dust_engine.models.land_use.rents import InfeasibleSupplyError, clear_rents
from dust_engine.models.land_use.shadow_prices import fit_shadow_prices
from dust_engine.models.land_use.solver import solve, spectral_radius
from dust_engine.models.land_use.synthetic import synthetic_city


@given(st.integers(0, 1000), st.integers(2, 6))
def test_the_kernel_solves_the_equations_as_they_are_written(number, side):
    city, rng = synthetic_city(number, side), np.random.default_rng(number)
    values, shadow = rng.uniform(*city.bounds), rng.normal(0, 0.1, city.rent.shape)
    production, prices = plain_solve(city, values, shadow, start=number % 5)
    found = solve(city, city.coefficients_at(values[None]), shadow=shadow, prices=True)
    assert found.production[0] == pytest.approx(production, 1e-6)
    assert found.prices[0] == pytest.approx(prices, 1e-6)


@pytest.mark.parametrize("number", [1, 2])
def test_totals_do_not_depend_on_geography(number):
    city = synthetic_city(number)
    totals = solve(city).production[0, city.kinds == TRANSPORTABLE].sum(axis=1)
    assert totals == pytest.approx([7127.01, 8856.49, 7780.10, 8153.05, 6726.82, 4327.65], abs=0.01)
    assert spectral_radius(city) == pytest.approx(0.670, abs=5e-4)


def test_production_follows_jobs_and_ignores_a_constant_shadow_price(city):
    usual, shadow = solve(city).production, np.zeros(city.rent.shape)
    shadow[city.sectors.index("H2")] = 3
    assert solve(city, exogenous=2 * city.exogenous).production == pytest.approx(2 * usual)
    assert solve(city, shadow=shadow).production == pytest.approx(usual)


def test_planted_shadow_prices_are_found_and_full_steps_fail_by_name(city):
    planted = np.random.default_rng(1).normal(0, 0.1, city.rent.shape) * city.cells
    observed = np.where(city.cells, solve(city, shadow=planted).production[0], np.nan)
    misses = fit_shadow_prices(city, observed, rescale=False).shadow - planted
    moved = city.kinds == TRANSPORTABLE
    misses[moved] -= misses[moved].mean(axis=1, keepdims=True)
    assert np.abs(misses).max() < 3e-4
    with pytest.raises(NoConvergenceError, match="No convergence: shadow prices"):
        fit_shadow_prices(city, observed, dampings=(1,), rescale=False)


def test_rents_clear_a_supply_or_it_is_infeasible(city):
    built = city.kinds == FLOORSPACE
    supply = np.where(built[:, None], solve(city).production, np.nan)

    def cleared(jobs):
        return clear_rents(replace(city, exogenous=jobs * city.exogenous), city.coefficients[None], supply)

    market = cleared(1.1)
    assert market.production[:, built] == pytest.approx(supply[:, built], 1e-4)
    assert (market.prices[0, built] > city.rent[built]).all()
    with pytest.raises(InfeasibleSupplyError, match="Infeasible supply"):
        cleared(3)


def test_demand_that_feeds_itself_is_no_result(city):
    numbers = np.tile(city.coefficients, (2, 1))
    city.part("min", numbers)[1] *= 2
    with pytest.raises(NoConvergenceError, match=r"spectral radius 1\.339"):
        solve(city, numbers)
    assert np.isnan(solve(city, numbers, strict=False).production).all(axis=(1, 2)).tolist() == [False, True]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_live_filter_beats_its_baselines_with_honest_bands(seed):
    found = dustlab.run("land-use", {"run.seed": seed}).summary
    assert found["error"]["analysis"] < min(found["error"]["free_run"] / 2, found["error"]["observations"])
    assert 0.8 <= found["coverage90"] <= 0.97


def test_what_ifs_move_the_city_the_way_that_they_should():
    def changes(**change):
        found = dustlab.analyse("what-if", "land-use", {"model.side": 3}, draws=20, **change)
        return found.summary["totals"], found.tables["zones"].set_index(["measure", "zone"])

    totals, _ = changes(jobs=1.1)
    assert totals["households"]["percent"] == pytest.approx(10, abs=0.01)
    assert totals["rent"]["90% from"] > 0
    totals, zones = changes(floorspace=1.3, zones="A1")
    assert totals["households"]["difference"] == 0
    assert zones.loc["households", "A1"]["90% from"] > 0 > zones.loc["rent", "A1"]["90% to"]
