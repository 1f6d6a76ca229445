"""The station's page in a real browser, checked against runs of the engine."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from dust_engine.estimates import estimate
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

CURVES = ("error.free_run", "error.analysis", "error.observations", "error.analysis_observed", "spread")


@pytest.fixture
def page(serve, visit):
    return visit(serve())


def points(page, name):
    data = page.data(name)
    return np.column_stack([data["x"], data["y"]])


def assert_curves(page, moments, tick_length, names=CURVES, suffix=""):
    for name in names:
        expected = [(m.time * tick_length, m.score(name)) for m in moments if name in m.marks]
        assert expected
        assert_allclose(points(page, name + suffix), expected, rtol=1e-5, atol=1e-6, err_msg=name)


def assert_shows(page, experiment, moments=()):
    """Run the engine to the page's tick, and compare the map and every curve."""
    moments = [*moments, *experiment.advance(page.tick)]
    now = experiment.glance()
    assert_allclose(points(page, "truth"), now.actual.values, atol=1e-4)
    assert_allclose(points(page, "estimate"), now.analysis.mean, atol=1e-4)
    assert_allclose(points(page, "readings"), moments[-1].observations[0].values, atol=1e-4)
    assert_curves(page, moments, experiment.model.tick_length)
    return moments


def play_to(page, tick):
    page.press("play")
    page.until_tick(tick)
    page.press("pause")


def test_opening_scene_plays_fits_the_screen_and_matches_the_engine(page):
    page.until_tick(60)
    page.press("pause")
    experiment = Experiment(Scenario.load("station"))
    moments = assert_shows(page, experiment)
    assert_allclose(points(page, "estimate beside"), experiment.glance().unfiltered.mean, atol=1e-4)
    expect(page.sentence).to_contain_text("Data pulls that back")

    values, weights = np.transpose([moment.marks["error.analysis"] for moment in moments[-10:]])
    shown = page.page.locator("output[data-score='error.analysis']").inner_text()
    assert float(shown.removesuffix("m")) == pytest.approx(values @ weights / weights.sum(), abs=0.051)
    size = np.median(moments[-1].diagnostics.effective_sizes)
    expect(page.page.get_by_text(f"effective size {size:.0f} of 100")).to_be_visible()

    assert page.page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1280, 720]
    for plot in "map", "map beside", "errors", "weight chart":
        box = page.read(plot, "Bokeh.index.find_one(model).el.getBoundingClientRect().toJSON()")
        assert box["right"] <= 1280 and box["bottom"] <= 720 and box["height"] > 120, plot


def test_step_reset_and_live_settings(page):
    page.restart()
    assert page.tick == 0 and not len(page.data("error.analysis")["x"])
    for tick in range(1, 7):
        page.press("step")
        assert page.tick == tick
    experiment = Experiment(Scenario.load("station"))
    moments = assert_shows(page, experiment)

    changes = {"sensor.density": 0.4, "sensor.noise": 0.5, "sensor.interval": 3}
    for key, value in changes.items():
        page.done(
            lambda key=key, value=value: page.page.locator(f"[type=range][name='{key}']").fill(str(value))
        )
        experiment.change(key, value)
    assert page.tick == 6
    play_to(page, 15)
    assert_shows(page, experiment, moments)
    assert list(page.data("change labels")["text"]) == ["density 0.4", "noise 0.5", "interval 3"]
    assert_allclose(page.data("change labels")["x"], 6 * experiment.model.tick_length, rtol=1e-6)

    page.press("reset")
    expect(page.page.locator("[id='sensor.density']")).to_have_value("0.4")
    assert not len(page.data("change labels")["x"])
    play_to(page, 9)
    assert_shows(page, Experiment(Scenario.load("station", changes)))


def test_other_settings_restart_and_play_goes_on(page):
    page.until_tick(10)
    changes = {"filter.name": "pf", "filter.members": 30, "model.agents": 40, "run.seed": 7}
    changes |= {"truth.speed_mean": 2, "model.knows_exit": True}
    for key, value in changes.items():
        page.set(key, value)
    page.set("speed", 4)
    page.until_tick(page.tick + 60)
    page.press("pause")
    assert_shows(page, Experiment(Scenario.load("station", changes)))
    expect(page.sentence).to_contain_text("collapsed")


def test_a_bad_value_is_named_as_text_and_the_run_survives(page):
    page.until_tick(5)
    page.press("pause")
    tick = page.tick
    for key, value in ("sensor.density", "7"), ("filter.members", "<img src=x>"), ("model.agents", "1999999"):
        before = page.page.locator(f"[id='{key}']").input_value()
        page.set(key, value)
        expect(page.problem).to_contain_text(key)
        expect(page.page.locator(f"[id='{key}']")).to_have_value(before)
        assert page.tick == tick and not page.page.locator("img").count()
    page.press("dismiss")
    expect(page.problem).to_have_count(0)
    play_to(page, tick + 5)
    assert_shows(page, Experiment(Scenario.load("station")))


def test_stages_a_clicked_person_the_fan_and_zoom(page):
    page.restart()
    experiment = Experiment(Scenario.load("station"))
    experiment.forecast(100)
    moment = experiment.observe()
    page.press("stage")
    assert page.tick == moment.time and not len(points(page, "readings"))
    page.press("stage")
    expect(page.sentence).to_contain_text("Observe")
    assert_allclose(points(page, "readings"), moment.observations[0].values, atol=1e-4)
    assert_allclose(points(page, "estimate"), moment.forecast.mean, atol=1e-4)
    page.press("stage")
    experiment.update()
    assert_allclose(points(page, "estimate"), moment.analysis.mean, atol=1e-4)

    slots, places = moment.actual
    gaps = np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1]
    slot, place, state = slots[gaps.argmax()], places[gaps.argmax()], experiment.ensemble
    page.done(lambda: page.page.mouse.click(*page.pixel("map", *place)))
    assert_allclose(points(page, "person").T, [state["x"][slot], state["y"][slot]], atol=1e-4)
    chances = (
        np.bincount(experiment.model.floor.exit_numbers(state["aim_x"][slot], state["aim_y"][slot])) / 100
    )
    assert list(page.data("exits")["text"]) == [f"{chance:.0%}" for chance in chances if chance >= 0.05]
    trace = page.data("trace")
    assert trace["mean"][-1] == pytest.approx(state["speed"][slot].mean(), rel=1e-5)
    assert trace["truth"][-1] == pytest.approx(moment.truth["speed"][slot, 0])

    page.press("fan")
    paths = page.data("fan")["x"].reshape(60, -1)
    assert np.isin(paths[:, 0], state["x"][slot]).all() and np.nanmax(np.abs(np.diff(paths))) > 0.5

    width = "model.x_range.end - model.x_range.start"
    whole = page.read("map", width)
    page.page.mouse.move(*page.pixel("map", 45, 30))
    page.page.mouse.wheel(0, -400)
    page.page.wait_for_function("Bokeh.documents[0].get_model_by_name('cloud').data.dw[0] < 80")
    zoomed = page.read("map", width)
    play_to(page, 20)
    assert_shows(page, experiment, [moment])  # looking ahead changed nothing
    page.press("reset")
    assert page.read("map", width) == page.read("map beside", width) == zoomed < whole
    page.page.get_by_role("button", name="Show all").last.click()
    page.page.wait_for_function("Bokeh.documents[0].get_model_by_name('cloud').data.dw[0] == 90")
    expect(page.page.get_by_role("button", name="Show all")).to_have_count(0)


def test_two_filters_share_one_truth_and_its_readings(page):
    page.set("model.agents", 30)
    page.set("rival.name", "enkf")
    page.until_tick(20)
    page.press("pause")
    assert_shows(page, Experiment(Scenario.load("station", {"model.agents": 30})))
    rival = Experiment(Scenario.load("station", {"model.agents": 30, "filter.name": "enkf"}))
    assert_curves(page, list(rival.advance(page.tick)), 0.2, ["error.analysis"], " beside")
    for layer in "truth", "readings":
        assert_allclose(points(page, layer), points(page, f"{layer} beside"))
    assert page.data("weights beside")["members"].sum() == pytest.approx(1)
    expect(page.page.locator("#main").get_by_text("Ranks", exact=True)).to_be_visible()
    offered = page.page.locator("[name='filter.name'] option").evaluate_all(
        "all => all.map(one => one.value)"
    )
    assert "pf" in offered and "kalman" not in offered


def test_cameras_are_dragged_removed_and_added(page):
    page.set("scene", "station-counts")
    page.restart()
    mouse, before = page.page.mouse, points(page, "cameras")
    scenario = Scenario.load("station-counts")
    assert_allclose(before, scenario.sensors["sensor"].zones(scenario.model)[:, :2], atol=1e-4)

    def drag():
        mouse.move(*page.pixel("map", *before[0]))
        mouse.down()
        mouse.move(*page.pixel("map", *(before[0] + 8)), steps=5)
        mouse.up()

    page.done(drag)
    assert_allclose(points(page, "cameras"), [before[0] + 8, *before[1:]], atol=1.5)
    page.done(lambda: mouse.dblclick(*page.pixel("map", *before[-1])))
    assert len(points(page, "cameras")) == len(before) - 1
    page.done(lambda: mouse.dblclick(*page.pixel("map", *(before[-1] + 3))))
    assert_allclose(points(page, "cameras")[-1], before[-1] + 3, atol=0.5)

    typed = page.page.locator("[id='sensor.cameras']").input_value()
    moment = next(iter(Experiment(scenario.changed({"sensor.cameras": typed}))))
    page.press("stage")
    page.press("stage")
    counts = [str(max(round(count), 0)) for count in moment.observations[0].values[:, 0]]
    assert list(page.data("counts")["text"]) == counts
    assert not len(points(page, "estimate"))

    page.set("sensor.density", 0.5)
    assert_allclose(points(page, "cameras"), before, atol=1e-4)


@pytest.mark.parametrize("model", ["linear", "lorenz63", "lorenz96"])
def test_another_model_opens_its_preset(page, model):
    page.set("model.name", model)
    page.set("speed", 4)
    page.until_tick(50)
    page.press("pause")
    experiment = Experiment(Scenario.load(model))
    assert_curves(page, list(experiment.advance(page.tick)), experiment.model.tick_length)
    line = page.data("timeline 0")
    assert line["truth"][-1] == pytest.approx(experiment.glance().actual.values[0, 0], abs=1e-4)
    mean = estimate(experiment.model, experiment.ensemble, np.array([0])).mean[0, 0]
    assert line["mean"][-1] == pytest.approx(mean, abs=1e-4)
    page.press("fan")
    fan = page.data("fan 0")
    assert fan["x"][0] == line["x"][-1] < fan["x"][-1] and fan["mean"][0] == line["mean"][-1]


def test_a_file_plays_to_its_end_and_no_path_reaches_the_browser(serve, visit, shared_data):
    tracks, hall = (shared_data / "tracks" / f"grand_central{end}" for end in (".csv", "_hall.json"))
    settings = {"data.every": 2, "run.ticks": 60, "model.hall": hall}
    page = visit(serve("--data", tracks, *(f"--set={key}={value}" for key, value in settings.items())))
    page.set("speed", 4)
    expect(page.sentence).to_contain_text("has ended")
    page.until_tick(60)
    experiment = Experiment(Scenario.load("station", settings, [tracks]))
    moments = list(experiment)
    assert_curves(page, moments, 0.2, ["error.forecast", "error.observations", "error.analysis"])
    recorded = np.concatenate([moments[-1].actual.values, moments[-1].newcomers.values])
    assert_allclose(points(page, "truth"), recorded + experiment.model.origin, atol=1e-3)
    expect(page.page.locator("#report p")).to_have_text(list(experiment.source.report))

    page.set("data.x", "no such column")
    expect(page.problem).to_contain_text("no such column")
    assert page.tick == 60
    everything = "".join(page.texts) + page.page.content()
    assert tracks.name in everything and json.dumps(str(shared_data))[1:-1] not in everything
    page.press("play")
    assert page.tick < 60
