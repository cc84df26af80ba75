"""The compiled search: candidates from the tree or from a matrix product, then their exact distances.

A metric is one of three kinds, each an exact squared distance between complex rows. Each query keeps its k
best in a heap, as (squared distance, 2 · position + mirrored), so that ties go to the earlier specimen.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled import inlined, kernel
from ..kdtree import BLOCK, FAR, Tree, code_limit, next_leaf, scan_block, squared_length, start_walk
from ..preshapes import inner, square, squared_chord, squared_gap
from ..simd import least_from, prefetch
from ..starts import best_start

EUCLIDEAN, PROCRUSTES, FREE_START = range(3)


class Job(NamedTuple):
    """A batch of queries, with room for its results."""

    kind: int
    rows: np.ndarray
    scale: float
    margin: float
    queue: np.ndarray
    queries: np.ndarray  # (variants, n, m): each query, and perhaps its mirror image
    codes: np.ndarray
    values: np.ndarray
    tags: np.ndarray
    counts: np.ndarray
    stack: np.ndarray
    cyclic: tuple  # the last two arguments of `best_start`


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
        child += (values[other] > values[child]) | (
            (values[other] == values[child]) & (tags[other] > tags[child])
        )
        if values[child] < value or (values[child] == value and tags[child] <= tag):
            break
        values[at], tags[at], at = values[child], tags[child], child
    values[at], tags[at] = value, tag


@inlined
def _offer(
    kind: int, queries: Any, q: int, v: int, row: Any, at: int, values: Any, tags: Any, cyclic: Any
) -> None:
    """Enter a row in the heap of query q if it is near enough, and variant v of the query is the nearer."""
    value = _exact(kind, queries[v, q], row, values[0], cyclic)
    if value < values[0] or (value == values[0] and 2 * at + v < tags[0]):
        if len(queries) == 2:
            other = _exact(kind, queries[1 - v, q], row, value + 1e-8, cyclic)
            plain, mirror = (other, value) if v else (value, other)
            if (
                mirror < plain * (1 - 1e-11) - 1e-25
            ) != v:  # a tie, as for a symmetric shape, goes to the plain one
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


@inlined
def _refine(job: Job, q: int, v: int, waiting: int, limit: int) -> int:
    """Offer the candidates that are waiting, and return the new limit on squared distances between codes."""
    heap, names = job.values[q], job.tags[q]
    for i in range(waiting):
        bound, at = job.queue[i, 0], job.queue[i, 1]
        if bound <= limit:
            _offer(job.kind, job.queries, q, v, job.rows[at], at, heap, names, job.cyclic)
            limit = code_limit(_reach(job.kind, heap[0]), job.scale, job.margin)
            job.counts[q, 2] += 1
    return limit


@inlined
def _visit(tree: Tree, job: Job, q: int, v: int, first: int, last: int) -> float:
    """Search a range of leaves for variant v of query q. Returns the work done, in rough nanoseconds.

    Candidates wait in a queue while their rows load, so that the cache misses overlap.
    """
    code, m, before = job.codes[v, q], job.rows.shape[1], job.counts[q, 2]
    limit = code_limit(_reach(job.kind, job.values[q, 0]), job.scale, job.margin)
    height, blocks, waiting = start_walk(first, last, job.stack), 0, 0
    while height:
        leaf, height, tests = next_leaf(tree, code, limit, job.stack, height)
        job.counts[q, 0] += tests
        if leaf < 0:
            break
        job.counts[q, 1] += 1
        low, high = leaf * tree.leaf_size, min((leaf + 1) * tree.leaf_size, len(tree.order))
        for block in range(low // BLOCK, (high - 1) // BLOCK + 1):
            bounds, least = scan_block(tree, block, code, limit)
            blocks += 1
            while least <= limit:
                slot = block * BLOCK + (least & (BLOCK - 1))
                if low <= slot < high:
                    at = tree.order[slot]
                    for j in range(0, min(m + 3, 68), 4):
                        prefetch(job.rows, at * m + j)
                    job.queue[waiting, 0], job.queue[waiting, 1], waiting = least, at, waiting + 1
                    if waiting == len(job.queue):
                        limit, waiting = _refine(job, q, v, waiting, limit), 0
                least = least_from(bounds, least + 1)
    _refine(job, q, v, waiting, limit)
    return blocks * (30.0 + 2 * tree.blocks.shape[1]) + (job.counts[q, 2] - before) * (25.0 + 0.7 * m)


@kernel
def walk(tree_fields: tuple, job_fields: tuple, tiles: np.ndarray, homes: np.ndarray, budget: float) -> bool:
    """Answer a job through the tree. Give up, returning False, if a query takes more than `budget` on average.

    `tiles` are the bounds of subtrees that fit in the processor's cache. Each query first searches its home
    tile, which gives it a tight limit. Then each tile is searched by all the other queries while it is cached.
    """
    tree, job = Tree(*tree_fields), Job(*job_fields)
    variants, n, _ = job.queries.shape
    for q in range(n):  # of a query and its mirror image, start with the one nearer the centre of the data
        v = int(variants == 2 and squared_length(job.codes[1, q]) < squared_length(job.codes[0, q]))
        leaf, tile = 0, 0
        if len(tiles) > 2:
            leaf = next_leaf(tree, job.codes[v, q], FAR, job.stack, start_walk(0, tiles[-1], job.stack))[0]
        while tiles[tile + 1] <= leaf:
            tile += 1
        homes[q] = 2 * tile + v
    credit = 3 * budget
    for at_home in (True, False):
        for tile in range(len(tiles) - 1):
            for q in range(n):
                for v in range(variants):
                    if (homes[q] == 2 * tile + v) == at_home:
                        credit += budget / (len(tiles) - 1) + at_home * 400 * job.values.shape[1]
                        credit -= _visit(tree, job, q, v, tiles[tile], tiles[tile + 1])
                if credit < 0:
                    return False
    return True


@kernel
def sift(
    kind: int,
    products: Any,
    slack: float,
    rows: Any,
    norms: Any,
    offset: int,
    queries: Any,
    values: Any,
    tags: Any,
    cyclic: Any,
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
