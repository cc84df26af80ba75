"""The distances that an index can search by.

A metric holds a complex row for each stored shape. It gives their exact distances from a query, and lower bounds
that are quicker to find. The Procrustes metrics give the least gap, which ranks shapes as sin ρ and ρ do.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from .._utils.threads import PIECE, in_pieces
from ..embedding import embed
from ..kendall.distances import least_gap, least_gap_over_starts
from ..kendall.fourier import backwards, frequencies, may_reach
from ..kendall.mean import procrustes_mean
from ..kendall.parts import match_parts, sines
from ..kendall.preshapes import centre, norm, preshape
from ..shapes import Shapes

SAMPLE = 4096  # rows that are enough to choose a mean and axes from; a poor choice could only slow a search
SLOW = 10  # the frequencies up to this one hold all but a thousandth of a usual outline


def some_of(rows: np.ndarray) -> np.ndarray:
    """A fixed random choice of rows, drawn from the whole sample."""
    return rows if len(rows) <= SAMPLE else rows[np.random.default_rng(0).integers(len(rows), size=SAMPLE)]


def rounding(terms: int, dtype: Any) -> float:
    """The most that rounding can change a sum of products by, as a share of the sum of their sizes."""
    return float((terms + 8) * np.finfo(dtype).eps / 2)  # 8 is for conversions, and the steps after the sum


class Metric(ABC):
    """What a scan needs."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    @abstractmethod
    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        """From each query (p, m) to the row at its position. One that exceeds its `limit` may be infinite."""

    @abstractmethod
    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """A table (queries, rows in the block) that never exceeds the squared distances."""


class VectorMetric(Metric):
    """What a tree needs: real vectors whose distance never overstates the exact one."""

    @abstractmethod
    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """The vectors (n, d) of stored rows or of queries."""

    @cached_property
    def _stored(self) -> tuple[np.ndarray, np.ndarray]:
        vectors = self.vectors(self.rows)
        return vectors, np.vecdot(vectors, vectors)

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """‖u − v‖² = ‖u‖² + ‖v‖² − 2 u·v, where the last is one matrix product."""
        u, (v, squares) = self.vectors(queries), self._stored
        safe = 1 - 2 * rounding(u.shape[1], float)
        return safe * (np.vecdot(u, u)[:, None] + squares[block]) - 2 * u @ v[block].T


class Euclidean(VectorMetric):
    """The indexing paper's distance. The rows are W e(Z), and are their own vectors."""

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return rows.view(float)

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        return norm(queries - self.rows[positions])


class Procrustes(VectorMetric):
    """The rows are pre-shapes. Their vectors are chapter 2's embedding, which never overstates a distance."""

    @cached_property
    def mu(self) -> np.ndarray:
        """Any mean gives a true bound; a central one gives a tight one."""
        return procrustes_mean(some_of(self.rows), unique=False)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return embed(rows, self.mu).view(float)

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        return least_gap(queries, self.rows[positions])

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """2 − 2 |Q*Z| is one matrix product too, and unlike the embedding it is tight far from the mean."""
        fits = queries.conj() @ self.rows[block].T
        return (2 - 4 * rounding(2 * queries.shape[1], float)) - 2 * np.abs(fits)


class FreeStart(VectorMetric):
    """The rows are the spectra of closed outlines, whose start and direction are arbitrary."""

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """The sizes of the coefficients, which no rotation or change of start alters.

        A reversal exchanges the frequencies k and −k, so of each such pair the greater comes first.
        """
        sizes = np.abs(rows)
        opposite = backwards(sizes)
        positive = frequencies(rows.shape[-1]) > 0
        return np.where(positive, np.maximum(sizes, opposite), np.minimum(sizes, opposite))

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        slow, rest = self._slow_waves
        query_slow, query_rest = _split_waves(queries)
        # The slow waves and the size of the rest rule out most candidates, at a tenth of the cost.
        floor = 1 - limit**2 / 2 - query_rest * rest[positions]
        a, b = query_slow.conj(), slow[positions]
        hopeful = may_reach(a * b, floor) | may_reach(backwards(a) * b, floor)
        gaps = np.full(len(positions), np.inf)
        gaps[hopeful] = least_gap_over_starts(queries[hopeful], self.rows[positions[hopeful]], limit[hopeful])
        return gaps

    @cached_property
    def _slow_waves(self) -> tuple[np.ndarray, np.ndarray]:
        return _split_waves(self.rows)


def _split_waves(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients up to frequency SLOW, as a shorter spectrum in single precision; and the norm of the rest."""
    m = spectra.shape[1]
    top = min(SLOW, (m - 1) // 2)
    slow = np.hstack([spectra[:, : top + 1], spectra[:, m - top :]]).astype(np.complex64)
    return slow, norm(spectra[:, top + 1 : m - top])


class FreeStartPart(Metric):
    """The rows are pre-shapes with free starts. It serves one weighted query, and perhaps its mirror image."""

    def __init__(self, rows: np.ndarray, spectra: np.ndarray, weights: np.ndarray) -> None:
        super().__init__(rows)
        self.spectra, self.weights = spectra, weights / weights.max()
        self._known: dict[tuple, np.ndarray] = {}  # for the search's later rounds

    def _in_cache(self, rows: np.ndarray) -> list[np.ndarray]:
        """Pieces so small that the dozen arrays of `sines` stay in the processor's cache."""
        return np.array_split(rows, 2 * len(rows) * len(self.weights) // PIECE + 1)

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        pieces = (self.rows[some] for some in self._in_cache(positions))
        return np.hstack([match_parts(Z, queries[:1], self.weights, limit[0])[1] for Z in pieces])

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        if (key := (queries.tobytes(), block.start)) not in self._known:
            bounds = [sines(b, queries, self.weights, 1)[1] for b in self._in_cache(self.spectra[block])]
            self._known[key] = np.hstack([each.min(axis=(0, 2)) for each in bounds]).clip(0)[None] ** 2
        return self._known[key]


# A metric for weights w that come with the query, when there is no time to weigh every stored row.
#
# Every weighted sum over a row Z is a product of Z or |Z|² with one vector. Those are found in single precision,
# which halves the memory to be read. They only sift: the distances themselves are exact.


class Sieve:
    """Rows (n, m), with copies of them and of their squared sizes in single precision. `ids` are for messages."""

    def __init__(self, rows: np.ndarray, ids: np.ndarray | None) -> None:
        self.rows, self.ids = rows, ids
        self.single, self.squares = np.empty(rows.shape, np.complex64), np.empty(rows.shape, np.float32)

        def convert(block: slice) -> None:
            self.single[block] = rows[block]
            self.squares[block] = np.abs(self.single[block]) ** 2

        in_pieces(convert, len(rows), PIECE // rows.shape[1])


class Reweighted(Metric):
    """The rows are plain pre-shapes, and the queries weighted ones. The greatest weight is made 1."""

    def __init__(self, sieve: Sieve, weights: np.ndarray) -> None:
        super().__init__(sieve.rows)
        self.sieve, self.weights = sieve, weights / weights.max()
        self.slack = rounding(2 * len(weights), np.float32)

    def products(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """Q* (w Z) for each query Q and each row."""
        return (self.weights * queries.conj()).astype(np.complex64) @ self.sieve.single[block].T

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        try:
            return least_gap(queries, preshape(self.rows[positions], self.weights))
        except ValueError:  # one has no shape under these weights: say which, of the whole sample
            centre(Shapes(self.rows, self.sieve.ids), self.weights)
            raise

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """A weighted query is centred, so its fit to w · (Z − c) is the same as to w · Z."""
        squares = self.sieve.squares[block] @ (self.weights**2).astype(np.float32)  # Σ w² |Z|²
        at_centroid = np.abs(self.products(self.weights / norm(self.weights), block)) ** 2  # ‖w c‖²
        # Take the size as small, and the fit as good, as rounding allows.
        size = np.sqrt(np.maximum(squares * (1 - 3 * self.slack) - at_centroid, np.finfo(np.float32).tiny))
        fits = np.abs(self.products(queries, block)) + self.slack * np.sqrt(squares)
        return 2 - 2 * fits / size
