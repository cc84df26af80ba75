"""Candidates from a table of every lower bound. It needs nothing built, and no compiler."""

import numpy as np

from ..threads import in_pieces
from .search import Candidates, Form

TABLE = 2**19  # entries in one table, which then stays in the processor's cache
LEAST_BATCH = 16  # queries that share one reading of the rows, however many rows there are
SPARE_SHARE = 1 / 1000  # measuring this share of the shapes adds little to a scan, and seldom leaves a second


class Scan:
    """The scan of `size` rows."""

    def __init__(self, size: int, n_jobs: int | None) -> None:
        self.size, self.n_jobs = size, n_jobs
        self.spare = 2 + int(SPARE_SHARE * self.size)

    def batch(self, queries: int, count: int) -> int:
        """How many of the queries to ask about at once."""
        return max(TABLE // self.size, LEAST_BATCH)

    def candidates(self, forms: list[Form], count: int, radius: np.ndarray) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""
        n, m = forms[0].queries.shape
        squared = np.empty((n, self.size))

        def fill(block: slice) -> None:
            squared[:, block] = np.minimum.reduce([metric.squared_bounds(q, block) for metric, q in forms])

        in_pieces(fill, self.size, TABLE // max(n, m), self.n_jobs)
        positions = squared.argpartition(count - 1)[:, :count]
        bounds = np.sqrt(np.take_along_axis(squared, positions, axis=1).clip(0))
        return Candidates(np.where(bounds <= radius[:, None], positions, -1), bounds[:, -1])
