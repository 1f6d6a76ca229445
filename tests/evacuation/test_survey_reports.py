import pytest

from dust_engine.analyses.campaigns import Campaigns
from dust_engine.analysis import Inputs, quietly
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.models.evacuation import interventions
from dust_engine.scenario import Scenario

SMALL = Scenario.load("evacuation", {"model.respondents": 400, "model.fit_classes": 2})


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(interventions, "DRAWS", 60)


def test_the_example_tables_give_the_simulated_survey_s_fit_and_replay(tmp_path):
    report = SMALL.model.calibration_report(SMALL, [], quietly)
    held_out = report.figures["held_out"]
    assert held_out["fitted"] > held_out["no_learning"] > held_out["equal_chances"]
    for name, content in report.files.items():
        (tmp_path / name).write_bytes(content)
    again = SMALL.model.calibration_report(SMALL, [tmp_path], quietly)
    assert again.figures["log_likelihood"] == pytest.approx(report.figures["log_likelihood"], abs=1e-6)
    assert not again.files and "truth" not in again.figures["coefficients"]["distance"]

    live = SMALL.changed(report.offers[1].values)
    assert live.model.distance == pytest.approx(
        report.figures["coefficients"]["distance"]["estimate"], abs=1e-4
    )
    assert live.truth.distance == -0.5
    summary = Experiment(Scenario.load("evacuation", again.offers[1].values, [tmp_path])).run()
    assert summary["error"]["forecast"] < summary["error"]["free_run"]
    assert "like those in the survey" in " ".join(summary["data"]["report"])


def test_each_class_has_its_own_best_message_which_fades():
    fresh = Campaigns().run(Inputs(SMALL)).figures
    assert [fresh["best"][f"Class {number}"]["best_message"] for number in (1, 2)] == [
        "Drill",
        "Congestion news",
    ]
    helped, harmed = (fresh["campaigns"][f"Class {number}"]["Drill"] for number in (1, 2))
    assert helped["low95"] < helped["change"] < helped["high95"] < 0 < harmed["low95"]
    assert fresh["targeted"]["high95"] < fresh["best"]["Everyone"]["after"]
    half, later = (
        Campaigns(**plan).run(Inputs(SMALL)).figures["campaigns"]["Class 2"]["Drill"]["change"]
        for plan in ({"reach": 0.5}, {"waves_later": 3})
    )
    assert half == pytest.approx(harmed["change"] / 2) and 0 < later < half


def test_a_campaign_that_the_survey_cannot_judge_gets_no_figure(tables, save):
    files = save(tables | {"waves": tables["waves"].query("wave < 3").assign(drill=0)})
    scenario = Scenario.load("evacuation", {"model.fit_classes": 1})
    report = Campaigns().run(Inputs(scenario, files))
    rows = next(part.rows for part in report.parts if part.title == "Every campaign")
    assert (rows.share.isna() == rows.campaign.str.contains("Drill")).all()
    assert "cannot identify drill_stay[1]" in " ".join(report.notes)
    with pytest.raises(InputError, match=r"cannot identify memory\[1\]"):
        Campaigns(waves_later=1).run(Inputs(scenario, files))
