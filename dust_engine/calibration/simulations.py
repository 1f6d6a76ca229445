"""The runs of a stochastic model so far, and how near each one's summaries are to the data's.

Summaries are many, correlated and mostly uninformative. So distance is measured between the parameters that
a regression reads from them (semi-automatic ABC: Fearnhead and Prangle 2012), fitted anew in each round.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from scipy.stats import chi2

from dust_engine.analysis import Progress
from dust_engine.calibration.search import Search, spread_from
from dust_engine.errors import InputError
from dust_engine.randomness import generator

BATCH = 10
TRAINING = 400  # the latest runs teach the regression, since they lie nearest the answer
MOST_PARAMETERS = 12


class Nearness(NamedTuple):
    offsets: np.ndarray  # [run, chosen] what the regression reads from each run, less from the data
    distances: np.ndarray  # [run]
    spread: np.ndarray  # [chosen] how well data like these can fix each parameter
    unmatched: list[str]  # summaries of the data that no parameters reproduce, the worst first


class Simulations:
    def __init__(self, search: Search, seed: int, progress: Progress) -> None:
        if len(search) > MOST_PARAMETERS:
            raise InputError(
                f"{len(search)} parameters is past the limit of {MOST_PARAMETERS} for a stochastic model. "
                "Screen them, and name the few that matter."
            )
        self.search, self.rng, self._progress = search, generator(seed, "simulations"), progress
        self.points = np.empty((0, len(search)))
        self._summaries = np.empty((0, search.used.sum()))
        self._jitter = self._summaries.copy()
        self._imperfect = search.problem.from_files  # as any model of real data is

    def run(self, points: np.ndarray, doing: str) -> np.ndarray:
        """[set] which had a result. Only those are kept."""
        search, batches = self.search, []
        assert search.cells.simulate
        for first in range(0, len(points), BATCH):
            self._progress(first, len(points), doing)
            values = search.values(points[first : first + BATCH])
            batches.append(search.cells.simulate(values, self.rng.integers(2**62, size=len(values))))
        search.runs += len(points)
        summaries = np.concatenate(batches)[:, search.used]
        solved = np.isfinite(summaries).all(axis=1)
        if solved.mean() < 0.5:
            search.require_solved(points, summaries)
        self.points = np.vstack([self.points, points[solved]])
        self._summaries = np.vstack([self._summaries, summaries[solved]])
        self._jitter = np.vstack([self._jitter, self.rng.standard_normal(summaries[solved].shape)])
        return solved

    def nearness(self) -> Nearness:
        cells, taught = self.search.cells, slice(-TRAINING, None)
        centre, scale = self._summaries[taught].mean(axis=0), self._summaries[taught].std(axis=0)
        if not (varies := scale > 1e-9 * np.abs(centre)).any():
            raise InputError("No reading depends on these parameters, so there is nothing to fit.")
        summaries = ((self._summaries - centre)[:, varies]) / scale[varies]
        observed = (cells.observed[self.search.used] - centre)[varies] / scale[varies]
        points = self.points[taught] - self.points[taught].mean(axis=0)

        slopes = np.linalg.lstsq(points, summaries[taught])[0].T
        noise = np.atleast_2d(np.cov((summaries[taught] - points @ slopes.T).T)) + 1e-8 * np.eye(len(slopes))
        line = _Line(slopes, self.points[taught].mean(axis=0))
        self._imperfect |= line.implausible(observed, noise)
        misses = slack = np.zeros(len(observed))
        if self._imperfect:
            # The regression would lean on relations between summaries that hold in the model alone, and
            # be sure of a wrong answer. So aim at the nearest summaries that the model can give, and
            # blur each by as much as it misses.
            misses = line.robust_misses(observed, np.diag(noise))
            observed, slack = observed - misses, misses**2 + np.diag(noise)

        design = summaries[taught]
        solver = np.linalg.solve(design.T @ design + len(design) * np.diag(slack + 1e-9), design.T)
        weights = solver @ points
        read = (summaries + np.sqrt(slack) * self._jitter[:, varies]) @ weights
        # Leave each teaching run out of its own reading, or it would seem nearer its parameters than it is.
        leverage = np.minimum(np.einsum("rs,sr->r", design, solver), 0.9)[:, None]
        read[taught] = (read[taught] - leverage * points) / (1 - leverage)
        offsets = read - observed @ weights
        distances = np.linalg.norm(offsets / np.maximum((read[taught] - points).std(axis=0), 1e-9), axis=1)

        whitened = np.linalg.solve(np.linalg.cholesky(noise + np.diag(slack)), slopes)
        names = np.array(cells.names)[self.search.used][varies]
        sizes = np.abs(misses) / np.sqrt(np.diag(noise))
        unmatched = [str(names[i]) for i in np.argsort(-sizes) if sizes[i] > 4]
        return Nearness(offsets, distances, spread_from(_beyond_chance(whitened, points)), unmatched)


def _beyond_chance(whitened_slopes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Slopes less what a regression on pure noise would have found."""
    chance = len(whitened_slopes) * np.linalg.pinv(points.T @ points)
    sizes, directions = np.linalg.eigh(whitened_slopes.T @ whitened_slopes - 1.5 * chance)
    return (directions * np.sqrt(np.maximum(sizes, 0))).T


class _Line(NamedTuple):
    """Summaries as a linear function of the parameters."""

    slopes: np.ndarray  # [summary, chosen]
    origin: np.ndarray  # [chosen]

    def misses(self, observed: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """[summary] what the best parameters within their ranges leave unexplained."""
        whiten, count = np.linalg.inv(np.linalg.cholesky(covariance)), len(self.origin)
        design, wanted = (
            np.vstack([whiten @ self.slopes, np.eye(count)]),
            np.pad(whiten @ observed, (0, count)),
        )
        return observed - self.slopes @ lsq_linear(design, wanted, (-self.origin, 1 - self.origin), "bvls").x

    def implausible(self, observed: np.ndarray, noise: np.ndarray) -> bool:
        """Whether the data are further from every run than chance allows, with a margin for heavy tails."""
        misses = self.misses(observed, noise)
        return bool(misses @ np.linalg.solve(noise, misses) > 1.5 * chi2.ppf(0.999, len(observed)))

    def robust_misses(self, observed: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """After a fit that gives little weight to the worst."""
        misses = np.zeros(len(observed))
        for _ in range(5):
            misses = self.misses(observed, np.diag(4 * variances + misses**2))
        return misses


def mismatch_notes(nearness: Nearness) -> list[str]:
    if not nearness.unmatched:
        return []
    return [
        f"No values of these parameters reproduce {len(nearness.unmatched)} of the data's summaries, which "
        f"were given less weight. The furthest off: {'; '.join(nearness.unmatched[:3])}."
    ]
