"""The cross-entropy method: draw parameters from a normal, refit the normal to the best few, and repeat."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import qmc, truncnorm

from dust_engine.analysis import Progress
from dust_engine.calibration.likelihood import least_squares_interval
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.calibration.search import Fit, Search, interval_about
from dust_engine.calibration.simulations import Simulations, mismatch_notes
from dust_engine.randomness import generator

ELITE = 0.2
SMOOTHING = 0.7  # the new spread's share; the rest guards against closing in too soon
STALLED = 0.002  # a typical candidate's error this near the best ever, as a share, leaves nothing to gain
PROBES = np.linspace(0, 1, 7)
BLOCKS = 20


class Population:
    """Iterate it for each round's [candidate, input] points, and `learn` their losses before the next."""

    def __init__(self, inputs: int, size: int, rounds: int, rng: np.random.Generator) -> None:
        self._size, self._rounds, self._rng = size, rounds, rng
        self.mean, self.spread = np.full(inputs, 0.5), np.full(inputs, 12**-0.5)
        self.moved = np.full(inputs, np.inf)

    def __iter__(self) -> Iterator[np.ndarray]:
        for round_ in range(self._rounds):
            even = qmc.LatinHypercube(len(self.mean), rng=self._rng).random(self._size)
            ends = (-self.mean / self.spread, (1 - self.mean) / self.spread)
            yield truncnorm.ppf(even, *ends, self.mean, self.spread) if round_ else even

    def learn(self, points: np.ndarray, losses: np.ndarray) -> None:
        elite = points[np.argsort(losses)[: max(round(ELITE * len(points)), 3)]]
        # Measured from the old mean, the spread stays wide for as long as the mean is travelling.
        spread = np.sqrt(((elite - self.mean) ** 2).mean(axis=0))
        self.moved, self.mean = np.abs(elite.mean(axis=0) - self.mean), elite.mean(axis=0)
        self.spread = np.maximum(SMOOTHING * spread + (1 - SMOOTHING) * self.spread, 1e-6)

    def unfinished(self) -> NoConvergenceError:
        return NoConvergenceError(
            f"The cross-entropy method did not converge in {self._rounds} rounds. "
            "Allow more rounds or a larger population, or fit fewer parameters."
        )


def fit_cross_entropy(search: Search, size: int, rounds: int, seed: int, progress: Progress) -> Fit:
    if search.cells.simulate:
        return _fit_summaries(search, size, rounds, seed, progress)
    point, trace = minimise(search, size, rounds, seed, progress)
    smooth = "least-squares" in search.problem.methods
    interval = least_squares_interval(search, point) if smooth else _probed_interval(search, point, progress)
    return Fit(point, interval, trace, "Root mean square residual of a typical candidate")


def minimise(
    search: Search, size: int, rounds: int, seed: int, progress: Progress, stalled: float = STALLED
) -> tuple[np.ndarray, list[float]]:
    """The point of least squared residuals, and each round's median error."""
    population, best, trace = Population(len(search), size, rounds, generator(seed, "candidates")), np.inf, []
    batch = 1 if size < 50 else 50  # a small population is one whose runs are slow
    for round_, points in enumerate(population, 1):
        errors = np.empty(size)
        for first in range(0, size, batch):
            progress(first, size, f"Trying candidates, round {round_}")
            residuals = search.residuals(points[first : first + batch])
            errors[first : first + batch] = np.sqrt(np.mean(residuals**2, axis=1))
        if np.isfinite(errors).mean() < ELITE:
            search.require_solved(points, errors)
        population.learn(points, errors)
        best = min(best, np.nanmin(errors))
        trace.append(float(np.nanmedian(errors)))
        # Where runs are rough, the best is a lucky one, and the typical candidate merely stops improving.
        level = round_ > 4 and trace[-1] > (1 - stalled) * trace[-4]
        if level or trace[-1] <= (1 + stalled) * best or population.spread.max() < 1e-3:
            return population.mean, trace
    raise population.unfinished()


def _fit_summaries(search: Search, size: int, rounds: int, seed: int, progress: Progress) -> Fit:
    """It stops once the mean moves by much less than the data could tell."""
    runs, trace = Simulations(search, seed, progress), []
    population = Population(len(search), size, rounds, runs.rng)
    for round_, points in enumerate(population, 1):
        solved = runs.run(points, f"Simulating, round {round_}")
        nearness = runs.nearness()
        population.learn(points[solved], nearness.distances[-solved.sum() :])
        trace.append(float(population.spread.mean()))
        if round_ > 3 and (population.moved < 0.5 * nearness.spread).all():
            interval = interval_about(population.mean, nearness.spread)
            title = "Spread of the candidates, as a share of the range"
            return Fit(population.mean, interval, trace, title, notes=mismatch_notes(nearness))
        # Any closer together, and the regression could not tell the parameters' effects from chance.
        population.spread = np.maximum(population.spread, np.minimum(nearness.spread, 0.3))
    raise population.unfinished()


def _probed_interval(search: Search, point: np.ndarray, progress: Progress) -> np.ndarray:
    """How far each parameter can move, alone, before the error is worse in too many stretches for chance."""

    def by_block(at: np.ndarray) -> np.ndarray:
        squares = search.residuals(at[None])[0] ** 2
        return np.array([block.sum() for block in np.array_split(squares, min(BLOCKS, len(squares)))])

    fitted, interval = by_block(point), np.outer((0.0, 1.0), np.ones(len(search)))
    for index, own in enumerate(point):
        progress(index, len(point), "Checking what the data pin down")
        for side, probes in enumerate((PROBES[own > PROBES][::-1], PROBES[own < PROBES])):
            for probe in probes:
                worse = by_block(np.where(np.arange(len(point)) == index, probe, point)) - fitted
                if not worse.mean() <= 1.73 * worse.std() / np.sqrt(max(len(worse) - 1, 1)):
                    interval[side, index] = probe
                    break
    return interval
