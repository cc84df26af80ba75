"""Which cells of a kd-tree a search opens."""

from typing import Any

import numpy as np
from traitlets import Int

from .._utils.points import Points, as_z
from ..embedding import Morphospace
from ..index import PlaneTree
from ..scene import Panel, box_around
from .base import Explorer, View, complete_ones
from .controls import slider

MOST_SHAPES = 1000  # every point and leaf is drawn twice at each move of the pointer
NEIGHBOURS = 5  # at first: fewer than a leaf holds, so that few leaves are opened


class TreeExplorer(Explorer):
    """Move a query among a sample's first two principal components, and see which leaves a kd-tree opens.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        The first 1,000 complete specimens are used.

    Attributes
    ----------
    query : array of shape (2,)
        The query's place.
    visit : named tuple
        The search: its `neighbours`, `radius`, `leaves` and `node_tests`.

    Notes
    -----
    Chapter 4 explains the tree and its cost.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.TreeExplorer(sl.datasets.mouse_vertebrae())
    >>> explorer.k = 3
    >>> len(explorer.visit.neighbours)
    3
    """

    hint = "Drag the query. Boxes are leaves: the shaded ones were opened. The circle reaches the k-th neighbour."
    remembered = ("query", "_tree")
    k = Int(NEIGHBOURS).tag(control=True)
    leaf_size = Int(8).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        sample, _ = complete_ones(shapes)
        self._points = Morphospace(sample[:MOST_SHAPES]).scores
        super().__init__(k=min(NEIGHBOURS, len(self._points)))

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("k", "Neighbours", 1, min(50, len(self._points))),
            slider("leaf_size", "Leaf size", 2, 64),
        ]

    def restart(self) -> None:
        self.query = self._points.std(axis=0) / 2
        self.changed("leaf_size")

    def changed(self, name: str) -> None:
        if name == "leaf_size":
            self._tree = PlaneTree(self._points, self.leaf_size)

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        self.query = np.array([path[-1].real, path[-1].imag])

    def view(self) -> View:
        self.visit = visit = self._tree.search(self.query, self.k)
        z, boxes = as_z(self._points), as_z(self._tree.boxes)
        at = complex(*self.query)
        whole = Panel(box_around(z, 0.05), "PC 1 across, PC 2 up", name="plane", handles=[at])
        reach = 3 * (visit.radius + z.std() / 50)  # never 0, even with the query on its neighbour
        close = Panel(box_around(at + reach * np.array([-1, 1]), 0), "Close up")
        for panel, size in (whole, 3), (close, 6):
            for leaf, (low, high) in enumerate(boxes):
                if leaf in visit.leaves:
                    panel.rectangle(low, high, "accent", fill=0.3, width=1.4)
                else:
                    panel.rectangle(low, high, "other", width=0.6)
            panel.dots(z, "other", size).dots(z[visit.neighbours], "match", size + 3)
            panel.circle(at, visit.radius, "query", width=1.5).dots(np.array([at]), "query", 9)
        return View(
            [whole, close],
            status=f"{visit.node_tests} node tests; {len(visit.leaves)} of {len(boxes)} leaves opened.",
        )
