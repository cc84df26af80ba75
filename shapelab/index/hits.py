"""What a search returns."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from .._utils.points import Points, as_complex, as_points, has_free_start, marked
from ..kendall.fourier import renumber


@dataclass(frozen=True, eq=False)
class Hits:
    """The k nearest shapes of each query, nearest first, as `ShapeIndex.query` returns them.

    A single query has no leading axis. The three counts are those of the round of the search that settled the
    query, and count a node or a shape once, even if a mirror image was compared with it too.

    Attributes
    ----------
    distances : ndarray of shape (queries, k)
        In the index's metric.
    indices : ndarray of shape (queries, k)
        Positions in the fitted sample.
    reflected : ndarray of shape (queries, k)
        Whether it was the mirror image that matched.
    shifts : ndarray of shape (queries, k)
        The point of the hit, whole or not, that matches the query's first.
    reversed : ndarray of shape (queries, k)
        Whether the hit's points, once mirrored if need be, are to be read backwards.
    node_tests : ndarray of shape (queries,)
        Bounding boxes tested, out of `total_nodes`; 0 if a scan answered.
    leaves : ndarray of shape (queries,)
        Leaves that survived those tests, out of `total_leaves`; 0 if a scan answered.
    refined : ndarray of shape (queries,)
        Shapes whose exact distance had to be measured.

    Notes
    -----
    Chapter 3 reads hits, and chapter 4 their counts.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> sl.ShapeIndex().fit(mice).query(mice[40], k=2).ids.tolist()
    ['mouse40', 'mouse42']
    """

    BYTES: ClassVar[int] = 8 + 8 + 1 + 8 + 1  # of one hit, in the first five arrays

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
        """The hits' points, mirrored and renumbered to correspond to their query.

        Parameters
        ----------
        shapes : Shapes or array_like of shape (n, m, 2)
            The sample that the index was fitted to.

        Returns
        -------
        ndarray of shape (queries, k, m, 2)
        """
        z = as_complex(np.asarray(shapes)[self.indices])
        z = np.where(self.reflected[..., None], z.conj(), z)
        if self.shifts.any() or self.reversed.any():
            z = renumber(z, self.shifts, self.reversed)
        return marked(as_points(z), has_free_start(shapes))

    def to_frame(self) -> pd.DataFrame:
        """The hits as a table.

        Returns
        -------
        DataFrame
            A row for each hit: `query`, `rank`, `id`, `distance`, `reflected`, `shift`, and the hit's `meta`.
        """
        k = self.indices.shape[-1]
        n = self.indices.size // k
        queries = np.arange(n).astype(str) if self._query_ids is None else self._query_ids
        table = pd.DataFrame({"query": np.repeat(queries, k), "rank": np.tile(np.arange(1, k + 1), n)})
        own = {"id": self.ids, "distance": self.distances, "reflected": self.reflected, "shift": self.shifts}
        table = table.assign(**{name: values.ravel() for name, values in own.items()})
        if self._meta is None:
            return table
        meta = self._meta.iloc[self.indices.ravel()].rename(columns={name: f"meta_{name}" for name in table})
        return pd.concat([table, meta.reset_index(drop=True)], axis=1)
