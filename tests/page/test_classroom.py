"""A classroom on loopback: the join code, each visitor's own run, and their limits and turns."""

import asyncio
import http.client
import socket
import threading
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from tornado.netutil import add_accept_handler, bind_sockets

from dust_app import limits
from dust_app.classroom.room import Room
from dust_app.cli import main
from dust_app.door import WRONG_CODES, Door
from dust_app.live.run import Run
from dust_app.live.turns import Turns
from dust_engine.errors import InputError
from dust_engine.scenario import Scenario

PATHS = ("/", "/data", "/how-much", "/lessons", "/classroom", "/starting", "/static/js/bokeh.min.js")
UPGRADE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "A" * 22 + "=="


def get(port, path, headers=()):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers=dict(headers))
        answer = connection.getresponse()
        return answer.status, answer.headers, "" if answer.status == 101 else answer.read().decode()


async def at_door(classroom, visit):
    """Call `visit(port, room)` on a door whose dashboard has not loaded."""
    with closing(bind_sockets(0, "127.0.0.1", socket.AF_INET)[0]) as listener:
        port = listener.getsockname()[1]
        room = Room(["127.0.0.1"], port, 1) if classroom else None
        stop = add_accept_handler(listener, Door(room).accept)
        try:
            await asyncio.to_thread(visit, port, room)
        finally:
            stop()


@pytest.fixture
def invitation(serve):
    return serve("linear", "--classroom", "--address=127.0.0.1", "--processes=2")


def test_the_code_is_checked_on_every_page_and_websocket(invitation):
    port, join = urlsplit(invitation).port, f"/?{urlsplit(invitation).query}"
    for _ in range(2):  # seats alternate between the processes
        cookie = get(port, join)[1]["Set-Cookie"].partition(";")[0]
        while get(port, "/starting", {"Cookie": cookie})[2]:
            time.sleep(0.2)
        for ticket, page, upgrade in ("", 403, 403), (cookie[:-4] + "0000", 403, 403), (cookie, 200, 101):
            assert {get(port, path, {"Cookie": ticket})[0] for path in PATHS} == {page}
            assert get(port, "/frames", UPGRADE | {"Cookie": ticket})[0] == upgrade
        assert get(port, "/ws", UPGRADE)[0] == get(port, "/data/ws", UPGRADE)[0] == 403
        assert get(port, "/ws", UPGRADE | {"Cookie": cookie, "Origin": "http://localhost:1"})[0] == 403


def test_each_visitor_has_a_run_of_their_own_and_is_told_the_limit(invitation, visit):
    first, second = visit(invitation), visit(invitation)
    assert "join" not in first.page.url
    first.restart()
    second.until_tick(second.tick + 5)
    assert first.tick == 0
    second.set("scene", "station-100k")
    expect(second.problem).to_contain_text("limit is 1,000,000")
    second.until_tick(second.tick + 5)

    first.page.reload()
    first.until_painted()
    assert first.tick == 0
    first.page.get_by_role("link", name="Join").click()
    expect(first.page.locator("#code")).to_have_text(invitation.rpartition("=")[2])
    assert first.page.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 20


def test_a_typed_code_keeps_the_link_and_guessing_is_stopped(run_async):
    def visit(port, room):
        status, _, form = get(port, "/?scene=bus")
        assert status == 403 and 'name="scene" value="bus"' in form and room.code not in form
        typed = f"{room.code[:3]}+{room.code[3:]}".lower()
        status, headers, _ = get(port, f"/?join={typed}&scene=bus")
        assert (status, headers["Location"]) == (303, "/?scene=bus")
        assert get(port, f"//how-much?join={room.code}")[1]["Location"] == "/how-much"
        assert {get(port, "/?join=%C3%A9")[0] for _ in range(WRONG_CODES)} == {403}
        assert get(port, f"/?join={room.code}")[0] == 429
        assert get(port, "/", {"Cookie": headers["Set-Cookie"].partition(";")[0]})[0] == 200

    run_async(at_door(True, visit))


def test_without_a_classroom_only_loopback_names_are_served_and_the_wait_is_explained(run_async):
    def visit(port, _):
        status, _, page = get(port, "/")
        assert status == 200 and "Loading the models" in page
        assert get(port, "/", {"Host": f"elsewhere.example:{port}"})[0] == 403

    run_async(at_door(False, visit))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--address=127.0.0.1"], "need --classroom"),
        (["--classroom", "--address=my laptop"], "must be like"),
        (["--classroom", "--address=127.0.0.1", "--processes=0"], "from 1 to"),
    ],
)
def test_bad_options_are_refused(options, cause, capsys):
    assert main(["serve", *options, "--no-browser"]) == 2
    assert cause in capsys.readouterr().err


def test_a_run_past_the_limit_is_refused_before_it_is_built_and_the_old_one_stays(monkeypatch):
    run = Run(scenario := Scenario.load("linear"))
    run.open(scenario)
    lanes = run.lanes
    monkeypatch.setattr(type(scenario.model), "prior", None)
    monkeypatch.setattr(limits.allowed, "agent_members", limits.size_of(scenario))
    with pytest.raises(InputError, match="limit is"):
        run.change({"filter.members": scenario.filter.members + 1})
    with pytest.raises(InputError, match="limit is"):
        run.compare({"filter.name": "pf"})
    monkeypatch.setattr(limits, "BYTES_EACH", 10**15)
    with pytest.raises(InputError, match="is free"):
        run.reset()
    assert run.lanes is lanes


def test_a_heavy_visitor_gets_no_more_time_than_a_light_one(monkeypatch, run_async):
    clock, spent = [0.0], {"heavy": 0, "light": 0, "other": 0}
    monkeypatch.setattr("dust_app.live.turns.cpu_seconds", lambda: clock[0])
    monkeypatch.setattr("dust_app.live.turns.LONGEST_TURN", 60)

    async def play(turns, name, cost):
        def job():
            clock[0] += cost
            spent[name] += cost

        while clock[0] < 300:
            await turns.take(name, job)

    async def everyone():
        turns = Turns(1)
        await asyncio.gather(play(turns, "heavy", 10), play(turns, "light", 1), play(turns, "other", 1))

    run_async(everyone())
    assert spent["heavy"] <= spent["light"] + 20


def test_a_long_job_holds_no_one_up(run_async):
    async def both():
        turns, done = Turns(1), threading.Event()
        return await asyncio.gather(turns.take("slow", lambda: done.wait(30)), turns.take("quick", done.set))

    assert run_async(both())[0]
