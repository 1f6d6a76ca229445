"""An analysis in a worker process, and what it sends back."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dust_engine import catalogue, plugins
from dust_engine.analysis import Analysis, Inputs
from dust_engine.errors import InputError
from dust_engine.report import Report, Table
from dust_engine.report_text import data_files
from dust_engine.studies.job import Job
from dust_engine.studies.workers import tell
lazy from dust_engine.scenario import Scenario

KEPT_ROWS = 1000  # more than a card shows; the whole table comes as a file


class Finished(NamedTuple):
    report: Report
    files: dict[str, bytes]


class _Task(NamedTuple):
    """Plain values, since a worker must restore a user's own model before it can build one."""

    name: str
    options: dict[str, Any]
    scenario: tuple | None
    files: list[Path]


def analysed(job: Job, name: str, analysis: Analysis, inputs: Inputs, threads: int | None) -> Finished:
    scenario = None
    if given := inputs.scenario:
        scenario = (given.values | ({"run.threads": threads} if threads else {}), given.files, given.timeline)
    task = _Task(name, analysis.as_values(), scenario, list(inputs.files))
    ((_, outcome),) = job.map(_analyse, plugins.added(), [task])
    if outcome.problem:
        raise InputError(outcome.problem)
    return outcome.value


def _analyse(models: dict[str, bytes], task: _Task) -> Finished:
    tell(0, 1, "Starting")
    plugins.restore(models)
    analysis = catalogue.load("analysis", task.name).from_values(task.name, task.options)
    scenario = None
    if task.scenario:
        scenario = Scenario(*task.scenario)
    report = analysis.run(Inputs(scenario, task.files), tell)
    parts = [
        replace(one, rows=one.rows.head(KEPT_ROWS)) if isinstance(one, Table) else one for one in report.parts
    ]
    return Finished(replace(report, parts=parts, files={}, figures={}), data_files(report))
