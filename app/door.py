"""Every request comes through here, whatever it is for, so this is the one place that admits or refuses.

It imports nothing heavy, and answers with a waiting page until the dashboard has loaded behind it.
"""

import asyncio
import itertools
import socket
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, urlencode

from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPMessageDelegate, HTTPServerRequest, parse_cookie
from tornado.iostream import IOStream
from tornado.routing import Router
from tornado.web import Application, RequestHandler

from dust_app.classroom.room import COOKIE_DAYS, RateLimit, Room
from dust_app.limits import allowed
from dust_app.markup import render

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
WRONG_CODES = 30  # a minute, from one address
PAGE_LOADS = 30  # a minute, by one visitor to a classroom
MOST_TABS = 200  # in one process
LONGEST_BODY = 1_000_000  # bytes; uploads come over a page's websocket


class _Answer(RequestHandler):
    def initialize(self, status: int, body: str, headers: dict[str, str]) -> None:
        self._answer = status, body, headers

    def prepare(self) -> None:
        status, body, headers = self._answer
        self.set_status(status)
        # A connection is tied to one process, and the next request on it may be for another.
        for name, value in ({"Cache-Control": "no-store", "Connection": "close"} | headers).items():
            self.set_header(name, value)
        self.finish(body)


class Door(Router):
    """`number` is this process's place among those of a classroom."""

    def __init__(self, room: Room | None = None, number: int = 0) -> None:
        self._room, self._number = room, number
        self._site: Any = None
        self._reason = "Loading the models and filters."
        self._own = Application(log_function=lambda _: None)  # an address may hold the join code
        self._http = HTTPServer(self, max_body_size=LONGEST_BODY)
        self._seats = itertools.count()
        self._wrong_codes, self._loads = RateLimit(WRONG_CODES), RateLimit(PAGE_LOADS)

    def accept(self, connection: socket.socket, address: Any) -> None:
        self._http.handle_stream(IOStream(connection), address)

    async def open(self, opening: Callable[[], dict[str, Any]]) -> None:
        """Load the dashboard. `opening` gives the fields of `Opening`, and may be slow."""
        fields = await asyncio.to_thread(opening)
        self._reason = "Loading the plotting libraries."
        site = await asyncio.to_thread(import_module, "dust_app.site")
        self._site = await site.Site.started(fields, self._room)
        self._reason = ""

    def find_handler(self, request: HTTPServerRequest, **_: Any) -> HTTPMessageDelegate:
        room, origin = self._room, request.headers.get("Origin")
        # Another site may neither call this one nor, by pointing a name of its own here, pass for it.
        if origin and origin.lower() != f"http://{request.host.lower()}":
            return self._page(request, 403, "Another site may not use this DustLab.")
        if not room and request.host_name not in LOOPBACK_NAMES:
            return self._page(request, 403, "Open this DustLab at 127.0.0.1, or start it with --classroom.")
        seat = room.seat_of(parse_cookie(request.headers.get("Cookie", ""))) if room else None
        if room and (seat is None or "join" in request.query_arguments):
            return self._join(request, room, seat)
        if room and seat is not None and seat % room.processes != self._number:
            return self._answer(request, 307, "", {"Location": _own_address(request)})
        if request.path == "/starting":
            return self._answer(request, 200, self._reason, {"Content-Type": "text/plain; charset=utf-8"})
        if room and request.path == "/classroom":
            picture = import_module("segno").make(room.invitation, micro=False).svg_data_uri(light="#fff")
            shown = {"picture": picture, "addresses": room.addresses, "code": room.code}
            return self._page(request, 200, part="invite", **shown)
        if self._site is None:
            return self._page(request, 503 if origin else 200, part="starting", reason=self._reason)
        if request.path.endswith("/autoload.js"):  # Bokeh's way into a page from other sites
            return self._page(request, 404, "There is no such page.")
        if (request.path.rstrip("/") or "/") in self._site.routes and (refusal := self._refusal(seat)):
            return self._page(request, 429, refusal)
        request.seat = seat  # type: ignore[attr-defined]
        return self._site.application.find_handler(request)

    def _refusal(self, seat: int | None) -> str:
        tabs = self._site.open_tabs()
        if len(tabs) > MOST_TABS:
            return "This DustLab is full. Reload when someone has left."
        if tabs.count(seat) > allowed.tabs:  # one over, since a reload overlaps its last page
            return f"The limit here is {allowed.tabs} tabs each. Close some, and reload this one."
        if seat is not None:
            if self._loads.reached(seat):
                return f"The limit here is {PAGE_LOADS} pages a minute. Wait a little, and reload."
            self._loads.count(seat)
        return ""

    def _join(self, request: HTTPServerRequest, room: Room, seat: int | None) -> HTTPMessageDelegate:
        typed = dict(parse_qsl(request.query)).get("join")
        query = [pair for pair in parse_qsl(request.query) if pair[0] != "join"]
        form: dict[str, Any] = {"part": "join", "query": query}
        headers = {"Location": _own_address(request)}
        if seat is None:
            if typed is None or self._number:
                return self._page(request, 403, **form)
            if self._wrong_codes.reached(request.remote_ip):
                return self._page(request, 429, "Too many wrong codes. Try again in a minute.", **form)
            if not room.admits(typed):
                self._wrong_codes.count(request.remote_ip)
                return self._page(request, 403, "That is not the code.", **form)
            terms = f"Max-Age={COOKIE_DAYS * 86_400}; Path=/; HttpOnly; SameSite=Lax"
            headers["Set-Cookie"] = f"{room.cookie}={room.ticket(next(self._seats))}; {terms}"
        return self._answer(request, 303, "", headers)

    def _page(self, request: HTTPServerRequest, status: int, problem: str = "", **values: Any) -> Any:
        return self._answer(request, status, render("door", problem=problem, **values), {})

    def _answer(self, request: HTTPServerRequest, status: int, body: str, headers: dict[str, str]) -> Any:
        answer = {"status": status, "body": body, "headers": headers}
        return self._own.get_handler_delegate(request, _Answer, answer)


def _own_address(request: HTTPServerRequest) -> str:
    """What was asked for, without the join code, and never on another host."""
    query = urlencode(
        [pair for pair in parse_qsl(request.query, keep_blank_values=True) if pair[0] != "join"]
    )
    return "/" + request.path.lstrip("/\\") + (f"?{query}" if query else "")
