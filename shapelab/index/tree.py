"""Candidates from a kd-tree of a metric's vectors: chapter 4, "The compiled tree".

The tree is built here, by `kdtree.build`. Only the walk through it is compiled, and that is in `_fast.walk`.
"""

import math
from typing import Any

import numpy as np

from ..threads import PIECE, in_pieces, thread_count
from .codes import GROUP, Encoder
from .kdtree import build
from .metrics import VectorMetric, some_of
from .search import Candidates, Form

BLOCK = 64  # shapes that are compared with a query at once; the least leaf that wastes none of that
TILE = (
    2**13
)  # shapes whose leading codes, 512 KiB, stay in one core's cache while a batch of queries visits them
MOST_BATCH = 1024  # queries in one call of the walk, during which Ctrl-C is not heard
MOST_CANDIDATES = 2**20  # of one batch, which bounds its memory
CACHE_LINE = 64  # bytes


def usual_leaf_size(n: int) -> int:
    """The fastest leaf size in our benchmarks. A deeper tree has more boxes to test, so its leaves are larger."""
    return BLOCK if n <= 50_000 else 2 * BLOCK


class Tree:
    """The tree of a metric's rows. Making one fails if numba is missing, or cannot compile the walk."""

    spare = 4  # bounds are so tight on real shapes that this settles nineteen queries in twenty

    def __init__(self, metric: VectorMetric, leaf_size: int, pca: bool, n_jobs: int | None) -> None:
        from .._fast import walk

        self.metric, self.n_jobs, n = metric, n_jobs, len(metric.rows)
        self.encoder = Encoder(metric.vectors(some_of(metric.rows)), pca)
        codes = np.empty((n, self.encoder.axes.shape[1]), np.int16)

        def encode(rows: slice) -> None:
            codes[rows] = self._codes(metric.rows[rows])

        in_pieces(encode, n, PIECE // metric.rows.shape[1], n_jobs)
        self.order, boxes, leaf_size = build(codes[:, :GROUP], min(leaf_size, n))
        codes = np.take(codes, self.order, axis=0, out=_aligned(codes.shape), mode="clip")
        self.layout = walk.Layout(
            _in_pairs(boxes), _in_pairs(_blocks(codes)), codes.view(np.int32), leaf_size
        )
        self.tiles = _tiles(len(boxes), TILE // leaf_size if leaf_size >= BLOCK else len(boxes))
        self.candidates([Form(metric, metric.rows[:1])], 1, np.full(1, np.inf))  # compile now

    def _codes(self, rows: np.ndarray) -> np.ndarray:
        return self.encoder.encode(self.metric.vectors(rows))

    def batch(self, queries: int, count: int) -> int:
        """As many queries as can be, since they share each tile; but some for every thread."""
        threads = thread_count(self.n_jobs)
        turns = math.ceil(queries / threads / max(min(MOST_BATCH, MOST_CANDIDATES // count), 1))
        return max(math.ceil(queries / threads / turns), min(BLOCK, MOST_CANDIDATES // count))

    def candidates(self, forms: list[Form], count: int, radius: np.ndarray) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""
        from .._fast import walk

        codes = np.stack([self._codes(queries) for _, queries in forms], axis=1).view(np.int32)
        limits = self.encoder.greatest_square(radius)
        squares, slots, node_tests, leaves = walk.nearest(self.layout, self.tiles, codes, count, limits)
        beyond = np.where(slots[:, 0] >= 0, self.encoder.least_distance(squares[:, 0]), np.inf)
        return Candidates(np.where(slots >= 0, self.order[slots], -1), beyond, node_tests, leaves)


def _tiles(leaves: int, most: int) -> np.ndarray:
    """The bounds, in leaves, of the nodes on the first level where none has more than `most`."""
    bounds = np.array([0, leaves])
    while np.diff(bounds).max() > max(most, 1):
        bounds = np.union1d(bounds, (bounds[:-1] + bounds[1:]) // 2)
    return bounds


def _blocks(codes: np.ndarray) -> np.ndarray:
    """The leading coordinates as (blocks, pairs of coordinates, BLOCK, 2), so that a block's shapes lie abreast."""
    padded = np.pad(codes[:, :GROUP], ((0, -len(codes) % BLOCK), (0, 0)), mode="edge")
    return padded.reshape(-1, BLOCK, GROUP // 2, 2).swapaxes(1, 2)


def _in_pairs(codes: np.ndarray) -> np.ndarray:
    """A flat copy in which each 32-bit number holds two coordinates, as the walk reads them."""
    copy = _aligned(codes.shape)
    copy[...] = codes
    return copy.reshape(len(codes), -1).view(np.int32)


def _aligned(shape: Any) -> np.ndarray:
    """Room for codes that starts on a line of the cache, so that no load spans two."""
    size = 2 * math.prod(shape)
    raw = np.empty(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(np.int16).reshape(shape)
