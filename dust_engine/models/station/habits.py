"""Who goes where, and how fast: learnt from the real people seen so far."""

import numpy as np
from scipy.spatial import KDTree

REMEMBERED = 4_000  # the latest strides
NEAREST = 12
SHORTEST_STRIDE, LONGEST_STRIDE = (
    1.0,
    6.0,
)  # seconds: long enough to outweigh noise, short enough to be straight


class Habits:
    """Strides between two readings of one person: where each began, and its velocity."""

    def __init__(self) -> None:
        self._starts = np.empty((0, 3))  # [slot, (x, y, seconds)] where each current stride began
        self._strides = np.empty((0, 4))  # [stride, (x, y, vx, vy)]
        self._tree: KDTree | None = None

    def begin(self, slots: np.ndarray, places: np.ndarray, seconds: float) -> None:
        if len(slots) and (extra := slots.max() + 1 - len(self._starts)) > 0:
            self._starts = np.pad(self._starts, ((0, extra), (0, 0)))
        self._starts[slots, :2], self._starts[slots, 2] = places, seconds

    def learn(self, slots: np.ndarray, places: np.ndarray, seconds: float) -> None:
        starts = self._starts[slots]
        durations = seconds - starts[:, 2]
        ended = durations >= SHORTEST_STRIDE - 1e-6
        kept = ended & (durations <= LONGEST_STRIDE)
        if kept.any():
            velocities = (places[kept] - starts[kept, :2]) / durations[kept, None]
            self._strides = np.vstack([self._strides, np.hstack([starts[kept, :2], velocities])])[
                -REMEMBERED:
            ]
            self._tree = None
        self.begin(slots[ended], places[ended], seconds)

    def sample(self, places: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Which places get a velocity, and that of a stride near each. Few strides speak for few places."""
        known = len(self._strides)
        chosen = rng.random(len(places)) < known / (known + NEAREST)
        if not chosen.any():
            return chosen, np.empty((0, 2))
        self._tree = self._tree or KDTree(self._strides[:, :2])
        count = min(NEAREST, known)
        nearest = self._tree.query(places[chosen], list(range(1, count + 1)))[1]
        picked = nearest[np.arange(len(nearest)), rng.integers(count, size=len(nearest))]
        return chosen, self._strides[picked, 2:]
