"""Frames go to the browser one at a time, each only after the last has been painted.

Without that, a slow link queues frames and Pause waits behind them. A hidden or closed tab paints
nothing, so it is sent nothing, and its run stands still.

Data sources travel as one binary message on a websocket of their own, and are never set on the server:
Bokeh's validation, change tracking and two messages for each column cost more than the model's step.
"""

import asyncio
import json
import secrets
import struct
import sys
from contextlib import suppress
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
import panel as pn
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.models import ColumnDataSource, CustomJS, Range1d, Spacer
from bokeh.models.widgets import Div
from tornado.websocket import WebSocketClosedError, WebSocketHandler

from dust_app.event_loop import when_closed
from dust_app.markup import asset
from dust_app.plots import Updates

PING_SECONDS = 30  # how soon a connection that died in silence is noticed
GOING_AWAY = 1001  # the close code of a tab that was closed or reloaded
_NATIVE = {np.dtype(name): name for name in ("float32", "float64", "uint8", "uint32")}

Stamp = tuple[float | None, int]  # a frame's tick, and how many requests have been answered by then


class Link:
    """With `resumes`, a browser that loses its connection reloads once it can, and names its last link."""

    by_key: ClassVar[WeakValueDictionary[str, Link]] = WeakValueDictionary()

    def __init__(self, document: Document, resumes: bool = False) -> None:
        self._document, self.key = document, secrets.token_urlsafe(18)
        self.by_key[self.key] = self
        self.socket: FrameSocket | None = None
        self.closed = asyncio.Event()
        self._gate = Spacer(name="gate", tags=[0], visible=False)  # the last frame that Bokeh had a part in
        # In the browser alone, these hold a frame's serial number and its stamp.
        sent, painted = (Spacer(name=name, visible=False) for name in ("sent", "painted"))
        self.models = (self._gate, sent, painted)
        self._serial = self._gated = 0
        self._shown: Updates = {}
        self._answered = asyncio.Event()
        given = {"key": self.key, "resumes": resumes, "gate": self._gate, "sent": sent, "painted": painted}
        document.js_on_event("document_ready", CustomJS(args=given, code=asset("link.js"), module=False))
        when_closed(document, self._hang_up)

    @property
    def clear(self) -> bool:
        return self._answered.is_set()

    @property
    def visitor(self) -> object:
        """Whose share of the cores this page uses: a classroom's seat, or else the tab's own."""
        return self.socket.seat if self.socket and self.socket.seat is not None else self.key

    async def until_clear(self) -> None:
        """Wait for the browser to connect, and to paint the last frame."""
        await self._answered.wait()

    async def send(self, updates: Updates, stamp: Stamp) -> None:
        """Send a frame from `prepared`."""
        await self.until_clear()
        self._answered.clear()
        self._serial += 1
        news = self._news(updates)
        direct = {target: new for target, new in news.items() if _goes_direct(*target)}
        if len(direct) < len(news):
            whole = any(name == "children" for _, name in news)  # new plots arrive with their data in place
            rest = news if whole else {target: new for target, new in news.items() if target not in direct}
            self._gated = self._serial
            await self._apply(rest | {(self._gate, "tags"): [self._gated]})
        attached = {target: new for target, new in direct.items() if target[0].document}
        assert self.socket
        self.socket.offer(_packed(attached, {"gate": self._gated, "stamp": [self._serial, *stamp]}))

    async def show(self, updates: Updates) -> None:
        """Send a few words of status at once, outside any frame."""
        if news := self._news(updates):
            await self._apply(news)

    def acknowledge(self, serial: str) -> None:
        if serial == str(self._serial):
            self._answered.set()

    def close(self) -> None:
        self._answered.clear()
        self.closed.set()

    def _hang_up(self) -> None:
        if self.socket:
            self.socket.close()
        self.close()

    def _news(self, updates: Updates) -> Updates:
        if any(name == "children" for _, name in updates):  # let go of plots that are leaving the page
            self._shown = {target: old for target, old in self._shown.items() if target[1] == "html"}
        news = {target: new for target, new in updates.items() if not _same(self._shown.get(target), new)}
        self._shown |= news
        return news

    async def _apply(self, updates: Updates) -> None:
        done = asyncio.get_running_loop().create_future()

        async def apply() -> None:  # Bokeh keeps a coroutine on the event loop
            try:
                with pn.io.hold(self._document):
                    for (model, name), value in updates.items():
                        setattr(model, name, value)
            finally:
                if not done.done():
                    done.set_result(None)

        self._document.add_next_tick_callback(apply)
        await done


class FrameSocket(WebSocketHandler):
    """The server's end of assets/styles/link.js. All that the browser says is the last frame it painted."""

    ping_interval = ping_timeout = PING_SECONDS
    max_message_size = 100
    _link: Link | None = None

    def open(self, *_: str, **__: str) -> None:
        self.seat = getattr(self.request, "seat", None)
        self.earlier, self.reloaded = (
            self.get_argument("earlier", ""),
            bool(self.get_argument("reloaded", "")),
        )
        link = Link.by_key.get(self.get_argument("key", ""))
        if link is None or link.socket:
            self.close()
            return
        self.set_nodelay(True)
        self._link, link.socket = link, self
        link.acknowledge("0")

    def offer(self, frame: bytes) -> None:
        with suppress(WebSocketClosedError):
            self.write_message(frame, binary=True).add_done_callback(lambda sent: sent.exception())

    def on_message(self, message: str | bytes) -> None:
        if self._link:
            self._link.acknowledge(str(message))

    def on_close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None


def open_tabs() -> list[int | None]:
    """The seat of each."""
    return [link.socket.seat for link in Link.by_key.values() if link.socket and not link.closed.is_set()]


def _goes_direct(model: Any, name: str) -> bool:
    return name == "data" and isinstance(model, ColumnDataSource)


def _packed(sources: Updates, header: dict[str, Any]) -> bytes:
    """The length of a JSON header, that header, and then its arrays. BokehJS reads the events as a patch."""
    serializer, arrays = Serializer(deferred=False), list[bytes]()

    def encoded(column: Any) -> Any:
        if isinstance(column, np.ndarray) and column.dtype in _NATIVE:
            # As Bokeh's serializer would write it, in a fifth of the time.
            arrays.append(column.tobytes())
            array = {"type": "bytes", "data": {"id": str(len(arrays) - 1)}}
            form = {"shape": column.shape, "dtype": _NATIVE[column.dtype], "order": sys.byteorder}
            return {"type": "ndarray", "array": array} | form
        if isinstance(column, list) and column and isinstance(column[0], np.ndarray):
            return list(map(encoded, column))
        return serializer.encode(column)

    events = []
    for (source, _), columns in sources.items():
        data = {"type": "map", "entries": [(name, encoded(column)) for name, column in columns.items()]}
        events.append({"kind": "ColumnDataChanged", "model": source.ref, "attr": "data", "data": data})
    text = json.dumps(header | {"events": events, "sizes": list(map(len, arrays))}).encode()
    return b"".join([struct.pack("<I", len(text)), text, *arrays])


def prepared(updates: Updates) -> Updates:
    """Updates by (model, property), with float32 copies of arrays, so that the run may move on."""
    ready: Updates = {}
    for target, value in updates.items():
        if isinstance(target, ColumnDataSource):
            ready[target, "data"] = {name: _compact(column) for name, column in value.items()}
        elif isinstance(target, Range1d):
            ready[target, "start"], ready[target, "end"] = map(float, value)
        else:
            ready[(target, "text") if isinstance(target, Div) else target] = value
    return ready


def _compact(column: Any) -> Any:
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiub":
        # Dates and map coordinates need more digits than float32 has.
        large = column.dtype.itemsize > 4 and column.size and (np.abs(column) > 1e5).any()
        return column.astype(np.float64 if large else np.float32, order="C")
    return list(column)


def _same(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[name], new[name]) for name in new)
    if isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new, strict=False))
    if isinstance(new, np.ndarray):
        return old.shape == new.shape and old.tobytes() == new.tobytes()
    return bool(old == new)
