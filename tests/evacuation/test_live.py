import numpy as np
import pandas as pd
import pytest

from dust_app import palette
from dust_app.scene import Scene
from dust_app.view import Pane
from dust_app.views.evacuation import EvacuationView
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.models.evacuation import Evacuation, kernel
from dust_engine.models.evacuation.behaviour import remembered
from dust_engine.models.evacuation.survey import unasked_survey
from dust_engine.randomness import generator
from dust_engine.scenario import Scenario


def arrivals(names=("007", "<i>Gym</i>")):
    counts = generator("arrivals").poisson(np.repeat([5, 20, 40, 20], [24, 12, 6, 6])[:, None], (48, 2))
    return pd.DataFrame({"hour": np.repeat(range(1, 49), 2), "shelter": names * 48, "count": counts.ravel()})


def test_the_town_follows_the_recursive_logit_with_the_hidden_constants_added():
    model, survey = Evacuation(people=1_000_000), unasked_survey(2000, 2, generator("town")).sample(500)
    state = model.prior(1, 1, {})
    state["urgency"][:], state["lateness"][:], state["appeal"][1] = -0.7, 0.9, 0.6
    second = survey.residents._replace(
        km=survey.residents.km + 0.6 * survey.residents.shelter / model.distance
    )
    expected = np.zeros(3)
    for values, share in zip(model.behaviour.values.copy(), model.behaviour.shares, strict=True):
        values[:4] += -0.7 + 0.9 * np.arange(4) / 3
        when, picks = kernel.chances(values, second, remembered(survey.news, values[-1])[:, -1].copy())
        expected += share * np.append(
            (picks.reshape(-1, 2) * (1 - when[:, 4:])).mean(axis=0), when[:, 4].mean()
        )
    outlook, in_one_step = model.outlook(state), state.copy()
    model.step(in_one_step, 50)
    for hour in range(1, 51):
        model.step(state, hour)
    np.testing.assert_array_equal(state.agents, in_one_step.agents)
    for ending in (state["sheltered"], model.at_home(state)), (outlook.sheltered, outlook.at_home[-1]):
        assert np.append(*ending) / 1e6 == pytest.approx(expected, abs=0.002)


def test_the_forecast_beats_no_data_with_honest_bands():
    summaries = []
    for seed in range(1, 9):
        run = Experiment(Scenario.load("evacuation", {"run.seed": seed, "filter.members": 100}))
        for moment in run:
            for state in moment.ensemble, moment.truth:
                assert run.model.at_home(state) + state["sheltered"].sum(axis=0) == pytest.approx(2000)
        summaries.append(run.scores())
        assert moment.score("error.at_home") < 100
    mean = pd.DataFrame(summaries).mean()
    assert mean["error.at_home"] < 0.8 * mean["error.at_home_free_run"]
    assert 0.8 <= mean["coverage90"] <= 0.97 and 0.8 <= mean["coverage90_at_home"] <= 0.97


def test_density_is_the_chance_that_a_shelter_reports_in_an_hour():
    run = Experiment(Scenario.load("evacuation", {"sensor.density": 0.25, "filter.members": 5}))
    reports = np.bincount(np.concatenate([moment.observations[0].slots for moment in run]))
    assert len(reports) == 2 and 4 < reports.min() <= reports.max() < 22


def test_a_replay_uses_no_later_row_and_shows_names_as_text(save):
    def replay(rows, **style):
        run = Experiment(Scenario.load(None, {"filter.members": 50}, save({"arrivals": rows}, **style)))
        return run, [EvacuationView.remember(run, moment) for moment in run]

    run, hours = replay(arrivals())
    assert hours[-1].at_home[1] == pytest.approx(2000 - arrivals()["count"].sum(), abs=25)
    assert run.scores()["error.at_home"] > 0 and run.source.label(np.arange(2))[0] == "007"
    cut, early = replay(arrivals().query("hour <= 30").eval("hour = hour - 1")[::-1], sep=";")
    np.testing.assert_array_equal(early[30].final, hours[30].final)
    assert "error.at_home" not in cut.scores()  # the table does not say how it ended

    view = EvacuationView(cut, Pane("Filter", palette.FILTER, print, print, print))
    scene = Scene(cut, cut.ensemble, None, [], early, 1, False, "")
    html = "".join(
        text for text in (view.draw(scene) | view.draw_slowly(scene)).values() if isinstance(text, str)
    )
    assert f"{early[30].final[1]:,.0f} of 2,000 will still be at home" in html
    assert "&lt;i&gt;Gym" in html and "<i>Gym" not in html


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("count", -3, "is negative"), ("hour", 2, "duplicate hour"), ("hour", 49, "after the flood"),
     ("count", 5000, "model.people")],
)  # fmt: skip
def test_bad_arrivals_are_named(save, column, value, words):
    (rows := arrivals()).loc[0, column] = value
    with pytest.raises(InputError, match=words):
        Experiment(Scenario.load("evacuation", {}, save({"arrivals": rows})))


@pytest.mark.parametrize("classes", ["", "0.5, 0, 0, 0, 0, 1", "1, 0, 0, 0, 0, 2", "1, a"])
def test_bad_classes_are_named(classes):
    with pytest.raises(InputError, match=r"model\.classes"):
        Scenario.load("evacuation", {"model.classes": classes})
