"""Fits of a smooth, deterministic model: maximum likelihood with a Gaussian-process error, and least squares.

In each group of cells the residuals r have the covariance K = s²·exp(−d²/2L²) + τ²I, where d is the distance
between cells. SLSQP minimises ½(rᵀK⁻¹r + ln|K|) over the parameters, s, τ and L together.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import least_squares, minimize
from scipy.spatial.distance import cdist

from dust_engine.analysis import Progress
from dust_engine.calibration.problem import Cells, NoConvergenceError
from dust_engine.calibration.search import RANGE_VARIANCE, Fit, Search, interval_about, spread_from
from dust_engine.errors import InputError

HYPERPARAMETERS = ("bias", "noise", "length")  # s, τ and L
HYPER_START = np.log([0.1, 0.05, 1])
HYPER_BOUNDS = np.log([(0.001, 1), (0.001, 1), (0.3, 10)])
LARGEST_GROUP = 3000
LEAST_NOISE = 1e-4  # below this, the error of the finite differences would pass for information
UNSOLVED = 1e3  # a cost from which the line search backs away


class _Block(NamedTuple):
    """Groups whose cells lie at the same coordinates, and so share one factorisation."""

    groups: list[int]
    cells: np.ndarray  # [cell in group, group] places among the used cells
    coordinates: np.ndarray
    squared_distances: np.ndarray


class ErrorTerm:
    def __init__(self, cells: Cells, used: np.ndarray) -> None:
        coordinates, groups = (array[used] for array in _layout(cells))
        alike = defaultdict(list)
        for group in np.unique(groups):
            members = (groups == group).nonzero()[0]
            if len(members) > LARGEST_GROUP:
                raise InputError(
                    f"{len(members):,} observations in one group is past the likelihood's limit of "
                    f"{LARGEST_GROUP:,}. Use the method least-squares."
                )
            alike[coordinates[members].tobytes()].append((group, members))
        self.blocks = []
        for same in alike.values():
            names, members = zip(*same, strict=True)
            places = coordinates[members[0]]
            squares = cdist(places, places, "sqeuclidean")
            self.blocks.append(_Block(list(names), np.column_stack(members), places, squares))

    def cost(self, residuals: np.ndarray, hyper: np.ndarray) -> float:
        total = 0.0
        for block in self.blocks:
            factor = _factor(block, hyper)
            total += (solve_triangular(factor, residuals[block.cells], lower=True) ** 2).sum() / 2
            total += len(block.groups) * np.log(np.diag(factor)).sum()
        return total

    def gradients(self, residuals: np.ndarray, hyper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the cost, by the residuals and by the logs of the hyperparameters."""
        by_residuals, by_hyper = np.empty_like(residuals), np.zeros(3)
        _, noise, length = np.exp(hyper)
        for block in self.blocks:
            inverse = cho_solve((_factor(block, hyper), True), np.eye(len(block.cells)))
            by_residuals[block.cells] = weights = inverse @ residuals[block.cells]
            excess = len(block.groups) * inverse - weights @ weights.T
            smooth = excess * _kernel(block.squared_distances, hyper)
            by_length = (smooth * block.squared_distances).sum() / length**2 / 2
            by_hyper += (smooth.sum(), noise**2 * np.trace(excess), by_length)
        return by_residuals, by_hyper

    def whitened(self, slopes: np.ndarray, hyper: np.ndarray) -> np.ndarray:
        parts = []
        for block in self.blocks:
            factor = _factor(block, hyper)
            parts += [solve_triangular(factor, slopes[cells], lower=True) for cells in block.cells.T]
        return np.concatenate(parts)

    def expected(self, cells: Cells, residuals: np.ndarray, hyper: np.ndarray) -> np.ndarray:
        """[cell] the smooth part of the error at any cells, given the fitted ones' residuals."""
        (coordinates, groups), weights = _layout(cells), self.gradients(residuals, hyper)[0]
        expected = np.zeros(len(groups))
        for block in self.blocks:
            for group, members in zip(block.groups, block.cells.T, strict=True):
                squares = cdist(coordinates[groups == group], block.coordinates, "sqeuclidean")
                expected[groups == group] = _kernel(squares, hyper) @ weights[members]
        return expected


def fit_likelihood(search: Search, prior: bool, rounds: int, progress: Progress) -> Fit:
    term, count, cells = ErrorTerm(search.cells, search.used), len(search), search.used.sum()
    pull = prior / RANGE_VARIANCE
    trace: list[float] = []

    def cost(unknowns: np.ndarray) -> float:
        point, hyper = unknowns[:count], unknowns[count:]
        residuals = search.residuals(point[None])[0]
        if not np.isfinite(residuals).all():
            return UNSOLVED + max(trace, default=0)
        return (term.cost(residuals, hyper) + pull * ((point - search.start) ** 2).sum() / 2) / cells

    def gradient(unknowns: np.ndarray) -> np.ndarray:
        progress(len(trace), max(len(trace) + 20, 100), "Maximising the likelihood")
        point, hyper = unknowns[:count], unknowns[count:]
        residuals, slopes = search.slopes(point)
        trace.append(cost(unknowns))
        by_residuals, by_hyper = term.gradients(residuals, hyper)
        return np.concatenate([by_residuals @ slopes + pull * (point - search.start), by_hyper]) / cells

    found = minimize(
        cost, np.concatenate([search.start, HYPER_START]), jac=gradient, method="SLSQP",
        bounds=[*[(0, 1)] * count, *HYPER_BOUNDS], options={"maxiter": rounds, "ftol": 1e-8},
    )  # fmt: skip
    if not found.success:
        raise NoConvergenceError(
            f"The likelihood fit did not converge in {found.nit} rounds (SLSQP: {found.message}). "
            "Allow more rounds, or fit fewer parameters."
        )
    point, hyper = found.x[:count].clip(0, 1), found.x[count:]
    residuals, slopes = search.slopes(point)
    at_bound = np.isclose(hyper[:, None], HYPER_BOUNDS, atol=1e-3).any(axis=1)
    described = ", ".join(
        f"{name} {value:.3g}{' (at its bound)' * bool(bound)}"
        for name, value, bound in zip(HYPERPARAMETERS, np.exp(hyper), at_bound, strict=True)
    )
    return Fit(
        point,
        interval_about(point, spread_from(term.whitened(slopes, hyper))),
        [*trace, float(found.fun)],
        "Negative log likelihood for each observation",
        lambda cells, predicted: search.shifted(predicted, term.expected(cells, residuals, hyper)),
        figures={"error_term": dict(zip(HYPERPARAMETERS, np.exp(hyper).tolist(), strict=True))},
        notes=[f"The fitted error term has {described}."],
    )


def fit_least_squares(search: Search, rounds: int, progress: Progress) -> Fit:
    trace: list[float] = []

    def slopes(point: np.ndarray) -> np.ndarray:
        progress(len(trace), max(len(trace) + 5, 20), "Minimising the squared error")
        residuals, slopes = search.slopes(point)
        trace.append(float(np.sqrt(np.mean(residuals**2))))
        return slopes

    search.require_solved(search.start[None], search.residuals(search.start[None]))
    found = least_squares(
        lambda point: search.residuals(point[None])[0], search.start.clip(1e-3, 1 - 1e-3), slopes, (0, 1),
        ftol=1e-6, xtol=1e-10, gtol=1e-14, max_nfev=rounds,
    )  # fmt: skip
    if not found.success:
        raise NoConvergenceError(
            f"Least squares did not converge in {rounds} rounds. Allow more rounds, or fit fewer parameters."
        )
    return Fit(found.x, least_squares_interval(search, found.x), trace, "Root mean square residual")


def least_squares_interval(search: Search, point: np.ndarray) -> np.ndarray:
    """As if the residuals were independent."""
    residuals, slopes = search.slopes(point)
    freedom = len(residuals) - np.linalg.matrix_rank(slopes)
    noise = np.sqrt(residuals @ residuals / freedom) if freedom else np.exp(HYPER_START[1])
    return interval_about(point, spread_from(slopes / max(noise, LEAST_NOISE)))


def _layout(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Cells with no coordinates are taken to lie evenly along a line."""
    count = len(cells.observed)
    coordinates = np.linspace(-1.7, 1.7, count)[:, None] if cells.coordinates is None else cells.coordinates
    return coordinates, np.zeros(count, int) if cells.groups is None else cells.groups


def _kernel(squared_distances: np.ndarray, hyper: np.ndarray) -> np.ndarray:
    bias, _, length = np.exp(hyper)
    return bias**2 * np.exp(-squared_distances / (2 * length**2))


def _factor(block: _Block, hyper: np.ndarray) -> np.ndarray:
    noise = np.exp(2 * hyper[1]) * np.eye(len(block.cells))
    return cholesky(_kernel(block.squared_distances, hyper) + noise, lower=True)
