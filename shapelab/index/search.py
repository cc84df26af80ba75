"""The compiled search: candidates from the tree or from a matrix product, then their exact distances.

A metric is one of three kinds, each an exact squared distance between complex rows. Each query keeps its k
best in a heap, as (squared distance, 2 · position + mirrored), so that ties go to the earlier specimen.
"""

import math
from typing import Any

import numpy as np

from ..compiled import inlined, kernel
from ..kdtree import BLOCK, Tree, code_limit, next_leaf, scan_block, squared_length, start_walk
from ..preshapes import inner, square, squared_chord, squared_gap
from ..simd import least_from
from ..starts import best_start

EUCLIDEAN, PROCRUSTES, FREE_START = range(3)


@inlined
def _exact(kind: int, a: np.ndarray, b: np.ndarray, worst: float, cyclic: Any) -> float:
    if kind == PROCRUSTES:
        return squared_chord(a, b)
    if kind == EUCLIDEAN:
        return squared_gap(a, 1 + 0j, b)
    return best_start(a, b, worst, True, cyclic[0], cyclic[1])[0]


@inlined
def _sink(values: np.ndarray, tags: np.ndarray, size: int, value: float, tag: int) -> None:
    """Replace the worst of a heap of `size`."""
    at = 0
    while 2 * at + 1 < size:
        child, other = 2 * at + 1, min(2 * at + 2, size - 1)
        child += (values[other] > values[child]) | ((values[other] == values[child]) & (tags[other] > tags[child]))
        if values[child] < value or (values[child] == value and tags[child] <= tag):
            break
        values[at], tags[at], at = values[child], tags[child], child
    values[at], tags[at] = value, tag


@inlined
def _offer(kind: int, queries: Any, q: int, v: int, row: Any, at: int, values: Any, tags: Any, cyclic: Any) -> None:
    """Enter a row in the heap of query q if it is near enough, and variant v of the query is the nearer."""
    value = _exact(kind, queries[v, q], row, values[0], cyclic)
    if value < values[0] or (value == values[0] and 2 * at + v < tags[0]):
        if len(queries) == 2:
            other = _exact(kind, queries[1 - v, q], row, value + 1e-9, cyclic)
            if other < value or (other == value and v):
                return
        _sink(values, tags, len(values), value, 2 * at + v)


@kernel
def sort_heaps(values: np.ndarray, tags: np.ndarray) -> None:
    """Turn each heap into a list, nearest first."""
    for q in range(len(values)):
        heap, names = values[q], tags[q]
        for size in range(len(heap) - 1, 0, -1):
            value, tag = heap[size], names[size]
            heap[size], names[size] = heap[0], names[0]
            _sink(heap, names, size, value, tag)


@inlined
def _reach(kind: int, worst: float) -> float:
    """The distance within which the tree's vectors of all better rows lie."""
    return math.sqrt(worst * (1 - worst / 4) if kind == PROCRUSTES and worst < 2 else worst) + 1e-14


@kernel
def walk(
    boxes: Any,
    blocks: Any,
    order: Any,
    leaf_size: int,
    scale: float,
    margin: float,
    kind: int,
    rows: Any,
    queries: Any,
    codes: Any,
    values: Any,
    tags: Any,
    counts: Any,
    budget: float,
    stack: Any,
    cyclic: Any,
) -> int:
    """Answer queries (variants, n, m) through the tree, and return how many were answered.

    It gives up once its work, in rough nanoseconds, passes `budget` for each query.
    """
    tree, variants, spent = Tree(boxes, blocks, order, leaf_size), len(queries), 0.0
    leaf_cost, row_cost = 30.0 + 2 * blocks.shape[1], 25.0 + 0.7 * rows.shape[1]
    for q in range(queries.shape[1]):
        heap, names, limit = values[q], tags[q], code_limit(np.inf, scale, margin)
        allowance = budget * min(q + 3, queries.shape[1])
        # Start with the variant that is nearer the centre of the data: it sets a tight limit for the other.
        first = int(variants == 2 and squared_length(codes[1, q]) < squared_length(codes[0, q]))
        for turn in range(variants):
            v = turn ^ first
            code, height = codes[v, q], start_walk(tree, stack)
            while True:
                leaf, height, tests = next_leaf(tree, code, limit, stack, height)
                counts[q, 0] += tests
                if leaf < 0:
                    break
                counts[q, 1] += 1
                low, high = leaf * leaf_size, min((leaf + 1) * leaf_size, len(order))
                for block in range(low // BLOCK, (high - 1) // BLOCK + 1):
                    bounds, least = scan_block(tree, block, code, limit)
                    spent += leaf_cost
                    while least <= limit:
                        slot = block * BLOCK + (least & (BLOCK - 1))
                        if low <= slot < high:
                            _offer(kind, queries, q, v, rows[order[slot]], order[slot], heap, names, cyclic)
                            limit = code_limit(_reach(kind, heap[0]), scale, margin)
                            counts[q, 2] += 1
                            spent += row_cost
                        least = least_from(bounds, least + 1)
                if spent > allowance:
                    return q
    return queries.shape[1]


@kernel
def sift(
    kind: int, products: Any, slack: float, rows: Any, norms: Any, offset: int, queries: Any, values: Any, tags: Any, cyclic: Any
) -> None:
    """Offer the rows whose rounded inner products (variants, queries, rows) leave them a chance."""
    for q in range(queries.shape[1]):
        heap, names = values[q], tags[q]
        for v in range(len(queries)):
            line, own = products[v, q], inner(queries[v, q], queries[v, q]).real
            floor = max(1 - heap[0] / 2 - slack, 0.0) ** 2
            for j in range(len(rows)):
                if kind == PROCRUSTES:
                    if square(line[j]) < floor:
                        continue
                elif (own + norms[j]) * (1 - slack) - 2 * line[j].real > heap[0]:
                    continue
                _offer(kind, queries, q, v, rows[j], offset + j, heap, names, cyclic)
                floor = max(1 - heap[0] / 2 - slack, 0.0) ** 2
