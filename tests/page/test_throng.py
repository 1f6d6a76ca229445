"""Crowds too large to draw one by one."""

import asyncio
import threading
from types import SimpleNamespace

import numpy as np

from dust_app.live.board import Board
from dust_app.live.link import prepared
from dust_app.live.player import Player
from dust_app.live.run import Run
from dust_app.views.station.throng import DARKEST_ERROR
from dust_engine.scenario import Scenario


def drawn(board, run):
    return {
        model.name: value
        for (model, name), value in prepared(board.draw(run, True)).items()
        if name == "data"
    }


def test_a_throng_is_sent_as_images_and_becomes_people_on_zooming_in():
    run = Run(scenario := Scenario.load("station-10k", {"filter.members": 8, "run.threads": 1}))
    run.open(scenario)
    run.advance(20)
    board, moment = Board(run, print, print, print), run.lanes[0].latest
    people, whole = moment.actual.values, drawn(board, run)
    assert not any(len(columns["x"]) > 100 for columns in whole.values() if "x" in columns)

    image, (width, height) = whole["truth image"]["image"][0], scenario.model.floor_size
    counts = np.histogram2d(people[:, 1], people[:, 0], image.shape, [(0, height), (0, width)])[0]
    assert np.mean((image > 0) == (counts > 0)) > 0.999
    for name, compared in ("error image", moment.analysis), ("error image beside", moment.unfiltered):
        shades = whole[name]["image"][0]
        assert np.isclose(
            shades[shades > 0].mean() / 255 * DARKEST_ERROR, compared.distances.mean(), rtol=0.1
        )

    figure = board.layout.select_one({"name": "map"})
    for axis in figure.x_range, figure.y_range:
        axis.update(start=100, end=160)
    near = drawn(board, run)
    assert not near["truth image"]["image"] and not near["error image"]["image"]
    assert near["cloud"]["dw"] == [60]
    in_view = people[((people >= 100) & (people <= 160)).all(axis=1)].astype(np.float32)
    assert len(in_view) > 100 and np.isin(in_view[:, 0], near["truth"]["x"]).all()
    assert len(in_view) <= len(near["misses"]["x"]) / 3 == len(near["truth"]["x"]) < 2 * len(in_view)


def test_pause_is_answered_while_a_slow_tick_runs(run_async):
    began, answered = threading.Event(), threading.Event()
    run = SimpleNamespace(playing=True, finished=False, failed=False, speed=1, lanes=[])
    run.view, run.advance = SimpleNamespace(pace=15), lambda _: (began.set(), answered.wait(30))
    said = []

    async def show(reason):
        said.append(reason)
        answered.set()

    async def visit():
        link = SimpleNamespace(visitor=1, clear=True, show=show, until_clear=lambda: asyncio.sleep(0))
        sent = asyncio.Event()
        link.send = lambda *_: (sent.set(), asyncio.Event().wait())[1]
        screen = SimpleNamespace(draw=lambda _: {}, draw_words=dict, waiting=str)
        playing = asyncio.create_task(Player(run, link, screen).play())
        await asyncio.to_thread(began.wait, 30)
        run.playing = False
        await sent.wait()
        playing.cancel()

    run_async(visit())
    assert said[0].startswith("Paused")
