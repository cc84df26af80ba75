"""Placing a template on an image, and pinning its points."""

from typing import Any

import numpy as np
from traitlets import Float, Unicode

from ..scene import Panel, as_z, box_around
from ..segmentation import segment
from ..shapes import Points, as_points, as_single
from .base import Explorer, View, menu, slider


class SegmentationExplorer(Explorer):
    """Move, turn and scale a template on an image, or pin points of the outline that is found from it.

    Parameters
    ----------
    image : array of shape (rows, columns)
        The image to outline.
    template : array of shape (m, 2)
        A closed outline near the object, as (column, row).
    boundary : BoundaryModel, optional
        What the object's edge looks like, as for `segment`.
    prior : ShapeModel, optional
        Which shapes are probable, as for `segment`.

    Attributes
    ----------
    template : array of shape (m, 2)
        The template as it is placed.
    pins : dict
        The (x, y) of each pinned point, by its number.
    outline : array of shape (m, 2)
        The result.

    Notes
    -----
    Chapter 7 explains the search for the outline.

    References
    ----------
    Tagare, IEEE Transactions on Medical Imaging 16(1), 1997.

    Examples
    --------
    >>> import shapelab as sl
    >>> image = sl.datasets.brain_slices().mni
    >>> sl.widgets.SegmentationExplorer(image, sl.datasets.callosum(64)).outline.shape
    (64, 2)
    """

    hint = (
        "Drag to move the template (blue). "
        "With the “pin” tool, drag a point of the outline (amber) to where it belongs."
    )
    tool = Unicode("move").tag(control=True)
    turn = Float(0).tag(control=True)
    scale = Float(1).tag(control=True)

    def __init__(self, image: Any, template: Points, boundary: Any = None, prior: Any = None) -> None:
        self._image = np.array(image)
        self._given = as_single(template, "template").copy()
        self._settings = {"boundary": boundary, "prior": prior}
        super().__init__()

    def controls(self) -> list[dict[str, Any]]:
        return [
            menu("tool", "Tool", ["move", "pin", "unpin"]),
            slider("turn", "Turn (°)", -45, 45),
            slider("scale", "Scale", 0.6, 1.4, 0.01),
        ]

    def restart(self) -> None:
        self._shift = 0j
        self.pins: dict[int, tuple[float, float]] = {}

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        if pressed:
            self._grip = int(np.abs(as_z(self.outline) - path[0]).argmin())
            self._last = path[0]
        if self.tool == "move":
            self._shift += path[-1] - self._last
            self._last = path[-1]
        elif self.tool == "pin":
            self.pins[self._grip] = float(path[-1].real), float(path[-1].imag)
        elif pressed and self.pins:
            del self.pins[min(self.pins, key=lambda j: abs(complex(*self.pins[j]) - path[0]))]

    def view(self) -> View:
        centre = self._given.mean()
        z = (self._given - centre) * self.scale * np.exp(1j * np.radians(self.turn)) + centre + self._shift
        self.template = as_points(z)
        panel = Panel(
            box_around(self._given, 0.25, square=False),
            "The template and the outline",
            True,
            "image",
            self._image,
        )
        panel.shape(z, "match", True, 1.2)
        try:
            self.outline = segment(self._image, z, pins=self.pins, **self._settings)
            panel.shape(self.outline, "accent", True, 1.8).dots(self.outline, "accent", 4)
        except ValueError as error:  # keep showing the template and the pins, so that they can be put right
            if not hasattr(self, "outline"):
                raise
            self.error = str(error)
        panel.dots(np.reshape(list(self.pins.values()), (-1, 2)), "query", 11)
        return View([panel], status=f"Pinned points: {', '.join(map(str, sorted(self.pins))) or 'none'}.")
