"""Where a camera could go, what the ensemble expects it to see there, and the greedy choice among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy import shapely
lazy from scipy.optimize import linear_sum_assignment

from dust_engine.crowd import grid_shape, places
from dust_engine.crowd_scores import ZONES, count_by_zone
from dust_engine.errors import InputError
from dust_engine.experiment import Experiment
from dust_engine.sensor import LEAST_NOISE
from dust_engine.state import NOBODY
from dust_engine.studies.runs import Recipe, Shared

MOST_CANDIDATES = 400
LOOKS = 40  # moments of a run at which the ensemble's covariances are taken


class Covariances(NamedTuple):
    matrix: np.ndarray  # of the scored values, and then of each candidate's count
    scored: int
    noise: float  # the variance of a reading


@dataclass
class Sites:
    """Candidates: circles on a floor, or the model's own places if there is no radius."""

    places: np.ndarray | None  # [site, axis], where that is known
    labels: list[str]
    radius: float = 0.0
    floor: tuple[float, float] = (0.0, 0.0)
    anywhere: bool = False  # the floor is a whole rectangle, so a grid need not keep to the candidates

    @classmethod
    def on_floor(cls, floor: tuple[float, float], radius: float, walkable: Any = None) -> Sites:
        """A lattice of circles whose centres are on the floor. `walkable` is its shape, if it has a plan."""
        spacing = max(radius / 2, math.sqrt(math.prod(floor) / MOST_CANDIDATES), max(floor) / MOST_CANDIDATES)
        edges = [min(radius / 2, side / 2) for side in floor]
        x, y = (
            np.linspace(edge, side - edge, max(int((side - 2 * edge) / spacing), 0) + 1)
            for edge, side in zip(edges, floor, strict=True)
        )
        centres = np.stack(np.meshgrid(x, y), axis=2).reshape(-1, 2).round(2)
        if walkable is not None:
            centres = centres[shapely.contains_xy(walkable, *centres.T)]
            if not len(centres):
                raise InputError("Cameras this wide have no site on this floor plan. Give a smaller radius.")
        return cls(centres, [""] * len(centres), radius, floor, walkable is None)

    def __len__(self) -> int:
        return len(self.labels)

    def text(self, chosen: Sequence[int]) -> str:
        """As `sensor.cameras` takes them."""
        if not self.radius:
            return "; ".join(str(site + 1) for site in sorted(chosen)) or "none"
        assert self.places is not None
        return self._circles(self.places[sorted(chosen)])

    def grid(self, count: int) -> tuple[str, np.ndarray | None]:
        """Cameras spread evenly, as text and as places. Where that cannot be, the nearest candidates."""
        if self.places is None:
            return self.text([int((i + 0.5) * len(self) / count) for i in range(count)]), None
        if self.anywhere:
            centres = _lattice(np.array(self.floor), count).round(2)
            return self._circles(centres), centres
        low, size = self.places.min(axis=0), np.maximum(np.ptp(self.places, axis=0), 1e-9)
        distances = np.linalg.norm(low + _lattice(size, count)[:, None] - self.places, axis=2)
        chosen = linear_sum_assignment(distances**2)[1]
        return self.text(chosen.tolist()), self.places[chosen]

    def _circles(self, centres: np.ndarray) -> str:
        return "; ".join(f"{x:g},{y:g},{self.radius:g}" for x, y in centres) or "none"


def _lattice(size: np.ndarray, count: int) -> np.ndarray:
    """[point, axis] exactly `count` points, in rows as full as each other as can be."""
    rows = grid_shape((size[0], size[1]), count)[1]
    in_row = [len(row) for row in np.array_split(np.arange(count), rows)]
    return size * [((i + 0.5) / n, (row + 0.5) / rows) for row, n in enumerate(in_row) for i in range(n)]


def covariances(shared: Shared, task: tuple[Recipe, int, Sites]) -> Covariances:
    """The forecast ensemble's, averaged over a run. Neither a truth nor a score is looked at."""
    recipe, repeat, sites = task
    experiment = shared.experiment(recipe, repeat)
    ticks, looks = experiment.source.ticks, 0
    total: Any = 0.0
    while experiment.forecast(ticks):
        if experiment.time > looks * ticks / LOOKS:
            scored, seen = _expected(experiment, sites)
            total += np.cov(np.vstack([scored, seen]), aweights=experiment.ensemble.weights, ddof=0)
            looks += 1
        experiment.update()
    if not looks:
        raise InputError("The run ends before its first reading.")
    return Covariances(
        total / looks, len(scored), max(experiment.scenario.sensors["sensor"].noise, LEAST_NOISE) ** 2
    )


def _expected(experiment: Experiment, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """[value, member] what is scored, and [site, member] what a camera would count."""
    model, state = experiment.model, experiment.ensemble
    if sites.radius:
        assert sites.places is not None
        circles = np.insert(sites.places, 2, sites.radius, axis=1)
        zones, _, seen = count_by_zone(
            *places(model, state), sites.floor, grid_shape(sites.floor, ZONES), circles
        )
        return zones, seen
    counts, held = np.zeros((len(sites), state.members)), state.ids != NOBODY
    counts[state.ids[held]] = state.agents[model.quantity_fields[0], held]
    return counts, counts


def greedy_order(known: Covariances, count: int, by_variance: bool) -> list[int]:
    """Each next site is the one whose readings leave the least doubt, given those of the sites before.

    Doubt is the sum of the scored values' variances, or of their standard deviations for a mean error.
    """
    matrix, scored = known.matrix.copy(), known.scored
    order: list[int] = []
    for _ in range(count):
        variances = np.maximum(matrix.diagonal(), 0)
        readings = variances[scored:] + known.noise
        left = np.maximum(variances[:scored] - matrix[scored:, :scored] ** 2 / readings[:, None], 0)
        doubt = (left if by_variance else np.sqrt(left)).sum(axis=1)
        doubt[order] = np.inf
        order.append(best := int(doubt.argmin()))
        matrix -= np.outer(matrix[scored + best], matrix[scored + best]) / readings[best]
    return order
