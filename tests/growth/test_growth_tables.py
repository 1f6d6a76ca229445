import numpy as np
import pandas as pd
import pytest

from dust_engine.analyses.forecast import GrowthForecast
from dust_engine.analysis import Inputs, quietly
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.models.growth import Growth
from dust_engine.models.growth.estimation import estimate
from dust_engine.models.growth.example import made_up_records
from dust_engine.models.growth.tables import read_records
from dust_engine.scenario import Scenario


def forecast(files, **settings):
    return GrowthForecast(runs=4, **settings).run(Inputs(files=files))


def table(report, name):
    return next(part.rows for part in report.parts if getattr(part, "name", "") == name)


def test_coefficients_are_recovered_with_honest_errors():
    misses = []
    for region in 2, 3, 4:
        model = Growth(region=region)
        found, true = estimate(made_up_records(model, 1, 0)), model.behaviour.named(model.city.segments)
        prices = [name for name in true if name.startswith("price")]
        assert [found.values[name] for name in prices] == pytest.approx([true[name] for name in prices])
        assert found.errors["location high: log price"] < 0.15
        misses += [
            (found.values[name] - true[name]) / found.errors[name] for name in found.errors.keys() - prices
        ]
    assert 0.7 < np.sqrt(np.mean(np.square(misses))) < 1.3


def test_calibrating_scores_held_out_years_and_offers_what_runs():
    scenario = Scenario.load(
        "growth", {"model.households": 7_000, "truth.coefficients": "location low: access=2"}
    )
    report = scenario.model.calibration_report(scenario, [], quietly)
    assert report.figures["estimates"]["location low: access"] == pytest.approx(2, abs=0.5)
    assert report.figures["held_out"]["rmse"] < report.figures["held_out"]["baselines"]["no_change"]["rmse"]
    live = scenario.changed(report.offers[0].values)
    assert live.truth.behaviour.location[0]["access"] == 2 != live.model.behaviour.location[0]["access"]


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_saved_tables_give_the_estimates_of_the_events_themselves(tables, saved, small_records, options):
    tables["moves"] = tables["moves"].sample(frac=1, random_state=1)
    records = read_records(saved(tables, **options))
    assert list(records.region.tracts[:2]) == ["001", "002"]
    assert estimate(records).values == pytest.approx(estimate(small_records).values, abs=1e-3)


def test_blocks_from_before_the_events_are_brought_up_to_date(tables, saved, small_records):
    start = small_records.past[0].start
    tables["blocks"] = tables["blocks"].drop(columns="year").assign(units=start.dwellings)
    tables["households"]["count"] = start.households.ravel()
    del tables["controls"], tables["prices"]
    region = read_records(saved(tables)).region
    assert region.year == 2020 and np.array_equal(
        region.stock.households, small_records.region.stock.households
    )


def test_a_forecast_ignores_observations_and_reuses_its_coefficients(tables, saved):
    first = forecast(saved(tables))
    assert first.figures["year"] == 2024 and first.figures["change_r"] > 0.2
    again = {name: tables[name] for name in ("blocks", "households", "controls")}
    second = forecast(saved(again | {"coefficients": table(first, "coefficients")}))
    assert "rmse" not in second.figures
    assert np.array_equal(table(first, "forecast").predicted, table(second, "forecast").predicted)


def test_without_events_it_says_what_it_cannot_identify_and_who_is_unplaced(tables, saved):
    rates = pd.DataFrame({"segment": ["high", "low", "middle"], "rate": [0.07, 0.15, 0.1]})
    files = saved({"blocks": tables["blocks"], "households": tables["households"], "rates": rates})
    report = forecast(files, total=50_000)
    assert table(report, "coefficients").estimate[0] == 0.15
    assert {"building: access", "price: adjustment"} <= report.figures["unidentified"].keys()
    assert report.figures["unplaced"] + report.figures["total"] == pytest.approx(50_000, abs=2)
    assert "unplaced" in report.sentence


def test_constant_and_collinear_covariates_are_named(tables, saved):
    tables["blocks"] = tables["blocks"].assign(flat=3, parks=2 * tables["blocks"].amenity)
    reasons = estimate(read_records(saved(tables))).unidentified
    assert "varies" in reasons["location low: flat"] and "amenity" in reasons["location low: parks"]
    assert "price: parks" in reasons and "location low: access" not in reasons


@pytest.mark.parametrize(
    ("name", "spoil", "said"),
    [
        ("blocks", lambda rows: pd.concat([rows, rows[:1]]), "duplicate block '001'"),
        (
            "blocks",
            lambda rows: rows.assign(county=rows.index // 9),
            "'county' is text or a place identifier",
        ),
        ("blocks", lambda rows: rows.assign(posh=1 * (rows.tract == "003")), "'posh' is text or a place"),
        ("blocks", lambda rows: rows.assign(units=1), "line 2.*overfull"),
        ("blocks", lambda rows: rows.assign(capacity=1), "more than the block's capacity"),
        ("blocks", lambda rows: rows.assign(year=2019), "must not overlap"),
        ("households", lambda rows: rows.assign(count=-1), "line 2.*negative"),
        ("observations", lambda rows: rows.replace({"tract": {"002": "x"}}), "'x' is unmatched"),
        ("controls", lambda rows: rows[:-1], "no total for 'high' in 2024"),
        ("moves", lambda rows: rows.assign(to_block="001"), "do not add up.*block '0"),
        ("prices", lambda rows: rows[1:], "no price for block '001' in 2017"),
    ],
)
def test_bad_tables_are_named(tables, saved, name, spoil, said):
    with pytest.raises(InputError, match=said):
        read_records(saved(tables | {name: spoil(tables[name])}))


def test_a_replay_follows_counts_as_far_as_their_stated_errors_allow(tables, saved):
    errors = []
    for sd in 2, 1e6:
        files = saved(tables | {"observations": tables["observations"].assign(sd=sd)})
        errors.append(Experiment(Scenario.load("growth", {"filter.members": 30}, files)).run()["error"])
    assert errors[0]["forecast"] < 0.8 * errors[0]["free_run"]
    assert errors[1]["forecast"] == pytest.approx(errors[1]["free_run"], rel=0.1)
