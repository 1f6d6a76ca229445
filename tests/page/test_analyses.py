"""The pages Calibrate, Assess and Plan."""

import re
import tempfile
from pathlib import Path
from urllib.parse import parse_qs

import psutil
import pytest
from playwright.sync_api import expect

from dust_app.study.analysis_form import AnalysisForm
from dust_app.upload.desk import Desk
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

TABLE = "tract;base;observed;predicted;x;y\n01;10;12;12,5;0;0\n02;20;18;19;1;0\n<b>;30;39;36;0;2\n"


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.done(lambda: page.page.locator("input[type=file]").set_input_files(file))


def downloaded(page, action):
    with page.page.expect_download() as download:
        action()
    return Path(download.value.path()).read_text(encoding="utf-8")


def finish(page, button="run"):
    page.press(button)
    expect(page.page.get_by_text("Export report")).to_be_visible()


def test_a_forecast_is_refused_mended_assessed_and_exported(serve, visit, tmp_path):
    page = visit(serve("linear") + "assess")
    upload(page, "my forecast.csv", TABLE + "02;1;1;1;1;1\n")
    page.press("run")
    expect(page.sentence).to_contain_text("my forecast.csv, line 5: duplicate tract '02'")
    page.press("remove")
    upload(page, "my forecast.csv", TABLE)
    finish(page)
    expect(page.sentence).to_contain_text("its RMSE is 1.85")
    assert page.data("Changes: Forecast")["value"].tolist() == [2.5, -1, 6]
    assert page.data("Errors: zones")["name"].tolist() == ["01", "02", "<b>"]
    expect(page.page.get_by_role("cell", name="<b>")).to_be_visible()
    expect(page.page.locator(".command")).to_have_text("dustlab assess 'my forecast.csv'")
    files = page.page.locator("select[name=download]")
    assert "\n01,10,12,12.5," in downloaded(page, lambda: files.select_option("tracts.csv"))
    assert not [text for text in page.texts if f"{tempfile.gettempdir()}/dustlab-" in text]

    report = tmp_path / "report.html"
    report.write_text(downloaded(page, page.page.get_by_text("Export report").click), encoding="utf-8")
    assert "/frames?" not in report.read_text(encoding="utf-8")
    page.page.set_viewport_size({"width": 390, "height": 800})
    page.page.wait_for_function("document.documentElement.scrollWidth <= 390")
    page.page.goto(report.as_uri())  # `visit` fails on any request to a host
    expect(page.page.locator(".verdict")).to_contain_text("its RMSE is 1.85")
    expect(page.page.locator(".bk-Figure")).to_have_count(5)


def test_cancel_ends_the_worker_and_a_screening_leads_to_a_fit_and_the_live_page(serve, visit):
    page = visit(serve("linear") + "calibrate?analysis=sensitivity&scene=lorenz63")
    page.set("samples", 65536)
    page.press("run")
    expect(page.page.locator("#stage")).not_to_have_text(re.compile("Waiting|Starting|Preparing"))
    started = psutil.Process().children(recursive=True)
    workers = [one for one in started if one.is_running() and "spawn_main" in " ".join(one.cmdline())]
    page.press("cancel")
    expect(page.page.locator("#stage")).to_have_text("Cancelled")
    assert psutil.wait_procs(workers, timeout=1)[0]

    page.set("samples", 16)
    finish(page)
    leading = page.data("Effects on the misfit: Total")["x"][0]
    page.press("offer")
    expect(page.page.locator("[name=analysis]")).to_have_value("calibrate")
    expect(page.page.locator(".command")).to_contain_text(
        f"dustlab calibrate lorenz63 --parameters {leading}"
    )
    address = page.page.locator("a.offer").get_attribute("href")
    fitted = float(parse_qs(address)[f"model.{leading}"][0])
    live = visit(serve("linear") + address[1:])
    assert float(live.page.locator(f"[name='model.{leading}']").first.input_value()) == pytest.approx(
        fitted, 1e-4
    )


def test_a_plan_is_run_with_the_settings_shown(serve, visit):
    page = visit(serve("linear") + "plan?analysis=campaigns")
    page.set("reach", 7)
    expect(page.problem).to_contain_text("must be a number from 0.01 to 1")
    page.set("reach", 0.5)
    finish(page)
    expect(page.page.locator(".command")).to_have_text("dustlab campaigns evacuation --reach 0.5")
    page.set("reach", 0.6)
    expect(page.page.locator("#stage")).to_have_text("Settings changed since this result")


@pytest.mark.parametrize("key", ["model.hall", "truth.hall", "run.threads", "model.name", "scene"])
def test_a_browser_names_no_file(key, tmp_path):
    form = AnalysisForm("calibrate", Scenario.load("station", {"run.seed": 3}), None)
    assert form.request.scenario().run.seed == 3
    with pytest.raises(InputError, match="not one of this page's choices"):
        form.set(key, str(tmp_path))


@pytest.mark.parametrize(
    ("name", "stored"), [("../../a b.csv", "_.._a b.csv"), ("..", "upload"), ("NUL.csv", "_NUL.csv")]
)
def test_an_upload_keeps_a_harmless_name(name, stored):
    desk = Desk.of({})
    path = desk.uploads[desk.begin(name, 1, keeps_name=True)].path
    desk.leave()
    assert path.parts[-2:] == ("1", stored)
