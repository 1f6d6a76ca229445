"""Which readings bear on which agent, and how much."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

HALF_WIDTH = 1.82  # radii; at one radius the taper is then e^(−1/2), like a Gaussian's
MOST_NEARBY = 128


class Nearby(NamedTuple):
    agents: np.ndarray  # [agent] those with any reading in range
    readings: np.ndarray  # [agent, rank] the nearest readings
    tapers: np.ndarray  # [agent, rank] from 1 at the reading's place to 0 out of range


def gaspari_cohn(distances: np.ndarray) -> np.ndarray:
    """A bell that reaches zero at a distance of 2 (Gaspari and Cohn 1999, equation 4.10)."""
    near, far = np.minimum(distances, 1), np.clip(distances, 1, 2)
    inner = 1 + near**2 * (-5 / 3 + near * (5 / 8 + near * (1 / 2 - near / 4)))
    outer = (2 - far) ** 4 * (far**2 + 2 * far - 1 / 2) / (12 * far)
    return np.where(distances < 1, inner, outer)


def nearby_readings(
    places: np.ndarray, centres: np.ndarray, radii: np.ndarray, period: float | None
) -> Nearby:
    """For agents at [agent, axis] places, and readings with [reading, axis] centres and [reading] radii."""
    arrays = (np.asarray(array, float).tobytes() for array in (places, centres, radii))
    return _nearby(*arrays, places.shape[1], period)


@lru_cache(maxsize=4)  # on a fixed grid the answer is the same at every update
def _nearby(
    place_bytes: bytes, centre_bytes: bytes, radius_bytes: bytes, axes: int, period: float | None
) -> Nearby:
    places, centres = (np.frombuffer(data).reshape(-1, axes) for data in (place_bytes, centre_bytes))
    widths = HALF_WIDTH * np.maximum(np.frombuffer(radius_bytes), 1e-9)
    tree, farthest = KDTree(centres, boxsize=period), 2 * widths.max()
    ranks = np.arange(1, min(len(centres), MOST_NEARBY) + 1)
    distances, readings = tree.query(places, ranks, distance_upper_bound=farthest)
    needed = np.isfinite(distances).any(axis=0)
    readings = np.minimum(readings[:, needed], len(centres) - 1)
    tapers = gaspari_cohn(distances[:, needed] / widths[readings])
    agents = np.flatnonzero(tapers.any(axis=1))
    return Nearby(agents, readings[agents], tapers[agents])
