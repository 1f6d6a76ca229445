"""A run is downloaded from the page, and then plays with no server and no network."""

import pytest
from playwright.sync_api import expect


def test_the_run_in_hand_plays_offline_with_the_same_numbers(serve, visit, browser, tmp_path):
    live = visit(serve())
    live.set("scene", "lorenz96")
    live.restart()
    for _ in range(2):
        live.press("step")
    live.set("sensor.noise", 3)
    for _ in range(3):
        live.press("step")
    errors, figures = live.data("error.observations"), live.page.locator("output").all_inner_texts()
    assert errors["y"][1] < 2 < errors["y"][-1]

    live.page.locator("#method summary").click()
    expect(live.page.locator("#method .equation").first).to_be_visible()
    live.page.locator("#export summary").click()
    with live.page.expect_download() as saving:
        live.page.locator("button[name=export][value=html]").click()
        live.press("step")  # the page still answers
    saving.value.save_as(file := tmp_path / "run.html")
    live.page.goto("about:blank")

    with browser.new_context(offline=True) as context:
        page, faults = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request", lambda one: one.url.startswith(("file:", "data:", "blob:")) or faults.append(one.url)
        )
        page.goto(file.as_uri())
        expect(page.locator("body")).to_have_attribute("data-tick", "5")
        plotted = "Array.from(Bokeh.documents[0].get_model_by_name('error.observations').data.y)"
        assert page.evaluate(plotted) == pytest.approx(errors["y"], rel=1e-6)
        assert page.locator("output").all_inner_texts() == figures
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        assert page.evaluate(plotted) == pytest.approx(errors["y"][:2], rel=1e-6)
        page.keyboard.press("Space")
        expect(page.locator("body")).to_have_attribute("data-tick", "5")
        assert not faults
