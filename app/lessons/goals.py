"""What a challenge asks of a run, and whether the run gave it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dust_app.lessons.bayes import Bayes
from dust_engine.experiment import Experiment


class Goal(NamedTuple):
    label: str
    of: str  # a setting or a measure
    over: str = ""  # another, to divide by
    at_least: float | None = None
    at_most: float | None = None
    unit: str = ""

    @property
    def wording(self) -> str:
        low, high = (None if limit is None else f"{limit:,g}" for limit in (self.at_least, self.at_most))
        if low and high:
            limits = low if low == high else f"{low} to {high}"
        else:
            limits = f"at least {low}" if low else f"at most {high}"
        return f"{self.label}: {limits} {self.unit}".rstrip()

    def mark(self, measures: Mapping[str, Any]) -> Mark:
        """What was not measured, or is not a number, meets no goal."""
        top, bottom = measures.get(self.of), measures.get(self.over) if self.over else 1
        if not (isinstance(top, int | float) and isinstance(bottom, int | float) and bottom):
            return Mark(self.wording, "not measured", False)
        value = top / bottom
        met = self._allows(value)
        # With enough digits that a near miss never reads as the limit itself.
        digits = next((n for n in range(3, 17) if self._allows(float(f"{value:.{n}g}")) == met), 17)
        figure = f"{value:,.0f}" if value.is_integer() else f"{value:,.{digits}g}"
        return Mark(self.wording, f"{figure} {self.unit}".rstrip(), met)

    def _allows(self, value: float) -> bool:
        high_enough = self.at_least is None or value >= self.at_least
        return high_enough and (self.at_most is None or value <= self.at_most)


class Mark(NamedTuple):
    goal: str
    figure: str
    met: bool


def measures_of(work: Experiment | Bayes) -> dict[str, Any]:
    """All that a goal may name: the settings, the scores, and what the data cost."""
    if isinstance(work, Bayes):
        return work.values | work.scores()
    sensors: list[Any] = [one for one in work.current.sensors.values() if getattr(one, "at", "") == "zones"]
    placed = [one.zones(work.model)[:, 2] for one in sensors if not one.identifies(work.model)]
    radii = np.concatenate([[], *placed])
    costs = {"readings": work.readings, "cameras": len(radii), "largest_radius": float(radii.max(initial=0))}
    return work.current.values | work.scores() | costs
