"""The frame loop: take the visitor's requests, step the run, and draw it.

The run is touched only by one job at a time, in a pool where visitors take turns. The event loop just
passes messages, so one visitor's heavy run or a compilation freezes no one's page.
"""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Callable
from time import perf_counter
from typing import Protocol

from dust_app.event_loop import on_loop
from dust_app.live.link import Link, Stamp, prepared
from dust_app.live.pace import Pace
from dust_app.live.run import Run
from dust_app.live.turns import turns
from dust_app.plots import Updates
from dust_engine.compiled import compiler
from dust_engine.errors import InputError

SLOW_SECONDS = 0.5  # between redraws of the charts and readouts in play
BUSY_SLOW_SECONDS = 1.5  # the same, for a visitor with little of a core
BUSY_SHARE = 0.2
PATIENCE = 0.2  # seconds that a frame may take before the page says why, if it is compiling or was paused
LONG_SECONDS = 1.8  # or for any other reason
MOST_REQUESTS = 100

_log = logging.getLogger(__name__)


class Screen(Protocol):
    problem: str

    def draw(self, everything: bool) -> Updates: ...

    def draw_words(self) -> Updates: ...

    def waiting(self, reason: str) -> Updates: ...


class Player:
    def __init__(self, run: Run, link: Link, screen: Screen) -> None:
        self._run, self._link, self._screen = run, link, screen
        self._requests: deque[Callable[[], None]] = deque()
        self._woken, self._pace = asyncio.Event(), Pace()
        self._drawn_fully, self._answered, self._stale = 0.0, 0, False
        self._job: asyncio.Future[tuple[Updates, Stamp]] | None = None

    @on_loop
    def redraw(self) -> None:
        self._stale = True
        self._woken.set()

    @on_loop
    def request(self, action: Callable[[], None]) -> bool:
        """Do this to the run before the next frame, and draw that frame in full. False if too many wait."""
        if taken := len(self._requests) < MOST_REQUESTS:
            self._requests.append(action)
        self._woken.set()
        return taken

    async def play(self) -> None:
        await self._link.until_clear()  # nothing is spent on a page that no browser opens
        while True:
            await self._until_due()
            self._job = asyncio.ensure_future(turns.take(self._link.visitor, self._frame))
            updates, stamp = await self._patiently(self._job)
            # The next frame is worked out while the browser paints this one.
            await self._link.send(updates, stamp)

    async def finish(self) -> None:
        """Once `play` is cancelled, wait until the run is no longer in use."""
        if self._job:
            await asyncio.wait([self._job])

    def take_over(self, run: Run) -> None:
        """Before `play`: carry on with a run from an earlier page, in place of opening one."""
        self._run = run
        self._requests.clear()
        self.request(lambda: None)

    def advance(self, step: Callable[[], None]) -> None:
        """Step the run. If that fails its state is unknown, so it goes no further."""
        try:
            step()
        except Exception:
            self._run.failed = True
            raise

    @property
    def _moving(self) -> bool:
        return self._run.playing and not self._run.finished

    @property
    def _rate(self) -> float:
        return self._run.view.pace * self._run.speed

    async def _until_due(self) -> None:
        self._woken.clear()
        if self._requests or self._stale:
            return
        if self._moving:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), max(self._pace.wait(self._rate), 0))
        else:
            await self._link.until_clear()
            await self._woken.wait()
            self._pace.rest()

    async def _patiently(self, job: asyncio.Future[tuple[Updates, Stamp]]) -> tuple[Updates, Stamp]:
        compiled, began, playing = compiler.wall_seconds, perf_counter(), self._run.playing
        while not (await asyncio.wait([job], timeout=PATIENCE))[0]:
            if compiler.busy or compiler.wall_seconds > compiled:
                reason = "Compiling fast code for this machine. Later runs start at once."
            elif playing and not self._run.playing:
                reason = "Paused. The step that was under way is finishing."
            elif perf_counter() - began > LONG_SECONDS:
                reason = "Working on a large step."
            else:
                continue
            if self._link.clear:
                await self._link.show(self._screen.waiting(reason))
            self._drawn_fully = 0
        return job.result()

    def _frame(self) -> tuple[Updates, Stamp]:
        run, asked = self._run, len(self._requests)
        self._answered += asked
        stale, self._stale = self._stale, False
        for _ in range(asked):
            self._guarded(self._requests.popleft())
        if self._moving and not asked and self._pace.wait(self._rate) < 0.005:
            ticks, began = self._pace.take(self._rate), perf_counter()
            self._guarded(lambda: self.advance(lambda: run.advance(ticks)))
            self._pace.spent(ticks, perf_counter() - began, turns.share)
        slow = SLOW_SECONDS if turns.share > BUSY_SHARE else BUSY_SLOW_SECONDS
        everything = bool(asked) or stale or not self._moving or perf_counter() - self._drawn_fully > slow
        updates: Updates = {}
        self._guarded(lambda: self.advance(lambda: updates.update(self._screen.draw(everything))))
        if everything or run.failed:
            self._guarded(lambda: updates.update(self._screen.draw_words()))
            self._drawn_fully = perf_counter()
        return prepared(updates), (float(run.experiment.time) if run.lanes else None, self._answered)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as refusal:
            self._screen.problem = str(refusal)
        except Exception:
            # The details may name paths on the server, so they stay there.
            _log.exception("A run failed")
            self._screen.problem = "Something went wrong. The terminal that started DustLab has the details."
