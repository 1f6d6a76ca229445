"""A forecast's scores, and the same for the two forecasts that need no model."""

from typing import Any

import numpy as np

ROUNDING = 1e-9  # of the counts: a column that varies by less is constant


def scores(base: np.ndarray, observed: np.ndarray, runs: np.ndarray) -> dict[str, Any]:
    """Of the mean of `runs`, which is [run, tract] or [tract]. A score that is undefined is None."""
    runs = np.atleast_2d(runs)
    found = _point_scores(base, observed, runs.mean(axis=0)) | {"crps": None, "coverage90": None}
    rivals = {name: _point_scores(base, observed, one) for name, one in baselines(base, observed).items()}
    if len(runs) > 1:
        low, high = band(runs)
        found |= {
            "crps": crps(runs, observed),
            "coverage90": float(np.mean((low <= observed) & (observed <= high))),
        }
    for rival in rivals.values():
        rival["crps"] = rival["mae"] if len(runs) > 1 else None  # as it is for any single value
    return found | {"baselines": rivals}


def baselines(base: np.ndarray, observed: np.ndarray) -> dict[str, np.ndarray]:
    return {"no_change": base, "proportional": base * (observed.sum() / base.sum())}


def band(runs: np.ndarray) -> np.ndarray:
    """[2, tract] the central 90% of the runs."""
    return np.quantile(runs, [0.05, 0.95], axis=0)


def expected_coverage(runs: int) -> float:
    """About what `band` covers if the observation is one more run: few runs seldom reach the tails."""
    return 0.9 * (runs - 1) / (runs + 1)


def crps(runs: np.ndarray, observed: np.ndarray) -> float:
    """E|X − y| − E|X − X'| / 2, with the second term from the order of the runs and not from every pair."""
    count = len(runs)
    weights = (2 * np.arange(count) - count + 1) / count**2
    return float(np.abs(runs - observed).mean() - (weights @ np.sort(runs, axis=0)).mean())


def is_constant(values: np.ndarray, levels: np.ndarray) -> bool:
    return bool(np.ptp(values) <= ROUNDING * np.abs(levels).max())


def declining(base: np.ndarray, later: np.ndarray) -> float:
    return float(np.mean(later < base * (1 - ROUNDING)))


def _point_scores(base: np.ndarray, observed: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    errors = predicted - observed

    def correlation(start: np.ndarray | float) -> float | None:
        if is_constant(predicted - start, predicted) or is_constant(observed - start, observed):
            return None
        return float(np.corrcoef(predicted - start, observed - start)[0, 1])

    return {
        "level_r": correlation(0),
        "change_r": correlation(base),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.abs(errors).mean()),
        "bias": float(errors.mean()),
        "declining": declining(base, predicted),
    }
