"""A visitor's long work. It runs in other processes, so the live pages go on as before."""

import atexit
import logging
import threading
from collections.abc import Callable
from functools import cache

from dust_app.limits import allowed
from dust_engine.cores import CORES
from dust_engine.errors import InputError
from dust_engine.studies.job import Cancelled, Job
from dust_engine.studies.plan import Limits
from dust_engine.studies.workers import LocalWorkers

LIMITS = Limits(allowed.study_cells, allowed.study_runs, allowed.agent_members)
LONGEST_RUN_SECONDS = 900  # a turn at a worker must end, or other visitors would never get theirs

_starting = threading.Lock()


@cache
def _pool() -> LocalWorkers:
    workers = LocalWorkers(allowed.cores or CORES, low_priority=True, longest=LONGEST_RUN_SECONDS)
    atexit.register(workers.close)
    return workers


def new_job() -> Job:
    """A job on the one pool that the whole server shares."""
    with _starting:
        return Job(_pool())


class Work:
    """Calls `do` with a new job, on a thread of its own."""

    def __init__(self, do: Callable[[Job], object]) -> None:
        self._do, self.job, self.problem, self.running = do, new_job(), "", True
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            self._do(self.job)
        except Cancelled:
            pass
        except InputError as refusal:
            self.problem = str(refusal)
        except Exception:
            logging.getLogger(__name__).exception("Long work failed")
            self.problem = "The work failed. The server's log has the cause."
        finally:
            self.running = False
