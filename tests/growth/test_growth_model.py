from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dust_engine.analysis import quietly
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.models.growth import Growth
from dust_engine.models.growth.kernel import take, vacate
from dust_engine.models.growth.simulation import NO_LOG, Simulator, projects_needed
from dust_engine.scenario import Scenario
from dust_engine.what_if import Proposal

SMALL = {"model.households": 7_000}


def appeal(region, spread):
    return np.random.default_rng(1).normal(0, spread, len(region.tracts))


@settings(max_examples=15)
@given(st.floats(-0.1, 0.1), st.floats(0, 0.5), st.floats(0, 2), st.integers(0, 99))
def test_everyone_is_placed_or_reported_and_nothing_is_overfull(growth, vacancy, spread, key):
    model = Growth(households=2_000, growth=growth, vacancy=vacancy)
    region = model.city
    for year, (stock, unplaced) in enumerate(
        model.simulator.years(12, key, appeal(region, spread)), region.year + 1
    ):
        homes = stock.households.sum(axis=0)
        assert homes.sum() + unplaced == region.control(year, growth).sum()
        assert (stock.households >= 0).all() and (homes <= stock.dwellings).all()
        assert (region.stock.dwellings <= stock.dwellings).all() and (
            stock.dwellings <= region.capacity
        ).all()
        assert not unplaced or (homes == stock.dwellings).all()


def test_tracts_decline_only_if_households_move():
    model = Growth()
    region, changes = model.city, []
    for behaviour in model.behaviour, replace(model.behaviour, rates=np.zeros(3)):
        *_, (stock, _) = Simulator(region, behaviour, 0.01, 0.08).years(10, 1, appeal(region, 0.5))
        changes.append(region.tract_households(stock) - region.tract_households(region.stock))
    assert (changes[0] < 0).mean() > 0.1
    assert changes[1].min() >= 0


def test_a_thousand_households_in_1020_dwellings_need_seven_projects():
    assert projects_needed(1000, 1020, 0.08) == 7
    assert projects_needed(920, 1000, 0.08) == projects_needed(900, 1020, 0.08) == 0


@pytest.mark.parametrize("weights", [(1, 1, 1, 1), (0.01, 1, 5, 0.3)])
def test_each_choice_follows_the_vacancies_at_its_moment(weights):
    vacancies, weights, log = np.array([9, 0, 1, 5]), np.array([weights], float), np.empty((12, 2), np.int64)
    expected, found = np.zeros((2, 12, 4))
    for key in range(1500):
        take(vacancies.copy(), weights, np.array([12]), key, log)
        chosen = np.eye(4)[log[:, 1]]
        odds = (vacancies - chosen.cumsum(axis=0) + chosen) * weights
        expected, found = expected + odds / odds.sum(axis=1, keepdims=True), found + chosen
    assert (np.abs(found - expected) <= 4 * np.sqrt(expected) + (expected > 0)).all()


def test_scarce_dwellings_go_to_segments_in_random_order():
    taken = take(np.array([2_000]), np.ones((2, 1)), np.array([9_000, 3_000]), 1, NO_LOG)
    assert taken.sum() == 2_000 and taken[1, 0] == pytest.approx(500, abs=60)


def test_movers_are_binomial():
    leaving = vacate(np.full((3, 20_000), 10), np.array([0, 0.3, 1]), 5)
    assert leaving.mean(axis=1) == pytest.approx([0, 3, 10], abs=0.04)
    assert leaving[1].var() == pytest.approx(2.1, abs=0.08)


def test_one_long_step_equals_short_ones():
    model = Growth(households=2_000)
    long, short = model.prior(3, 1, {}), model.prior(3, 1, {})
    model.step(long, 3)
    for tick in 1, 2, 3:
        model.step(short, tick)
    assert np.array_equal(long.agents, short.agents)


def test_repair_shares_out_any_totals_within_zoning():
    model = Growth(households=2_000)
    state = model.prior(4, 1, {})
    wanted = state["count"] * (-1, 0.5, 1.02, 100)
    state["count"][:] = wanted
    model.repair(state)
    assert state["count"][:, 1:3] == pytest.approx(wanted[:, 1:3], rel=0.02)
    model.step(state, 1)
    *homes, dwellings, _ = model.blocks(state)
    assert (
        np.min(homes) >= 0 and (sum(homes) <= dwellings).all() and (model.city.capacity >= dwellings.T).all()
    )


def test_counts_reveal_the_hidden_appeal_on_another_seed():
    run = Experiment(Scenario.load("growth", {"run.seed": 4, "model.region": 4, "run.ticks": 10}))
    summary = run.run()
    assert summary["error"]["analysis"] < 0.6 * summary["error"]["free_run"]
    assert summary["error"]["analysis_observed"] < summary["error"]["observations"]
    assert 0.8 <= summary["coverage90"] <= 0.97
    assert np.corrcoef(run.ensemble["appeal"].mean(axis=1), run.source.truth["appeal"][:, 0])[0, 1] > 0.75


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("building: acess = 1", "building: access"),
        ("building", "name = number"),
        ("moving rate: low = 2", "0 to 1"),
    ],
)
def test_a_mistyped_coefficient_is_named(typed, said):
    with pytest.raises(InputError, match=said):
        Scenario.load("growth", SMALL | {"model.coefficients": typed})


def test_a_link_and_a_rezoning_draw_households_and_no_change_moves_no_one():
    scenario = Scenario.load("growth", SMALL)
    planner = scenario.model.planner(scenario, [])
    west = planner.places[:, 0] < -5

    def gain(**change):
        homes = planner.futures(Proposal(west, **change), 3, quietly).outcomes[0]
        return (homes.changed - homes.baseline).mean(axis=0)

    assert not gain().any()
    linked = gain(link=(10, 4), link_time=0.1)  # tract 0 is next to the new stop in tract 4
    assert set(np.argsort(linked)[-2:]) == {0, 4}
    assert gain(floorspace=2)[west].sum() > 30 > -10 > gain(floorspace=0.1)[west].sum()
