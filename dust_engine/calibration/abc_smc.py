"""ABC-SMC: a posterior for a model that can only be simulated, from a uniform prior on the ranges.

Each round proposes parameters near the last round's posterior, simulates them, and keeps the runs nearest the
data, so the tolerance shrinks. Every round's runs are reused, weighted by the prior over the mixture of all
proposals. What tolerance is left is taken out by regression (Beaumont, Zhang and Balding 2002).
"""

import numpy as np
from scipy.stats import gaussian_kde, qmc

from dust_engine.analysis import Progress
from dust_engine.calibration.problem import NoConvergenceError
from dust_engine.calibration.search import Fit, Search
from dust_engine.calibration.simulations import Simulations, mismatch_notes

LEAST_ROUNDS = 3


def fit_abc(search: Search, population: int, rounds: int, seed: int, progress: Progress) -> Fit:
    runs = Simulations(search, seed, progress)
    points = qmc.LatinHypercube(len(search), rng=runs.rng).random(population)
    proposals: list[tuple[gaussian_kde, float]] = []
    trace, before = [], None
    for round_ in range(1, rounds + 1):
        runs.run(points, f"Simulating, round {round_}")
        nearness = runs.nearness()
        kept = np.argsort(nearness.distances)[: len(runs.points) // 3][: 2 * population]
        density = 1 + sum(proposal(runs.points[kept].T) / inside for proposal, inside in proposals)
        weights = np.ones(len(kept)) / density
        weights = np.minimum(weights, weights.mean() * np.sqrt(len(kept)))  # no one run may take over
        weights /= weights.sum()
        draws = _adjusted(runs.points[kept], nearness.offsets[kept], weights)
        mean = weights @ draws
        spread = np.maximum(np.sqrt(weights @ (draws - mean) ** 2), 1e-3)
        trace.append(float(spread.mean()))
        if before and round_ >= LEAST_ROUNDS and _settled(mean, spread, *before):
            interval = np.quantile(draws, (0.05, 0.95), axis=0, weights=weights, method="inverted_cdf")
            return Fit(
                mean, interval, trace, "Posterior spread, as a share of the range",
                posterior=(draws, weights), figures={"effective_draws": float(1 / (weights @ weights))},
                notes=mismatch_notes(nearness),
            )  # fmt: skip
        before = mean, spread
        # Draws that are clipped to one bound would have no width.
        blurred = draws + 0.002 * runs.rng.standard_normal(draws.shape)
        proposal = gaussian_kde(blurred.T, 1.0, weights)
        tried = proposal.resample(200 * population, runs.rng).T
        inside = ((tried >= 0) & (tried <= 1)).all(axis=1)
        proposals.append((proposal, float(inside.mean())))
        points = tried[inside][:population]
    raise NoConvergenceError(
        f"ABC-SMC did not converge: its posterior was still moving after {rounds} rounds. "
        "Allow more rounds or a larger population, or fit fewer parameters."
    )


def _adjusted(points: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Where each run's parameters would have been, had its summaries been the data's."""
    root = np.sqrt(weights)[:, None]
    slopes = np.linalg.lstsq(root * (offsets - weights @ offsets), root * (points - weights @ points))[0]
    return np.clip(points - offsets @ slopes, 0, 1)


def _settled(mean: np.ndarray, spread: np.ndarray, mean_before: np.ndarray, before: np.ndarray) -> bool:
    return bool((np.abs(mean - mean_before) < 0.5 * spread + 0.002).all() and (spread > 0.75 * before).all())
