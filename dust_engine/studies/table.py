"""A study's table: each cell's mean over its repeats, with a 90% interval and its baselines."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import stdtrit

from dust_engine.data.wording import as_text
from dust_engine.settings import as_typed
from dust_engine.studies.measure import Measure

Scores = Mapping[str, float]  # of one run, with its `readings`


@dataclass(frozen=True)
class Row:
    settings: dict[str, Any]
    error: float | None
    low: float | None  # None with fewer than two repeats
    high: float | None
    beside: dict[str, float | None]  # the baselines, and other scores that help to read this one
    readings: float | None
    repeats: int  # how many were scored
    problem: str  # why it was refused, or why a run failed

    @classmethod
    def of(cls, settings: dict[str, Any], runs: Sequence[Scores], measure: Measure, problem: str) -> Row:
        scored = [run for run in runs if measure.name in run]
        mean, low, high = interval([run[measure.name] for run in scored])
        beside = {"no_data": None, "data_alone": None} | {
            column: _mean([run[name] for run in scored if name in run])
            for column, name in measure.beside.items()
        }
        readings = _mean([run["readings"] for run in runs])
        return cls(settings, mean, low and max(low, 0.0), high, beside, readings, len(scored), problem)

    def as_dict(self) -> dict[str, Any]:
        figures = {"error": self.error, "low": self.low, "high": self.high, **self.beside}
        counts = {"readings": self.readings, "repeats": self.repeats, "problem": self.problem or None}
        return self.settings | figures | counts


def interval(values: Sequence[float]) -> tuple[float | None, float | None, float | None]:
    """The mean, and Student's 90% interval for it."""
    mean, count = _mean(values), len(values)
    if mean is None or count < 2:
        return mean, None, None
    variance = math.fsum((value - mean) ** 2 for value in values) / (count - 1)
    half = float(stdtrit(count - 1, 0.95)) * math.sqrt(variance / count)
    return mean, mean - half, mean + half


def as_csv(records: Iterable[Mapping[str, Any]]) -> bytes:
    records, text = list(records), io.StringIO()
    writer = csv.DictWriter(text, list({column: None for record in records for column in record}))
    writer.writeheader()
    for record in records:
        writer.writerow({column: _spelt(value) for column, value in record.items()})
    return text.getvalue().encode()


def _spelt(value: Any) -> Any:
    return as_typed(value) if isinstance(value, bool) else as_text(value)


def _mean(values: Sequence[float]) -> float | None:
    return math.fsum(values) / len(values) if values else None
