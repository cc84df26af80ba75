"""Which cells of a kd-tree a search opens."""

from typing import Any

import numpy as np
from traitlets import Int

from ..embedding import Morphospace
from ..index import PlaneTree
from ..scene import Panel, as_z, box_around
from ..shapes import Points
from .base import Explorer, View, complete_ones, slider


class TreeExplorer(Explorer):
    """Move a query among the first two principal components of a sample (its first 1,000 shapes).

    Attributes:
        query: its place, (2,).
        visit: the search: its `neighbours`, `radius`, `leaves` and `node_tests`.
    """

    hint = "Drag the query. Boxes are leaves: the shaded ones were opened. The circle reaches the k-th neighbour."
    k = Int(5).tag(control=True)
    leaf_size = Int(8).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self._points = Morphospace(complete_ones(shapes)[0][:1000]).scores
        super().__init__(k=min(5, len(self._points)))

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
        z, boxes, at = as_z(self._points), as_z(self._tree.boxes), complex(*self.query)
        whole = Panel(box_around(z, 0.05), "PC 1 across, PC 2 up", name="plane")
        close = Panel(box_around(at + 3 * (visit.radius + z.std() / 50) * np.array([-1, 1]), 0), "Close up")
        for panel, size in (whole, 3), (close, 6):
            for leaf, (low, high) in enumerate(boxes):
                opened = leaf in visit.leaves
                panel.rectangle(
                    low, high, "accent" if opened else "other", 0.3 * opened, 1.4 if opened else 0.6
                )
            panel.dots(z, "other", size).dots(z[visit.neighbours], "match", size + 3)
            panel.circle(at, visit.radius, "query", width=1.5).dots(np.array([at]), "query", 9)
        return View(
            [whole, close],
            status=f"{visit.node_tests} node tests; {len(visit.leaves)} of {len(boxes)} leaves opened.",
        )
