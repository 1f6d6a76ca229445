"""What every method works on: some of a problem's parameters, each scaled to run from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dust_engine.calibration.problem import Cells, NoConvergenceError, Problem
from dust_engine.errors import InputError

RANGE_VARIANCE = 1 / 12  # of a uniform draw from a whole range
NINETY = 1.645  # standard deviations either side
STEP = 1e-5  # of a finite difference
MOST_AT_ONCE = 500


@dataclass
class Fit:
    """In a search's own scale."""

    point: np.ndarray  # [chosen]
    interval: np.ndarray  # [(low, high), chosen] 90%
    trace: list[float]  # what the method lowers, at each of its rounds
    trace_title: str
    correct: Callable[[Cells, np.ndarray], np.ndarray] | None = None  # adds the error term to predictions
    posterior: tuple[np.ndarray, np.ndarray] | None = None  # [draw, chosen] and [draw] weights
    figures: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Search:
    """It never looks at a problem's held-out cells or its truth."""

    def __init__(self, problem: Problem, chosen: Sequence[int] | None = None) -> None:
        self.problem, self.cells = problem, problem.fitting
        self.chosen = np.arange(len(problem.parameters)) if chosen is None else np.array(chosen)
        self.parameters = [problem.parameters[index] for index in self.chosen.tolist()]
        self.low, high = problem.ranges[:, self.chosen]
        self.width, self._nominal = high - self.low, problem.nominal
        self.start = np.clip((self._nominal[self.chosen] - self.low) / self.width, 0, 1)
        self.used = usable(problem, self.cells)
        if not self.used.any():
            raise InputError("There is nothing to calibrate against: every observation is missing.")
        observed = self.cells.observed[self.used]
        self._unit = float(observed.std() or np.abs(observed).max() or 1)
        self.runs = 0

    def __len__(self) -> int:
        return len(self.chosen)

    def values(self, points: np.ndarray) -> np.ndarray:
        """[..., parameter] all the model's parameters, the unchosen at their nominal values."""
        values = np.tile(self._nominal, (*points.shape[:-1], 1))
        values[..., self.chosen] = self.low + self.width * points
        return values

    def predict(self, points: np.ndarray) -> np.ndarray:
        """[set, cell]"""
        self.runs += len(points)
        batches = np.split(self.values(points), range(MOST_AT_ONCE, len(points), MOST_AT_ONCE))
        return np.concatenate([self.cells.predict(batch) for batch in batches])

    def residuals(self, points: np.ndarray) -> np.ndarray:
        """[set, used cell] observed less predicted: in logs, or else over the observations' spread."""
        observed, predicted = self.cells.observed[self.used], self.predict(points)[:, self.used]
        if not self.problem.log_scale:
            return (observed - predicted) / self._unit
        return np.log(observed) - np.log(np.maximum(predicted, 1e-9 * observed))

    def shifted(self, predicted: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Predictions that would have left these residuals smaller by as much."""
        return predicted * np.exp(residuals) if self.problem.log_scale else predicted + self._unit * residuals

    def slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[used cell] residuals and their [used cell, chosen] derivatives, from one batch."""
        steps = np.where(point > 0.5, -STEP, STEP)
        points = np.vstack([point, point + np.diag(steps)])
        residuals = self.residuals(points)
        self.require_solved(points, residuals)
        return residuals[0], (residuals[1:] - residuals[0]).T / steps

    def require_solved(self, points: np.ndarray, outcomes: np.ndarray) -> None:
        if (failed := ~np.isfinite(outcomes.reshape(len(points), -1)).all(axis=1)).any():
            values = self.values(points[failed.argmax()])
            some = ", ".join(f"{self.problem.parameters[i].name} = {values[i]:.4g}" for i in self.chosen[:4])
            raise NoConvergenceError(
                f"The model has no solution at {some}{', …' * (len(self) > 4)}. "
                f"{self.problem.explain_failure(values)}"
            )


def usable(problem: Problem, cells: Cells) -> np.ndarray:
    return cells.observed > 0 if problem.log_scale else np.isfinite(cells.observed)


def l2_error(cells: Cells, predicted: np.ndarray) -> np.ndarray:
    """[...] ‖X − Y‖/‖Y‖ of [..., cell] predictions; with scales, the root mean square of scaled misses."""
    seen = np.isfinite(cells.observed)
    misses = predicted[..., seen] - cells.observed[seen]
    if cells.scales is not None:
        return np.sqrt(np.mean((misses / cells.scales[seen]) ** 2, axis=-1))
    return np.linalg.norm(misses, axis=-1) / (np.linalg.norm(cells.observed[seen]) or 1)


def spread_from(whitened_slopes: np.ndarray) -> np.ndarray:
    """[chosen] Laplace's standard deviations, from slopes in units of independent noise.

    The ranges count as a prior, so a direction that the data say nothing of keeps the spread of its range.
    """
    precision = whitened_slopes.T @ whitened_slopes + np.eye(whitened_slopes.shape[1]) / RANGE_VARIANCE
    return np.sqrt(np.diag(np.linalg.inv(precision)))


def interval_about(point: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """It may pass the ends of the range, so that its width still says how much was learnt."""
    return point + NINETY * np.outer((-1, 1), spread)
