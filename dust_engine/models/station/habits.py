"""Who goes where, and how fast: learnt from the real people seen so far."""

import numpy as np
from scipy.spatial import KDTree

REMEMBERED = 4_000  # the latest strides
NEAREST = 32
CHANGES_ASSUMED = 20  # how many strides the first guess at restlessness is worth
# Seconds: long enough to outweigh noise, and short enough to be straight.
SHORTEST_STRIDE, LONGEST_STRIDE = 1.0, 6.0
NEIGHBOURHOOD = 0.12  # of the hall's side
# Near a door, those leaving walk against those coming in. So a later stride counts as this many
# neighbourhoods further from a newcomer than a first one.
LATER_STRIDE_DISTANCE = 3.0
UNSEEN = 0.003  # the weight of doing what no one has done, where a stride on the spot has 1


class Habits:
    """Strides between two readings of one person: where each began, and its velocity."""

    def __init__(self, side: float, restlessness: float) -> None:
        self.restlessness = restlessness  # the mean change of velocity between strides, per root second
        self._changes_seen = CHANGES_ASSUMED
        self._scale = 1 / (NEIGHBOURHOOD * side)
        self._starts = np.empty((0, 6))  # [slot, (x, y, later, seconds, vx, vy)] as each current stride began
        self._strides = np.empty((0, 5))  # [stride, (x, y, later, vx, vy)]
        self._tree: KDTree | None = None

    def begin(self, slots: np.ndarray, places: np.ndarray, seconds: float) -> None:
        if len(slots) and (extra := slots.max() + 1 - len(self._starts)) > 0:
            self._starts = np.pad(self._starts, ((0, extra), (0, 0)))
        self._starts[slots, :2], self._starts[slots, 2:] = places, (False, seconds, 0, 0)

    def learn(self, slots: np.ndarray, places: np.ndarray, seconds: float) -> None:
        starts = self._starts[slots]
        durations = seconds - starts[:, 3]
        ended = durations >= SHORTEST_STRIDE - 1e-6
        if not ended.any():
            return
        slots, places, starts, durations = slots[ended], places[ended], starts[ended], durations[ended]
        velocities = (places - starts[:, :2]) / durations[:, None]
        self._starts[slots, :2], self._starts[slots, 2:4] = places, (True, seconds)
        self._starts[slots, 4:] = velocities

        straight = durations <= LONGEST_STRIDE
        strides = np.hstack([starts[:, :3], velocities])[straight]
        self._strides, self._tree = np.vstack([self._strides, strides])[-REMEMBERED:], None
        changes = (np.linalg.norm(velocities - starts[:, 4:], axis=1) / durations**0.5)[starts[:, 2] > 0]
        self._changes_seen = min(self._changes_seen, REMEMBERED) + len(changes)
        self.restlessness += (changes - self.restlessness).sum() / self._changes_seen

    def sample(
        self, slots: np.ndarray, places: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which of these copies of people get a velocity, and that of a stride near each.

        Copies of one person come together. Where few strides are near, fewer copies get one.
        """
        if not len(self._strides) or not len(slots):
            return np.zeros(len(slots), bool), np.empty((0, 2))
        scales = (self._scale, self._scale, LATER_STRIDE_DISTANCE)
        self._tree = self._tree or KDTree(self._strides[:, :3] * scales)
        _, first, person, copies = np.unique(slots, True, True, True)
        centres = np.column_stack([places[first], self._starts[slots[first], 2]]) * scales
        distances, nearest = self._tree.query(centres, range(1, min(NEAREST, len(self._strides)) + 1))
        edges = np.cumsum(1 / (1 + distances**2) ** 3, axis=1)
        # Evenly spaced draws keep the mean of a person's copies close to the mean of the strides.
        draws = (
            (np.arange(len(slots)) - first[person]) / copies[person] + rng.random(len(first))[person]
        ) % 1
        picks = (edges[person] < (draws * (edges[person, -1] + UNSEEN))[:, None]).sum(axis=1)
        chosen = picks < edges.shape[1]
        return chosen, self._strides[nearest[person[chosen], picks[chosen]], 3:]
