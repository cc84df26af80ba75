"""The nearest codes in a kd-tree: `PlaneTree.search`, for batches of queries, in whole-number arithmetic.

Each 32-bit number holds a pair of 16-bit coordinates, and all distances are squared. A query has one code, or two
with its mirror image, and the nearer counts. It keeps its best in a heap of keys, square · 2³² + slot, where a slot
is a place in the leaves' order. The worst of them is the limit beyond which nothing is of interest.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import inlined, kernel
from .simd import added, least_from, lesser, load, prefetch, spread, squared_gaps, tagged, total

BLOCK = 64  # codes that are compared with a query at once
LEADING = 16  # pairs of coordinates that have boxes, and that blocks hold
STRIDE = 8  # pairs of coordinates between two chances to abandon a block
QUEUE = 8  # codes that wait together to be fetched from memory
DEPTH = 64  # of the stack: more than any tree has levels
FAR = 2**31 - 1  # beyond any squared distance
NO_SLOT = 2**32 - 1


class Layout(NamedTuple):
    """The arrays of a tree."""

    boxes: np.ndarray  # for each cut, the low and high corners of its two sides
    blocks: np.ndarray  # for each block, LEADING rows of BLOCK codes
    codes: np.ndarray  # for each slot, its whole code
    leaf_size: int


def nearest(layout: Layout, tiles: np.ndarray, queries: np.ndarray, count: int, limits: np.ndarray) -> tuple:
    """The `count` nearest codes within each query's limit, the worst first, with slot −1 where there are fewer.

    Returns their squared distances, their slots, and each query's counts of node tests and of leaves.
    """
    n = len(queries)
    heaps = np.repeat(limits.astype(np.int64)[:, None] << 32 | NO_SLOT, count, axis=1)
    counts, homes = np.zeros((n, 2), np.int64), np.zeros(n, np.int64)
    _walk(
        *layout,
        tiles,
        queries,
        heaps,
        counts,
        homes,
        np.empty((DEPTH, 3), np.int64),
        np.empty((QUEUE, 2), np.int64),
    )
    return heaps >> 32, heaps.astype(np.int32), counts[:, 0], counts[:, 1]


@inlined
def _gap(boxes: np.ndarray, cut: int, side: int, forms: np.ndarray) -> int:
    """The node test."""
    low, high = (
        load(boxes[cut], 2 * side * LEADING, LEADING),
        load(boxes[cut], (2 * side + 1) * LEADING, LEADING),
    )
    gap = total(squared_gaps(load(forms[0], 0, LEADING), low, high))
    if len(forms) > 1:
        gap = min(gap, total(squared_gaps(load(forms[1], 0, LEADING), low, high)))
    return gap


@inlined
def _scan(block: np.ndarray, query: np.ndarray, limit: int) -> tuple[Any, int]:
    """A block's distances in the leading coordinates, each tagged with its lane, and the least of them.

    The sums are abandoned once all of them have passed the limit.
    """
    sums, least = spread(np.int32(0), BLOCK), 0
    for start in range(0, LEADING, STRIDE):
        for j in range(STRIDE):
            row = load(block, (start + j) * BLOCK, BLOCK)
            sums = added(sums, squared_gaps(spread(query[start + j], BLOCK), row, row))
        least = least_from(tagged(sums), 0)
        if least > limit:
            break
    return tagged(sums), least


@inlined
def _square(code: np.ndarray, forms: np.ndarray) -> int:
    """The distance in all the coordinates."""
    least = FAR
    for query in forms:
        sums = spread(np.int32(0), LEADING)
        for j in range(0, len(code), LEADING):
            part = load(code, j, LEADING)
            sums = added(sums, squared_gaps(load(query, j, LEADING), part, part))
        least = min(least, total(sums))
    return least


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
def _limit(heap: np.ndarray) -> int:
    """The worst square in a heap, rounded up over the bits that a tag takes."""
    return heap[0] >> 32 | (BLOCK - 1)


@inlined
def _offer(codes: np.ndarray, forms: np.ndarray, queue: np.ndarray, waiting: int, heap: np.ndarray) -> int:
    """Enter the waiting codes that are near enough in the heap, and return the new limit."""
    for i in range(waiting):
        bound, slot = queue[i, 0], queue[i, 1]
        if bound <= _limit(heap):
            key = _square(codes[slot], forms) << 32 | slot
            if key < heap[0]:
                _replace_worst(heap, key)
    return _limit(heap)


@inlined
def _search(
    tree: Layout, first: int, last: int, forms: Any, heap: Any, counts: Any, stack: Any, queue: Any
) -> None:
    """Search the node with this range of leaves, nearer child first. The further one waits on the stack."""
    limit, height, waiting, gap = _limit(heap), 0, 0, 0
    while True:
        while gap <= limit and last - first > 1:
            cut = (first + last) >> 1
            left, right = _gap(tree.boxes, cut, 0, forms), _gap(tree.boxes, cut, 1, forms)
            counts[0] += 2
            stack[height, 0], stack[height, 1] = (first, cut) if right < left else (cut, last)
            stack[height, 2] = max(left, right)
            height += max(left, right) <= limit  # no branch, so none to mispredict
            first, last = (cut, last) if right < left else (first, cut)
            gap = min(left, right)
        if gap <= limit:
            counts[1] += 1
            start, stop = first * tree.leaf_size, min(last * tree.leaf_size, len(tree.codes))
            for block in range(start // BLOCK, (stop - 1) // BLOCK + 1):
                bounds, least = _scan(tree.blocks[block], forms[0], limit)
                if len(forms) > 1:
                    mirror_bounds, mirror_least = _scan(tree.blocks[block], forms[1], limit)
                    bounds, least = lesser(bounds, mirror_bounds), min(least, mirror_least)
                while least <= limit:
                    slot = block * BLOCK + least % BLOCK
                    if start <= slot < stop:
                        for j in range(0, tree.codes.shape[1], LEADING):
                            prefetch(tree.codes[slot], j)
                        queue[waiting, 0], queue[waiting, 1] = least, slot
                        waiting += 1
                        if waiting == QUEUE:
                            limit, waiting = _offer(tree.codes, forms, queue, waiting, heap), 0
                    least = least_from(bounds, least + 1)
            if tree.leaf_size < BLOCK:  # small leaves are for counting, so their limit must not lag
                limit, waiting = _offer(tree.codes, forms, queue, waiting, heap), 0
        if not height:
            break
        height -= 1
        first, last, gap = stack[height, 0], stack[height, 1], stack[height, 2]
    _offer(tree.codes, forms, queue, waiting, heap)


@kernel
def _walk(
    boxes: Any,
    blocks: Any,
    codes: Any,
    leaf_size: int,
    tiles: Any,
    queries: Any,
    heaps: Any,
    counts: Any,
    homes: Any,
    stack: Any,
    queue: Any,
) -> None:
    """Each query first searches the tile that it falls in, its home, which gives it a tight limit. Then each tile
    is searched by all the other queries, while it is in the cache.
    """
    tree = Layout(boxes, blocks, codes, leaf_size)
    for q in range(len(queries)):
        first, last = 0, len(tiles) - 1
        while last - first > 1:
            middle = (first + last) >> 1
            if _gap(boxes, tiles[middle], 1, queries[q]) < _gap(boxes, tiles[middle], 0, queries[q]):
                first = middle
            else:
                last = middle
        homes[q] = first
    for at_home in (True, False):
        for tile in range(len(tiles) - 1):
            for q in range(len(queries)):
                if (homes[q] == tile) == at_home:
                    _search(tree, tiles[tile], tiles[tile + 1], queries[q], heaps[q], counts[q], stack, queue)
