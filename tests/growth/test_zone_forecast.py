import numpy as np
import pandas as pd
import pytest

from dust_engine.analyses.forecast import GrowthForecast
from dust_engine.analyses.forecast.zone_table import read_zones
from dust_engine.analyses.forecast.zone_variables import NEARBY, ZoneVariables
from dust_engine.analysis import Inputs
from dust_engine.errors import InputError
from dust_engine.models.growth import Growth
from dust_engine.models.growth.example import zone_table

ZONES = zone_table(Growth(), seed=1)


@pytest.fixture
def forecast(saved):
    def run(tables, options=None, **settings):
        tables = tables if isinstance(tables, dict) else {"city": tables}
        report = GrowthForecast(**settings).run(Inputs(files=saved(tables, **options or {})))
        return report, next(part.rows for part in report.parts if getattr(part, "name", "") == "forecast")

    return run


def test_nothing_of_the_scored_year_but_its_total_is_used(forecast):
    report, rows = forecast(ZONES)
    assert report.figures["rmse"] < report.figures["baselines"]["proportional"]["rmse"]
    assert list(rows.columns[:4]) == ["tract", "base", "observed", "predicted"] and rows.tract[0] == "0001"
    spoilt = ZONES.assign(households2040=ZONES.households2040.to_numpy()[::-1], jobs2040=ZONES.households2040)
    assert np.array_equal(forecast(spoilt)[1].predicted, rows.predicted)


def test_a_row_for_each_year_in_another_locale_gives_the_same(forecast):
    long = pd.wide_to_long(ZONES.filter(regex="zone|households"), "households", "zone", "year").reset_index()
    tables = {"totals": long[::-1], "places": ZONES.filter(regex="^(?!households)")}
    rows = forecast(tables, {"sep": ";", "decimal": ","})[1]
    assert rows.predicted.to_numpy() == pytest.approx(forecast(ZONES)[1].predicted)


def test_a_zones_own_growth_is_not_nearby(saved):
    zones = read_zones(saved({"city": ZONES}))
    after = zones.totals[2020] * (1 + (np.arange(100) == 44))
    nearby = ZoneVariables(zones, 2020).nearby(zones.totals[2020], after, np.ones(100, bool))[NEARBY]
    assert nearby[44] == 0 < nearby[45]


def test_bare_totals_forecast_a_shrinking_future(forecast):
    bare = ZONES[["zone", "households2020", "households2030"]].assign(
        households2020=ZONES.households2020.mask(ZONES.index < 3, 0)
    )
    report, rows = forecast(bare, until=2055, total=30_000)
    assert rows.predicted.sum() == pytest.approx(30_000) and rows.observed.isna().all()
    assert (
        (rows.low >= 0).all() and (rows.low <= rows.predicted).all() and (rows.predicted <= rows.high).all()
    )
    assert any("no coordinates" in note for note in report.notes)


def test_identifiers_are_left_out_and_useless_covariates_named(forecast):
    notes = " ".join(forecast(ZONES.assign(county=ZONES.index // 10, side="west", flat=2))[0].notes)
    assert "place identifiers: 'county', 'side'" in notes and "cannot identify 'flat'" in notes


@pytest.mark.parametrize(
    ("rows", "settings", "said"),
    [
        (pd.concat([ZONES, ZONES[:1]]), {}, "duplicate zone '0001'"),
        (ZONES.assign(households2030=-1), {}, "line 2.*negative"),
        (ZONES.assign(households2030=ZONES.households2030[1:]), {}, "line 2.*no total in 2030 for '0001'"),
        (ZONES.assign(cost=["lots", *ZONES.cost[1:]]), {}, "line 2, column 'cost'"),
        (ZONES.assign(county=1), {"covariates": "county"}, "identifies places"),
        (ZONES, {"covariates": "parks"}, "no covariate 'parks'"),
        (ZONES, {"until": 2030}, "overlaps the training years"),
        (ZONES[["zone", "households2020"]], {}, "two dates"),
        (ZONES[:5], {}, "5 zones"),
    ],
)
def test_bad_zones_are_named(forecast, rows, settings, said):
    with pytest.raises(InputError, match=said):
        forecast(rows, **settings)


def test_kansas_city_beats_proportional_growth(shared_data):
    figures = GrowthForecast().run(Inputs(files=[shared_data / "census/kansas_city_zones.csv"])).figures
    assert figures["training_years"] == [2000, 2010]
    assert figures["baselines"]["proportional"]["rmse"] == pytest.approx(797, abs=1)
    assert (figures["rmse"], figures["change_r"]) == pytest.approx((635.5, 0.7214), rel=0.002)
