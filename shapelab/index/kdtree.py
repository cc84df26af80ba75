"""The kd-tree of chapter 4, in NumPy. It knows nothing of shapes.

The points are put in an order in which each leaf is a run of `leaf_size` of them. A node is then just a range of
leaves, (first, last), which is cut at its middle.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks

SPREAD_SAMPLE = 128  # points that are enough to tell which coordinate of a node varies most


class KDTree(NamedTuple):
    """What `build` returns."""

    order: np.ndarray  # the points' numbers, leaf after leaf
    boxes: np.ndarray  # (leaves, 2, 2, d): boxes[cut] holds the low and high corners of the cut's two sides
    leaf_size: int


def count_leaves(n: int, leaf_size: int) -> int:
    """How many leaves n points fill. Only the last may be short."""
    return int(np.ceil(n / leaf_size))


def build(points: np.ndarray, leaf_size: int) -> KDTree:
    """Cut points (n, d) in two along the coordinate that varies most, and each half again, down to the leaves."""
    order, leaves = np.arange(len(points)), count_leaves(len(points), leaf_size)
    boxes = np.zeros((leaves, 2, 2, points.shape[1]), points.dtype)

    def grow(first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
        """Sort a node's points into its leaves, and return the smallest box around them."""
        members = order[first * leaf_size : last * leaf_size]
        if last - first == 1:
            inside = points[members]
            return inside.min(axis=0), inside.max(axis=0)
        cut = (first + last) // 2
        axis = points[members[:: len(members) // SPREAD_SAMPLE + 1]].var(axis=0).argmax()
        members[:] = members[points[members, axis].argpartition((cut - first) * leaf_size)]
        left, right = boxes[cut] = grow(first, cut), grow(cut, last)
        return np.minimum(left[0], right[0]), np.maximum(left[1], right[1])

    grow(0, leaves)
    return KDTree(order, boxes, leaf_size)


def gap(boxes: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The node test: how far the query is from the nearest point of each box (…, low and high, d)."""
    return np.linalg.norm(query - np.clip(query, boxes[..., 0, :], boxes[..., 1, :]), axis=-1)


class Visit(NamedTuple):
    """One search."""

    neighbours: np.ndarray
    radius: float
    leaves: list[int]  # in the order of their visits
    node_tests: int


class PlaneTree:
    """A kd-tree of points in the plane, whose searches can be drawn.

    Parameters
    ----------
    points : array_like of shape (n, 2)
        The points.
    leaf_size : int
        The points in a leaf.

    Attributes
    ----------
    members : list of ndarray
        The numbers of the points in each leaf.
    boxes : ndarray of shape (leaves, 2, 2)
        The low and high corners of each leaf.

    Notes
    -----
    Chapter 4, "Building a kd-tree" and "Searching it".

    Examples
    --------
    >>> PlaneTree([(0, 0), (1, 0), (5, 5), (6, 5)], leaf_size=2).search((5, 1))
    Visit(neighbours=array([2]), radius=4.0, leaves=[1], node_tests=2)
    """

    def __init__(self, points: ArrayLike, leaf_size: int = 8) -> None:
        self.points = checks.numbers("points", points)
        if self.points.ndim != 2 or self.points.shape[1] != 2 or not len(self.points):
            raise ValueError(f"points must have shape (n, 2); got {self.points.shape}")
        self._tree = build(self.points, checks.count("leaf_size", leaf_size))
        self.members = np.split(self._tree.order, range(leaf_size, len(self.points), leaf_size))
        self.boxes = np.array([np.quantile(self.points[leaf], [0, 1], axis=0) for leaf in self.members])

    def search(self, query: ArrayLike, k: int = 1) -> Visit:
        """Find the nearest points, visiting the nearer child first and pruning with `gap`.

        Parameters
        ----------
        query : array_like of shape (2,)
            The place to search from.
        k : int
            The number of neighbours.

        Returns
        -------
        Visit
            The `neighbours`, the `radius` that reaches the last of them, the `leaves` that were opened, and the
            number of `node_tests`.
        """
        place = checks.numbers("query", query).reshape(2)
        if checks.count("k", k) > len(self.points):
            raise ValueError(f"k={k} is more than the {len(self.points)} points")

        def search(first: int, last: int, best: Visit) -> Visit:
            if last - first == 1:
                seen = np.union1d(best.neighbours, self.members[first])
                distances = np.linalg.norm(self.points[seen] - place, axis=1)
                nearest = distances.argsort(kind="stable")[:k]
                radius = float(distances[nearest[-1]]) if len(nearest) == k else np.inf
                return Visit(seen[nearest], radius, [*best.leaves, first], best.node_tests)
            cut = (first + last) // 2
            gaps = gap(self._tree.boxes[cut], place)
            best = best._replace(node_tests=best.node_tests + 2)
            for child_gap, child in sorted(zip(gaps, [(first, cut), (cut, last)])):
                if child_gap <= best.radius:
                    best = search(*child, best)
            return best

        return search(0, len(self.members), Visit(np.empty(0, int), np.inf, [], 0))
