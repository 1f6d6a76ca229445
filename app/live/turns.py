"""Whose job runs next. While the cores are short, each visitor gets an equal share of their time."""

import asyncio
import heapq
import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import Any

from dust_app.limits import allowed
from dust_engine.cores import CORES
from dust_engine.threads import cpu_seconds

LONGEST_TURN = 0.1  # seconds; a job that takes longer carries on beside the next, and so holds no one up
RECENT_SECONDS = 2.0
MOST_THREADS = 64


class Turns:
    """Fair queueing by CPU time: the visitor who has used the least goes first. Used on the event loop."""

    def __init__(self, cores: int) -> None:
        self._cores = self._free = cores
        self._pool = ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="dust-page")
        self._queue: list[tuple[float, int, asyncio.Future[None]]] = []
        self._order = itertools.count()
        self._used: dict[object, tuple[float, float]] = {}  # by visitor: CPU seconds, and when last seen
        self._floor = self._counted = 0.0  # no one saves up time by staying idle, or starts below this
        self.share = float(cores)  # of a core, for each visitor who has been active of late

    async def take[Outcome](self, visitor: object, job: Callable[[], Outcome]) -> Outcome:
        """Run a job on a thread once it is this visitor's turn."""
        loop, used = asyncio.get_running_loop(), self._charge(visitor, 0)
        if self._free:
            self._free -= 1
        else:
            turn = loop.create_future()
            heapq.heappush(self._queue, (used, next(self._order), turn))
            try:
                await turn
            except asyncio.CancelledError:
                if not turn.cancelled():
                    self._pass_on()
                raise
        self._floor = max(self._floor, used)
        running = loop.run_in_executor(self._pool, _timed, job)
        try:
            await asyncio.wait([running], timeout=LONGEST_TURN)
        finally:
            self._pass_on()
        outcome, seconds = await running
        self._charge(visitor, seconds)
        return outcome

    def _pass_on(self) -> None:
        while self._queue:
            if not (turn := heapq.heappop(self._queue)[2]).done():
                turn.set_result(None)
                return
        self._free += 1

    def _charge(self, visitor: object, seconds: float) -> float:
        now = perf_counter()
        used = max(self._used.get(visitor, (0, 0))[0], self._floor) + seconds
        self._used[visitor] = used, now
        if now - self._counted > RECENT_SECONDS / 4:
            active = {who for who, (_, seen) in self._used.items() if now - seen < RECENT_SECONDS}
            self._used = {
                who: its for who, its in self._used.items() if who in active or its[0] > self._floor
            }
            self._counted, self.share = now, self._cores / len(active)
        return used


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    started = cpu_seconds()
    return job(), cpu_seconds() - started


turns = Turns(allowed.cores or CORES)
