"""Answers to tables made by hand."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dust_engine.studies.answer import answer
from dust_engine.studies.plan import Plan
from dust_engine.studies.study import Study
from dust_engine.studies.table import Row

DENSITIES = (0.2, 0.3, 0.4, 0.5)


@cache
def plan_of(scenario, *vary):
    return Plan(Study(scenario, vary=dict(vary), repeats=5, target=1.0))


def answered(errors, doubt=0.05, plan=None):
    plan = plan or plan_of("station", ("sensor.density", DENSITIES))
    beside = {"no_data": 9.0, "data_alone": 3.0}
    rows = [
        Row(
            cell.settings,
            error,
            error - doubt,
            error + doubt,
            beside,
            cell.settings.get("sensor.density", 1),
            5,
            "",
        )
        for cell, error in zip(plan.cells, errors, strict=True)
    ]
    return answer(plan, rows, 5)


def test_the_sentence_gives_what_was_tried_its_baselines_and_the_crossing():
    assert answered([1.3, 1.1, 0.9, 0.7]).sentence == (
        "Tracking 40% of people keeps the error under 1 m: 0.900 m (90% interval 0.850–0.950), against "
        "9.00 m with no data and 3.00 m for data alone. By interpolation, the limit is about 35% (32–38%)."
    )


def test_nothing_meets_the_target():
    result = answered([4, 3, 2, 1.02])
    assert result.settings is None and result.sentence.startswith("Nothing tried")
    assert "more repeats" in result.notes[0]


def test_a_near_thing_is_called_one():
    result = answered([1.3, 0.98, 0.9, 0.7])
    assert "not surely" in result.sentence
    assert (result.settings, result.sure_settings) == ({"sensor.density": 0.3}, {"sensor.density": 0.4})


@pytest.mark.parametrize(
    ("errors", "note"), [([1.3, 0.8, 1.2, 0.7], "did not always help"), ([0.8, 0.7, 0.6, 0.5], "less may do")]
)
def test_no_interpolation_across_a_bump_or_past_the_end(errors, note):
    result = answered(errors)
    assert result.crossing is None and note in result.notes[0]


def test_no_interpolation_in_the_share_of_four_variables():
    assert not answered([1.3, 1.1, 0.9, 0.7], plan=plan_of("linear", ("sensor.density", DENSITIES))).crossing


def test_each_crowd_gets_its_own_answer():
    plan = plan_of("station-paper", ("model.agents", (2, 10, 40)), ("filter.members", (10, 1000)))
    result = answered([0.5, 0.2, 2, 0.8, 5, 3], plan=plan)
    assert [case.answer.settings and case.answer.settings["filter.members"] for case in result.cases] == [
        10,
        1000,
        None,
    ]
    assert "from 10 members to 1,000 members" in result.sentence and "1 of the 3" in result.sentence


@given(st.lists(st.floats(0.5, 2), min_size=4, max_size=4), st.floats(0, 0.5))
def test_an_answer_claims_no_more_than_was_tried(errors, doubt):
    result = answered(errors, doubt)
    meeting = [density for density, error in zip(DENSITIES, errors, strict=True) if error <= 1]
    assert result.settings == ({"sensor.density": meeting[0]} if meeting else None)
    if result.crossing:
        _, value, low, high = result.crossing
        assert meeting[0] - 0.1001 <= value <= meeting[0]
        assert 0.19 <= (low or value) <= value <= (high or value) <= 0.51
