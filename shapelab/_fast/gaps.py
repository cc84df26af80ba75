"""The compiled twin of `kendall.preshapes.least_gap`, for the candidates of a large tree.

Their rows lie anywhere in memory. Here the next query's are fetched while this one's are measured.
"""

import math
from typing import Any

import numpy as np

from .compiler import inlined, kernel
from .simd import prefetch

LINE = 8  # coordinates in a line of the cache


def least_gaps(queries: np.ndarray, rows: np.ndarray, positions: np.ndarray, near: float) -> np.ndarray:
    """The gap from each complex query to the rows at its positions. It is infinite where a position is −1."""
    gaps = np.empty(positions.shape)
    _fill(queries.view(float), (1j * queries).view(float), rows.view(float), positions, near, gaps)
    return gaps


@inlined
def _least_gap(A: np.ndarray, iA: np.ndarray, B: np.ndarray, near: float) -> float:
    """In real coordinates, the fit has the parts A·B and iA·B, and A turned onto B is a sum of A and iA."""
    along = across = 0.0
    for j in range(len(B)):
        along += A[j] * B[j]
        across += iA[j] * B[j]
    fit = math.sqrt(along**2 + across**2)
    square = 2 - 2 * fit
    if square < near**2:
        square = 0.0
        for j in range(len(B)):
            square += (B[j] - along / fit * A[j] - across / fit * iA[j]) ** 2
    return math.sqrt(square)


@kernel
def _fill(queries: Any, turned: Any, rows: Any, positions: Any, near: float, gaps: Any) -> None:
    for q in range(len(queries)):
        for i, position in enumerate(positions[q]):
            coming = rows[positions[min(q + 1, len(queries) - 1), i]]
            for j in range(0, len(coming), LINE):
                prefetch(coming, j)
            gaps[q, i] = _least_gap(queries[q], turned[q], rows[position], near) if position >= 0 else np.inf
