from dataclasses import replace

import numpy as np
import pytest

import dustlab
from dust_engine.analyses.calibrate import Calibrate
from dust_engine.analyses.sensitivity import Sensitivity
from dust_engine.calibration import posing
from dust_engine.calibration.search import Search
from dust_engine.models.land_use.reading import read_region
from dust_engine.models.land_use.solver import solve
from dust_engine.models.land_use.synthetic import synthetic_city

EXACT = {"model.survey_bias": 0, "model.survey_noise": 0}


def test_exact_data_give_back_all_hundred_parameters():
    search = posing.pose(dustlab.Scenario.load("land-use", EXACT), ())
    fit = Calibrate().fit(search, "least-squares")
    assert len(search) == 100
    assert search.values(fit.point) == pytest.approx(search.problem.truth, 1e-4)


def test_screening_finds_three_planted_among_a_hundred():
    planted = {"min.industry.H1", "min.H3.services", "min.government.H4"}
    problem = posing.pose(dustlab.Scenario.load("land-use"), ()).problem
    problem.fitting = replace(problem.fitting, observed=problem.fitting.predict(problem.nominal[None])[0])
    problem.parameters = [
        one._replace(low=one.nominal * (1 - doubt), high=one.nominal * (1 + doubt))
        for one in problem.parameters
        for doubt in [0.5 if one.name in planted else 0.03]
    ]
    shares = Sensitivity().screen(Search(problem)).shares
    leaders = np.argsort(-shares)[:3]
    assert {problem.parameters[place].name for place in leaders} == planted
    assert shares[leaders].sum() == pytest.approx(0.98, abs=0.015)


def test_the_corrected_fit_leads_on_held_out_data_over_five_cities():
    fits = [dustlab.analyse("calibrate", "land-use", {"model.city": n, "run.seed": n}) for n in range(1, 6)]
    unfitted, corrected, traditional = (
        np.mean([fit.summary["error"][method]["held_out"] for fit in fits])
        for method in ("unfitted", "corrected", "baseline")
    )
    assert corrected < min(traditional, unfitted / 3)


def test_tranus_example_c_is_met_and_priced(shared_data):
    found = dustlab.analyse("calibrate", "land-use", data=shared_data / "land-use")
    cells = found.tables["shadow-prices"]
    assert cells.production.to_numpy() == pytest.approx(cells.observed.to_numpy(), 1e-4)
    assert found.summary["baseline"]["tranus_price_gap"]["lowest"] == pytest.approx(-0.153, abs=0.001)
    assert "No data were held out" in " ".join(found.summary["notes"])


def test_a_fit_to_ones_own_tables_plays_live_in_that_city(city_tables, save_city):
    found = dustlab.analyse("calibrate", "land-use", data=save_city(city_tables), parameters="beta.*")
    live = dustlab.Scenario.load("land-use", found.report.offers[0].values)
    assert len(live.model.base.zones) == 9 and "beta.retail" in live.model.fitted


def test_ones_own_surveys_replay(city_tables, save_city):
    errors = dustlab.run("land-use", data=save_city(city_tables)).summary["error"]
    assert errors["forecast"] < errors["observations"]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_saved_tables_are_the_same_city(city_tables, save_city, options):
    city_tables["travel"] = city_tables["travel"].sample(frac=1, random_state=1)
    read = read_region([save_city(city_tables, **options)]).city
    assert solve(read).production == pytest.approx(solve(synthetic_city(2, 3)).production)


@pytest.mark.parametrize(
    ("table", "spoil", "cause"),
    [
        ("travel", lambda rows: rows[1:], "Inconsistent tables: travel.csv has no trip from 'A1' to 'A1'"),
        ("demand", lambda rows: rows.assign(min=2 * rows["min"]), "spectral radius 1.339"),
        ("demand", lambda rows: rows.replace({"input": {"flat": "igloo"}}), "igloo"),
        ("zone_sector", lambda rows: rows.drop(columns="rent"), "gives no rent"),
        ("zone_sector", lambda rows: rows.assign(exogenous=0), "the city is empty"),
        ("zones", lambda rows: rows.replace({"zone": {"B1": "A1"}}), "duplicate zone 'A1'"),
    ],
)
def test_inconsistent_tables_are_named(city_tables, save_city, table, spoil, cause):
    del city_tables["uncertain"]
    folder = save_city(city_tables | {table: spoil(city_tables[table])})
    with pytest.raises(dustlab.InputError, match=cause):
        dustlab.analyse("calibrate", "land-use", data=folder)
