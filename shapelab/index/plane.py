"""The index's kd-tree on points of the plane, one leaf at a time, so that a search can be drawn."""

from typing import Any, NamedTuple

import numpy as np

from .. import kdtree, options
from ..compiled import kernel


@kernel
def _step(
    tree_fields: tuple, code: Any, reach: float, scale: float, margin: float, stack: Any, height: int
) -> tuple:
    height = kdtree.start_walk(0, len(tree_fields[0]), stack) if height < 0 else height
    return kdtree.next_leaf(
        kdtree.Tree(*tree_fields), code, kdtree.code_limit(reach, scale, margin), stack, height
    )


class Visit(NamedTuple):
    """One search."""

    neighbours: np.ndarray
    radius: float
    leaves: list[int]  # in the order of their visits
    node_tests: int


class PlaneTree:
    """A kd-tree of (n, 2) points. `boxes` holds the low and high corners of each leaf, (leaves, 2, 2)."""

    def __init__(self, points: Any, leaf_size: int = 8) -> None:
        self.points = options.numbers("points", points)
        if self.points.ndim != 2 or self.points.shape[1] != 2 or not len(self.points):
            raise ValueError(f"points must have shape (n, 2); got {self.points.shape}")
        self._frame = kdtree.frame(self.points, pca=False)
        self._tree = kdtree.build(
            self._frame, self._codes(self.points), options.count("leaf_size", leaf_size)
        )
        self.members = np.split(self._tree.order, range(leaf_size, len(self.points), leaf_size))
        self.boxes = np.array(
            [[self.points[m].min(axis=0), self.points[m].max(axis=0)] for m in self.members]
        )

    def _codes(self, points: np.ndarray) -> np.ndarray:
        return kdtree.encode(self._frame, points, kdtree.empty_codes(self._frame, len(points)))

    def search(self, query: Any, k: int = 1) -> Visit:
        """The k nearest points, and the leaves that had to be opened."""
        query = options.numbers("query", query).reshape(1, 2)
        if options.count("k", k) > len(self.points):
            raise ValueError(f"k={k} is more than the {len(self.points)} points")
        code, stack, height = self._codes(query)[0], np.empty((64, 3), np.int64), -1
        best, radius, leaves, tests = np.empty(0, int), np.inf, [], 0
        while height:
            leaf, height, more = _step(
                tuple(self._tree), code, radius, self._frame.scale, self._frame.margin, stack, height
            )
            tests += more
            if leaf >= 0:
                leaves.append(leaf)
                best = np.concatenate([best, self.members[leaf]])
                distances = np.linalg.norm(self.points[best] - query, axis=1)
                best, radius = (
                    best[np.argsort(distances)[:k]],
                    np.sort(distances)[k - 1] if len(best) >= k else np.inf,
                )
        return Visit(best, radius, leaves, tests)
