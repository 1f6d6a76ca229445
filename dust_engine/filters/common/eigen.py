"""Eigenvectors of many symmetric matrices at once."""

import math

import numpy as np

from dust_engine.compiled import inline, summing_kernel

LARGEST_FOR_JACOBI = 16
MOST_SWEEPS = 30


def decompose(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `numpy.linalg.eigh` for [matrix, row, column], in no order, and faster when they are small."""
    count, size, _ = matrices.shape
    if size > LARGEST_FOR_JACOBI or count < 2 * size:
        return np.linalg.eigh(matrices)
    lanes, vectors = matrices.transpose(1, 2, 0).copy(), np.zeros((size, size, count))
    _jacobi(lanes, vectors)
    return lanes.diagonal(), np.ascontiguousarray(vectors.T)


@summing_kernel
def _jacobi(a: np.ndarray, vectors: np.ndarray) -> None:
    """Rotate away each off-diagonal entry in turn. The matrices are the last axis, and go in lockstep."""
    size, _, count = a.shape
    cosines, sines = np.empty(count), np.empty(count)
    for p in range(size):
        for i in range(count):
            vectors[p, p, i] = 1
    for _ in range(MOST_SWEEPS):
        unsettled = 0
        for p in range(size):
            for q in range(p + 1, size):
                for i in range(count):
                    off, gap = a[p, q, i], a[q, q, i] - a[p, p, i]
                    # Convergence is quadratic, so a sweep that starts this close is the last.
                    unsettled += off * off > 1e-12 * (1 + abs(a[p, p, i])) * (1 + abs(a[q, q, i]))
                    tangent = 2 * off / math.copysign(abs(gap) + math.sqrt(gap**2 + 4 * off**2) + 1e-100, gap)
                    cosines[i] = 1 / math.sqrt(1 + tangent**2)
                    sines[i] = tangent * cosines[i]
                for k in range(size):
                    _turn(a[p, k], a[q, k], cosines, sines)
                    _turn(vectors[p, k], vectors[q, k], cosines, sines)
                for k in range(size):
                    _turn(a[k, p], a[k, q], cosines, sines)
        if not unsettled:
            return


@inline
def _turn(first: np.ndarray, second: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> None:
    for i in range(len(first)):
        first[i], second[i] = (
            cosines[i] * first[i] - sines[i] * second[i],
            sines[i] * first[i] + cosines[i] * second[i],
        )
