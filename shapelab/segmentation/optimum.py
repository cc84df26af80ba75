"""The closed path of least cost through a table, by dynamic programming."""

from typing import Any

import numpy as np

from .. import options
from ..compiled import inlined, kernel
from ..simd import lesser, load, spread, store

LANES = 40  # places whose totals are found at once


@inlined
def _sweep(costs: Any, stiffness: Any, start: int, totals: Any, squares: Any) -> float:
    """The least cost of a path from place `start` of row 0 round to itself; with start −1, of any open one."""
    m, places = costs.shape
    for b in range(places):
        totals[0, b] = 0.0 if start < 0 or b == start else np.inf
    for i in range(1, m + 1):
        for first in range(0, places, LANES):
            least = spread(np.inf, LANES)
            for a in range(places):
                jumps = spread(stiffness[i - 1], LANES) * load(squares[a], first, LANES)
                least = lesser(least, spread(totals[i - 1, a], LANES) + jumps)
            store(totals[i], first, least)
        for b in range(places):
            totals[i, b] += costs[i % m, b]
    return totals[m, start]


@kernel
def _solve(costs: Any, stiffness: Any, totals: Any, squares: Any, bounds: Any, path: Any) -> float:
    # The best open path that ends at a place bounds the closed ones through it, so few starts need a sweep.
    _sweep(costs, stiffness, -1, totals, squares)
    for b in range(len(bounds)):
        bounds[b] = totals[-1, b]
    best = np.inf
    while True:
        start = 0
        for b in range(len(bounds)):
            start = b if bounds[b] < bounds[start] else start
        if not bounds[start] < best:
            return best
        total, bounds[start] = _sweep(costs, stiffness, start, totals, squares), np.inf
        if total < best:
            best, b = total, start
            for i in range(len(path) - 1, -1, -1):  # go back by the steps that gave each total
                least = np.inf
                for a in range(len(bounds)):
                    if totals[i, a] + stiffness[i] * squares[a, b] < least:
                        least, path[i] = totals[i, a] + stiffness[i] * squares[a, b], a
                b = path[i]


def optimal_path(costs: Any, stiffness: Any) -> tuple[np.ndarray, float]:
    """The places p that minimise Σ costs[i, p[i]] + stiffness[i] · (p[i] − p[i + 1])², round a closed loop.

    An infinite cost forbids a place. Returns the places and their total.

    >>> optimal_path([[0, 9], [1, 0], [0, 9]], 1.0)[0].tolist()
    [0, 0, 0]
    """
    table = np.array(costs, float, order="C")
    if table.ndim != 2 or not table.size or not (table > -np.inf).all() or np.isinf(table).all(axis=1).any():
        raise ValueError("costs must be a table without NaN, with a finite cost in every row")
    m, places = table.shape
    weights = options.numbers("stiffness", stiffness) * np.ones(m)
    lanes, path = np.arange(places + -places % LANES, dtype=float), np.zeros(m, int)
    totals, squares = np.empty((m + 1, len(lanes))), (lanes[:places, None] - lanes) ** 2
    return path, _solve(table, weights, totals, squares, np.empty(places), path)
