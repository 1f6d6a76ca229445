import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.choice import swissmetro, three_classes
from dust_engine.choice import logit
from dust_engine.choice.latent import Mixture, logit_class
from dust_engine.choice.logit import Choices, fit_logit
from dust_engine.errors import InputError


def simulated(count=600, alternatives=4, seed=0):
    rng = np.random.default_rng(seed)
    features = {"price": rng.normal(size=(count, alternatives)), "size": rng.normal(size=alternatives)}
    utility = 0.5 * features["size"] - features["price"]
    return features, (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)


@pytest.fixture(scope="module")
def survey(shared_data):
    published = json.loads((shared_data / "choice" / "swissmetro_published.json").read_text())
    return swissmetro(shared_data / "choice" / "swissmetro.dat"), published


def test_swissmetro_logit_is_as_published(survey):
    (features, chosen, available, _), published = survey
    fit = fit_logit(Choices(features, chosen, available=available))
    assert fit.log_likelihood == pytest.approx(-5331.252, abs=5e-4)
    assert fit.values == pytest.approx([published["swissmetro_mnl"][name] for name in fit.names], abs=2e-4)
    assert fit.converged and not fit.warnings


def test_swissmetro_classes_are_as_published(survey):
    fit, published = three_classes(*survey[0]), survey[1]["swissmetro_panel_latent_class"]
    assert fit.log_likelihood == pytest.approx(-4474.48, abs=5e-3)
    assert fit.values == pytest.approx(
        [published[name] for name in (*fit.names[:4], "W_OTHER", "W_COST")], abs=2e-3
    )
    assert len(fit.trace) > 3 and np.diff(fit.trace).min() >= 0
    assert not fit.warnings


def test_two_alternatives_give_the_log_odds_and_its_textbook_error():
    fit = fit_logit(Choices({"second": [0, 1]}, [[30, 90]], offsets=[0, np.log(2)]))
    assert fit["second"] == pytest.approx(np.log(90 / 30 / 2))
    assert fit.errors[0] == pytest.approx(np.sqrt(1 / 30 + 1 / 90), rel=1e-5)


@settings(max_examples=15)
@given(st.integers(-9, 9), st.floats(-1e4, 1e4))
def test_units_and_origins_change_nothing(power, origin):
    features, chosen = simulated(200)
    plain = fit_logit(Choices(features, chosen))
    other = fit_logit(Choices(features | {"price": (features["price"] + origin) * 10.0**power}, chosen))
    assert other.values * [10.0**power, 1] == pytest.approx(plain.values, rel=1e-6)
    assert not other.warnings


def test_weights_counts_and_blocks_agree_with_repeated_rows(monkeypatch):
    features, chosen = simulated()
    times = np.arange(len(chosen)) % 3
    repeated = fit_logit(
        Choices(features | {"price": features["price"].repeat(times, 0)}, chosen.repeat(times))
    )
    monkeypatch.setattr(logit, "KEPT_CELLS", 0)
    monkeypatch.setattr(logit, "BLOCK_CELLS", 500)
    for choices in (
        Choices(features, chosen, weights=times),
        Choices(features, np.eye(4)[chosen] * times[:, None]),
    ):
        fit = fit_logit(choices)
        assert [*fit.values, *fit.errors, fit.bic] == pytest.approx(
            [*repeated.values, *repeated.errors, repeated.bic]
        )


def test_what_is_unavailable_may_be_missing():
    features, chosen = simulated()
    wider = {name: np.insert(values, 4, np.nan, axis=-1) for name, values in features.items()}
    choices = Choices(wider, chosen, available=[1, 1, 1, 1, 0])
    fit = fit_logit(choices)
    assert fit.values == pytest.approx(fit_logit(Choices(features, chosen)).values)
    assert not choices.probabilities(fit.values)[:, 4].any()


def test_each_kind_of_unidentified_coefficient_is_named():
    features, chosen = simulated()
    giveaway = np.eye(4)[chosen] * (np.arange(len(chosen)) < 5)[:, None]
    features |= {"age": np.arange(600)[:, None] / 7, "cents": 100 * features["price"], "giveaway": giveaway}
    fit = fit_logit(Choices(features, chosen))
    assert fit.unidentified.keys() == {"age", "price", "cents", "giveaway"}
    for name, words in ("age", "varies"), ("price", "that of cents"), ("giveaway", "separation"):
        assert words in fit.unidentified[name]
    assert np.isnan(fit.errors).tolist() == [name != "size" for name in fit.names]
    assert abs(fit["size"] - 0.5) < 3 * fit.errors[1]


def test_one_class_is_the_logit_and_twin_classes_have_no_share():
    features, chosen = simulated()
    choices = Choices(features, chosen)
    only, plain = logit_class(choices, np.arange(600) // 3, list(features)), fit_logit(choices)
    fit = Mixture([only]).fit(1)
    assert [*fit.values, *fit.errors] == pytest.approx([*plain.values, *plain.errors], rel=1e-4)
    assert list(Mixture([only, only]).fit(1).unidentified) == ["share[2]"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"chosen": [0, 2]}, "from 0 to 1"),
        ({"chosen": [[1, -1], [0, 1]]}, "negative"),
        ({"features": {"x": [[1, np.nan], [0, 1]]}}, "x holds a missing"),
        ({"features": {"x": np.ones((3, 2))}}, "does not fit"),
        ({"features": {"x": ["a", "b"]}}, "array of numbers"),
        ({"available": [1, 0]}, "situation 1"),
        ({"weights": [0, 0]}, "no choices"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        Choices(**{"features": {"x": [[1, 2], [0, 1]]}, "chosen": [0, 1]} | change)
