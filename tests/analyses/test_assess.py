"""`dustlab assess`, against sums done another way."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

import dustlab
from dust_app.cli import main
from dust_engine.assessment.forecast import Forecast, example
from dust_engine.assessment.reporting import assess
from dust_engine.assessment.scores import crps, expected_coverage, scores
from dust_engine.report import ZoneMap

HEADER = "tract,base,observed,predicted\n"
ROWS = "001,1200,1500,1400.5\n002,800,700,820\n010,2500,2600,2750.25\n011,300,450,400\n"


@pytest.fixture
def assessed(tmp_path):
    def run(*texts, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return dustlab.analyse("assess", data=paths, **options)

    return run


def test_the_command_gives_every_score_beside_the_baselines(tmp_path, capsys):
    (path := tmp_path / "forecast.csv").write_text(HEADER + ROWS)
    assert main(["assess", str(path), "--json", "--out", str(tmp_path / "out")]) == 0
    found, (_, base, observed, predicted) = json.loads(capsys.readouterr().out), pd.read_csv(path).T.values
    rivals = found["baselines"]
    grown = base * observed.sum() / base.sum()
    for scored, values in (found, predicted), (rivals["proportional"], grown), (rivals["no_change"], base):
        change = None if values is base else pearsonr(values - base, observed - base)[0]
        expected = [pearsonr(values, observed)[0], change, np.sqrt(np.mean((values - observed) ** 2))]
        assert [scored["level_r"], scored["change_r"], scored["rmse"]] == pytest.approx(expected)
    assert "\n010,2500,2600,2750.25,150.25," in (tmp_path / "out" / "tracts.csv").read_text()


@pytest.mark.parametrize(
    "texts",
    [
        ["Our forecast\n\nTract;Base;Observed;Predicted\n001;1.200;1.500;1.400,5\n002;800;700;820\n;;;\n"
         "010;2.500;2.600;2.750,25\n011;300;450;400\nSumme;4.800;5.250;5.370,75\n"],
        ["zone,forecast\n001,1400.5\n002,820\n010,2750.25\n011,400\n",
         "tract,base,observed\n11,300,450\n1,1200,1500\n2,800,700\n10,2500,2600\n"],
    ],
    ids=["German", "apart, and without zeros"],
)  # fmt: skip
def test_other_layouts_give_the_clean_result(assessed, texts):
    pd.testing.assert_frame_equal(assessed(*texts).tables["tracts"], assessed(HEADER + ROWS).tables["tracts"])


def test_runs_are_read_from_rows_or_columns_and_mapped(assessed):
    forecast = example(side=4, runs=3)
    long = forecast.as_table().sample(frac=1, random_state=0)
    wide = long.pivot(index=["tract", "base", "observed", "x", "y"], columns="run", values="predicted")
    for text in long.to_csv(index=False), wide.add_prefix("predicted_").to_csv():
        found = assessed(text)
        assert found.summary["crps"] == pytest.approx(crps(forecast.runs, forecast.observed))
        (errors,) = (part for part in found.report.parts if isinstance(part, ZoneMap))
        order = np.argsort(errors.names)
        np.testing.assert_allclose(errors.values[order], forecast.runs.mean(axis=0) - forecast.observed)
        np.testing.assert_array_equal(errors.x[order], forecast.x)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([HEADER + ROWS + "002,1,1,1\n"], "line 6: duplicate tract '002', as on line 3"),
        ([HEADER + ROWS + "012,1,-4,1\n"], "line 6, column 'observed': .* is negative"),
        ([HEADER + ROWS + "012,1,,1\n"], "line 6, column 'observed' is blank.*'012' is unmatched"),
        ([HEADER + "1,1,1,1\n2,2,2,2\n"], "at least 3 tracts"),
        (["tract,base,predicted\n1,1,1\n"], "no column 'observed'"),
        (["tract,base,observed\n1,1,1\n"], "no column 'predicted'"),
        (
            ["run," + HEADER + "a,1,1,1,1\na,2,1,1,1\nb,1,1,1,1\n"],
            "unmatched tracts: run 'b' has no row for '2'",
        ),
        (["run," + HEADER + "a,1,1,1,1\nb,1,1,2,1\n"], "line 3, column 'observed'.* differs"),
        (["tract,predicted\n1,1\n2,1\n", "tract,base,observed\n1,1,1\n"], "'2' is unmatched"),
        (["tract,predicted\n1,1\n", "tract,base,observed\n1,1,1\n3,1,1\n"], "'3' is unmatched"),
    ],
)
def test_faults_are_named(assessed, texts, cause):
    with pytest.raises(dustlab.InputError, match=cause):
        assessed(*texts)


def test_the_verdict_is_plain():
    tracts, base, observed, runs = list(vars(example()).values())[:4]

    def judged(predicted):
        report = assess(Forecast(tracts, base, observed, predicted))
        return report.figures | {"sentence": report.sentence}

    assert judged(runs)["verdict"] == "better"
    assert [judged(observed)[key] for key in ("level_r", "change_r", "rmse")] == pytest.approx([1, 1, 0])
    grown = base * observed.sum() / base.sum()
    assert "beats no change but not proportional growth" in judged(grown)["sentence"]
    lucky = np.where(np.arange(len(base)) == np.abs(grown - observed).argmax(), observed, grown)
    assert judged(lucky)["verdict"] == "unclear"
    flat, shifted = judged(np.full(len(base), 900.1)), judged(base + 0.1)
    assert (
        flat["level_r"] is None
        and "neither" in flat["sentence"]
        and "forecast is constant" in flat["sentence"]
    )
    assert shifted["change_r"] is None and "change is constant" in shifted["sentence"]


def test_training_on_the_assessed_years_is_flagged(assessed):
    assert "overlap" in assessed(HEADER + ROWS, base_year=2010, trained_to=2015).summary["sentence"]
    assert "overlap" not in assessed(HEADER + ROWS, base_year=2010, trained_to=2010).summary["sentence"]


@given(st.integers(1, 9), st.integers(0, 1000))
def test_crps_is_the_sum_over_pairs(count, seed):
    observed, *runs = np.random.default_rng(seed).poisson(5, (count + 1, 7)).astype(float)
    runs = np.array(runs)
    assert crps(runs, observed) == pytest.approx(
        np.abs(runs - observed).mean() - np.abs(runs - runs[:, None]).mean() / 2
    )


@pytest.mark.parametrize("count", [10, 100])
def test_runs_with_the_right_spread_cover_what_is_said(count):
    base, observed, *runs = np.random.default_rng(0).normal(100, 5, (count + 2, 5000))
    assert scores(base, observed, np.array(runs))["coverage90"] == pytest.approx(
        expected_coverage(count), abs=0.03
    )


def test_kansas_city_baselines(shared_data):
    path = shared_data / "census" / "kansas_city_zones.csv"
    found = dustlab.analyse("assess", path, base="pop2010", observed="pop2020", predicted="pop2000").summary
    unchanged, grown = found["baselines"]["no_change"], found["baselines"]["proportional"]
    assert (round(unchanged["level_r"], 3), round(unchanged["rmse"]), round(grown["rmse"])) == (
        0.975,
        1013,
        797,
    )
    assert any("not mapped" in note for note in found["notes"])
