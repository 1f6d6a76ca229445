"""The "How much data?" page, in a browser."""

import csv
import shlex
import time
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from dust_app.links import linked_scenario
from dust_app.live.form import OWN_SCENE
from dust_app.study.question import Question
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario


def downloaded(board, selector):
    with board.page.expect_download() as download:
        board.page.locator(selector).click()
    return download.value.path()


def test_a_sweep_fills_in_answers_exports_and_opens_a_cell_live(serve, visit):
    board = visit(serve("linear") + "how-much")
    fields = {"key1": "sensor.noise", "values1": "0.5, 4", "key2": "sensor.interval", "values2": "2,10,soon"}
    for name, value in (fields | {"repeats": 2, "target": 0.6, "settings": "run.ticks=200"}).items():
        board.set(name, value)
    board.press("run")
    expect(board.problem).to_contain_text("sensor.interval must be a whole number")
    board.set("values2", "2,10")
    board.press("run")
    expect(board.page.locator("progress + span")).to_have_text("8 of 8 runs")
    expect(board.sentence).to_contain_text(
        "Noise 0.5 with a reading every 10 ticks keeps the error under 0.6"
    )
    assert all(board.data("heat 0 labels")["text"]) and len(board.data("heat 0 met")["left"]) == 2
    assert len(board.data("curves 0 intervals")["x0"]) == 4

    settings = {"run.ticks": 200, "sensor.noise": 4, "sensor.interval": 10}
    runs = [Experiment(Scenario.load("linear", settings | {"run.seed": seed})).run() for seed in (1, 2)]
    with downloaded(board, "button[value='cells.csv']").open() as table:
        *_, last = csv.DictReader(table)
    assert float(last["error"]) == pytest.approx(sum(run["error"]["analysis"] for run in runs) / 2)
    assert downloaded(board, "button[value=png]").read_bytes().startswith(b"\x89PNG")
    expect(board.page.locator(".study code")).to_contain_text("--vary sensor.interval=2,10 --repeats 2")

    with board.page.expect_popup() as popup:
        board.page.mouse.click(*board.pixel("heat 0", 1, 1))
    expect(popup.value.locator("input[id='sensor.noise']")).to_have_value("4")
    expect(popup.value.locator("input[id='sensor.interval']")).to_have_value("10")


def test_the_live_page_plays_on_during_a_sweep_and_cancel_ends_the_work(serve, visit):
    board = visit(serve("linear") + "how-much")
    board.set("settings", "run.ticks=10000000")
    board.press("run")
    live = visit(serve("linear"))
    frames = live.frames
    live.page.wait_for_function(f"Bokeh.documents[0].get_model_by_name('painted').tags[0] > {frames + 20}")
    expect(board.page.locator("progress + span")).to_have_text("0 of 25 runs")

    def workers():
        port = urlsplit(serve("linear")).port
        (server,) = (
            one
            for one in psutil.Process().children()
            if port in [c.laddr.port for c in one.net_connections()]
        )
        started = server.children(recursive=True)
        return [one for one in started if one.is_running() and "spawn_main" in " ".join(one.cmdline())]

    busy = workers()
    assert busy and all(one.nice() != psutil.Process().nice() for one in busy)
    board.press("cancel")
    expect(board.page.locator("progress + span")).to_contain_text("cancelled")
    deadline = time.monotonic() + 30
    while any(one.is_running() for one in busy):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_cameras_are_placed_and_drawn_on_the_map(serve, visit):
    board = visit(serve("linear") + "how-much")
    fields = {"study": "cameras", "scene": "footfall", "cameras": 2, "repeats": 2}
    for name, value in (fields | {"settings": "run.ticks=24 filter.members=30"}).items():
        board.set(name, value)
    board.press("run")
    expect(board.sentence).to_contain_text("With 2 chosen cameras")
    assert board.data("sites chosen")["text"].tolist() == ["1", "2"]
    assert len(board.data("curves 0 points")["x"]) == 3 + 1 + 9


@pytest.mark.parametrize("key", ["model.hall", "truth.hall", "run.threads", "model.name"])
def test_a_browser_names_no_file(key, tmp_path):
    station = Scenario.load("station")
    question = Question(station, "station")
    question.set("settings", shlex.join([f"{key}={tmp_path}"]))
    with pytest.raises(InputError, match="from a browser"):
        question.study()
    with pytest.raises(InputError, match="choices"):
        question.set("key1", key)
    with pytest.raises(InputError, match="from a browser"):
        linked_scenario(station, {"scene": [b"station"], key: [bytes(tmp_path)]})
    (tmp_path / "own.toml").write_text(station.to_toml())
    with pytest.raises(InputError, match="no scene"):
        linked_scenario(station, {"scene": [bytes(tmp_path / "own.toml")]})


def test_the_servers_own_scene_is_studied_as_it_is_and_its_paths_are_not_shown(tmp_path):
    opened = Scenario.load(
        "station-paper", {"filter.name": "pf", "filter.members": 7}, [tmp_path / "walks.csv"]
    )
    question = Question(opened, None)
    assert question.fields["scene"] == OWN_SCENE
    study = question.on_server(question.study())
    assert study.scenario_of({}).values == opened.values and study.scenario_of({}).files == opened.files
    command = question.without_paths(study).command()
    assert "--data walks.csv" in command and tmp_path.name not in command
