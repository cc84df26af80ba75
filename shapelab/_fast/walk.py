"""The nearest codes in a kd-tree: `PlaneTree.search`, for a batch of queries, in whole-number arithmetic.

Each 32-bit number holds a pair of 16-bit coordinates, and all distances are squared. A query has one code, or two
with its mirror image; each code is a *probe*. A query keeps its best in a heap of keys, square · 2³² + slot, where
a slot is a place in the leaves' order. The worst of them is the limit beyond which nothing is of interest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .compiler import inlined, kernel
from .simd import (
    add_products,
    added,
    any_within,
    least_from,
    load,
    prefetch,
    spread,
    squared_gaps,
    tagged,
    total,
    totals,
)

BLOCK = 64  # codes that are compared with a probe at once
LEADING = 16  # pairs of coordinates that blocks hold
STRIDE = 8  # pairs of coordinates that have boxes, and that come between two chances to abandon a block
QUEUE = 8  # codes that wait together to be fetched from memory
TAG = BLOCK - 1  # the low bits of a bound, which give way to its place in the block
LOW = 2**32 - 1  # the low half of a key


class Layout(NamedTuple):
    """The arrays of a tree."""

    boxes: np.ndarray  # for each cut, the low and high corners of its two sides
    blocks: np.ndarray  # for each block, the `strides` of its codes, side by side
    codes: np.ndarray  # for each slot, its whole code
    leaf_size: int


class Batch(NamedTuple):
    """Queries, with room for their results and for the work."""

    probes: np.ndarray
    factors: np.ndarray  # for each probe q, the `strides` of −2 q and ‖q‖²
    mirrored: int  # 1 if each query has two probes, and else 0: probe p is of query p >> mirrored
    heaps: np.ndarray
    limits: np.ndarray  # for each probe, its heap's worst square, rounded up over the bits of a tag
    node_tests: np.ndarray
    leaves: np.ndarray
    homes: np.ndarray  # for each probe, the node that it has searched already, as first · 2³² + last
    stack: np.ndarray  # nodes that wait: their first and last leaf, their row of `lists`, and its length
    lists: np.ndarray  # the probes that wait at a node, as keys: their gap from its box · 2³² + probe
    queue: np.ndarray  # codes that wait to be measured: their lower bound, their slot, and the probe


def strides(codes: np.ndarray, factor: int = 1) -> np.ndarray:
    """The first two strides of each code, (n, 2, STRIDE + 1): its pairs times `factor`, then its sum of squares."""
    leading = codes[:, :LEADING].view(np.int16).reshape(len(codes), 2, 2 * STRIDE)
    squares = np.einsum("ijk,ijk->ij", leading, leading, dtype=np.int32)
    return np.dstack([(factor * leading).view(np.int32), squares])


def nearest(layout: Layout, queries: np.ndarray, count: int, limits: np.ndarray, home: int) -> tuple:
    """The `count` nearest codes to queries (n, 1 or 2, coordinates) within their limits, the worst first.

    Returns their squared distances; their slots, which are −1 where there are fewer; and each query's counts of
    node tests and of leaves. `home` is the number of leaves that a probe searches alone.
    """
    n, forms, _ = queries.shape
    probes, limits = queries.reshape(n * forms, -1).view(np.int32), limits.astype(np.int64)
    depth = len(layout.boxes).bit_length() + 2
    batch = Batch(
        probes,
        strides(probes, -2),
        mirrored=forms - 1,
        heaps=np.repeat(limits[:, None] << 32 | LOW, count, axis=1),
        limits=np.repeat(limits | TAG, forms),
        node_tests=np.zeros(len(probes), np.int64),
        leaves=np.zeros(len(probes), np.int64),
        homes=np.zeros(len(probes), np.int64),
        stack=np.repeat(np.arange(depth)[:, None], 4, axis=1),  # each place starts with a row of its own
        lists=np.empty((depth, len(probes)), np.int64),
        queue=np.empty((QUEUE, 3), np.int64),
    )
    _walk(tuple(layout), tuple(batch), home)
    node_tests, leaves = (counts.reshape(n, forms).max(axis=1) for counts in (batch.node_tests, batch.leaves))
    return batch.heaps >> 32, batch.heaps.astype(np.int32), node_tests, leaves


@inlined
def _gaps(box: np.ndarray, probe: np.ndarray) -> tuple[int, int]:
    """The node tests of a cut's two sides."""
    point = load(probe, 0, STRIDE)
    left = squared_gaps(point, load(box, 0, STRIDE), load(box, STRIDE, STRIDE))
    right = squared_gaps(point, load(box, 2 * STRIDE, STRIDE), load(box, 3 * STRIDE, STRIDE))
    return totals(left, right)


@inlined
def _add_stride(sums: Any, stride: np.ndarray, factors: np.ndarray) -> Any:
    """Add ‖x‖² + ‖q‖² − 2 x·q, over one stride of coordinates, for each code x of a block."""
    squares = added(load(stride, STRIDE * BLOCK, BLOCK), spread(factors[STRIDE], BLOCK))
    return add_products(added(sums, squares), stride, factors, STRIDE)


@inlined
def _square(code: np.ndarray, probe: np.ndarray) -> int:
    """The distance in all the coordinates."""
    sums = spread(np.int32(0), LEADING)
    for j in range(0, len(code), LEADING):
        part = load(code, j, LEADING)
        sums = added(sums, squared_gaps(load(probe, j, LEADING), part, part))
    return total(sums)


@inlined
def _replace_worst(heap: np.ndarray, key: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += heap[min(child + 1, len(heap) - 1)] > heap[child]
        if heap[child] <= key:
            break
        heap[at], at = heap[child], child
    heap[at] = key


@inlined
def _empty_queue(tree: Layout, batch: Batch, waiting: int) -> None:
    """Enter the waiting codes that are near enough in their heaps: each once, for the nearer of two probes."""
    for i in range(waiting):
        bound, slot, p = batch.queue[i, 0], batch.queue[i, 1], batch.queue[i, 2]
        if bound <= batch.limits[p]:
            heap, square = batch.heaps[p >> batch.mirrored], _square(tree.codes[slot], batch.probes[p])
            if square << 32 | slot < heap[0] and (
                not batch.mirrored or square + (p & 1) <= _square(tree.codes[slot], batch.probes[p ^ 1])
            ):
                _replace_worst(heap, square << 32 | slot)
                batch.limits[p] = batch.limits[p ^ batch.mirrored] = heap[0] >> 32 | TAG


@inlined
def _open_leaf(tree: Layout, batch: Batch, leaf: int, probes: np.ndarray, waiting: int) -> int:
    """Compare some probes with a leaf's blocks, and queue the codes that survive. Returns the queue's length."""
    start, stop = leaf * tree.leaf_size, min((leaf + 1) * tree.leaf_size, len(tree.codes))
    for b in range(start // BLOCK, (stop - 1) // BLOCK + 1):
        block = tree.blocks[b]
        for i in range(len(probes)):
            p = probes[i] & LOW  # known not to be negative, it is quicker to index with
            limit = batch.limits[p]
            for line in range(2 * i, 2 * i + 2):  # meanwhile the next block comes from memory
                prefetch(block, block.size + min(line * LEADING, block.size))
            sums = _add_stride(spread(np.int32(0), BLOCK), block[0], batch.factors[p, 0])
            if not any_within(sums, limit):
                continue
            sums = _add_stride(sums, block[1], batch.factors[p, 1])
            if not any_within(sums, limit):
                continue
            bounds = tagged(sums)
            least = least_from(bounds, 0)
            while least <= batch.limits[p]:
                slot = b * BLOCK + (least & TAG)
                if start <= slot < stop:
                    for j in range(0, tree.codes.shape[1], LEADING):
                        prefetch(tree.codes[slot], j)
                    batch.queue[waiting, 0], batch.queue[waiting, 1], batch.queue[waiting, 2] = least, slot, p
                    waiting += 1
                    if waiting == QUEUE:
                        _empty_queue(tree, batch, waiting)
                        waiting = 0
                least = least_from(bounds, least + 1)
    return waiting


@inlined
def _search(tree: Layout, batch: Batch, first: int, last: int, size: int) -> None:
    """Take the `size` probes in the stack's first list through a node. They go first to the side that is nearer to
    more of them, so a probe that is alone makes the textbook search.
    """
    stack, lists, height, waiting = batch.stack, batch.lists, 1, 0
    stack[0, 0], stack[0, 1], stack[0, 3] = first, last, size
    while height:
        height -= 1
        first, last, row = stack[height, 0], stack[height, 1], stack[height, 2]
        probes, size = lists[row], 0
        for i in range(stack[height, 3]):  # prune, with no branch to mispredict
            gap, p = probes[i] >> 32, probes[i] & LOW
            probes[size] = p
            size += (gap <= batch.limits[p]) & (batch.homes[p] != first << 32 | last)
        if not size:
            continue
        if last - first == 1:
            for p in probes[:size]:
                batch.leaves[p] += 1
            waiting = _open_leaf(tree, batch, first, probes[:size], waiting)
            if tree.leaf_size < BLOCK:  # small leaves are for counting, so their limit must not lag
                _empty_queue(tree, batch, waiting)
                waiting = 0
            continue
        cut, other_row, votes = (first + last) >> 1, stack[height + 1, 2], 0
        for i in range(size):
            p = probes[i] & LOW
            left, right = _gaps(tree.boxes[cut], batch.probes[p])
            probes[i], lists[other_row, i] = left << 32 | p, right << 32 | p
            votes += 1 if right < left else -1
            batch.node_tests[p] += 2
        to_left, to_right = (height, height + 1) if votes > 0 else (height + 1, height)
        stack[to_left, 0], stack[to_left, 1], stack[to_left, 2], stack[to_left, 3] = first, cut, row, size
        stack[to_right, 0], stack[to_right, 1] = cut, last
        stack[to_right, 2], stack[to_right, 3] = other_row, size
        height += 2
    _empty_queue(tree, batch, waiting)


@kernel
def _walk(tree_fields: tuple, batch_fields: tuple, home: int) -> None:
    """Each probe first searches the small node that it falls in, its home, which gives it a tight limit. Then all
    go through the rest of the tree together, so that a leaf is read from memory once for them all.
    """
    tree, batch = Layout(*tree_fields), Batch(*batch_fields)
    n, leaves = len(batch.probes), len(tree.boxes)
    for turn in range(n + 1):
        first, last, probes = 0, leaves, batch.lists[batch.stack[0, 2]]
        if turn < n:
            while last - first > home:
                cut = (first + last) >> 1
                left, right = _gaps(tree.boxes[cut], batch.probes[turn])
                first, last = (cut, last) if right < left else (first, cut)
            probes[0] = turn
        else:
            for p in range(n):
                probes[p] = p
        _search(tree, batch, first, last, 1 if turn < n else n)
        if turn < n:
            batch.homes[turn] = first << 32 | last


# The compiled twin of `kendall.distances.least_gap`, for the candidates of a large tree.
#
# Their rows lie anywhere in memory. Here the next query's are fetched while this one's are measured.

LINE = 8  # coordinates in a line of the cache


def gaps_to(
    queries: np.ndarray, rows: np.ndarray, positions: np.ndarray, turn: bool, near: float
) -> np.ndarray:
    """The gap from each complex query to the rows at its positions, which may `turn`. At position −1 it is infinite."""
    gaps = np.empty(positions.shape)
    _fill(queries.view(float), (1j * queries).view(float), rows.view(float), positions, turn, near, gaps)
    return gaps


@inlined
def _gap(A: np.ndarray, iA: np.ndarray, B: np.ndarray, turn: bool, near: float) -> float:
    """In real coordinates, the fit has the parts A·B and iA·B, and A turned onto B is a sum of A and iA."""
    cos, sin, square = 1.0, 0.0, 0.0
    if turn:
        along = across = 0.0
        for j in range(len(B)):
            along += A[j] * B[j]
            across += iA[j] * B[j]
        fit = math.sqrt(along**2 + across**2)
        if 2 - 2 * fit >= near**2:
            return math.sqrt(2 - 2 * fit)
        cos, sin = along / fit, across / fit
    for j in range(len(B)):
        square += (B[j] - cos * A[j] - sin * iA[j]) ** 2
    return math.sqrt(square)


@kernel
def _fill(queries: Any, turned: Any, rows: Any, positions: Any, turn: bool, near: float, gaps: Any) -> None:
    for q in range(len(queries)):
        for i, position in enumerate(positions[q]):
            coming = rows[positions[min(q + 1, len(queries) - 1), i]]
            for j in range(0, len(coming), LINE):
                prefetch(coming, j)
            gaps[q, i] = _gap(queries[q], turned[q], rows[position], turn, near) if position >= 0 else np.inf
