"""Settings and errors in the words of an answer."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dust_engine.settings import as_typed
from dust_engine.studies.plan import Axis, Plan
from dust_engine.studies.table import Row

_EXTRAS = {"error_observed": "error where read", "error_same_rows": "error on same rows"}


def figure(value: float, digits: int = 3) -> str:
    """To a few significant digits, and never as a power of ten."""
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"


def amount(value: float, unit: str) -> str:
    return f"{figure(value)} {unit}".rstrip()


def target_text(plan: Plan) -> str:
    return f"{as_typed(plan.study.target)} {plan.measure.unit}".rstrip()


def value_text(axis: Axis, value: Any, with_unit: bool = True) -> str:
    if not axis.numeric:
        return as_typed(value)
    if axis.unit == "%":
        return f"{100 * value:g}{'%' * with_unit}"
    unit = axis.unit.removesuffix("s") if value == 1 and axis.unit == "ticks" else axis.unit
    return f"{value:,.10g} {unit * with_unit}".rstrip()


def axis_title(axis: Axis) -> str:
    return f"{axis.label} ({axis.unit})" if axis.unit not in ("", "%") else axis.label


def listed(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def phrase(plan: Plan, settings: Mapping[str, Any], sensor: str | None = None) -> str:
    """Such as "tracking 35% of people with noise 2 m". `sensor` is its name, if that is varied elsewhere."""
    sensor = settings.get("sensor.name", sensor or plan.first.names["sensor"])
    axes = [axis for axis in plan.axes if axis.key in settings]
    parts = {axis.key: _part(plan, axis, settings[axis.key]) for axis in axes}
    if "sensor.density" not in settings:
        lead, *others = parts.values()
        return f"{lead} with {listed(others)}" if others else lead
    del parts["sensor.density"]
    parts.pop("sensor.name", None)
    share, agents = f"{100 * settings['sensor.density']:g}%", plan.first.model.agent_words[1]
    watched = "the floor" if hasattr(plan.first.model, "floor_size") else agents
    if "sensor.at" in settings or plan.first.values.get("sensor.at") == "gates":
        watched = "its places"
    lead = {
        "tracks": f"tracking {share} of {agents}",
        "detections": f"detecting {share} of {agents}",
        "counts": f"counting on {share} of {watched}",
    }.get(sensor, f"{sensor} at a density of {share}")
    return f"{lead} with {listed(parts.values())}" if parts else lead


def _part(plan: Plan, axis: Axis, value: Any) -> str:
    text = value_text(axis, value)
    match axis.key:
        case "filter.name" | "sensor.name":
            return f"the {value} {axis.key.partition('.')[0]}"
        case "filter.members":
            return f"{text} member{'s' * (value != 1)}"
        case "model.agents":
            return f"{text} {plan.first.model.agent_words[value != 1]}"
        case "sensor.interval":
            return f"a reading every {text.removeprefix('1 ')}"
        case "data.every":
            return f"a row every {text}" if value else "every row"
    return f"{axis.label.lower()} {text}"


def error_text(row: Row, unit: str) -> str:
    """Such as "0.93 m (90% interval 0.88–0.98), against 15.2 m with no data and 1.25 m for data alone"."""
    assert row.error is not None
    text = amount(row.error, unit)
    if row.low is not None and row.high is not None:
        text += f" (90% interval {figure(row.low)}–{figure(row.high)})"
    baselines = []
    if (no_data := row.beside["no_data"]) is not None:
        baselines.append(f"{amount(no_data, unit)} with no data")
    if (alone := row.beside["data_alone"]) is not None:
        observed = row.beside.get("error_observed")
        partly = observed is not None and figure(observed) != figure(row.error)
        where = f" (where there is any; the filter has {amount(observed or 0, unit)} there)" if partly else ""
        baselines.append(f"{amount(alone, unit)} for data alone{where}")
    return f"{text}, against {listed(baselines)}" if baselines else text


def table_cells(rows: Sequence[Row], labels: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """Headings, and then a line for each row after its labels."""
    columns = ["no_data", "data_alone"]
    columns += [
        name for name in _EXTRAS if any(row.beside.get(name) not in (None, row.error) for row in rows)
    ]
    names = [_EXTRAS.get(name, name.replace("_", " ")) for name in columns]
    lines = [[*labels[0], "error", "90% interval", *names, "readings"]]
    for label, row in zip(labels, rows, strict=True):
        error = "–" if row.error is None else figure(row.error)
        if row.problem:
            error = "failed" if row.error is None else f"{error} (some failed)"
        span = "–" if row.low is None or row.high is None else f"{figure(row.low)}–{figure(row.high)}"
        beside = ["–" if (value := row.beside.get(name)) is None else figure(value) for name in columns]
        lines.append(
            [*label.values(), error, span, *beside, "–" if row.readings is None else f"{row.readings:,.0f}"]
        )
    return lines


def table_text(plan: Plan, labels: Sequence[Mapping[str, str]], rows: Sequence[Row]) -> str:
    cells, measure, repeats = table_cells(rows, labels), plan.measure, plan.study.repeats
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    title = f"{measure.heading}: the mean of {repeats} repeat{'s' * (repeats > 1)}"
    return "\n".join([title, *("  ".join(map(str.rjust, line, widths, strict=False)) for line in cells)])
