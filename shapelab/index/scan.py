"""Candidates from a table of every lower bound. It needs nothing built, and no compiler."""

from functools import reduce

import numpy as np

from .._utils.threads import in_pieces
from .search import Candidates, Form, exact_distances

TABLE = 2**19  # entries in one table, which then stays in the processor's cache
LEAST_BATCH = 16  # queries that share one reading of the rows, however many rows there are
SPARE_SHARE = 1 / 1000  # measuring this share of the shapes adds little to a scan, and seldom leaves a second


class Scan:
    """The scan of `size` rows."""

    def __init__(self, size: int) -> None:
        self.size = size

    def first_count(self, k: int) -> int:
        """How many candidates are likely to settle the k nearest: one more, and some for ties and loose bounds."""
        return k + 2 + int(SPARE_SHARE * self.size)

    def candidates(self, forms: list[Form], count: int, radius: np.ndarray, n_jobs: int | None) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""
        found = Candidates.room(len(radius), count, len(forms))

        def work(batch: slice) -> None:
            asked = [Form(metric, queries[batch]) for metric, queries in forms]
            squared = self._table(asked, n_jobs)
            positions = squared.argpartition(count - 1)[:, :count]
            bounds = np.sqrt(np.take_along_axis(squared, positions, axis=1).clip(0))
            found.beyond[batch] = bounds[:, -1]
            found.positions[batch] = positions = np.sort(
                np.where(bounds <= radius[batch, None], positions, -1)
            )
            for f, form in enumerate(asked):
                found.distances[batch, :, f] = exact_distances(form, positions, radius[batch], n_jobs)

        in_pieces(work, len(radius), max(TABLE // self.size, LEAST_BATCH), n_jobs)
        return found

    def _table(self, forms: list[Form], n_jobs: int | None) -> np.ndarray:
        """The squared lower bounds (queries, rows), of whichever form is the nearer."""
        n, m = forms[0].queries.shape
        squared = np.empty((n, self.size))

        def fill(block: slice) -> None:
            squared[:, block] = reduce(np.minimum, [metric.squared_bounds(q, block) for metric, q in forms])

        in_pieces(fill, self.size, TABLE // max(n, m), n_jobs)
        return squared
