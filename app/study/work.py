"""A visitor's study at work. Its runs are in other processes, so the live pages go on as before."""

import atexit
import logging
import threading
from collections.abc import Callable
from functools import cache, partial

from dust_app.limits import allowed
from dust_engine.errors import InputError
from dust_engine.studies.charts import charts_of
from dust_engine.studies.figure import image
from dust_engine.studies.job import Cancelled, Job
from dust_engine.studies.placement import Placement
from dust_engine.studies.plan import Limits
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.workers import LocalWorkers
from dust_engine.threads import CORES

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
    def __init__(self, study: Sweep | Placement, command: str, link: Callable[[dict], str]) -> None:
        """`link` gives the address that opens a cell live, from its settings."""
        self.study, self.command, self.link = study, command, link
        self.job, self.problem, self.running = new_job(), "", True
        threading.Thread(target=self._run, daemon=True).start()

    def figure(self, kind: str) -> bytes:
        caption, charts = self.study.answer().sentence, charts_of(self.study)
        ((_, outcome),) = new_job().map(partial(image, kind=kind), caption, [charts])
        if outcome.problem:
            raise InputError(f"The figure could not be drawn. {outcome.problem}")
        return outcome.value

    def _run(self) -> None:
        try:
            self.study.run(self.job)
        except Cancelled:
            pass
        except InputError as refusal:
            self.problem = str(refusal)
        except Exception:
            logging.getLogger(__name__).exception("A study failed")
            self.problem = "The study failed. The server's log has the cause."
        finally:
            self.running = False
