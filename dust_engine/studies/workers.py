"""Worker processes on this machine. They start when there is work, and batches take turns at them."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

lazy import psutil

from dust_engine.studies.job import Batch, Outcome, Stage, attempt, time_text

TRIES = 3  # a task whose worker dies this often is taken to be the cause
IDLE_SECONDS = 300  # then a worker gives its memory back
TELLING_SECONDS = 0.2  # between reports of one stage
NICENESS = 6  # live pages come first, yet a study is not starved while they play


@dataclass(eq=False)
class _Turns:
    batch: Batch
    waiting: deque[int]
    running: int = 0
    stopped: bool = False


class LocalWorkers:
    shares_files = True

    def __init__(self, count: int, low_priority: bool = False, longest: float | None = None) -> None:
        """`longest` is how many seconds one task may take."""
        self._longest = longest
        self._changed = threading.Condition()
        self._queue: list[_Turns] = []  # the least recently served first
        self._workers = [_Worker(low_priority) for _ in range(count)]
        self._closed = False
        self._threads = [threading.Thread(target=self._keep_busy, args=[one]) for one in self._workers]
        for thread in self._threads:
            thread.daemon = True
            thread.start()

    def start(self, batch: Batch) -> Callable[[], None]:
        turns = _Turns(batch, deque(range(len(batch.tasks))))
        with self._changed:
            self._queue.insert(0, turns)
            self._changed.notify_all()
        return lambda: self._stop(turns)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for turns in list(self._queue):
                self._stop(turns)
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _stop(self, turns: _Turns) -> None:
        with self._changed:
            if not turns.stopped:
                turns.stopped = True
                self._queue.remove(turns)
            for worker in self._workers:
                if worker.serving is turns and worker.process:
                    worker.process.kill()  # one run may take hours
                    worker.killed = True

    def _keep_busy(self, worker: _Worker) -> None:
        while turn := self._next_turn(worker):
            turns, index = turn
            outcome = self._run(worker, turns, index)
            with self._changed:
                worker.serving = None
                turns.running -= 1
                if worker.killed:
                    worker.end()
            turns.batch.deliver((index, outcome))
        worker.end()

    def _next_turn(self, worker: _Worker) -> tuple[_Turns, int] | None:
        with self._changed:
            while not self._closed:
                if ready := [turns for turns in self._queue if turns.waiting]:
                    worker.serving = turns = min(ready, key=lambda one: one.running)
                    turns.running += 1
                    self._queue.remove(turns)
                    self._queue.append(turns)
                    return turns, turns.waiting.popleft()
                if not self._changed.wait(IDLE_SECONDS):
                    worker.end()
        return None

    def _run(self, worker: _Worker, turns: _Turns, index: int) -> Outcome:
        for _ in range(TRIES):
            try:
                with self._changed:
                    if turns.stopped:
                        break
                    worker.begin()
                return worker.run(turns.batch, index, self._longest)
            except EOFError, OSError:
                with self._changed:
                    worker.end()
            except Exception as error:  # it would not pickle, and the caller must not wait for ever
                turns.batch.deliver(error)
                break
        return Outcome(problem=f"Its worker died {TRIES} times. It may need more memory than there is.")


class _Worker:
    def __init__(self, low_priority: bool) -> None:
        self.process: Any = None
        self.serving: _Turns | None = None
        self.killed, self._low_priority = False, low_priority
        self._holds: Batch | None = None

    def begin(self) -> None:
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            process = context.Process(target=_serve, args=(far_end, self._low_priority), daemon=True)
            with far_end:
                process.start()
            self.process = process

    def run(self, batch: Batch, index: int, longest: float | None) -> Outcome:
        self._pipe.send((None if self._holds is batch else batch[:2], batch.tasks[index]))
        self._holds = batch
        started = time.monotonic()
        while True:
            if longest and ((left := started + longest - time.monotonic()) < 0 or not self._pipe.poll(left)):
                self.killed = True
                return Outcome(problem=f"It ran past the limit of {time_text(longest)} for one run here.")
            if not isinstance(news := self._pipe.recv(), Stage):
                return news
            batch.hear(news)

    def end(self) -> None:
        process, self.process, self._holds, self.killed = self.process, None, None, False
        if process:
            process.kill()
            process.join()
            self._pipe.close()


class _Teller:
    """A task's `Progress`, which reaches its job's `stage`. Outside a worker it does nothing."""

    def __init__(self) -> None:
        self.pipe: Any = None
        self._last, self._doing, self._sending = 0.0, "", threading.Lock()

    def __call__(self, done: float, total: float, doing: str) -> None:
        with self._sending:
            waited = time.monotonic() - self._last
            if self.pipe and waited > TELLING_SECONDS * (doing == self._doing):
                self._last, self._doing = time.monotonic(), doing
                self.pipe.send(Stage(float(done), float(total), doing))


tell = _Teller()


def _serve(pipe: Any, low_priority: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to answer
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if low_priority:
        own = psutil.Process()
        own.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", own.nice() + NICENESS))
    work: Any = None
    tell.pipe = pipe
    while True:
        try:
            new_work, task = pipe.recv()
            work = new_work or work
            pipe.send(attempt(work[0], work[1], task))
        except EOFError, ConnectionError:
            return


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
