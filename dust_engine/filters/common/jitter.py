"""Noise that keeps copies of one member from staying identical (Musso, Oudjane and Le Gland 2001)."""

import numpy as np

from dust_engine.state import State

MOST_DIRECTIONS = 128


def resample_with_jitter(
    state: State, weights: np.ndarray, parents: np.ndarray, strength: float, rng: np.random.Generator
) -> None:
    """Copy the parents, and move each duplicate by strength × N^(−1/(d+4)) × the covariance's root."""
    duplicates = (parents != np.arange(state.members)).nonzero()[0]
    if not strength or not len(duplicates):
        state.keep_members(parents)
        return
    numbers = state.continuous_numbers()
    varying = (numbers != numbers[:, :1]).any(axis=1).nonzero()[0]
    root = covariance_root(numbers[varying], weights)
    bandwidth = strength * state.members ** (-1 / (len(varying) + 4))
    noise = (bandwidth * root) @ rng.standard_normal((root.shape[1], len(duplicates)))
    state.keep_members(parents)
    numbers = np.take(numbers, parents, axis=1)
    numbers[varying[:, None], duplicates] += noise
    state.set_continuous_numbers(numbers)


def nudge(state: State, mean: np.ndarray, root: np.ndarray, width: float, rng: np.random.Generator) -> None:
    """Move every member a little, in a way that leaves the Gaussian with this mean and root as it is.

    Shrinking towards the mean makes room for the noise (Liu and West 2001).
    """
    noise = (width * root) @ rng.standard_normal((root.shape[1], state.members))
    state.set_continuous_numbers(mean + np.sqrt(1 - width**2) * (state.continuous_numbers() - mean) + noise)


def covariance_root(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """R with R Rᵀ the weighted covariance, in few enough columns to be cheap."""
    # With all the weight on one member, the unbiased covariance would be 0/0.
    weights = (1 - 1e-6) * weights + 1e-6 / len(weights)
    anomalies = (numbers - (numbers @ weights)[:, None]) * np.sqrt(
        weights / max(1 - weights @ weights, 1e-12)
    )
    if len(numbers) < min(len(weights), MOST_DIRECTIONS):
        variances, directions = np.linalg.eigh(anomalies @ anomalies.T)
        return directions * np.sqrt(np.maximum(variances, 0))
    heaviest = anomalies[:, np.argsort(-weights, kind="stable")[:MOST_DIRECTIONS]]
    kept = np.linalg.norm(heaviest, axis=1)
    return heaviest * (np.linalg.norm(anomalies, axis=1) / np.maximum(kept, 1e-300))[:, None]
