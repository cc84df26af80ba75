"""The closed path of least cost through a table, by dynamic programming."""

from typing import Any

import numpy as np

from .. import options
from ..compiled import inlined, kernel


@inlined
def _sweep(costs: Any, stiffness: Any, start: int, totals: Any, choices: Any) -> float:
    """The least cost of a path from place `start` of row 0 round to itself, or with start −1, of any open one."""
    m, places = costs.shape
    for b in range(places):
        totals[0, b] = 0.0 if start < 0 or b == start else np.inf
    for i in range(1, m + 1):
        row, before, weight = totals[i], totals[i - 1], stiffness[i - 1]
        for b in range(places):
            row[b], choices[i, b] = np.inf, 0
        for a in range(places):
            for b in range(places if before[a] < np.inf else 0):
                total = before[a] + weight * (a - b) ** 2
                choices[i, b] = a if total < row[b] else choices[i, b]
                row[b] = total if total < row[b] else row[b]
        for b in range(places):
            row[b] += costs[i % m, b]
    return totals[m, start]


@kernel
def _solve(costs: Any, stiffness: Any, totals: Any, choices: Any, bounds: Any, path: Any) -> float:
    # The best open path that ends at a place bounds the closed ones through it, so few starts need a sweep.
    _sweep(costs, stiffness, -1, totals, choices)
    for b in range(len(bounds)):
        bounds[b] = totals[-1, b]
    best = np.inf
    while True:
        start = 0
        for b in range(len(bounds)):
            start = b if bounds[b] < bounds[start] else start
        if not bounds[start] < best:
            return best
        total, bounds[start] = _sweep(costs, stiffness, start, totals, choices), np.inf
        if total < best:
            best, at = total, start
            for i in range(len(path), 0, -1):
                at = path[i - 1] = choices[i, at]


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
    path, totals, choices = np.zeros(m, int), np.empty((m + 1, places)), np.empty((m + 1, places), int)
    return path, _solve(table, weights, totals, choices, np.empty(places), path)
