"""Metrics for weights w that come with the query, when there is no time to weigh every stored row.

Every weighted sum over a row Z is a product of Z or |Z|² with one vector. Those are found in single precision,
which halves the memory to be read. They only sift: the distances themselves are exact.
"""

import numpy as np

from .._utils.threads import PIECE, in_pieces
from ..kendall.preshapes import centre, least_gap, norm, preshape
from ..shapes import Shapes
from .metrics import Metric, rounding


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
    """What the two metrics below share. The greatest weight is 1."""

    def __init__(self, sieve: Sieve, weights: np.ndarray) -> None:
        super().__init__(sieve.rows)
        self.sieve, self.weights = sieve, weights
        self.slack = rounding(2 * len(weights), np.float32)

    def weighted_squares(self, block: slice) -> np.ndarray:
        """Σ w² |Z|² of each row."""
        return self.sieve.squares[block] @ (self.weights**2).astype(np.float32)

    def products(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """Q* (w Z) for each query Q and each row."""
        return (self.weights * queries.conj()).astype(np.complex64) @ self.sieve.single[block].T


class ReweightedProcrustes(Reweighted):
    """The rows are plain pre-shapes, and the queries weighted ones."""

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        try:
            return least_gap(queries, preshape(self.rows[positions], self.weights))
        except ValueError:  # one has no shape under these weights: say which, of the whole sample
            centre(Shapes(self.rows, self.sieve.ids), self.weights)
            raise

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        """A weighted query is centred, so its fit to w · (Z − c) is the same as to w · Z."""
        squares = self.weighted_squares(block)
        at_centroid = np.abs(self.products(self.weights / norm(self.weights), block)) ** 2  # ‖w c‖²
        # Take the size as small, and the fit as good, as rounding allows.
        size = np.sqrt(np.maximum(squares * (1 - 3 * self.slack) - at_centroid, np.finfo(np.float32).tiny))
        fits = np.abs(self.products(queries, block)) + self.slack * np.sqrt(squares)
        return 2 - 2 * fits / size


class ReweightedEuclidean(Reweighted):
    """The rows are e(Z), and the queries w · e(Z)."""

    def distances(self, queries: np.ndarray, positions: np.ndarray, limit: np.ndarray) -> np.ndarray:
        return norm(queries - self.weights * self.rows[positions])

    def squared_bounds(self, queries: np.ndarray, block: slice) -> np.ndarray:
        squares = norm(queries)[:, None] ** 2 + self.weighted_squares(block)
        return squares * (1 - 2 * self.slack) - 2 * self.products(queries, block).real
