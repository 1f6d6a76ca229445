"""What every page of long work shares: requests in turn, Cancel, redrawing as it goes, and downloads."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

import panel as pn
from bokeh.document import Document
from bokeh.models import Row

from dust_app.download import Download
from dust_app.fragment import Fragment
from dust_app.live.link import Link, prepared
from dust_app.markup import render
from dust_app.pages import framed
from dust_app.plots import Updates, column
from dust_app.study.work import Work
from dust_engine.errors import InputError

REDRAW_SECONDS = 0.5
DRAWING_SHARE = 0.05  # of the server's time; the rest is for the live pages
MOST_REQUESTS = 50


class WorkPage:
    """`on_input` and `_serve` run on the event loop. `act`, `controls` and `draw` run on a thread."""

    waits: ClassVar[Mapping[str, str]] = {}  # what to say at once, for requests that take a while

    def __init__(self, document: Document) -> None:
        self.work: Work | None = None
        self.problem: str = ""
        self.toolbar, self.sidebar = Fragment(self.on_input), Fragment(self.on_input)
        self.main, self.download = column(), Download()
        self._headline = Fragment(self.on_input, self._headline_html("Setting up.", "busy"))
        self._link = Link(document)
        self._requests: deque[tuple[str, str]] = deque(maxlen=MOST_REQUESTS)
        self._woken, self._closed, self._answered = asyncio.Event(), False, 0
        self._task = asyncio.get_running_loop().create_task(self._serve_until_closed())

    def act(self, name: str, value: str) -> Updates:
        """Answer one request. An `InputError` is shown as the problem."""
        raise NotImplementedError

    def controls(self) -> Updates:
        raise NotImplementedError

    def draw(self, running: bool) -> tuple[Updates, str, str]:
        """The results and the toolbar, then the headline's sentence and its tone."""
        raise NotImplementedError

    def framed(self, module: str, sidebar: Any = None) -> pn.Template:
        main = pn.pane.Bokeh(self.main, sizing_mode="stretch_both", margin=0)
        hidden = pn.pane.Bokeh(Row(children=[*self._link.models, self.download.model]))
        regions = {"toolbar": self.toolbar, "headline": self._headline, "main": main, "hidden": hidden}
        return framed(module, regions | {"sidebar": self.sidebar if sidebar is None else sidebar})

    @property
    def busy(self) -> bool:
        return bool(self.work and self.work.running and not self.work.job.cancelled)

    def begin(self, work: Work) -> None:
        self.work = work
        if self._closed:
            work.job.cancel()

    def on_input(self, name: str, value: str) -> None:
        if name == "cancel" and self.work:
            self.work.job.cancel()
        self._requests.append((name, value))
        self._woken.set()

    async def _serve_until_closed(self) -> None:
        serving = asyncio.create_task(self._serve())
        await self._link.closed.wait()
        self._closed = True
        serving.cancel()
        if self.work:
            self.work.job.cancel()

    async def _serve(self) -> None:
        while True:
            await self._link.until_clear()
            self._woken.clear()
            for name, _ in list(self._requests):
                if waiting := self.waits.get(name):
                    await self._link.show({(self._headline, "html"): self._headline_html(waiting, "busy")})
            updates, running, cost = await asyncio.to_thread(self._refresh)
            await self._link.send(updates, (self.work.job.done if self.work else 0, self._answered))
            pause = min(max(REDRAW_SECONDS, cost / DRAWING_SHARE), 5) if running else None
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), pause)

    def _refresh(self) -> tuple[Updates, bool, float]:
        """Answer the requests and draw. Also says whether there will be more, and what drawing cost."""
        updates: Updates = {}
        while self._requests:
            name, value = self._requests.popleft()
            try:
                self.problem, self._answered = "", self._answered + 1
                if name == "cancel" and self.work:
                    self.work.job.cancel()  # it may have begun since Cancel was pressed
                elif name not in ("cancel", "dismiss"):
                    updates |= self.act(name, value)
            except InputError as refusal:
                self.problem = str(refusal)
            except Exception:
                logging.getLogger(__name__).exception("A request failed")
                self.problem = "That failed. The server's log has the cause."
            updates[self.sidebar, "revision"] = self._answered
        if updates or not self._answered:
            updates |= self.controls()
        started = time.thread_time()
        running = bool(self.work and self.work.running)  # read first, so that the last results are drawn
        drawn, sentence, tone = self.draw(running)
        updates |= drawn | {(self._headline, "html"): self._headline_html(sentence, tone)}
        return prepared(updates), running, time.thread_time() - started

    def _headline_html(self, text: str, tone: str) -> str:
        return render("headline", sentence={"text": text, "tone": tone}, problem=self.problem)
