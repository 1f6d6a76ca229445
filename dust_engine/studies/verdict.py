"""What the checks of chosen camera sites show, beside random choices and a regular grid."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dust_engine.studies.answer import Answer
from dust_engine.studies.plan import Plan
from dust_engine.studies.table import Row, interval
from dust_engine.studies.wording import amount, error_text, target_text

_RIVALS = {"random": "the median random choice", "grid": "a regular grid"}


class Checked(NamedTuple):
    choice: str  # "chosen", "grid" or "random"
    cameras: int
    row: Row
    errors: list[float | None]  # [repeat]

    def as_dict(self) -> dict[str, Any]:
        return {"choice": self.choice, "cameras": self.cameras} | self.row.as_dict()


def meets(row: Row, target: float) -> bool:
    return row.error is not None and not row.problem and row.error <= target


def rivals(checked: Sequence[Checked]) -> dict[str, Checked]:
    """The median random choice (of an even number, the better of the middle two), and the grid."""
    found = {}
    for choice in _RIVALS:
        scored = [
            one
            for one in checked
            if one.choice == choice and one.row.error is not None and not one.row.problem
        ]
        if scored:
            found[choice] = sorted(scored, key=lambda one: one.row.error or 0)[(len(scored) - 1) // 2]
    return found


def verdict(plan: Plan, checked: Sequence[Checked], count: int, settings: dict[str, Any]) -> Answer:
    target, unit = plan.study.target, plan.measure.unit
    curve = {one.cameras: one for one in checked if one.choice == "chosen"}
    row = curve[count].row
    if row.error is None or row.problem:
        return Answer(f"The chosen sites could not be checked. {row.problem or 'Nothing was scored.'}")
    cameras, error = f"{count} chosen camera{'s' * (count != 1)}", error_text(row, unit)
    result = Answer(f"With {cameras}, the error is {error}.", settings)
    if target and not meets(row, target):
        result = Answer(f"Nothing tried keeps the error under {target_text(plan)}. {result.sentence}")
    elif target:
        sure = row.high is not None and row.high <= target
        result.sure_settings, hedge = (settings, "") if sure else (None, " on average, but not surely")
        lead = f"With {cameras}" if count else "Even with no camera"
        result.sentence = f"{lead}, the error stays under {target_text(plan)}{hedge}: {error}."
    if compared := [_compared(curve[count], rival, unit) for rival in rivals(checked).values()]:
        result.sentence += f" That is {', and '.join(compared)}."

    repeats, drawn = plan.study.repeats, sum(one.choice == "random" for one in checked)
    where = (
        "the second half of the file, which" if plan.replay else f"{repeats} truth{'s' * (repeats > 1)} that"
    )
    beside = f", beside {drawn} random choice{'s' * (drawn > 1)}" if drawn else ""
    result.notes.append(f"Checked on {where} the choice never saw{beside}.")
    if better := [cameras for cameras, one in curve.items() if (one.row.error or row.error) < row.error]:
        result.notes.append(f"More did not always help: the error was lower with {better[0]}.")
    if failed := [one for one in checked if one.row.problem]:
        result.notes.append(f"{len(failed)} of the choices could not be checked. {failed[0].row.problem}")
    return result


def _compared(chosen: Checked, rival: Checked, unit: str) -> str:
    """Paired by truth, which is far tighter than two separate intervals."""
    name, ours, theirs = _RIVALS[rival.choice], chosen.row.error or 0, rival.row.error or 0
    if ours == theirs or not theirs:
        return f"no less than for {name} ({amount(theirs, unit)})"
    pairs = zip(chosen.errors, rival.errors, strict=True)
    _, low, high = interval([other - own for own, other in pairs if own is not None and other is not None])
    doubt = "" if low is not None and high is not None and low * high > 0 else "; this could be chance"
    way = "less" if ours < theirs else "more"
    return f"{abs(1 - ours / theirs):.0%} {way} than for {name} ({amount(theirs, unit)}{doubt})"
