from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from dust_engine.choice.logit import Choices, fit_logit
from dust_engine.models.evacuation import Evacuation, kernel
from dust_engine.models.evacuation.behaviour import remembered
from dust_engine.models.evacuation.estimation import estimate_classes, log_likelihoods
from dust_engine.models.evacuation.fit_checks import path_counts
from dust_engine.models.evacuation.kernel import NO_ANSWER, STAYS, Residents
from dust_engine.models.evacuation.survey import simulated_survey
from dust_engine.randomness import generator

TRUTH = Evacuation().behaviour
ONE = Residents(*map(np.array, ([0.0], [1.0], [0, 2], [0, 1], [1.0, 2.0], [1.0, 0.0], [0.0, 1.0])))


def paths(values, held=(0, 0, 0)):
    when, picks = kernel.chances(np.array(values, float), ONE, np.array([held], float))
    return np.append(np.outer(when[0, :STAYS], picks), when[0, STAYS])


def test_known_path_probabilities():
    expected = [0.07778, 0.04717, 0.15662, 0.09500, 0.21142, 0.12823, 0.12823, 0.07778, 0.07778]
    assert paths(TRUTH.values[0]) == pytest.approx(expected, abs=6e-6)
    assert paths(np.eye(13)[kernel.DISCOUNT]) == pytest.approx([1 / 9] * 9)
    assert paths(np.zeros(13))[-1] == pytest.approx(1 / 81)


@settings(max_examples=25)
@given(st.lists(st.floats(-10, 10), min_size=13, max_size=13), st.tuples(*[st.floats(0, 1)] * 3))
def test_with_no_discount_the_recursion_is_a_logit_over_paths(values, held):
    values[kernel.DISCOUNT], (drill, hazard_map, news) = 1, held
    *stages, distance, _, risk, _, late, zone, stay, crowded, _ = values
    when = np.add(stages, late * news * np.array([0, 0, 1, 1]))
    where = distance * ONE.km + zone * hazard_map * ONE.in_flood_zone + crowded * news * ONE.crowded
    odds = np.exp(np.append(np.add.outer(when, where), risk + stay * drill))
    assert paths(values, held) == pytest.approx(odds / odds.sum(), abs=1e-13)


def test_memory(survey):
    news = np.array([0, 1, 0, 1], bool).reshape(1, 4, 1)
    assert remembered(news, 0).ravel().tolist() == [0, 1, 0, 1]
    assert remembered(news, 0.5).ravel().tolist() == [0, 1, 0.5, 1.25]
    unmoved = path_counts(Evacuation(classes="1, 0, 0, 0, 0, 0.9").behaviour, survey)
    assert np.ptp(unmoved.predicted.to_numpy().reshape(4, 9), axis=0).max() < 1e-9
    assert unmoved.groupby("wave")[["observed", "predicted"]].sum().to_numpy() == pytest.approx(252)


def test_the_likelihood_skips_missed_waves_and_has_the_right_slopes(survey):
    stages = np.where(generator("gaps").random(survey.stages.shape) < 0.2, NO_ANSWER, survey.stages)
    values = np.where(np.arange(13) == kernel.DISCOUNT, 0.6, TRUTH.values[1])
    answers = survey.residents, survey.news, stages, survey.options
    logs, slopes = kernel.scores(values, *answers)
    numeric = approx_fprime(values, lambda trial: kernel.scores(trial, *answers)[0], 1e-7)
    assert slopes == pytest.approx(numeric, abs=1e-5)
    expected = np.zeros(252)
    for wave, held in enumerate(remembered(survey.news, values[kernel.MEMORY]).transpose(1, 0, 2)):
        when, picks = kernel.chances(values, survey.residents, held.copy())
        stage = stages[:, wave]
        chance = when[np.arange(252), stage] * np.where(stage == STAYS, 1, picks[survey.options[:, wave]])
        expected += np.log(chance) * (stage != NO_ANSWER)
    assert logs == pytest.approx(expected)


def test_the_first_wave_alone_is_the_plain_logit(survey):
    people, stage = survey.residents, np.append(np.repeat(range(4), 2), STAYS)
    features = {f"stage {number}": stage == number for number in range(4)}
    features["km"] = np.pad(np.tile(people.km.reshape(-1, 2), 4), ((0, 0), (0, 1)))
    features["elderly"] = np.outer(people.elderly, stage < 2)
    features["floods"] = np.outer(people.home_floods, stage == STAYS)
    left = survey.stages[:, 0]
    plain = fit_logit(Choices(features, np.where(left == STAYS, 8, 2 * left + survey.options[:, 0] % 2)))
    fit = estimate_classes(replace(survey, stages=np.where(np.arange(4), NO_ANSWER, survey.stages)))[0].fit
    assert [*fit.values[:7], *fit.errors[:7]] == pytest.approx([*plain.values, *plain.errors], abs=1e-3)
    assert list(fit.unidentified) == list(fit.names[7:])


def test_two_classes_are_recovered():
    survey = simulated_survey(TRUTH, 2000, generator(3, "survey"))
    best, (pooled, _) = estimate_classes(survey, classes=2)
    true = [*TRUTH.values[0, :7], *TRUTH.values[:, 8:].ravel(), np.log(0.4 / 0.6)]
    assert (np.abs(best.fit.values - true) < 3 * best.fit.errors).all()
    assert best.fit.errors[:7].max() < 0.09 and best.fit.errors.max() < 0.25
    assert np.mean(best.fit.memberships.argmax(axis=1) == survey.classes) > 0.82
    assert np.diff(best.fit.trace).min() > -1e-6 and not best.fit.warnings
    assert best.fit.log_likelihood == pytest.approx(log_likelihoods(best.behaviour, survey).sum())
    assert abs(pooled.fit["drill_stay[1]"]) < 0.6  # opposite reactions cancel


def test_bic_finds_one_class_or_two(survey):
    alike = simulated_survey(Evacuation(classes="1, -1, -1.5, -1.5, -2, 0.9").behaviour, 252, generator(1))
    assert [estimate_classes(one)[0].classes for one in (alike, survey)] == [1, 2]


def test_a_discount_is_recovered():
    truth = Evacuation(classes="1, -1, -1.5, -1.5, -2, 0.9", discount=0.5).behaviour
    fit = estimate_classes(simulated_survey(truth, 1500, generator(1)), None, 1)[0].fit
    assert abs(fit["discount"] - 0.5) < 2.5 * fit.errors[kernel.DISCOUNT] < 0.25


def test_what_the_data_cannot_identify_is_named(survey):
    def reasons(**changes):
        return estimate_classes(replace(survey, **changes), classes=1)[0].fit.unidentified

    assert list(reasons(stages=np.where(np.arange(4) < 2, survey.stages, NO_ANSWER))) == ["memory[1]"]
    assert "leave_48h" in reasons(residents=survey.residents._replace(elderly=np.ones(252)))["elderly"]
    moved = (survey.news[:, :, kernel.DRILL].cumsum(axis=1) > 0) & (survey.stages == STAYS)
    options = np.where(moved, survey.residents.first[:-1, None], survey.options)
    assert "separation" in reasons(stages=np.where(moved, 3, survey.stages), options=options)["drill_stay[1]"]
