"""A kd-tree that lists every point that may lie within a distance of a query. It knows nothing of shapes.

Points are stored as 16-bit codes: centred, turned onto their principal axes, cut to the leading `MOST_AXES`,
drawn into a ball, and rounded. Only the rounding can lengthen a distance, by at most `margin`, so a distance
between codes is a lower bound, and the caller computes the true distance of those that survive.

The tree is implicit. A node is a range of leaves, cut at its middle, and that cut numbers the pair of bounding
boxes of its two children. Codes lie in leaf order, in blocks of 64 stored coordinate by coordinate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .compiled import in_pieces, inlined, kernel
from .simd import least_from, load, pair_totals, spread, squared_gaps, store, tagged, total

BLOCK = 64  # points that are compared with a query at once
BOX = 16  # pairs of leading coordinates that have a bounding box
STRIDE = 8  # pairs of coordinates between two chances to abandon a block
MOST_AXES = 256
RADIUS = 16_000  # of the ball of codes: a difference fits in 16 bits, and a squared distance in 31
FAR = 2**31 - 1


class Frame(NamedTuple):
    """The map from vectors to codes."""

    centre: np.ndarray
    axes: np.ndarray  # (groups, d, 32): the axes in groups of 32
    scale: float  # steps of code for each unit of distance
    margin: float  # in steps
    pairs: int  # a code is this many int32, each holding two coordinates


class Tree(NamedTuple):
    """The arrays that a search reads."""

    boxes: np.ndarray  # (leaves, child, low and high, BOX)
    blocks: np.ndarray  # (blocks, pairs, BLOCK)
    order: np.ndarray  # the caller's number for each point, in leaf order
    leaf_size: int


def frame(sample: np.ndarray, pca: bool = True) -> Frame:
    """The frame that suits a sample of vectors (n, d)."""
    centre = sample.mean(axis=0)
    x = sample - centre
    d, radius = x.shape[1], max(1.5 * np.quantile(np.linalg.norm(x, axis=1), 0.995), 1e-9)
    if not pca:
        axes = (
            np.arange(d)[:, None]
            == np.argsort(-x.var(axis=0), kind="stable")[: min(MOST_AXES, max(len(x), 32))]
        ).astype(float)
    elif d <= MOST_AXES:
        axes = np.linalg.eigh(x.T @ x)[1][:, ::-1]
    else:  # any orthonormal axes give a true bound, so rough ones will do
        span = np.linalg.qr(x.T @ (x @ x[: MOST_AXES // 2].T))[0]
        axes = span @ np.linalg.eigh((x @ span).T @ (x @ span))[1][:, ::-1]
    kept = axes.shape[1]
    grouped = np.pad(axes, ((0, 0), (0, -kept % 32))).reshape(d, -1, 32).transpose(1, 0, 2)
    pairs = -(-kept // (2 * STRIDE)) * STRIDE
    return Frame(centre, aligned_copy(grouped, np.float32), RADIUS / radius, math.sqrt(kept) + 1, pairs)


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load spans two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def aligned_copy(array: np.ndarray, dtype: Any) -> np.ndarray:
    """A copy that starts on a cache line."""
    out = aligned_empty(array.shape, dtype)
    out[...] = array
    return out


@kernel
def _encode(vectors: Any, centre: Any, axes: Any, scale: float, work: Any, codes: Any) -> None:
    groups, d, _ = axes.shape
    x, y = work[:4], work[4:]
    for first in range(0, len(vectors), 4):  # four vectors share each load of the axes
        for r in range(4):
            v, row = vectors[min(first + r, len(vectors) - 1)], x[r]
            for j in range(d):
                row[j] = (v[j] - centre[j]) * scale
        for g in range(groups):
            y0 = y1 = y2 = y3 = spread(np.float32(0), 32)
            for j in range(d):
                axis = load(axes, (g * d + j) * 32, 32)
                y0, y1 = y0 + spread(x[0, j], 32) * axis, y1 + spread(x[1, j], 32) * axis
                y2, y3 = y2 + spread(x[2, j], 32) * axis, y3 + spread(x[3, j], 32) * axis
            for r, sums in enumerate((y0, y1, y2, y3)):
                store(y[r], g * 32, sums)
        for r in range(min(4, len(vectors) - first)):
            row, code, squares = y[r], codes[first + r], spread(np.float32(0), 32)
            for g in range(groups):
                squares = squares + load(row, g * 32, 32) * load(row, g * 32, 32)
            even, odd = pair_totals(squares)
            shrink = np.float32(min(1.0, RADIUS / math.sqrt(even + odd)))
            for j in range(len(code)):
                code[j] = np.int32(np.rint(row[j] * shrink))


def empty_codes(frame: Frame, *batch: int) -> np.ndarray:
    """Room for codes."""
    return np.empty((*batch, 16 * len(frame.axes)), np.int32)


def encode(frame: Frame, vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Write the codes of vectors (n, d)."""
    work = np.empty((8, vectors.shape[1] + 32), np.float32)
    _encode(vectors, frame.centre, frame.axes, frame.scale, work, codes.view(np.int16))
    return codes


@inlined
def _select(keys: np.ndarray, rank: int) -> None:
    """Rearrange distinct keys so that the `rank` least come first."""
    low, high = 0, len(keys)
    while low < rank < high:
        a, b, c = keys[low], keys[(low + high) >> 1], keys[high - 1]
        pivot, cut = max(min(a, b), min(max(a, b), c)), low
        for i in range(low, high):  # no branch, so none to mispredict
            key = keys[i]
            keys[i], keys[cut] = keys[cut], key
            cut += key < pivot
        if cut == low:  # the pivot was the least, so there were only two keys, or it stood at both ends
            for i in range(low, high):
                if keys[i] == pivot:
                    keys[i], keys[low] = keys[low], pivot
            cut += 1
        low, high = (cut, high) if cut <= rank else (low, cut)


@kernel
def _split(codes: Any, keys: Any, ranges: Any, leaf_size: int, sums: Any) -> None:
    """Cut each range of leaves at its middle, along the leading coordinate that varies most there."""
    for r in range(len(ranges)):
        first, last = ranges[r, 0], ranges[r, 1]
        part, seen = keys[first * leaf_size : last * leaf_size], 0
        for j in range(2 * BOX):
            sums[0, j] = sums[1, j] = 0
        for i in range(0, len(part), max(len(part) // 128, 1)):
            code, seen = codes[part[i] & 0xFFFFFFFF], seen + 1
            for j in range(2 * BOX):
                sums[0, j], sums[1, j] = sums[0, j] + code[j], sums[1, j] + float(code[j]) ** 2
        axis = 0
        for j in range(2 * BOX):
            if sums[1, j] - sums[0, j] ** 2 / seen > sums[1, axis] - sums[0, axis] ** 2 / seen:
                axis = j
        for i in range(len(part)):
            point = part[i] & 0xFFFFFFFF
            part[i] = (np.int64(codes[point, axis]) << 32) | point
        _select(part, ((first + last) // 2 - first) * leaf_size)


@kernel
def _pack(codes: Any, order: Any, blocks: Any, first: int) -> None:
    for b in range(len(blocks)):
        for lane in range(BLOCK):
            code = codes[order[min((first + b) * BLOCK + lane, len(order) - 1)]]
            for j in range(blocks.shape[1]):
                blocks[b, j, lane] = code[j]


@kernel
def _bound(codes: Any, order: Any, leaf_size: int, ranges: Any, boxes: Any) -> None:
    """Fill the boxes of each range's children, from their points if they are leaves, else from their own."""
    for r in range(len(ranges)):
        cut = (ranges[r, 0] + ranges[r, 1]) >> 1
        for side in range(2):
            first, last = (ranges[r, 0], cut) if side == 0 else (cut, ranges[r, 1])
            low, high, below = boxes[cut, side, 0], boxes[cut, side, 1], boxes[(first + last) >> 1]
            for j in range(2 * BOX):
                low[j], high[j] = min(below[0, 0, j], below[1, 0, j]), max(below[0, 1, j], below[1, 1, j])
            if last - first == 1:
                for j in range(2 * BOX):
                    low[j], high[j] = RADIUS + 1, -RADIUS - 1
                for point in order[first * leaf_size : last * leaf_size]:
                    for j in range(2 * BOX):
                        low[j], high[j] = min(low[j], codes[point, j]), max(high[j], codes[point, j])


def build(frame: Frame, codes: np.ndarray, leaf_size: int = BLOCK, n_jobs: int | None = None) -> Tree:
    """The tree of the codes."""
    n, coordinates = len(codes), codes.view(np.int16)
    leaf_size, keys = min(leaf_size, n), np.arange(n, dtype=np.int64)
    leaves = -(-n // leaf_size)
    levels, ranges = [], np.array([[0, leaves]])
    while len(ranges := ranges[ranges[:, 1] - ranges[:, 0] > 1]):
        levels.append(ranges)
        in_pieces(
            lambda s: _split(coordinates, keys, levels[-1][s], leaf_size, np.empty((2, 2 * BOX))),
            len(ranges),
            len(ranges) * 2**15 // n,
            n_jobs,
        )
        cuts = ranges.sum(axis=1) // 2
        ranges = np.column_stack([ranges[:, 0], cuts, cuts, ranges[:, 1]]).reshape(-1, 2)
    order = keys.astype(np.int32)
    boxes = aligned_empty((leaves, 2, 2, BOX), np.int32)
    for ranges in reversed(levels):
        _bound(coordinates, order, leaf_size, ranges, boxes.view(np.int16))
    blocks = aligned_empty((-(-n // BLOCK), frame.pairs, BLOCK), np.int32)
    in_pieces(lambda s: _pack(codes, order, blocks[s], s.start), len(blocks), 512, n_jobs)
    return Tree(boxes, blocks, order, leaf_size)


def subtrees(tree: Tree, most_bytes: float) -> np.ndarray:
    """The bounds, in leaves, of the nodes on the first level where each holds at most `most_bytes` of codes."""
    bounds = np.array([0, len(tree.boxes)])
    while tree.blocks.nbytes > most_bytes * (len(bounds) - 1) and np.diff(bounds).min() > 1:
        bounds = np.union1d(bounds, (bounds[:-1] + bounds[1:]) // 2)
    return bounds


@inlined
def code_limit(distance: float, scale: float, margin: float) -> int:
    """The largest squared distance between the codes of two vectors that are `distance` apart."""
    return int(min((distance * scale + margin) ** 2, FAR - BLOCK)) | (BLOCK - 1)


@inlined
def start_walk(first: int, last: int, stack: np.ndarray) -> int:
    """Put the node with this range of leaves on a stack of shape (64, 3), and return the stack's height."""
    stack[0, 0], stack[0, 1], stack[0, 2] = first, last, 0
    return 1


@inlined
def next_leaf(
    tree: Tree, code: np.ndarray, limit: int, stack: np.ndarray, height: int
) -> tuple[int, int, int]:
    """Walk on, nearer child first, to a leaf whose box is within `limit` of the code.

    Returns that leaf or −1, the stack's new height, and the number of boxes tested.
    """
    point, tests = load(code, 0, BOX), 0
    while height:
        height -= 1
        first, last, gap = stack[height, 0], stack[height, 1], stack[height, 2]
        while gap <= limit:
            if last - first == 1:
                return first, height, tests
            cut, tests = (first + last) >> 1, tests + 2
            at = cut * 4 * BOX
            left = total(squared_gaps(point, load(tree.boxes, at, BOX), load(tree.boxes, at + BOX, BOX)))
            at += 2 * BOX
            right = total(squared_gaps(point, load(tree.boxes, at, BOX), load(tree.boxes, at + BOX, BOX)))
            turn = right < left
            stack[height, 0], stack[height, 1] = (first, cut) if turn else (cut, last)
            stack[height, 2] = max(left, right)
            height += max(left, right) <= limit
            first, last = (cut, last) if turn else (first, cut)
            gap = min(left, right)
    return -1, 0, tests


@inlined
def scan_block(tree: Tree, block: int, code: np.ndarray, limit: int) -> tuple[Any, int]:
    """The squared distances of a block's codes, each tagged with its lane, and the least of them.

    The sums are abandoned once all of them have passed `limit`.
    """
    pairs, sums, least = tree.blocks.shape[1], spread(np.int32(0), BLOCK), 0
    for start in range(0, pairs, STRIDE):
        for j in range(STRIDE):
            row = load(tree.blocks, (block * pairs + start + j) * BLOCK, BLOCK)
            sums = sums + squared_gaps(spread(code[start + j], BLOCK), row, row)
        least = least_from(tagged(sums), 0)
        if least > limit:
            break
    return tagged(sums), least


@inlined
def squared_length(code: np.ndarray) -> int:
    """The squared distance of a code from the centre, in its leading coordinates."""
    zero = spread(np.int32(0), BOX)
    return total(squared_gaps(load(code, 0, BOX), zero, zero))
