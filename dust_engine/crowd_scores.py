"""Scores of the crowd as a whole, for data that names no one."""

from typing import Any

import numpy as np

from dust_engine.compiled import kernel
from dust_engine.crowd import grid_shape, places
from dust_engine.estimates import estimate
from dust_engine.headcounts import Points, ZoneCounts
from dust_engine.matching import ospa
from dust_engine.moment import Moment
from dust_engine.scores import Judge, Score
from dust_engine.state import State

ZONES = 12
OSPA_CUTOFF = 5.0  # metres
STAGES = {
    "free_run": "with no data",
    "forecast": "before each update",
    "analysis": "after each update",
    "observations": "of data alone",
}


class CrowdJudge(Judge):
    def __init__(self, scores: dict[str, Score], headlines: dict[str, str]) -> None:
        """`headlines` gives scores a second name, where no other judge has the usual ones."""
        self._headlines = headlines
        self.scores = {name: scores[own] for name, own in headlines.items()} | scores

    def mark(self, moment: Moment, name: str, value: float) -> None:
        moment.marks[name] = (float(value), 1)
        moment.marks |= {other: moment.marks[name] for other, own in self._headlines.items() if own == name}


class OccupancyJudge(CrowdJudge):
    """The mean error in the number of people: in each zone of a grid, in the part of each zone that no
    camera sees, and under each camera."""

    def __init__(self, model: Any, leads: bool, leads_coverage: bool = False) -> None:
        self._model, self._shape = model, grid_shape(model.floor_size, ZONES)
        self._latest = ZoneCounts(np.empty((0, 1)), np.empty(0), np.empty((0, 3)))
        self._detected: np.ndarray | None = None
        groups = {
            "occupancy": ("People per zone", STAGES),
            "unseen": ("People per zone, out of sight", ("free_run", "analysis")),
            "seen": ("People under a camera", ("free_run", "observations", "analysis")),
        }
        scores = {
            f"crowd.{group}.{stage}": Score(f"{title}: error {STAGES[stage]}", "people")
            for group, (title, stages) in groups.items()
            for stage in stages
        }
        scores["crowd.occupancy.spread"] = Score("People per zone: ensemble spread", "people")
        scores["crowd.occupancy.coverage90"] = Score("People per zone: inside the 90% interval", "%")
        headlines = {}
        if leads:
            headlines = {f"error.{stage}": f"crowd.occupancy.{stage}" for stage in STAGES}
            headlines["error.observations"] = "crowd.seen.observations"
            headlines |= {
                "error.analysis_observed": "crowd.seen.analysis",
                "spread": "crowd.occupancy.spread",
            }
        if leads or leads_coverage:
            headlines["coverage90"] = "crowd.occupancy.coverage90"
        super().__init__(scores, headlines)

    def before_update(self, moment: Moment) -> None:
        assert moment.truth is not None
        if counts := [one for one in moment.observations if isinstance(one, ZoneCounts)]:
            parts = zip(*((one.values, one.noise, one.circles) for one in counts), strict=True)
            self._latest = ZoneCounts(*map(np.concatenate, parts))
        for one in moment.observations:
            if isinstance(one, Points):
                x, y = one.values.T[:, :, None].astype(moment.truth.agents.dtype, order="C")
                self._detected = self._count(x, y, np.ones(x.shape, bool))["occupancy"][:, 0]
        truth, forecast = (self._counts(state)["occupancy"] for state in (moment.truth, moment.ensemble))
        self._mark_error(moment, "occupancy.forecast", forecast @ moment.ensemble.weights, truth)

    def after_update(self, moment: Moment) -> None:
        assert moment.truth is not None
        truth, weights = self._counts(moment.truth), moment.ensemble.weights
        for stage, state in ("free_run", moment.free_run), ("analysis", moment.ensemble):
            counts = self._counts(state)
            for group in counts:
                self._mark_error(moment, f"{group}.{stage}", counts[group] @ state.weights, truth[group])
        self._mark_error(moment, "seen.observations", self._latest.values[:, 0], truth["seen"])
        if self._detected is not None:
            self._mark_error(moment, "occupancy.observations", self._detected, truth["occupancy"])
        zones, actual = counts["occupancy"], truth["occupancy"]
        inside = ((zones <= actual) @ weights >= 0.05 - 1e-9) & ((zones < actual) @ weights <= 0.95 + 1e-9)
        self.mark(moment, "crowd.occupancy.coverage90", inside.mean())
        self.mark(moment, "crowd.occupancy.spread", (np.abs(zones.T - zones @ weights).T @ weights).mean())

    def _mark_error(self, moment: Moment, name: str, estimated: np.ndarray, truth: np.ndarray) -> None:
        if len(truth):
            self.mark(moment, f"crowd.{name}", np.abs(estimated - truth[:, 0]).mean())

    def _counts(self, state: State) -> dict[str, np.ndarray]:
        return self._count(*places(self._model, state))

    def _count(self, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> dict[str, np.ndarray]:
        counts = count_by_zone(x, y, present, self._model.floor_size, self._shape, self._latest.circles)
        return dict(zip(("occupancy", "unseen", "seen"), counts, strict=True))


class SetJudge(CrowdJudge):
    """The OSPA distance from the estimated people to the true ones, whoever is who."""

    def __init__(self, model: Any, leads: bool) -> None:
        self._model, self._detected = model, np.empty((0, 2))
        scores = {f"crowd.ospa.{name}": Score(f"Set distance {words}", "m") for name, words in STAGES.items()}
        headlines = {f"error.{stage}": f"crowd.ospa.{stage}" for stage in STAGES}
        headlines["error.analysis_observed"] = "crowd.ospa.analysis"
        super().__init__(scores, headlines if leads else {})

    def before_update(self, moment: Moment) -> None:
        self._mark_set(moment, "forecast", self._people(moment.ensemble))

    def after_update(self, moment: Moment) -> None:
        for observation in moment.observations:
            if isinstance(observation, Points):
                self._detected = observation.values
        self._mark_set(moment, "free_run", self._people(moment.free_run))
        self._mark_set(moment, "analysis", self._people(moment.ensemble))
        self._mark_set(moment, "observations", self._detected)

    def _people(self, state: State) -> np.ndarray:
        """The mean place of everyone who is more likely here than not."""
        slots = (self._model.present(state) @ state.weights > 0.5).nonzero()[0]
        return estimate(self._model, state, slots).mean

    def _mark_set(self, moment: Moment, stage: str, people: np.ndarray) -> None:
        if len(moment.actual.values):
            self.mark(moment, f"crowd.ospa.{stage}", ospa(people, moment.actual.values, OSPA_CUTOFF))


@kernel
def count_by_zone(
    x: np.ndarray, y: np.ndarray, present: np.ndarray, size: tuple, shape: tuple, circles: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[zone, member] people in each zone, and those of them in no circle; [circle, member] those in each."""
    (columns, rows), members = shape, x.shape[1]
    everyone, unseen = np.zeros((columns * rows, members)), np.zeros((columns * rows, members))
    seen, watched = np.zeros((len(circles), members)), np.empty(members, np.bool_)
    for slot in range(len(x)):
        if not present[slot].any():
            continue
        watched[:] = False
        for circle in range(len(circles)):
            east, north, radius = circles[circle, 0], circles[circle, 1], circles[circle, 2]
            for member in range(members):
                near = (x[slot, member] - east) ** 2 + (y[slot, member] - north) ** 2 <= radius**2
                seen[circle, member] += near & present[slot, member]
                watched[member] |= near
        for member in range(members):
            if present[slot, member]:
                column = min(max(int(x[slot, member] / size[0] * columns), 0), columns - 1)
                row = min(max(int(y[slot, member] / size[1] * rows), 0), rows - 1)
                everyone[row * columns + column, member] += 1
                unseen[row * columns + column, member] += not watched[member]
    return everyone, unseen, seen
