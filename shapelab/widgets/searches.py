"""Two views of a search: the cells of a kd-tree that it opens, and the outlines that it finds for a drawing."""

from typing import Any

import numpy as np
from traitlets import Bool, Int

from .._utils.points import Points, as_points, as_z
from ..datasets import silhouettes
from ..embedding import Morphospace
from ..index import Hits, PlaneTree, ShapeIndex
from ..outline import resample
from ..plot.scene import Panel, box_around
from .base import Explorer, View, complete_ones, slider, switch
from .query import MOST_NEIGHBOURS, NEIGHBOURS, hit_tiles

# The tree
MOST_SHAPES = 1000  # every point and leaf is drawn twice at each move of the pointer
FIRST_K = 5  # at first: fewer than a leaf holds, so that few leaves are opened

# The drawing
STEPS = 400  # along a stroke, in looking for where it closes
OVERLAP = 0.3  # of a stroke, at most: the part at its end that may lie over its beginning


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
    k = Int(FIRST_K).tag(control=True)
    leaf_size = Int(8).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        sample, _ = complete_ones(shapes)
        self._points = Morphospace(sample[:MOST_SHAPES]).scores
        super().__init__(k=min(FIRST_K, len(self._points)))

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
        self.query = as_points(path)[-1]

    def view(self) -> View:
        self.visit = visit = self._tree.search(self.query, self.k)
        z, boxes = as_z(self._points), as_z(self._tree.boxes)
        at = complex(as_z(self.query))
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
        status = f"{visit.node_tests} node tests; {len(visit.leaves)} of {len(boxes)} leaves opened."
        return View([whole, close], status=status)


def _once_round(stroke: np.ndarray) -> np.ndarray:
    """A stroke, cut where it comes nearest to its start. What is drawn beyond that would count twice."""
    z, earliest = as_z(resample(stroke, STEPS, closed=False)), int((1 - OVERLAP) * STEPS)
    nearest = earliest + int(np.abs(z[earliest:] - z[0]).argmin())
    return z if nearest == earliest else z[: nearest + 1]  # one that only moves away never came back


class SketchExplorer(Explorer):
    """Draw any outline, and find it in a sample, whatever its start and direction.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2), optional
        Evenly spaced closed outlines; by default `datasets.silhouettes`.

    Attributes
    ----------
    query : array of shape (m, 2) or None
        The drawing, resampled; None until it has three points.
    hits : Hits or None
        The hits on show.

    Notes
    -----
    Chapter 8 explains outlines with free starts.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.SketchExplorer(sl.datasets.silhouettes()[::20])
    >>> explorer.query.shape, explorer.hits.indices.shape
    ((100, 2), (8,))
    """

    hint = "Draw an outline in one stroke, from any point and in either direction. It closes by itself."
    remembered = ("_stroke",)
    k = Int(NEIGHBOURS).tag(control=True)
    reflect = Bool(True).tag(control=True)

    def __init__(self, shapes: Points | None = None) -> None:
        self.shapes, self._note = complete_ones(silhouettes() if shapes is None else shapes)
        self._index = ShapeIndex(free_start=True).fit(self.shapes)
        self.query: np.ndarray | None = None
        self.hits: Hits | None = None
        super().__init__(k=min(NEIGHBOURS, len(self.shapes)))

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("k", "Neighbours", 1, min(MOST_NEIGHBOURS, len(self.shapes))),
            switch("reflect", "Mirror images too"),
        ]

    def restart(self) -> None:
        t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        self._stroke = (0.55 + 0.25 * np.cos(5 * t)) * np.exp(1j * t)  # a star of five arms

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        self._stroke = path if pressed else np.append(self._stroke, path)

    def view(self) -> View:
        pad = Panel((-1 - 1j, 1 + 1j), "Draw here", self.shapes.y_down, "pad")
        pad.line(self._stroke, "query", 2.5, fill=0.1)
        if len(np.unique(self._stroke)) < 3:
            self.query = self.hits = None
            return View([pad], status="Keep drawing.")
        self.query = resample(_once_round(self._stroke), self.shapes.shape[1])
        self.hits = hits = self._index.query(self.query, self.k, reflect=self.reflect)
        tiles = hit_tiles(self.shapes, hits, as_z(self.query), "", named=False)
        status = f"The search measured {hits.refined:,} of {len(self.shapes):,} outlines."
        return View([pad], tiles, status + self._note)
