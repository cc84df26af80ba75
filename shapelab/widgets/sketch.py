"""Drawing an outline to find it."""

from typing import Any

import numpy as np
from traitlets import Bool, Int

from .._utils.points import Points, as_z
from ..datasets import silhouettes
from ..index import Hits, ShapeIndex
from ..outline import resample
from ..scene import Panel
from .base import Explorer, View, complete_ones
from .controls import slider, switch
from .query import MOST_NEIGHBOURS, NEIGHBOURS, hit_tiles

STEPS = 400  # along a stroke, in looking for where it closes
OVERLAP = 0.3  # of a stroke, at most: the part at its end that may lie over its beginning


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
        return View(
            [pad],
            tiles,
            f"The search measured {hits.refined:,} of {len(self.shapes):,} outlines.{self._note}",
        )
