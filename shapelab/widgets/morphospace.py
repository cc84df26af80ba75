"""The shape at any place in a morphospace."""

from typing import Any

import numpy as np
from traitlets import Int

from .._utils.points import Points, as_z
from ..embedding import Morphospace
from ..kendall import align
from ..scene import LONGEST_ID, Panel, box_around
from .base import Explorer, View, complete_ones
from .controls import slider

COMPONENTS = 6  # on the sliders; later ones seldom move a shape visibly
ON_A_DOT = 0.02  # of the panel's width: about the radius of a dot and its margin
MOST_DOTS = 2000  # all are sent to the browser again at each move of the pointer


class MorphospaceExplorer(Explorer):
    """Click anywhere among a sample's principal components to see the shape that lies there.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out.

    Attributes
    ----------
    scores : array of shape (n_components,)
        The chosen place, on up to six components.
    shape : array of shape (m, 2)
        The shape there.
    specimen : int or None
        The position in `shapes` of the specimen that was clicked, whose own shape is then on show.

    Notes
    -----
    Chapter 2 explains the embedding and its principal components.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.MorphospaceExplorer(sl.datasets.mouse_vertebrae())
    >>> explorer.scores.shape, explorer.shape.shape
    ((6,), (60, 2))
    """

    hint = "Click or drag in the left panel. Each dot is a specimen: click on one to see it."
    remembered = ("scores", "specimen")
    across = Int(1).tag(control=True)
    up = Int(2).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        self._space = Morphospace(self.shapes, COMPONENTS)
        self._every = len(self.shapes) // MOST_DOTS + 1
        super().__init__()

    def controls(self) -> list[dict[str, Any]]:
        return [slider(name, f"Component {name}", 1, len(self.scores)) for name in ("across", "up")]

    def restart(self) -> None:
        self.scores = np.zeros(len(self._space.shares))
        self.scores[0] = self._space.scores[:, 0].max()
        self.specimen: int | None = None

    def changed(self, name: str) -> None:
        if self.specimen is None:
            self.scores = self.scores * np.isin(np.arange(len(self.scores)), [self.across - 1, self.up - 1])

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        shown = self._view.panels[0]
        apart = np.abs(shown.handles - path[-1])
        if apart.min() < ON_A_DOT * (shown.box[1] - shown.box[0]).real and (
            pressed or self.specimen is not None
        ):
            self.specimen = int(apart.argmin()) * self._every
            self.scores = self._space.scores[self.specimen].copy()
        else:
            self.specimen, self.scores = None, np.zeros_like(self.scores)
            self.scores[[self.up - 1, self.across - 1]] = path[-1].imag, path[-1].real

    def view(self) -> View:
        space = self._space
        pair = [self.across - 1, self.up - 1]
        if self.specimen is None:
            self.shape, name = space.shape_at(self.scores), "The shape there"
        else:
            self.shape = align(self.shapes[self.specimen], to=space.mean)
            name = self.shapes.ids[self.specimen][:LONGEST_ID]
        cloud = as_z(space.scores[:, pair])
        low, high = box = box_around(cloud, 0.3)
        title = "; ".join(
            f"{way}: PC {j + 1} ({space.shares[j]:.0%})" for way, j in zip(("Across", "up"), pair)
        )
        plane = Panel(box, title, name="plane").line([[low.real, 0], [high.real, 0]], "other", 0.6)
        plane.line([[0, low.imag], [0, high.imag]], "other", 0.6)
        plane.handles = cloud[:: self._every]
        plane.dots(plane.handles, "match")
        plane.dots(self.scores[pair], "query", 12)
        picture = Panel(box_around(as_z(space.mean), 0.25), f"{name}, over the mean", self.shapes.y_down)
        picture.shape(space.mean, "mean", self.shapes, 1).shape(self.shape, "query", self.shapes, 2.2)
        spread = np.linalg.norm(self.scores / np.maximum(space.scores.std(axis=0), 1e-12))
        return View([plane, picture], status=f"{spread:.1f} standard deviations from the centre.{self._note}")
