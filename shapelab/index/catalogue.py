"""Complex rows under one kind of metric, and the two exact ways to search them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import kdtree, starts
from ..compiled import in_pieces, threads
from ..kendall import chord_table, leading_shape
from ..preshapes import embed
from .search import EUCLIDEAN, FREE_START, PROCRUSTES, sift, sort_heaps, walk

TILE = 2**21  # bytes
UNUSED = (np.empty((0, 0), complex), np.empty((0, 0), complex))


class Found(NamedTuple):
    """The heaps of a batch of queries, and its counts of box tests, leaves and exact distances."""

    values: np.ndarray
    tags: np.ndarray
    counts: np.ndarray

    @classmethod
    def nothing(cls, n: int, k: int) -> "Found":
        """Empty heaps."""
        return cls(np.full((n, k), np.inf), np.zeros((n, k), np.int64), np.zeros((n, 3), np.int64))


def some_of(rows: np.ndarray) -> np.ndarray:
    """Enough rows, drawn from the whole sample, to choose a mean and axes from."""
    most = max(2**18 // rows.shape[1], 512)
    return rows if len(rows) <= most else rows[np.random.default_rng(0).integers(len(rows), size=most)]


def scan_cost(rows: np.ndarray, queries: int) -> float:
    """Rough nanoseconds of one core for each query of a batch that is answered by `scan`."""
    n, m = rows.shape
    return n * (1 + 0.07 * m) + (1e5 + 0.6 * n * m) / queries


def scan(
    kind: int,
    rows: np.ndarray,
    queries: np.ndarray,
    k: int,
    n_jobs: int | None,
    prepare: Callable[[slice], np.ndarray] | None = None,
) -> Found:
    """Compare queries (variants, n, m) with every row, by matrix products. `prepare` makes rows on the way."""
    (variants, n, m), found = queries.shape, Found.nothing(queries.shape[1], k)
    # Single precision only sifts. It is twice as fast, once enough queries share the conversion.
    dtype: Any = np.complex64 if n >= 16 and kind == PROCRUSTES else np.complex128
    slack = float((2 * m + 8) * np.finfo(dtype).eps)
    height, left = min(n, 512), queries.conj().astype(dtype)
    width = max(min(2**20 // height, 2**24 // m if prepare is None and n < 16 else 2**19 // m), 1)
    for start in range(0, len(rows), width):
        block = rows[start : start + width] if prepare is None else prepare(slice(start, start + width))
        right = block.astype(dtype, copy=False).T
        norms = np.vecdot(block.view(float), block.view(float)) if kind == EUCLIDEAN else np.empty(0)
        for q in range(0, n, height):
            s = slice(q, q + height)
            products, batch = left[:, s] @ right, np.ascontiguousarray(queries[:, s])
            sift(kind, products, slack, block, norms, start, batch, found.values[s], found.tags[s], UNUSED)
    sort_heaps(found.values, found.tags)
    found.counts[:, 2] = variants * len(rows)
    return found


def rank(
    queries: np.ndarray, rows: np.ndarray, k: int, n_jobs: int | None, weights: np.ndarray | None = None
) -> Found:
    """The k least of whole tables of Procrustes distances from queries (variants, n, m), a block at a time.

    With `weights`, the rows are outlines, and each is first matched to each query.
    """
    (variants, n, m), size = queries.shape, len(rows)
    found, height = Found.nothing(n, k), max(2**21 // size, 1)
    for start in range(0, n, height):
        asked, block = queries[:, start : start + height], Found(*(a[start : start + height] for a in found))
        squared = chord_table(asked.reshape(-1, m), rows, weights is not None, weights).reshape(
            variants, -1, size
        )

        def choose(s: slice, squared: np.ndarray = squared, block: Found = block) -> None:
            least = squared[0, s] if len(squared) == 1 else np.minimum(*squared[:, s])
            at = np.argpartition(least, k - 1)[:, :k]
            values = np.take_along_axis(least, at, axis=1)
            at = np.take_along_axis(at, np.argsort(values), axis=1)
            block.values[s], block.tags[s], block.counts[s, 2] = np.sort(values), 2 * at, len(squared) * size
            if len(squared) == 2:
                block.tags[s] += np.take_along_axis(squared[1, s] < squared[0, s], at, axis=1)

        in_pieces(choose, len(block.tags), 2**16 // size, n_jobs)
    return found


class Catalogue:
    """Rows, with a tree of vectors whose distances never exceed the exact ones."""

    def __init__(self, kind: int, rows: np.ndarray, leaf_size: int, pca: bool, n_jobs: int | None) -> None:
        self.kind, self.rows = kind, rows
        sample = some_of(rows)
        self.mean = leading_shape(sample, unique=False) if kind == PROCRUSTES else rows[0]
        self.frame = kdtree.frame(self._vectors(sample), pca and len(rows) > leaf_size)
        codes = kdtree.empty_codes(self.frame, len(rows))

        def encode(s: slice) -> None:
            kdtree.encode(self.frame, self._vectors(rows[s]), codes[s])

        in_pieces(encode, len(rows), 2**15 // rows.shape[1], n_jobs)
        self.tree = kdtree.build(self.frame, codes, leaf_size, n_jobs)
        self.root, self.tiles = kdtree.subtrees(self.tree, np.inf), kdtree.subtrees(self.tree, TILE)

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        if self.kind == FREE_START:
            return np.abs(rows)
        return (embed(rows, self.mean) if self.kind == PROCRUSTES else rows).view(float)

    def walk(self, queries: np.ndarray, found: Found, s: slice, budget: float) -> bool:
        """Answer queries (variants, n, m) into `found[s]`, unless they cost more than `budget` each.

        Without a budget the search is the textbook one, from the root, whose counts do not depend on the batch.
        """
        (variants, n, m), frame = queries.shape, self.frame
        codes = kdtree.empty_codes(frame, variants, n)
        kdtree.encode(frame, self._vectors(queries.reshape(-1, m)), codes.reshape(variants * n, -1))
        cyclic = (starts.step_table(m), starts.workspace(m)) if self.kind == FREE_START else UNUSED
        cold = budget < np.inf and len(self.tiles) > 2
        tiles = self.tiles if cold and n >= 32 else self.root
        job: tuple = (
            self.kind,
            self.rows,
            frame.scale,
            frame.margin,
            np.empty((10 if cold else 1, 2), np.int64),
            queries,
            codes,
        )
        job += (found.values[s], found.tags[s], found.counts[s], np.empty((64, 3), np.int64), cyclic)
        return walk(tuple(self.tree), job, tiles, np.empty(n, np.int64), budget)

    def search(
        self, queries: Callable[[slice], np.ndarray], n: int, k: int, insist: bool, n_jobs: int | None
    ) -> Found:
        """Answer n queries through the tree, leaving them to a scan if the tree proves slower."""
        found, left = Found.nothing(n, k), list[int]()
        budget = np.inf if insist or self.kind == FREE_START else scan_cost(self.rows, n)

        def work(s: slice) -> None:
            if left or not self.walk(queries(s), found, s, budget):
                left.extend(range(s.start, s.stop))
            else:
                sort_heaps(found.values[s], found.tags[s])

        # Pieces are short enough for Ctrl-C to be heard even if nothing can be pruned.
        most = max(
            min(1024, 2 ** (26 if self.kind == FREE_START else 28 if insist else 35) // self.rows.size), 1
        )
        cores = threads(n_jobs)
        pieces = -(-n // (most * cores)) * cores
        in_pieces(work, n, max(-(-n // pieces), min(most, 2**22 // self.rows.size, 32)), n_jobs)
        if left:
            for whole, part in zip(
                found, scan(self.kind, self.rows, queries(slice(0, n))[:, np.array(left)], k, n_jobs)
            ):
                whole[left] = part
        return found
