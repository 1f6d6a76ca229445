"""Long work, cut into tasks: its progress, the time left, and Cancel. Every study runs through a `Job`."""

import queue
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from dust_engine.errors import InputError


class Outcome(NamedTuple):
    value: Any = None
    problem: str = ""  # why there is no value
    seconds: float = 0.0  # of CPU, less compilation


class Stage(NamedTuple):
    """How far a long task says that it has got."""

    done: float
    total: float
    doing: str


class Batch(NamedTuple):
    """Calls of `function(shared, task)`. All of it must pickle, and `shared` goes once to each worker."""

    function: Callable[[Any, Any], Any]
    shared: Any
    tasks: Sequence[Any]
    deliver: Callable[[tuple[int, Outcome] | Exception], None]  # an exception ends the batch
    hear: Callable[[Stage], None] = lambda _: None


class Workers(Protocol):
    shares_files: bool  # they can open this machine's paths

    def start(self, batch: Batch) -> Callable[[], None]:
        """Begin the tasks, about in order. Returns what drops those that are left."""

    def close(self) -> None: ...


class Cancelled(Exception):
    """The job was cancelled. What it yielded before stands."""


class Job:
    """One thread calls `map`, any number of times. Any thread may read the progress or cancel."""

    def __init__(self, workers: Workers, on_progress: Callable[[Job], None] = lambda _: None) -> None:
        self.workers, self._on_progress = workers, on_progress
        self.done = self.total = 0
        self.cpu_seconds = 0.0
        self.seconds_left: float | None = None  # of the tasks given so far
        self.stage: Stage | None = None  # the last word from within a task
        self.cancelled = False
        self._news: queue.SimpleQueue[tuple[int, Outcome] | Exception] = queue.SimpleQueue()

    def cancel(self) -> None:
        self.cancelled = True
        self._news.put(Cancelled())

    def map(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        tasks: Sequence[Any],
        kinds: Sequence[Hashable] | None = None,
    ) -> Iterator[tuple[int, Outcome]]:
        """Each task's index and outcome, as they come. Tasks of one kind are taken to cost the same."""
        self._news = queue.SimpleQueue()  # a cancelled batch may still deliver to the last one
        news = self._news
        if self.cancelled:
            raise Cancelled
        if not tasks:
            return
        kinds = kinds or [None] * len(tasks)
        pace = _Pace(kinds)
        self.total, self.seconds_left = self.total + len(tasks), None
        self._on_progress(self)
        stop = self.workers.start(Batch(function, shared, tasks, news.put, partial(setattr, self, "stage")))
        try:
            for _ in tasks:
                index, outcome = _next(news)
                self.done, self.cpu_seconds = self.done + 1, self.cpu_seconds + outcome.seconds
                self.seconds_left = pace.seconds_left(kinds[index], outcome.seconds)
                yield index, outcome
                self._on_progress(self)
        finally:
            stop()


def attempt(function: Callable[[Any, Any], Any], shared: Any, task: Any) -> Outcome:
    """What a worker does with a task. A failure is an outcome too, so it spares the rest."""
    from dust_engine.threads import cpu_seconds  # a new worker limits its threads before it imports numpy

    started = cpu_seconds()
    try:
        return Outcome(function(shared, task), "", cpu_seconds() - started)
    except Exception as error:
        problem = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(None, problem, cpu_seconds() - started)


def _next(news: queue.SimpleQueue[tuple[int, Outcome] | Exception]) -> tuple[int, Outcome]:
    while True:
        try:
            item = news.get(timeout=0.5)  # on Windows, an endless wait is deaf to Ctrl+C
        except queue.Empty:
            continue
        if isinstance(item, Exception):
            raise item
        return item


class _Pace:
    """The CPU time that is left, at the rate at which the workers have been getting through it."""

    def __init__(self, kinds: Sequence[Hashable]) -> None:
        self._left = Counter(kinds)
        self._seen: dict[Hashable, tuple[int, float]] = {}  # how many, and their mean cost
        self._unseen, self._known_cost, self._sum_of_means = len(kinds), 0.0, 0.0
        self._since: float | None = None  # the first outcome, by when start-up is over
        self._spent = 0.0

    def seconds_left(self, kind: Hashable, seconds: float) -> float | None:
        count, old = self._seen.get(kind, (0, 0.0))
        mean, left = old + (seconds - old) / (count + 1), self._left[kind]
        self._seen[kind], self._left[kind] = (count + 1, mean), left - 1
        self._unseen -= 0 if count else left
        self._known_cost += mean * (left - 1) - old * left
        self._sum_of_means += mean - old
        if self._since is None:
            self._since = time.monotonic()
            return None
        self._spent += seconds
        elapsed = time.monotonic() - self._since
        if elapsed < 1 or not self._spent:
            return None
        cost = self._known_cost + self._unseen * self._sum_of_means / len(self._seen)
        return max(cost, 0.0) * elapsed / self._spent


def time_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
