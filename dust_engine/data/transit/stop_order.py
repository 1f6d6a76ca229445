"""An order of travel for stops that are listed by id or by name."""

import numpy as np

# A list whose path is this many times a short path's length is not in the order of travel. An
# out-and-back list comes to 2.
ZIGZAG = 2.5


def travel_order(degrees: np.ndarray) -> np.ndarray | None:
    """A short path through [stop, (longitude, latitude)], or None if the list's own order is believable."""
    points = degrees * [np.cos(np.radians(degrees[0, 1])), 1]
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    # From the two stops that are furthest apart, put each other stop where it adds least.
    path = [int(end) for end in np.unravel_index(gaps.argmax(), gaps.shape)]
    for stop in np.argsort(gaps[path[0]], kind="stable").tolist():
        if stop not in path:
            detours = gaps[stop, path[:-1]] + gaps[stop, path[1:]] - gaps[path[:-1], path[1:]]
            path.insert(int(detours.argmin()) + 1, stop)
    as_listed = np.trace(gaps, offset=1)
    return np.array(path) if as_listed > ZIGZAG * gaps[path[:-1], path[1:]].sum() else None
