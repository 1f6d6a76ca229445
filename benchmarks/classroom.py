"""A class on one machine: 30 scripted visitors and one real browser on loopback, and the server's memory.

A scripted visitor joins, loads the page, opens both of its websockets and answers each frame, as a browser
does. It paints nothing. All of them share this machine's cores with the server.
"""

import argparse
import asyncio
import json
import re
import statistics
import struct
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from playwright.async_api import async_playwright
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

from dust_app.live.kept import CLOSED_SECONDS, TIDY_SECONDS
from dust_app.live.link import GOING_AWAY

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.serving import BROWSER, PAINTED, SCREEN, cpu_seconds, dustlab, megabytes

PATIENCE = 300  # seconds
READY = {"kind": "MessageSent", "msg_type": "bokeh_event"}
READY["msg_data"] = {"type": "event", "name": "document_ready", "values": {"type": "map"}}


class Visitor:
    def __init__(self, invitation: str) -> None:
        self._invitation, self._host = invitation, urlsplit(invitation).netloc
        self.headers = {"Origin": f"http://{self._host}"}
        self.frames, self.tick = 0, 0.0

    async def join(self) -> None:
        answer = await self._get(self._invitation)
        self.headers["Cookie"] = answer.headers["Set-Cookie"].partition(";")[0]

    async def open(self, query: str = "") -> None:
        """Returns once the first frame has come."""
        while (await self._get(f"http://{self._host}/starting")).body:
            await asyncio.sleep(0.5)
        page = (await self._get(f"http://{self._host}/{query}")).body.decode()
        token = re.search(r'"token":\s*"([^"]+)"', page)[1]
        self._bokeh = await self._connect("ws", ["bokeh", token])
        await self._say("PULL-DOC-REQ", {}, after="ACK")
        while not (key := re.search(r'\["key",\s*"([^"]+)"', str(await self._bokeh.read_message()))):
            pass
        await self._say("PATCH-DOC", {"events": [READY]})
        self._frames = await self._connect(f"frames?key={key[1]}")
        await self._answer_frame()
        self._tasks = [asyncio.create_task(work) for work in (self._play(), self._listen())]

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for socket in self._frames, self._bokeh:
            socket.close(GOING_AWAY)

    async def _get(self, address: str):
        options = {"follow_redirects": False, "raise_error": False, "request_timeout": PATIENCE}
        return await AsyncHTTPClient().fetch(
            address, headers=dict(self.headers), connect_timeout=PATIENCE, **options
        )

    async def _connect(self, path: str, protocols: list[str] | None = None):
        request = HTTPRequest(
            f"ws://{self._host}/{path}", headers=dict(self.headers), request_timeout=PATIENCE
        )
        return await websocket_connect(request, subprotocols=protocols)

    async def _say(self, kind: str, content: dict, after: str = "") -> None:
        while after and after not in await self._bokeh.read_message():
            pass
        for part in {"msgid": kind, "msgtype": kind}, {}, content:
            await self._bokeh.write_message(json.dumps(part))

    async def _answer_frame(self) -> None:
        frame = await self._frames.read_message()
        serial, self.tick, _ = json.loads(frame[4 : 4 + struct.unpack_from("<I", frame)[0]])["stamp"]
        self.frames += 1
        await self._frames.write_message(str(serial))

    async def _play(self) -> None:
        while True:
            await self._answer_frame()

    async def _listen(self) -> None:
        while await self._bokeh.read_message() is not None:
            pass


async def arrive(invitation: str, count: int) -> list[Visitor]:
    visitors = [Visitor(invitation) for _ in range(count)]
    for visitor in visitors:
        await visitor.join()
    await asyncio.gather(*(visitor.open() for visitor in visitors))
    return visitors


async def play(invitation: str, server: psutil.Process, count: int, seconds: float) -> None:
    async with async_playwright() as driver:
        page = await (await driver.chromium.launch(**BROWSER)).new_page(viewport=SCREEN)
        await page.goto(invitation)
        await page.wait_for_function(f"{PAINTED}?.[1] > 0", timeout=1000 * PATIENCE)
        visitors = await arrive(invitation, count)
        await asyncio.sleep(min(seconds / 4, 20))

        async def counters() -> list[float]:
            frames = [visitor.frames for visitor in visitors]
            ticks = sum(visitor.tick for visitor in visitors)
            return [
                time.perf_counter(),
                cpu_seconds(server),
                ticks,
                (await page.evaluate(PAINTED))[0],
                *frames,
            ]

        before, memory = await counters(), [megabytes(server)]
        for _ in range(4):
            await asyncio.sleep(seconds / 4)
            memory.append(megabytes(server))
        elapsed, cpu, ticks, painted, *frames = (b - a for a, b in zip(before, await counters(), strict=True))
        for visitor in visitors:
            visitor.close()
    row(f"Frames a second, slowest of {count} scripted visitors", f"{min(frames) / elapsed:.1f}")
    row("Frames a second, their median", f"{statistics.median(frames) / elapsed:.1f}")
    row("Frames a second, painted by the browser", f"{painted / elapsed:.1f}")
    row("Ticks a second, for each visitor", f"{ticks / count / elapsed:.1f}")
    row("Server CPU ms a frame", f"{1000 * cpu / (painted + sum(frames)):.1f}")
    row(f"Server MB at each quarter of {seconds:g} s of play", ", ".join(f"{one:.0f}" for one in memory))


async def come_and_go(invitation: str, server: psutil.Process, tabs: int, rounds: int) -> None:
    """Ten at a time. Before them, one visitor to each process loads the kernels and the templates."""
    first = await arrive(invitation, 2)
    while min(visitor.tick for visitor in first) < 20:
        await asyncio.sleep(0.2)
    row("Server MB before", f"{megabytes(server):.0f}")
    for visitor in first:
        visitor.close()
    for number in range(1, rounds + 1):
        peak = 0.0
        for _ in range(tabs // 10):
            for visitor in await arrive(invitation, 10):
                visitor.close()
            peak = max(peak, megabytes(server))
        await asyncio.sleep(CLOSED_SECONDS + TIDY_SECONDS + 2)
        figures = f"{peak:.0f}, {megabytes(server):.0f}"
        row(f"Server MB at most, and after {number * tabs} tabs have opened and closed", figures)


def row(title: str, figure: str) -> None:
    print(f"| {title} | {figure} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("play", "tabs"), help="default: both")
    parser.add_argument("--short", action="store_true", help="20 s of play, and the tabs once")
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=float, help="of play (default: 1200)")
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    AsyncHTTPClient.configure(None, max_clients=100)
    print("| Measure | Figure |\n|---|---|")
    options = ("--classroom", "--address=127.0.0.1", f"--processes={arguments.processes}")
    if arguments.part != "tabs":
        with dustlab(*options) as (invitation, server):
            seconds = arguments.seconds or (20 if arguments.short else 1200)
            asyncio.run(play(invitation, server, arguments.visitors, seconds))
    if arguments.part != "play":
        with dustlab(*options) as (invitation, server):
            asyncio.run(come_and_go(invitation, server, 100, 1 if arguments.short else 3))


if __name__ == "__main__":
    main()
