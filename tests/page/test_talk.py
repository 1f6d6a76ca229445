"""The story, sharing, rewinding and the frame's keys, in a real browser."""

from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from dust_app.talk.story import shipped_story
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario

STORED = Path(__file__).parents[1] / "talks" / "format-1"


def key(page, name):
    page.done(lambda: page.page.keyboard.press(name))


def stands_at(page, tick):
    page.page.wait_for_function(f"Bokeh.documents[0].get_model_by_name('painted').tags[1] === {tick}")


def scrub(page, tick):
    page.page.get_by_role("slider", name="Time").fill(str(tick))
    stands_at(page, tick)


def numbers(page):
    return page.page.locator("output").all_inner_texts(), page.data("error.analysis")["y"].tolist()


def test_the_whole_story_is_walked_by_keyboard(serve, visit):
    page, slides = visit(serve() + "talk"), shipped_story().slides
    assert len(shipped_story().openings) == 9
    page.page.keyboard.press("f")
    expect(page.page.locator("header")).to_be_hidden()
    for place, slide in enumerate(slides):
        if place:
            page.page.keyboard.press(("PageDown", "ArrowRight")[place % 2])
        expect(page.page.locator(".caption p")).to_have_text(slide.caption)
        expect(page.page.locator(".caption h1")).to_have_text(slide.title)
        expect(page.problem).to_have_count(0)
        if not slide.vary:
            chart = page.page.locator("#main").get_by_text("Error over time")
            expect(chart).to_have_count(int("errors" in slide.revealed))
            assert bool(page.page.locator("output").count()) == ("readouts" in slide.revealed)
        if slide.stage:
            assert page.tick == 40 and len(page.data("readings")["x"]) == 2 * (slide.stage != "forecast")
        elif not slide.vary:
            page.until_tick(max(page.tick, slide.start) + 1)
        assert page.page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [1280, 720]
    expect(page.page.get_by_text("15 of 15 runs")).to_be_visible()
    last = Experiment(slides[-1].scenario.changed({"sensor.density": 1, "run.seed": 3})).run()
    assert_allclose(page.data("runs error.analysis")["y"][-1], last["error"]["analysis"], rtol=1e-5)
    page.page.keyboard.press("PageUp")
    expect(page.page.locator(".caption h1")).to_have_text("Buses")
    page.page.reload()
    expect(page.page.locator(".caption h1")).to_have_text("Buses")


def test_a_rewound_and_branched_run_is_shared_by_link_and_by_file(serve, visit):
    page = visit(serve() + (STORED / "station.link").read_text().strip()[1:])
    stands_at(page, 40)
    whole = numbers(page)
    scrub(page, 10)
    expect(page.page.locator("[id='sensor.noise']")).to_have_value("2")
    assert page.data("before rewinding")["y"].tolist() == whole[1]
    scrub(page, 40)
    assert numbers(page) == whole

    scrub(page, 25)
    page.set("sensor.density", 0.3)
    key(page, "Space")
    page.until_tick(45)
    page.press("share")
    tick, branch = page.tick, numbers(page)
    assert branch[1][:5] == whole[1][:5] and branch[1][5:8] != whole[1][5:]
    link = page.page.get_by_label("Link to this run").input_value()
    with page.page.expect_download() as download:
        page.page.get_by_text("Download scenario").click()
    moments = Experiment(Scenario.load(download.value.path())).advance(tick)
    assert_allclose(branch[1], [moment.score("error.analysis") for moment in moments], rtol=1e-5)

    other = visit(link)
    stands_at(other, tick)
    assert numbers(other) == branch
    other.press("reset")
    other.press("share")
    other.page.get_by_label("Open a scenario").set_input_files(download.value.path())
    stands_at(other, tick)
    assert numbers(other) == branch


def test_a_tampered_link_gets_a_message_and_a_page_whose_keys_and_zoom_work(serve, visit):
    page = visit(serve() + (STORED / "station.link").read_text().strip()[1:-9])
    expect(page.problem).to_contain_text("altered or cut short")
    page.until_tick(3)
    key(page, "Space")
    tick = page.tick
    key(page, "ArrowRight")
    assert page.tick == tick + 1
    key(page, "ArrowLeft")
    stands_at(page, tick)

    def floor_brightness():
        canvas = "Bokeh.index.find_one(model).canvas_view.compose().canvas"
        pixels = f"(c => [...c.getContext('2d').getImageData(0, c.height / 2, c.width, 1).data])({canvas})"
        row = np.reshape(page.read("map", pixels), (-1, 4))
        return np.median(row[row[:, 3] == 255, :3])

    assert floor_brightness() > 200
    page.page.keyboard.press("d")
    page.page.evaluate("Bokeh.index.find_one(Bokeh.documents[0].get_model_by_name('map')).ready")
    key(page, "ArrowRight")
    assert floor_brightness() < 70
    page.page.keyboard.press("?")
    expect(page.page.get_by_role("dialog")).to_contain_text("Play or pause")
    page.page.keyboard.press("Escape")

    page.page.mouse.move(*page.pixel("map", 45, 30))
    page.page.mouse.wheel(0, -400)
    expect(page.page.get_by_role("button", name="Show all").last).to_be_visible()
    width, old = (page.read("map", part) for part in ("model.x_range.end - model.x_range.start", "model.id"))
    page.set("filter.name", "enkf")
    page.page.wait_for_function(
        f"""[...Bokeh.index.all_views()].some(({{model}}) => model.name == 'map' && model.id != '{old}'
            && Math.abs(model.x_range.end - model.x_range.start - {width}) < 0.01)"""
    )
