"""Lesson files. They hold words, settings and limits, and nothing that is run."""

import math
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from dust_app.lessons.bayes import Bayes
from dust_app.lessons.goals import Goal, measures_of
from dust_app.lessons.lesson import Claim, Lesson, Limits, Notes, Setup
from dust_engine import catalogue
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.scenario import Scenario
from dust_engine.settings import suggest

FORMAT = 1
LARGEST_FILE = 200_000
MOST_LESSONS = 200
OWN_FOLDER = Path(str(resources.files("dust_assets") / "lessons"))
# With a shorter run or other threads, a student could pass by luck or take the server's cores.
NEVER_CONTROLS = ("model.name", "run.ticks", "run.burn_in", "run.threads")
_KINDS = {str: "text", int: "a whole number", float: "a number", list: "a list", dict: "a table"}


class _Table:
    """Hands out each entry once, checked, and then refuses any that no one asked for."""

    def __init__(self, entries: Any, name: str = "") -> None:
        if not isinstance(entries, dict):
            raise InputError(f"Each of {name.rstrip('.')} must be a table.")
        self._entries, self._name = dict(entries), name
        self._asked: list[str] = []

    def take(self, key: str, kind: type, default: Any = ...) -> Any:
        self._asked.append(self._name + key)
        if key not in self._entries:
            if default is ...:
                raise InputError(f"{self._name}{key} is missing.")
            return default
        value = self._entries.pop(key)
        if not (_is_number(value) if kind is float else type(value) is kind):
            raise InputError(f"{self._name}{key} must be {_KINDS[kind]}, not {value!r}.")
        return value

    def table(self, key: str) -> _Table:
        return _Table(self.take(key, dict), f"{self._name}{key}.")

    def settings(self, key: str, default: Any = ...) -> dict[str, Any]:
        """By dotted key, whether or not the keys were quoted."""
        flat: dict[str, Any] = {}
        for section, entry in self.take(key, dict, default).items():
            is_table = isinstance(entry, dict)
            flat |= (
                {f"{section}.{name}": value for name, value in entry.items()}
                if is_table
                else {section: entry}
            )
        return flat

    def goals(self) -> tuple[Goal, ...]:
        goals = []
        for entry in self.take("goals", list):
            row = _Table(entry, f"{self._name}goals.")
            names = (row.take("label", str), row.take("of", str), row.take("over", str, ""))
            low, high = (row.take(limit, float, None) for limit in ("at_least", "at_most"))
            goals.append(Goal(*names, low, high, row.take("unit", str, "")))
            row.close()
            if (low, high) == (None, None) or (None not in (low, high) and low > high):
                raise InputError(f"The goal {names[0]!r} needs at_least or at_most, or both in order.")
        if not goals:
            raise InputError(f"{self._name}goals needs at least one goal.")
        return tuple(goals)

    def close(self) -> None:
        for key in self._entries:
            raise InputError(f"Unknown entry {self._name}{key}. {suggest(self._name + key, self._asked)}")


@cache
def own_lessons() -> tuple[Lesson, ...]:
    return read_lessons(OWN_FOLDER, trusted=True)


def lesson_files(folder: Path) -> list[Path]:
    """In the order of their names, which is the order of the course."""
    if not folder.is_dir():
        raise InputError(f"There is no folder called {folder}.")
    files = sorted(p for p in folder.iterdir() if p.suffix.lower() == ".toml" and not p.name.startswith("."))
    if not 0 < len(files) <= MOST_LESSONS:
        raise InputError(
            f"{folder} must hold from 1 to {MOST_LESSONS} lessons as .toml files, not {len(files)}."
        )
    return files


def read_lessons(folder: Path, trusted: bool = False) -> tuple[Lesson, ...]:
    """Unless `trusted`, also try each control and goal, which loads the models' compiled code."""
    lessons = []
    for path in lesson_files(folder):
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise InputError(f"It is too large for a lesson (over {LARGEST_FILE:,} bytes).")
            lessons.append(_lesson(path.stem, _Table(tomllib.loads(path.read_text(encoding="utf-8-sig")))))
            if not trusted:
                _try_out(lessons[-1])
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path.name} cannot be read as UTF-8 text.") from error
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path.name} is not valid TOML: {error}.") from error
        except InputError as refusal:
            raise InputError(f"{path.name}: {refusal}") from refusal
    return tuple(lessons)


def _lesson(name: str, file: _Table) -> Lesson:
    if file.take("format", int, FORMAT) != FORMAT:
        raise InputError(f"It is not in lesson format {FORMAT}. It may need a newer DustLab.")
    title, introduction = file.take("title", str), file.take("introduction", str)
    opening = _opening(file.take("preset", str), file.settings("settings", {}))
    controls = {key: _limits(key, given) for key, given in file.settings("controls").items()}
    steps = [file.table(step) for step in ("predict", "run", "challenge", "explain")]
    predict, run, challenge, explain = (step.take("text", str) for step in steps)
    options, goals = tuple(map(str, steps[0].take("options", list))), steps[2].goals()
    if len(options) < 2:
        raise InputError("predict.options needs at least two answers to choose from.")
    notes = _notes(file.table("teacher"))
    for table in (file, *steps):
        table.close()
    words = (title, introduction, predict, options, run, challenge, explain)
    return Lesson(name, *words, opening, controls, goals, notes)


def _opening(preset: str, settings: dict[str, Any]) -> Setup:
    if preset == "bayes":
        return Bayes(settings)
    if preset not in catalogue.presets():
        raise InputError(f"There is no preset {preset!r}. {suggest(preset, ['bayes', *catalogue.presets()])}")
    # With no timeline, a run has one set of settings for its goals to judge.
    return Scenario.load(preset, {"run.threads": 1} | settings).changed({}, ())


def _limits(key: str, given: Any) -> Limits:
    if key in NEVER_CONTROLS:
        raise InputError(f"{key} cannot be one of a student's controls.")
    if isinstance(given, list) and given and all(isinstance(one, str) for one in given):
        return Limits(options=tuple(given))
    if key.endswith(".name"):
        raise InputError(f"controls.{key} must be a list of names.")
    if given == "any":
        return Limits()
    is_slider = isinstance(given, list) and len(given) == 3 and all(map(_is_number, given))
    if not is_slider or given[0] >= given[1] or given[2] <= 0:
        raise InputError(f'controls.{key} must be [low, high, step], a list of choices, or "any".')
    return Limits(slider=tuple(given))


def _notes(teacher: _Table) -> Notes:
    minutes = teacher.take("minutes", dict)
    if not all(type(one) is int and one >= 0 for one in minutes.values()):
        raise InputError("teacher.minutes must give a whole number for each step.")
    claims = []
    for entry in teacher.take("claims", list, []):
        claim = _Table(entry, "teacher.claims.")
        claims.append(Claim(claim.take("says", str), claim.settings("settings", {}), claim.goals()))
        claim.close()
    prediction, working, explanation = (
        teacher.take(k, str) for k in ("prediction", "working", "explanation")
    )
    solution, wrong = teacher.settings("solution"), teacher.settings("wrong")
    teacher.close()
    return Notes(minutes, prediction, working, explanation, solution, wrong, tuple(claims))


def _try_out(lesson: Lesson) -> None:
    named = [(key, one) for key, one in lesson.controls.items() if key.endswith(".name")]
    choices = [{}, *({key: option} for key, limits in named for option in limits.options)]
    setups = [lesson.setup(choice) for choice in choices]
    for key, limits in lesson.controls.items():
        if not key.endswith(".name"):
            owner = next((setup for setup in setups if key in setup.values), setups[0])
            if owner.declaration(key).metadata.get("file"):
                raise InputError(f"{key} names a file, which a browser may not do.")
            if key not in owner.values:
                raise InputError(f"{key} needs a first value under [settings].")
            for value in (limits.slider or ())[:2] or limits.options:
                owner.changed({key: value})
    notes = lesson.notes
    for settings in notes.solution, notes.wrong:
        lesson.check(settings)
    for settings in notes.solution, notes.wrong, *(claim.settings for claim in notes.claims):
        setups.append(lesson.setup(settings))
    opening = lesson.opening
    known = set(measures_of(opening if isinstance(opening, Bayes) else Experiment(opening)))
    goals = (*lesson.goals, *(goal for claim in notes.claims for goal in claim.goals))
    _check_names(goals, known.union(*(setup.values for setup in setups)))


def _check_names(goals: Iterable[Goal], known: set[str]) -> None:
    for goal in goals:
        for name in {goal.of, goal.over or goal.of} - known:
            raise InputError(f"The goal {goal.label!r} names {name}. {suggest(name, sorted(known))}")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)
