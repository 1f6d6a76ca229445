"""One pool of threads for every kernel, and a CPU clock that follows work into it.

Kernels are serial and release the GIL. numba's own `parallel=True` is avoided because its default
layer on some systems aborts the process when two visitors call it at once.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from dust_engine.compiled import compiler
from dust_engine.cores import CORES

_pool = ThreadPoolExecutor(CORES, thread_name_prefix="dust-kernel")
_delegated = threading.local()


def cpu_seconds() -> float:
    """CPU time of this thread and of the work that it shared out, less compilation."""
    return time.thread_time() - compiler.thread_seconds() + getattr(_delegated, "seconds", 0.0)


def share_out[Job, Outcome](
    work: Callable[[Job], Outcome], jobs: Sequence[Job], threads: int
) -> list[Outcome]:
    """Do independent jobs on up to `threads` threads, this one included. Outcomes keep their order."""
    threads = min(threads, len(jobs))
    if threads <= 1:
        return [work(job) for job in jobs]
    waiting = iter(enumerate(jobs))
    outcomes: dict[int, Outcome] = {}

    def take_jobs() -> float:
        started = cpu_seconds()
        for index, job in waiting:
            outcomes[index] = work(job)
        return cpu_seconds() - started

    helpers = [_pool.submit(take_jobs) for _ in range(threads - 1)]
    take_jobs()
    # A helper still queued behind another visitor's work has nothing left to do.
    helped = sum(helper.result() for helper in helpers if not helper.cancel())
    _delegated.seconds = getattr(_delegated, "seconds", 0.0) + helped
    return [outcomes[index] for index in range(len(jobs))]
