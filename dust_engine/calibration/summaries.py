"""Readings over time, boiled down to a few dozen numbers that mean the same for any model."""

from typing import NamedTuple

import numpy as np

LAGS = (1, 4, 24)
FEW_AGENTS = 4  # so few are each described alone as well
_TINY = 1e-12


class Readings(NamedTuple):
    values: np.ndarray  # [frame, slot, component]; NaN where nothing was read
    ids: np.ndarray | None = None  # [frame, slot], if slots change hands


def summarise(readings: Readings, levels: bool = True, alone: bool = False) -> dict[str, float]:
    """By name. NaN where there is nothing to go on. Without `levels`, only changes are described."""
    values = readings.values
    found: dict[str, float] = {}
    changes = {lag: _changes(readings, lag) for lag in LAGS if lag < len(values)}
    for lag, change in changes.items():
        sizes = _sizes(change)
        found |= _described(f"change over {lag} reading{'s' * (lag > 1)}", sizes, quantiles=True)
    found |= _described("change of the change", np.abs(_sizes(np.diff(changes[1], axis=0))))
    if not levels:
        return found
    read = ~np.isnan(values[:, :, 0])
    found["readings at a time"] = read.sum() / len(values)
    for component in range(values.shape[2]):
        found |= _described(f"component {component + 1} of a reading", values[:, :, component][read])
    if readings.ids is None and values.shape[1] > 1:
        first, steps = np.nan_to_num(values[:, :, 0]), np.nan_to_num(changes[1][:, :, 0])
        found["log spread of the total"] = np.log(first.sum(axis=1).std() + _TINY)
        found["log quartile range of the total"] = np.log(_quartile_range(first.sum(axis=1)) + _TINY)
        apart = (first - first.mean(axis=1, keepdims=True))[read]
        found["log quartile range about the mean of a time"] = np.log(_quartile_range(apart) + _TINY)
        found["log spread of the total's change"] = np.log(steps.sum(axis=1).std() + _TINY)
        for name, table in ("readings", first - first.mean(axis=0)), ("changes", steps):
            together = (table[:, 1:] * table[:, :-1]).sum() / ((table**2).sum() + _TINY)
            found[f"correlation of neighbours' {name}"] = together
    for slot in range(values.shape[1] if alone and 1 < values.shape[1] <= FEW_AGENTS else 0):
        found |= _described(f"agent {slot + 1}", values[read[:, slot], slot, 0])
        found |= _described(f"size of agent {slot + 1}'s change", np.abs(_sizes(changes[1][:, slot])))
    return found


def _changes(readings: Readings, lag: int) -> np.ndarray:
    changes = readings.values[lag:] - readings.values[:-lag]
    if readings.ids is not None:
        changes[readings.ids[lag:] != readings.ids[:-lag]] = np.nan
    return changes


def _sizes(changes: np.ndarray) -> np.ndarray:
    """Signed if a reading is one number, and lengths if it is several."""
    sizes = changes[..., 0] if changes.shape[-1] == 1 else np.sqrt(np.einsum("...c,...c", changes, changes))
    return sizes[~np.isnan(sizes)]


def _quartile_range(numbers: np.ndarray) -> float:
    ordered = np.sort(numbers)
    return ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4] if len(ordered) else np.nan


def _described(name: str, numbers: np.ndarray, quantiles: bool = False) -> dict[str, float]:
    if len(numbers) < 3:
        numbers = np.full(3, np.nan)
    found = {f"mean {name}": numbers.mean(), f"log spread of {name}": np.log(numbers.std() + _TINY)}
    if quantiles:
        ordered = np.sort(numbers)
        for percent in (10, 30, 50, 70, 90):
            found[f"{percent}th percentile of {name}"] = ordered[len(ordered) * percent // 100]
    return found
