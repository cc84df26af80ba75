"""Placing a template on an image, and pinning its points."""

import io
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from traitlets import Bool, Float, Unicode

from .._utils.points import Points, as_points, as_single, as_z
from ..io.images import as_images, decoded, image_ids
from ..outline import slide
from ..plot.scene import Panel, box_around
from ..segmentation import Segmenter, segment
from ..shapes import Shapes
from .base import Explorer, View, file_chooser, menu, slider, switch

MOST_COVERED = 0.7  # of an opened image's width or height, by the template at first


class SegmentationExplorer(Explorer):
    """Move, turn and scale a template on an image, or pin points of the outline that is found from it.

    Parameters
    ----------
    image : array of shape (rows, columns) or (rows, columns, channels), or path
        The image to outline. The widget can open others.
    template : array of shape (m, 2), or Segmenter
        A closed outline near the object, as (column, row); or a fitted segmenter, whose result is then corrected.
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
        The result, as it is drawn.
    corrected : Shapes
        The result with its image and the file's name, ready for `write_tps` or a `ShapeIndex`. With a segmenter it
        is slid to `template_`, as the outlines of `predict` are.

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
    remembered = ("_shift", "pins", "_image", "_name", "_given")
    outlasting = ("whole",)
    tool = Unicode("move").tag(control=True)
    turn = Float(0).tag(control=True)
    scale = Float(1).tag(control=True)
    whole = Bool(False).tag(control=True)

    def __init__(
        self, image: Any, template: Points | Segmenter, boundary: Any = None, prior: Any = None
    ) -> None:
        self._source = template if isinstance(template, Segmenter) else as_single(template, "template").copy()
        self._settings = {"boundary": boundary, "prior": prior}
        if isinstance(template, Segmenter) and boundary is None:
            self._settings["boundary"] = getattr(template, "boundary_", None)
        images = as_images([image])
        self._open(np.array(images[0]), image_ids(images)[0])
        super().__init__()

    def _open(self, image: np.ndarray, name: str) -> None:
        source = self._source
        self._given = (
            as_single(source.predict([image]), "outline") if isinstance(source, Segmenter) else source
        )
        self._image, self._name = image, name

    @property
    def corrected(self) -> Shapes:
        found = Shapes([self.outline], [self._name], closed=True, y_down=True, images=[self._image])
        if not isinstance(self._source, Segmenter):
            return found
        return slide(found, self._source.template_, pins=self.pins)

    def controls(self) -> list[dict[str, Any]]:
        return [
            file_chooser("Open an image", multiple=False),
            menu("tool", "Tool", ["move", "pin", "unpin"]),
            slider("turn", "Turn (°)", -45, 45),
            slider("scale", "Scale", 0.25, 4, 0.01),
            switch("whole", "Whole image"),
        ]

    def received(self, files: dict[str, bytes]) -> None:
        if len(files) != 1:
            raise ValueError("open one image at a time")
        ((name, data),) = files.items()
        try:
            self._open(decoded(io.BytesIO(data)), PureWindowsPath(name).stem)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        self.turn, self.scale, self.whole = 0, 1, not isinstance(self._source, Segmenter)
        if self.whole:  # nothing says where the object is, so start in the middle, at a size that fits
            centred = self._given - self._given.mean()
            room = min(self._size().real / np.ptp(centred.real), self._size().imag / np.ptp(centred.imag))
            self._given = centred * min(1, MOST_COVERED * room) + self._size() / 2
        self.restart()

    def _size(self) -> complex:
        return complex(*self._image.shape[1::-1])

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
            self.pins = self.pins | {self._grip: tuple(as_points(path)[-1].tolist())}
        elif pressed and self.pins:
            nearest = min(self.pins, key=lambda j: abs(as_z(self.pins[j]) - path[0]))
            self.pins = {j: place for j, place in self.pins.items() if j != nearest}

    def view(self) -> View:
        centre = self._given.mean()
        z = (self._given - centre) * self.scale * np.exp(1j * np.radians(self.turn)) + centre + self._shift
        self.template = as_points(z)
        box = (0j, self._size()) if self.whole else box_around(self._given, 0.25, square=False)
        panel = Panel(box, "The template and the outline", True, "image", self._image)
        panel.line(z, "match", 1.2, closed=True)
        untouched = not (self.pins or self._shift or self.turn or self.scale != 1)
        keep = untouched and isinstance(self._source, Segmenter)
        self.outline = self.template if keep else segment(self._image, z, pins=self.pins, **self._settings)
        panel.handles = as_z(self.outline)
        panel.line(self.outline, "accent", 1.8, closed=True).dots(self.outline, "accent", 4)
        panel.dots(np.reshape(list(self.pins.values()), (-1, 2)), "query", 11)
        return View([panel], status=f"Pinned points: {', '.join(map(str, sorted(self.pins))) or 'none'}.")
