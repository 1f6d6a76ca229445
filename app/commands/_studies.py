"""What `sweep` and `place` share: workers, a progress bar, and saving."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tqdm import tqdm

from dust_engine.cores import CORES
from dust_engine.errors import InputError
from dust_engine.studies.answer import Answer
from dust_engine.studies.charts import charts_of
from dust_engine.studies.cluster import Cluster
from dust_engine.studies.figure import image
from dust_engine.studies.job import Job, time_text
from dust_engine.studies.placement import Placement
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.workers import LocalWorkers

MOST_WORKERS = 256


@contextmanager
def running(arguments: Namespace) -> Iterator[Job]:
    if arguments.workers is not None and (arguments.scheduler or not 1 <= arguments.workers <= MOST_WORKERS):
        raise InputError(
            f"--workers is a number of local processes from 1 to {MOST_WORKERS}, without --scheduler."
        )
    workers = (
        Cluster(arguments.scheduler)
        if arguments.scheduler is not None
        else LocalWorkers(arguments.workers or CORES)
    )
    shape = "{percentage:3.0f}%|{bar}| {n:,}/{total:,} runs{postfix}"
    with closing(workers), tqdm(total=1, disable=None, leave=False, delay=0.5, bar_format=shape) as bar:

        def show(job: Job) -> None:
            bar.total = job.total
            if job.seconds_left is not None:
                bar.set_postfix_str(f"about {time_text(job.seconds_left)} left", refresh=False)
            bar.update(job.done - bar.n)

        try:
            yield Job(workers, show)
        except KeyboardInterrupt:
            bar.close()
            saved = (
                "The same command carries on from here." if arguments.out else "With --out, it could resume."
            )
            print(f"Stopped. {saved}", file=sys.stderr)
            raise


def announce(study: Sweep | Placement) -> None:
    for sentence in study.plan.recording.report if study.plan.recording else ():
        print(sentence, file=sys.stderr)
    if study.journal and study.journal.results:
        print(f"Resuming: {len(study.journal.results):,} runs are already saved.", file=sys.stderr)


def save(study: Sweep | Placement, answer: Answer, command: str) -> None:
    if study.journal:
        study.journal.save(study.tables() | {"answer.txt": f"{answer.as_text()}\n\n{command}\n".encode()})
        study.journal.save({"figure.png": image(answer.sentence, charts_of(study))})
