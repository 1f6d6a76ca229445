"""Pairing two sets of points, at a cost that grows with the points and not with their pairs."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

# Past this many rivals within reach, the nearest stand for them all.
MOST_CANDIDATES = 48


def candidates(points: np.ndarray, others: np.ndarray, count: int, reach: float = np.inf) -> tuple:
    """[pair] point, [pair] other and [pair] distance, for each point's nearest others."""
    distances, nearest = KDTree(others).query(points, range(1, count + 1), distance_upper_bound=reach)
    rows, ranks = np.isfinite(distances).nonzero()
    return rows, nearest[rows, ranks], distances[rows, ranks]


def best_pairs(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Which of these pairs to take for the greatest total gain, with no row or column used twice."""
    worthwhile = (gains > 0).nonzero()[0]
    if not len(worthwhile):
        return worthwhile
    rows, columns, gains = rows[worthwhile], columns[worthwhile], gains[worthwhile]
    height, width, ceiling = rows.max() + 1, columns.max() + 1, gains.max() + 1
    # Each row may also go unpaired, to a column of its own. Whole costs keep the solver from cycling.
    alone = np.arange(height)
    costs = np.round(np.concatenate([1 - gains / ceiling, np.ones(height)]) * 1e6) + 1
    graph = coo_array((costs, (np.concatenate([rows, alone]), np.concatenate([columns, width + alone]))))
    partners = min_weight_full_bipartite_matching(graph.tocsr())[1]
    return worthwhile[partners[rows] == columns]


def ospa(points: np.ndarray, others: np.ndarray, cutoff: float) -> float:
    """The mean distance between best-matched points (Schuhmacher, Vo and Vo 2008, of order 1).

    A point with no match within the cutoff counts as that far off.
    """
    if not len(points) or not len(others):
        return cutoff if len(points) or len(others) else 0.0
    rows, columns, distances = candidates(points, others, MOST_CANDIDATES, cutoff)
    gains = cutoff - distances
    return float(cutoff - gains[best_pairs(rows, columns, gains)].sum() / max(len(points), len(others)))
