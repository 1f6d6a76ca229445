"""Where to put the cameras: chosen from the ensemble's covariances, and checked on fresh truths."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dust_engine.crowd import Crowd
from dust_engine.errors import InputError
from dust_engine.randomness import generator, stream_key
from dust_engine.replay import Replay
from dust_engine.sensors.counts import MOST_CAMERAS
from dust_engine.settings import as_typed
from dust_engine.studies.answer import Answer
from dust_engine.studies.job import Job
from dust_engine.studies.journal import Journal
from dust_engine.studies.plan import Limits, Plan
from dust_engine.studies.runs import Recipe
from dust_engine.studies.sites import MOST_CANDIDATES, Covariances, Sites, covariances, greedy_order
from dust_engine.studies.study import Study
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.table import Row, as_csv
from dust_engine.studies.verdict import Checked, meets, rivals, verdict
from dust_engine.variables import Variables

OUTPUTS = ("sites.csv", "curve.csv", "scenario.toml", "answer.txt", "figure.png")
USUAL_CAMERAS, USUAL_MOST, USUAL_RANDOM, USUAL_REPEATS = 4, 12, 9, 5
USUAL_COVER = 0.25  # the density that sets the radius, in a scenario with no cameras
PLANNING_RUNS, PLANNING_MEMBERS = 2, 200
POINTS_ON_THE_CURVE = 8
KEY = "sensor.cameras"


class Placement:
    """With a target, `cameras` is the most to try. One thread calls `run`, and any may read."""

    TABLES = ("curve.csv", "sites.csv")

    def __init__(
        self,
        study: Study,
        cameras: int | None = None,
        radius: float | None = None,
        random: int = USUAL_RANDOM,
        limits: Limits | None = None,
    ) -> None:
        self.asked, self._options = study, {"cameras": cameras, "radius": radius, "random": random}
        if KEY in study.settings:
            raise InputError(f"Leave out {KEY}: the cameras are for this study to place.")
        scenario = study.scenario_of({})
        if not (scenario.model.permanent or isinstance(scenario.model, Crowd | Variables)):
            agents = scenario.model.agent_words[1]
            raise InputError(f"Cameras need a floor or fixed places, and this model has {agents}.")
        self._study = study.changed(_counting(study, scenario.names["sensor"]))
        if scenario.files:
            self._study = replace(self._study, score=study.score or "every_row.analysis")
        self._limits = limits or Limits()
        self.plan = self._plan(["none"])
        self.sites, self._planning = self._find_sites(radius)
        usual = USUAL_MOST if study.target else USUAL_CAMERAS
        most = min(len(self.sites), MOST_CAMERAS)
        self.most = min(usual, most) if cameras is None else cameras
        if not 1 <= self.most <= most:
            raise InputError(f"Here the number of cameras must be from 1 to {most}, not {self.most}.")
        if not 1 <= random <= 1000 or (self.most + random + 2) * study.repeats > self._limits.runs:
            raise InputError(
                "Check against 1 to 1,000 random choices, and with fewer repeats if they are many."
            )
        self.random = random
        self.journal: Journal | None = None
        self.order: list[int] = []  # sites, the most useful first
        self.count = 0  # how many of them are the answer, once that is known
        self.finished = False
        self._checks: list[tuple[str, int, Sweep, int]] = []

    def save_in(self, folder: Path) -> None:
        question = [self.plan.identity(), self.asked.repeats, self.asked.target, self.most, self.random]
        self.journal = Journal(folder, ["place", *question, self.sites.radius], OUTPUTS)

    def run(self, job: Job) -> None:
        self.order, target = self._choose(job), self.asked.target
        if target is None:
            self.count = self.most
            counts = np.unique(np.linspace(0, self.most, POINTS_ON_THE_CURVE + 1).round().astype(int))
            self._check(job, [self._chosen(count) for count in counts.tolist()] + self._rivals())
        else:
            for count in range(self.most + 1):
                self._check(job, [self._chosen(count)])
                if meets(self.checked()[-1].row, target):
                    break
            self.count = count
            self._check(job, self._rivals())
        self.finished = True

    def checked(self) -> list[Checked]:
        checks = list(self._checks)
        rows = {sweep: sweep.rows() for sweep in {one[2] for one in checks}}
        return [
            Checked(choice, count, rows[sweep][cell], sweep.errors(cell))
            for choice, count, sweep, cell in checks
        ]

    def answer(self) -> Answer:
        if not self.finished:
            return Answer("There is no answer until the sites have been checked.")
        return verdict(self.plan, self.checked(), self.count, self.settings())

    def listing(self) -> tuple[list[dict[str, str]], list[Row]]:
        """The labels and rows to show: the curve, the grid and the median random choice."""
        checked = self.checked()
        shown = [one for one in checked if one.choice == "chosen"] + list(rivals(checked).values())
        labels = [
            {"choice": one.choice.replace("random", "median random"), "cameras": str(one.cameras)}
            for one in shown
        ]
        return labels, [one.row for one in shown]

    def settings(self) -> dict[str, Any]:
        """What to set, on top of what was asked, to run with the chosen cameras."""
        added = {key: value for key, value in self._study.settings.items() if key not in self.asked.settings}
        return added | {KEY: self.sites.text(self.order[: self.count])}

    def site_records(self) -> list[dict[str, Any]]:
        records, sites = [], self.sites
        for rank, site in enumerate(self.order[: self.count], 1):
            record: dict[str, Any] = {"rank": rank}
            record |= (
                {"radius": sites.radius} if sites.radius else {"site": site + 1, "name": sites.labels[site]}
            )
            place = () if sites.places is None else sites.places[site].tolist()
            records.append(record | dict(zip("xy", place, strict=False)))
        return records

    def summary(self) -> dict[str, Any]:
        """As `place --json` prints it."""
        checked, measure = self.checked(), self.plan.measure
        errors = {one.choice: one.row.error for one in checked if one.cameras == self.count}
        errors |= {choice: one.row.error for choice, one in rivals(checked).items()}
        return {
            "score": {"name": measure.name, "title": measure.title, "unit": measure.unit},
            "repeats": self.asked.repeats,
            "target": self.asked.target,
            "cameras": self.count,
            "sites": self.site_records(),
            "error": {
                "chosen": errors.get("chosen"),
                "grid": errors.get("grid"),
                "random_median": errors.get("random"),
            },
            "cells": [one.as_dict() for one in checked],
            "answer": self.answer().as_dict(),
            "command": self.command(),
        }

    def tables(self) -> dict[str, bytes]:
        return {
            "curve.csv": as_csv(map(Checked.as_dict, self.checked())),
            "sites.csv": as_csv(self.site_records()),
        }

    def command(self, study: Study | None = None) -> str:
        options = (
            (f"--{name}", as_typed(value)) for name, value in self._options.items() if value is not None
        )
        return (study or self.asked).command("place", *(word for option in options for word in option))

    def _plan(self, layouts: list[str]) -> Plan:
        return Plan(replace(self._study, vary={KEY: layouts}), self._limits, every_row=True)

    def _find_sites(self, radius: float | None) -> tuple[Sites, Recipe]:
        """The candidates, and the run whose ensemble will choose among them."""
        scenario, recording = self._study.scenario_of({}), self.plan.recording
        model: Any = scenario.model
        planning: dict[str, Any] = {"run.seed": stream_key(scenario.run.seed, "planning") % 2**31}
        if isinstance(model, Crowd):
            if radius is None:
                circles = scenario.sensors["sensor"].zones(model)  # type: ignore[attr-defined]
                radius = float(np.median(circles[:, 2])) if len(circles) else min(model.floor_size) / 10
            if not 0.01 <= radius <= max(model.floor_size):
                raise InputError(
                    f"The radius must be from 0.01 to {max(model.floor_size):g} m, not {radius:g}."
                )
            walkable = getattr(getattr(model, "plan", None), "walkable", None)
            sites = Sites.on_floor(model.floor_size, round(radius, 2), walkable)
        elif radius is not None:
            raise InputError("A radius is for cameras over a floor. Here each counts one place.")
        else:
            labels = [str(slot + 1) for slot in range(model.slots)]
            if recording:
                # Choose on the first half of the file, with every site read, and check on the second.
                replay = Replay(scenario, recording)
                model, labels, half = replay.model, list(map(str, recording.labels)), int(replay.ticks // 2)
                planning |= {"run.ticks": max(half, 1), "sensor.density": 1, KEY: ""}
                self._study = self._study.changed({"run.burn_in": max(half, scenario.run.burn_in)})
            if len(labels) > MOST_CANDIDATES:
                raise InputError(
                    f"{len(labels):,} places are past the limit of {MOST_CANDIDATES} to choose from."
                )
            sites = Sites(_places_of(model, len(labels)), labels)
        if not recording:
            planning |= {"filter.name": "none", "filter.members": PLANNING_MEMBERS, KEY: "none"}
        return sites, Recipe.of(scenario.changed(planning, ()))

    def _choose(self, job: Job) -> list[int]:
        if self.journal and ("order", 0) in self.journal.results:
            return self.journal.results["order", 0]
        if not job.workers.shares_files:
            self.plan.shared.inputs.pack()
        tasks = [(self._planning, repeat, self.sites) for repeat in range(PLANNING_RUNS)]
        outcomes = dict(job.map(covariances, self.plan.shared, tasks))
        for outcome in outcomes.values():
            if outcome.problem:
                raise InputError(f"The sites could not be chosen. {outcome.problem}")
        parts: list[Covariances] = [outcomes[index].value for index in range(len(tasks))]
        pooled = parts[0]._replace(matrix=np.mean([part.matrix for part in parts], axis=0))
        if not pooled.matrix.diagonal()[: pooled.scored].any():
            raise InputError("The ensemble is in no doubt at any reading, so no site is better than another.")
        order = greedy_order(pooled, self.most, self.plan.first.model.metric == "rmse")
        if self.journal:
            self.journal.add("order", 0, order)
        return order

    def _chosen(self, count: int) -> tuple[str, int, str]:
        return "chosen", count, self.sites.text(self.order[:count])

    def _rivals(self) -> list[tuple[str, int, str]]:
        if not 0 < self.count < len(self.sites):
            return []
        rng, count = generator(self.plan.first.run.seed, "random sites"), self.count
        drawn = [rng.choice(len(self.sites), count, replace=False).tolist() for _ in range(self.random)]
        return [
            ("grid", count, self.sites.grid(count)[0]),
            *(("random", count, self.sites.text(d)) for d in drawn),
        ]

    def _check(self, job: Job, layouts: list[tuple[str, int, str]]) -> None:
        if texts := list(dict.fromkeys(text for _, _, text in layouts)):
            sweep = Sweep(self._plan(texts), self.journal)
            self._checks += [(choice, count, sweep, texts.index(text)) for choice, count, text in layouts]
            sweep.run(job)


def _counting(study: Study, sensor: str) -> dict[str, Any]:
    """The settings that make the first sensor a set of counting cameras."""
    if study.settings.get("sensor.name", "counts") != "counts" or study.settings.get("sensor.at") == "gates":
        raise InputError("Cameras count who is under them. Leave out sensor.name and sensor.at.")
    if sensor != "counts":
        # Another sensor's density is a share of people, and would make far too wide a camera.
        return {"sensor.name": "counts", "sensor.density": study.settings.get("sensor.density", USUAL_COVER)}
    return {"sensor.at": "zones"} if study.scenario_of({}).values["sensor.at"] != "zones" else {}


def _places_of(model: Any, count: int) -> np.ndarray | None:
    """[site, (x, y)] if the model has a map."""
    state = model.prior(2, 0, {})
    state.add_slots(count - len(state.ids))
    state.ids[:] = np.arange(count)
    found = model.locate(state)
    return np.array(found, float) if found is not None and found.shape[1] == 2 else None
