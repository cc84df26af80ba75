"""What a search returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from .. import starts
from ..shapes import Points, as_points, as_sample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Hits:
    """The k nearest shapes of each query, nearest first. A single query has no leading axis.

    Attributes:
        distances: (queries, k).
        indices: (queries, k) positions in the fitted sample.
        reflected: (queries, k) whether it was the mirror image that matched.
        shifts: (queries, k) the point of the hit, whole or not, that matches the query's first.
        reversed: (queries, k) whether the hit's points, once mirrored if need be, are to be read backwards.
        node_tests: (queries,) bounding boxes tested, out of `total_nodes`; 0 if a scan answered.
        leaves: (queries,) leaves that survived those tests, out of `total_leaves`.
        refined: (queries,) shapes whose exact distance had to be considered.
    """

    distances: np.ndarray
    indices: np.ndarray
    reflected: np.ndarray = field(repr=False)
    shifts: np.ndarray = field(repr=False)
    reversed: np.ndarray = field(repr=False)
    node_tests: np.ndarray = field(repr=False)
    leaves: np.ndarray = field(repr=False)
    refined: np.ndarray = field(repr=False)
    total_nodes: int = field(repr=False)
    total_leaves: int = field(repr=False)
    _query_ids: np.ndarray | None = field(repr=False)
    _ids: np.ndarray | None = field(repr=False)
    _meta: pd.DataFrame | None = field(repr=False)

    @property
    def ids(self) -> np.ndarray:
        """(queries, k) the ids of the hits."""
        return self.indices.astype(str).astype(object) if self._ids is None else self._ids[self.indices]

    def matched(self, shapes: Points) -> np.ndarray:
        """The hits' points out of the fitted `shapes`, mirrored and renumbered to correspond to their query."""
        z = as_sample(shapes, values=False)[self.indices]
        z = np.where(self.reflected[..., None], z.conj(), z)
        return as_points(
            starts.renumber(z, self.shifts, self.reversed) if self.shifts.any() or self.reversed.any() else z
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each hit: `query`, `rank`, `id`, `distance`, `reflected`, `shift`, and the hit's `meta`."""
        import pandas as pd

        n, k = np.atleast_2d(self.indices).shape
        table = pd.DataFrame(
            {
                "query": np.repeat(
                    np.arange(n).astype(str) if self._query_ids is None else self._query_ids, k
                ),
                "rank": np.tile(np.arange(1, k + 1), n),
                "id": self.ids.ravel(),
                "distance": self.distances.ravel(),
                "reflected": self.reflected.ravel(),
                "shift": self.shifts.ravel(),
            }
        )
        if self._meta is None:
            return table
        meta = self._meta.iloc[self.indices.ravel()].rename(columns={name: f"meta_{name}" for name in table})
        return pd.concat([table, meta.reset_index(drop=True)], axis=1)
