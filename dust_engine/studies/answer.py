"""From a sweep's table to its answer: the least data that meets the target, and how sure that is."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dust_engine.studies.measure import USUAL
from dust_engine.studies.plan import Axis, Plan
from dust_engine.studies.table import Row
from dust_engine.studies.wording import amount, capital, error_text, listed, phrase, target_text, value_text

# Settings that buy accuracy, and whether a higher value costs more (1) or less (−1). The order breaks ties.
LEVERS = {"density": 1, "interval": -1, "every": -1, "grid": 1, "members": 1, "noise": -1}
FEWEST_FOR_A_SHARE = 20  # with fewer agents, the error falls in steps as the density rises


class Crossing(NamedTuple):
    """Where the error reaches the target, between values that were tried. None is beyond them."""

    key: str
    value: float
    low: float | None
    high: float | None


@dataclass
class Answer:
    sentence: str
    settings: dict[str, Any] | None = None  # they meet the target on average, with the fewest readings
    sure_settings: dict[str, Any] | None = None  # the same, with all of the interval under the target
    crossing: Crossing | None = None
    notes: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)  # an answer for each filter, sensor, crowd and so on

    def as_text(self) -> str:
        cases = [f"  {case.title}: {case.answer.sentence}" for case in self.cases]
        return "\n".join([self.sentence, *cases, *self.notes])

    def as_dict(self) -> dict[str, Any]:
        return {
            "sentence": self.sentence,
            "settings": self.settings,
            "sure_settings": self.sure_settings,
            "crossing": self.crossing and self.crossing._asdict(),
            "notes": self.notes,
            "cases": [{"case": case.settings} | case.answer.as_dict() for case in self.cases],
        }


class Case(NamedTuple):
    settings: dict[str, Any]
    title: str
    answer: Answer


def answer(plan: Plan, rows: Sequence[Row], repeats: int) -> Answer:
    if not repeats:
        return Answer("There is no answer until every cell has been run once.")
    whole = _answer(plan, rows)
    given = [axis for axis in plan.axes if not direction(plan, axis)]
    if plan.study.target and 0 < len(given) < len(plan.axes):
        for group in _grouped(rows, [axis.key for axis in given]):
            case = {axis.key: group[0].settings[axis.key] for axis in given}
            whole.cases.append(Case(case, capital(phrase(plan, case)), _answer(plan, group, case)))
    # The smallest crowd needs the least, but no one gets to choose their crowd.
    if whole.settings and whole.cases and any(axis.key.startswith(("model.", "truth.")) for axis in given):
        whole.sentence, whole.notes, whole.crossing = _depends(plan, given, whole, rows), [], None
    if repeats < plan.study.repeats:
        whole.sentence = f"After {repeats} of {plan.study.repeats} repeats: {whole.sentence}"
    whole.notes += _notes(plan, rows, repeats)
    return whole


def direction(plan: Plan, axis: Axis) -> int:
    section, _, name = axis.key.partition(".")
    is_lever = section.startswith(("sensor", "filter", "data")) and not (plan.replay and name == "noise")
    return LEVERS.get(name, 0) if is_lever else 0


def _answer(plan: Plan, rows: Sequence[Row], given: Container[str] = ()) -> Answer:
    def named(row: Row) -> str:
        own = {key: value for key, value in row.settings.items() if key not in given}
        return phrase(plan, own, row.settings.get("sensor.name"))

    # A cell whose hard runs failed would look better than it is.
    rows = [row for row in rows if row.error is not None and not row.problem]
    target, unit = plan.study.target, plan.measure.unit
    if not rows:
        return Answer("No cell could be scored, so there is no answer.")
    lowest = min(rows, key=lambda row: row.error or 0)
    best = f"lowest error comes from {named(lowest)}: {error_text(lowest, unit)}."
    if target is None:
        return Answer(f"The {best} Give a target to learn the least data that meets it.")
    meeting = sorted((row for row in rows if _under(row.error, target)), key=lambda row: _cost(plan, row))
    if not meeting:
        near = [row for row in rows if _under(row.low, target)]
        notes = ["Some intervals reach under the target, so more repeats might change this."] if near else []
        return Answer(f"Nothing tried keeps the error under {target_text(plan)}. The {best}", notes=notes)

    chosen, sure = meeting[0], next((row for row in meeting if _under(row.high, target)), None)
    result = Answer("", chosen.settings, sure.settings if sure else None)
    hedge = "" if sure is chosen else " on average, but not surely"
    subject = f"having {named(chosen)}" if named(chosen)[0].isdigit() else named(chosen)
    result.sentence = (
        f"{capital(subject)} keeps the error under {target_text(plan)}{hedge}: {error_text(chosen, unit)}."
    )
    if sure and sure is not chosen:
        result.notes.append(f"The least whose whole interval is under it is {named(sure)}.")
    if _under(chosen.beside["no_data"], target):
        result.notes.append("The model meets the target with no data at all.")
    for axis in _levers(plan):
        others = [key for key in chosen.settings if key != axis.key]
        line = [row for row in rows if all(row.settings[key] == chosen.settings[key] for key in others)]
        line.sort(key=lambda row: direction(plan, axis) * row.settings[axis.key])
        at = line.index(chosen)
        if missing := [row for row in line[at:] if not _under(row.error, target)]:
            result.notes.append(f"More did not always help: {named(missing[-1])} misses it.")
        elif at == 0 and len(line) > 1:
            least = phrase(plan, {axis.key: chosen.settings[axis.key]}, chosen.settings.get("sensor.name"))
            result.notes.append(f"Nothing less than {least} was scored, so less may do.")
        elif at and not result.crossing and (crossing := _crossing(plan, axis, line, at)):
            result.crossing = crossing
            result.sentence += f" {_crossing_text(plan, axis, crossing)}"
    return result


def _under(error: float | None, target: float) -> bool:
    return error is not None and error <= target


def _levers(plan: Plan) -> list[Axis]:
    levers = [axis for axis in plan.axes if direction(plan, axis)]
    return sorted(levers, key=lambda axis: list(LEVERS).index(axis.key.partition(".")[2]))


def _cost(plan: Plan, row: Row) -> tuple:
    return (
        row.readings,
        *(direction(plan, axis) * row.settings[axis.key] for axis in _levers(plan)),
        row.error,
    )


def _grouped(rows: Sequence[Row], keys: Sequence[str]) -> list[list[Row]]:
    groups: dict[tuple, list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row.settings[key] for key in keys), []).append(row)
    return list(groups.values())


def _crossing(plan: Plan, axis: Axis, line: Sequence[Row], at: int) -> Crossing | None:
    """`line` runs from cheap to costly, and meets the target from `at` on.

    The range is where the ends of the cells' intervals cross. It is widened to hold for straight lines on
    both a plain and a log–log scale, since the curve's shape between two cells is not known.
    """
    target, values = plan.study.target or 0, np.array([row.settings[axis.key] for row in line], float)
    whole_numbers = isinstance(axis.values[0], int)
    if any(row.high is None for row in line) or any(_under(row.error, target) for row in line[:at]):
        return None
    if whole_numbers and abs(values[at] - values[at - 1]) < 2:
        return None
    if axis.key.endswith(".every") or (axis.key.endswith(".density") and not _smooth_in_density(plan)):
        return None  # a file's rows come in whole frames

    def between(errors: list[Any], index: int) -> list[float]:
        x, y = values[index - 1 : index + 1], np.array(errors[index - 1 : index + 1])
        found = [x[0] + (x[1] - x[0]) * (y[0] - target) / (y[0] - y[1])]
        if x.all() and y.all():
            found.append(x[0] * (x[1] / x[0]) ** (math.log(y[0] / target) / math.log(y[0] / y[1])))
        return found

    lows, highs = [row.low for row in line], [row.high for row in line]
    first = next(index for index, low in enumerate(lows) if _under(low, target))
    last = 1 + max(index for index, high in enumerate(highs) if not _under(high, target))
    middle, rising = between([row.error for row in line], at), direction(plan, axis) > 0
    cheap = (min if rising else max)(between(lows, first) + middle) if first else None
    costly = (max if rising else min)(between(highs, last) + middle) if last < len(line) else None
    low, high = (cheap, costly) if rising else (costly, cheap)
    value = _rounded(float(np.mean(middle)), round, whole_numbers) or 0.0
    value = float(np.clip(value, *sorted(values[at - 1 : at + 1])))
    low, high = _rounded(low, math.floor, whole_numbers), _rounded(high, math.ceil, whole_numbers)
    return Crossing(axis.key, value, low and min(low, value), high and max(high, value))


def _rounded(value: float | None, outward: Any, whole: bool) -> float | None:
    """To two digits."""
    if not value:
        return value
    step = max(10.0 ** (math.floor(math.log10(value)) - 1), whole)
    return round(outward(value / step) * step, 12)


def _smooth_in_density(plan: Plan) -> bool:
    if plan.recording:
        return len(plan.recording.labels) >= FEWEST_FOR_A_SHARE
    counts = next((axis.values for axis in plan.axes if axis.key == "model.agents"), [plan.first.model.slots])
    return min(counts) >= FEWEST_FOR_A_SHARE and plan.first.values.get("sensor.at") != "gates"


def _crossing_text(plan: Plan, axis: Axis, crossing: Crossing) -> str:
    _, value, low, high = crossing
    if low is not None and high is not None:
        doubt = f"{value_text(axis, low, with_unit=False)}–{value_text(axis, high)}"
    elif low is not None or high is not None:
        doubt = f"from {value_text(axis, low)} up" if high is None else f"up to {value_text(axis, high)}"
        doubt += ", and perhaps beyond what was tried"
    else:
        doubt = "but it could be anywhere in what was tried, or beyond"
    about = phrase(plan, {axis.key: value}) if axis.key == "filter.members" else value_text(axis, value)
    return f"By interpolation, the limit is about {about} ({doubt})."


def _depends(plan: Plan, given: Sequence[Axis], whole: Answer, rows: Sequence[Row]) -> str:
    by_settings = {tuple(row.settings.items()): row for row in rows}
    met = [by_settings[tuple(one.settings.items())] for _, _, one in whole.cases if one.settings]
    levers = _levers(plan)
    needs = sorted({tuple(row.settings[axis.key] for axis in levers) for row in met}, key=lambda values: [
        direction(plan, axis) * value for axis, value in zip(levers, values, strict=True)
    ])  # fmt: skip
    least, most = (phrase(plan, {a.key: v for a, v in zip(levers, needs[i], strict=True)}) for i in (0, -1))
    takes = least if least == most else f"from {least} to {most}"
    sentence = (
        f"Keeping the error under {target_text(plan)} takes {takes}, as "
        f"{listed(axis.label.lower() for axis in given)} {'vary' if len(given) > 1 else 'varies'}."
    )
    if unmet := len(whole.cases) - len(met):
        sentence += f" Nothing tried does it in {unmet} of the {len(whole.cases)} cases."
    return sentence


def _notes(plan: Plan, rows: Sequence[Row], repeats: int) -> list[str]:
    notes, measure, keys = [], plan.measure, list(plan.study.vary)
    if not plan.study.score and measure.name != USUAL:
        notes.append(f"Sensors of different kinds are compared by a score that all have, {measure.name}.")
    if repeats == 1:
        notes.append("One repeat gives no interval.")
    if plan.replay:
        notes.append("Repeats draw other ensembles and subsets of the same file, not other days' data.")
    if "error_same_rows" in measure.beside:
        notes.append(
            "Each thinning is scored on the rows that it withholds. error_same_rows (the score "
            "same_rows.analysis) is on those that all of them withhold."
        )
    befores = [row.beside.get("error_before") or 0 for row in rows]
    if "sensor.interval" in keys and max(befores):
        notes.append(
            "The error is taken just after each update. Just before, it is as much as "
            f"{amount(max(befores), measure.unit)}: score {measure.beside['error_before']} to limit that."
        )
    if failed := [row for row in rows if row.problem]:
        notes.append(
            f"{len(failed)} of {len(rows)} cells failed or were refused, and are left out of the answer. "
            f"With {phrase(plan, failed[0].settings)}: {failed[0].problem}"
        )
    if unscored := [row for row in rows if row.repeats < repeats and not row.problem]:
        cause = "no row was withheld to score them on" if plan.replay else "no one was there to be scored"
        notes.append(f"In {len(unscored)} of {len(rows)} cells, runs have no score: {cause}.")
    scored = [row for row in rows if row.error is not None]
    for key in keys:
        lines = [
            line for line in _grouped(scored, [other for other in keys if other != key]) if len(line) > 1
        ]
        if lines and all(len({row.error for row in line}) == 1 for line in lines):
            notes.append(f"{key} made no difference at all: this scenario may not use it.")
        if any(change.key == key for change in plan.first.timeline):
            notes.append(f"The scenario's timeline changes {key} mid-run, in every cell alike.")
    return notes
