import numpy as np
import pytest

from dust_app import palette
from dust_app.scene import Scene
from dust_app.view import Pane
from dust_app.views.footfall import FootfallView
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

TWIN = ("footfall", "--set", "truth.event_tick=3")


def text_of(dashboard, name):
    return dashboard.read(name, "model.text")


def test_the_twin_shows_the_surprise_and_the_engine_s_own_figures(serve, visit):
    dashboard = visit(serve(*TWIN))
    dashboard.restart()
    for _ in range(4):
        dashboard.press("step")
    experiment = Experiment(Scenario.load("footfall", {"truth.event_tick": 3, "run.ticks": dashboard.tick}))
    experiment.run()
    people = experiment.ensemble["people"].mean(axis=1)
    np.testing.assert_allclose(dashboard.data("places")["people"], people, rtol=1e-5)
    assert dashboard.data("in town")["mean"][-1] == pytest.approx(people.sum(), rel=1e-5)
    assert "Surprise at High Street" in text_of(dashboard, "map title")
    assert len(dashboard.data("walkers")["x"]) and len(dashboard.data("cameras")["x"]) == 8
    ahead = dashboard.data("counts ahead")
    assert len(ahead["x"]) == 13 and (ahead["low"] < ahead["high"]).all()

    dashboard.done(lambda: dashboard.page.mouse.click(*dashboard.pixel("town", -330, -270)))
    assert "Station" in text_of(dashboard, "counts title")
    dashboard.set("sensor.density", 0)
    dashboard.press("step")
    assert not len(dashboard.data("cameras")["x"])


def test_auckland_shows_its_credit_and_the_assumed_stay(serve, visit):
    dashboard = visit(serve(*TWIN))
    dashboard.set("scene", "footfall-auckland")
    dashboard.until_tick(3)
    assert dashboard.page.get_by_text("Heart of the City Auckland").first.is_visible()
    assert "assumed stay of 1 h" in text_of(dashboard, "in town title")
    assert len(dashboard.data("places")["x"]) == 21
    dashboard.restart()


def test_a_camera_s_name_stays_text(tmp_path):
    lines = [f"2021-03-01 {hour}:00,{50 + hour},5" for hour in range(24)]
    (path := tmp_path / "counts.csv").write_text("\n".join(["time,<i>Quay</i>,Mall", *lines]))
    experiment = Experiment(Scenario.load("footfall", {}, [path]))
    view = FootfallView(experiment, Pane("Filter", palette.FILTER, print, print, print))
    memory = [view.remember(experiment, moment) for moment in experiment]
    updates = view.draw(Scene(experiment, experiment.ensemble, None, [], memory, None, False, ""))
    html = "".join(value for value in updates.values() if isinstance(value, str))
    assert "&lt;i&gt;Quay" in html and "<i>Quay" not in html and "layout made up" in html
