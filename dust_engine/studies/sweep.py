"""A sweep: every cell of a plan, repeated on the same truths."""

import json
from pathlib import Path
from typing import Any

from dust_engine.errors import InputError
from dust_engine.studies.answer import Answer, answer
from dust_engine.studies.job import Job
from dust_engine.studies.journal import Journal
from dust_engine.studies.plan import Plan
from dust_engine.studies.runs import score_run
from dust_engine.studies.table import Row, Scores, as_csv
from dust_engine.studies.wording import value_text

OUTPUTS = ("cells.csv", "runs.csv", "answer.txt", "figure.png")


class Sweep:
    """One thread calls `run`. Any other may read the results so far."""

    TABLES = ("cells.csv", "runs.csv")

    def __init__(self, plan: Plan, journal: Journal | None = None) -> None:
        self.plan, self.journal = plan, journal
        self._names = [json.dumps(cell.settings) for cell in plan.cells]
        saved, repeats = journal.results if journal else {}, range(plan.study.repeats)
        # [cell][repeat] a run's scores, or why it failed, or None until it is done
        self._runs: list[list[Scores | str | None]] = [
            [saved.get((name, repeat)) for repeat in repeats] for name in self._names
        ]
        self.resumed = sum(run is not None for runs in self._runs for run in runs)

    @classmethod
    def saved_in(cls, plan: Plan, folder: Path) -> Sweep:
        """The folder may hold this study with fewer repeats, or with another target."""
        journal = Journal(folder, plan.identity(), OUTPUTS)
        if (most := max((repeat for _, repeat in journal.results), default=0)) >= plan.study.repeats:
            raise InputError(
                f"{folder} holds this study with {most + 1} repeats. Ask for as many, or use another --out."
            )
        return cls(plan, journal)

    def run(self, job: Job) -> None:
        """Do what is left. Each cell gets a first repeat before any gets a second."""
        plan = self.plan
        chosen = [index for index, cell in enumerate(plan.cells) if cell.recipe]
        left = [
            (i, repeat) for repeat in range(plan.study.repeats) for i in chosen if not self._runs[i][repeat]
        ]
        if left and not job.workers.shares_files:
            plan.shared.inputs.pack()
        tasks = [(plan.cells[cell].recipe, repeat) for cell, repeat in left]
        for index, outcome in job.map(score_run, plan.shared, tasks, [cell for cell, _ in left]):
            cell, repeat = left[index]
            self._runs[cell][repeat] = outcome.problem or outcome.value
            if self.journal and not outcome.problem:  # a failure gets another chance on resuming
                self.journal.add(self._names[cell], repeat, outcome.value)

    @property
    def whole_repeats(self) -> int:
        """How many repeats every cell has finished."""
        runnable = (runs for cell, runs in zip(self.plan.cells, self._runs, strict=True) if cell.recipe)
        return min([*runs, None].index(None) for runs in runnable)

    def errors(self, cell: int) -> list[float | None]:
        """[repeat]"""
        name = self.plan.measure.name
        return [run.get(name) if isinstance(run, dict) else None for run in self._runs[cell]]

    def rows(self, repeats: int | None = None) -> list[Row]:
        """The table from the first `repeats`, or from all that is done."""
        rows = []
        for cell, runs in zip(self.plan.cells, self._runs, strict=True):
            runs = runs[:repeats]
            failures = [run for run in runs if isinstance(run, str)]
            problem = cell.refusal
            if failures:
                problem = f"{len(failures)} of {len(runs)} runs failed. {failures[0]}"
            done = [run for run in runs if isinstance(run, dict)]
            rows.append(Row.of(cell.settings, done, self.plan.measure, problem))
        return rows

    def listing(self) -> tuple[list[dict[str, str]], list[Row]]:
        """The labels and rows to show."""
        rows, axes = self.rows(), self.plan.axes
        return [{axis.key: value_text(axis, row.settings[axis.key]) for axis in axes} for row in rows], rows

    def answer(self) -> Answer:
        """While it runs, this rests on the repeats that every cell has, so that the truths are the same."""
        repeats = self.whole_repeats
        return answer(self.plan, self.rows(repeats), repeats)

    def summary(self) -> dict[str, Any]:
        """As `sweep --json` prints it."""
        study, measure = self.plan.study, self.plan.measure
        return {
            "score": {"name": measure.name, "title": measure.title, "unit": measure.unit},
            "repeats": study.repeats,
            "target": study.target,
            "cells": [row.as_dict() for row in self.rows()],
            "answer": self.answer().as_dict(),
            "command": study.command(),
        }

    def tables(self) -> dict[str, bytes]:
        """CSV files by name. They hold no timings, so they are the same however the work was shared out."""
        plan, records = self.plan, []
        for cell, runs in zip(plan.cells, self._runs, strict=True):
            for repeat, run in enumerate(runs):
                if cell.recipe and run:
                    head = cell.settings | {"repeat": repeat, "run.seed": cell.recipe.seed(repeat)}
                    records.append(head | ({"problem": run} if isinstance(run, str) else dict(run)))
        score = {"score": plan.measure.name, "unit": plan.measure.unit}
        return {
            "cells.csv": as_csv(row.as_dict() | score for row in self.rows()),
            "runs.csv": as_csv(records),
        }
