"""Where to put the cameras: chosen from the ensemble's covariances, and checked on fresh truths."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dust_engine.crowd import Crowd
from dust_engine.errors import InputError
from dust_engine.randomness import generator, stream_key
from dust_engine.replay import Replay
from dust_engine.sensors.counts import MOST_CAMERAS
from dust_engine.studies.answer import Answer
from dust_engine.studies.job import Job
from dust_engine.studies.journal import Journal
from dust_engine.studies.plan import Limits, Plan
from dust_engine.studies.runs import Recipe
from dust_engine.studies.sites import MOST_CANDIDATES, Covariances, Sites, covariances, greedy_order
from dust_engine.studies.study import Study, as_typed
from dust_engine.studies.sweep import Sweep
from dust_engine.studies.table import Row, as_csv, interval
from dust_engine.studies.wording import amount, error_text, target_text
from dust_engine.variables import Variables

OUTPUTS = ("sites.csv", "curve.csv", "scenario.toml", "answer.txt", "figure.png")
USUAL_CAMERAS, USUAL_MOST, USUAL_RANDOM, USUAL_REPEATS = 4, 12, 9, 5
PLANNING_RUNS, PLANNING_MEMBERS = 2, 200
POINTS_ON_THE_CURVE = 8
KEY = "sensor.cameras"


class Checked(NamedTuple):
    choice: str  # "chosen", "grid" or "random"
    cameras: int
    row: Row
    errors: list[float | None]  # [repeat]


class Placement:
    """With a target, `cameras` is the most to try. One thread calls `run`, and any may read."""

    def __init__(
        self,
        study: Study,
        cameras: int | None = None,
        radius: float | None = None,
        random: int = USUAL_RANDOM,
        limits: Limits | None = None,
    ) -> None:
        self.asked, self._options = study, {"cameras": cameras, "radius": radius, "random": random}
        for key in sorted(
            study.settings.keys() & {KEY, "sensor.density"} if radius else study.settings.keys() & {KEY}
        ):
            raise InputError(f"Leave out {key}: the cameras are for this study to place.")
        scenario = study.scenario_of({})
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
                if self._meets(self.checked()[-1].row):
                    break
            self.count = count
            self._check(job, self._rivals())
        self.finished = True

    def checked(self) -> list[Checked]:
        rows = {id(sweep): sweep.rows() for sweep in {one[2] for one in list(self._checks)}}
        return [
            Checked(choice, count, rows[id(sweep)][cell], sweep.errors(cell))
            for choice, count, sweep, cell in list(self._checks)
            if id(sweep) in rows
        ]

    def answer(self) -> Answer:
        if not self.finished:
            return Answer("There is no answer until the sites have been checked.")
        checked, unit = self.checked(), self.plan.measure.unit
        chosen, *_ = self._at_count(checked, "chosen")
        if chosen.row.error is None or chosen.row.problem:
            return Answer(
                f"The chosen sites could not be checked. {chosen.row.problem or 'Nothing was scored.'}"
            )
        cameras, error = f"{self.count} chosen camera{'s' * (self.count != 1)}", error_text(chosen.row, unit)
        result = Answer(f"With {cameras}, the error is {error}.", self.settings())
        if self.asked.target and not self._meets(chosen.row):
            result = Answer(
                f"Up to {cameras} cannot keep the error under {target_text(self.plan)}: it is {error}."
            )
        elif self.asked.target:
            sure = chosen.row.high is not None and chosen.row.high <= self.asked.target
            result.sure_settings = result.settings if sure else None
            hedge = "" if sure else " on average, but not surely"
            lead = (
                f"With {cameras}, the error stays" if self.count else "Even with no camera, the error stays"
            )
            result.sentence = f"{lead} under {target_text(self.plan)}{hedge}: {error}."
        rivals = {"the median random choice": self.median_random(checked)}
        rivals["a regular grid"] = next(iter(self._at_count(checked, "grid")), None)
        for name, rival in rivals.items():
            if rival and rival.row.error and not rival.row.problem:
                result.sentence += f" {_compared(chosen, rival, name, unit)}"
        result.notes = self._notes(checked)
        return result

    def median_random(self, checked: list[Checked]) -> Checked | None:
        """Of an even number, the better of the middle two."""
        scored = [one for one in self._at_count(checked, "random") if one.row.error is not None]
        return sorted(scored, key=lambda one: one.row.error or 0)[(len(scored) - 1) // 2] if scored else None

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
        errors = {choice: next(iter(self._at_count(checked, choice)), None) for choice in ("chosen", "grid")}
        errors["random_median"] = self.median_random(checked)
        return {
            "score": {"name": measure.name, "title": measure.title, "unit": measure.unit},
            "repeats": self.asked.repeats,
            "target": self.asked.target,
            "cameras": self.count,
            "sites": self.site_records(),
            "error": {choice: one and one.row.error for choice, one in errors.items()},
            "cells": [_record(one) for one in checked],
            "answer": self.answer().as_dict(),
            "command": self.command(),
        }

    def tables(self) -> dict[str, bytes]:
        return {"curve.csv": as_csv(map(_record, self.checked())), "sites.csv": as_csv(self.site_records())}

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
        planning = {"run.seed": stream_key(scenario.run.seed, "planning") % 2**31}
        if isinstance(model, Crowd):
            if radius is None:
                circles = scenario.sensors["sensor"].zones(model)  # type: ignore[attr-defined]
                radius = float(np.median(circles[:, 2])) if len(circles) else min(model.floor_size) / 10
            if not 0.01 <= radius <= max(model.floor_size):
                raise InputError(
                    f"The radius must be from 0.01 to {max(model.floor_size):g} m, not {radius:g}."
                )
            sites = Sites.on_floor(model.floor_size, round(radius, 2))
        elif not (model.permanent or isinstance(model, Variables)):
            raise InputError(
                f"Cameras need a floor or fixed places, and this model has {model.agent_words[1]}."
            )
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
            planning |= {"filter.name": "none", "filter.members": PLANNING_MEMBERS, KEY: "none"}  # type: ignore[dict-item]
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

    def _at_count(self, checked: list[Checked], choice: str) -> list[Checked]:
        return [one for one in checked if (one.choice, one.cameras) == (choice, self.count)]

    def _meets(self, row: Row) -> bool:
        return row.error is not None and not row.problem and row.error <= (self.asked.target or math.inf)

    def _notes(self, checked: list[Checked]) -> list[str]:
        repeats = self.asked.repeats
        where = "on the second half of the file, which" if self.plan.replay else f"on {repeats} truths that"
        notes = [f"Checked {where} the choice never saw, beside {self.random} random choices."]
        curve = [one for one in checked if one.choice == "chosen" and one.row.error is not None]
        if curve and (best := min(curve, key=lambda one: one.row.error or 0)).cameras < self.count:
            notes.append(f"More did not always help: the error was lowest with {best.cameras}.")
        if failed := [one for one in checked if one.row.problem]:
            notes.append(f"{len(failed)} of the choices could not be checked. {failed[0].row.problem}")
        return notes


def _counting(study: Study, sensor: str) -> dict[str, Any]:
    """The settings that make the first sensor a set of counting cameras."""
    if study.settings.get("sensor.name", "counts") != "counts" or study.settings.get("sensor.at") == "gates":
        raise InputError("Cameras count who is under them. Leave out sensor.name and sensor.at.")
    if sensor != "counts":
        return {"sensor.name": "counts"}
    return {"sensor.at": "zones"} if study.scenario_of({}).values["sensor.at"] != "zones" else {}


def _places_of(model: Any, count: int) -> np.ndarray | None:
    """[site, (x, y)] if the model has a map."""
    state = model.prior(2, 0, {})
    state.add_slots(count - len(state.ids))
    state.ids[:] = np.arange(count)
    found = model.locate(state)
    return np.array(found, float) if found is not None and found.shape[1] == 2 else None


def _record(one: Checked) -> dict[str, Any]:
    return {"choice": one.choice, "cameras": one.cameras} | one.row.as_dict()


def _compared(chosen: Checked, rival: Checked, name: str, unit: str) -> str:
    """Paired by truth, which is far tighter than two separate intervals."""
    assert chosen.row.error is not None and rival.row.error
    pairs = zip(chosen.errors, rival.errors, strict=True)
    _, low, high = interval(
        [theirs - ours for ours, theirs in pairs if ours is not None and theirs is not None]
    )
    share = 1 - chosen.row.error / rival.row.error
    if not share:
        return f"That is the same as for {name}."
    doubt = "" if low is not None and high is not None and low * high > 0 else ", which could be chance"
    way, theirs = "less" if share > 0 else "more", amount(rival.row.error, unit)
    return f"That is {abs(share):.0%} {way} than for {name} ({theirs}{doubt})."
