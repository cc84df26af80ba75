"""Drawing from a shape density, and completing an outline with it."""

from typing import Any

import numpy as np
from traitlets import Int, Unicode

from .._utils.points import Points, as_z
from ..model import ShapeModel
from ..scene import Panel, box_around
from .base import Explorer, View, complete_ones
from .controls import button, menu, slider

FEWEST_TRAINING = 3  # two shapes vary in only one direction
FIRST_TRAINING = 10  # few enough for the choice of basis to matter
MOST_TRAINING = 100  # the model is fitted again at each step of the slider
DRAWS = 8  # as many as a still shows
BRUSH = 0.04  # its radius, in widths of the panel: a click erases a short arc
MOST_HALOS = 150  # more would overlap into a solid band


class DensityExplorer(Explorer):
    """Train on a sample's first shapes, draw from the density, and complete its last shape, which is held out.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        At least four complete specimens. Incomplete ones are left out.

    Attributes
    ----------
    model : ShapeModel
        The fitted model.
    samples : array of shape (8, m, 2)
        The draws on show.
    erased : bool array of shape (m,)
        Which points are erased.
    completion : array of shape (m, 2)
        The completed shape.
    std : array of shape (m,)
        The expected error of each of its points.

    Notes
    -----
    Chapter 6 explains the density and its completions.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.DensityExplorer(sl.datasets.mouse_vertebrae())
    >>> int(explorer.erased.sum()), explorer.completion.shape
    (7, (60, 2))
    """

    hint = (
        "Brush over the held-out shape to erase an arc. "
        "The halo is twice the expected error. On the right are random draws."
    )
    remembered = ("erased", "model", "samples")
    size = Int(FIRST_TRAINING).tag(control=True)
    basis = Unicode("best").tag(control=True)
    estimator = Unicode("proper density").tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        if len(self.shapes) <= FEWEST_TRAINING:
            raise ValueError(
                f"this widget needs {FEWEST_TRAINING} shapes to train on and 1 to hold out; got {len(self.shapes)}"
            )
        self._truth = as_z(self.shapes[-1])
        super().__init__(size=min(FIRST_TRAINING, len(self.shapes) - 1))

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("size", "Training shapes", FEWEST_TRAINING, min(MOST_TRAINING, len(self.shapes) - 1)),
            menu("basis", "Basis", ["best", "wavelet", "pca"]),
            menu("estimator", "Estimator", ["proper density", "the paper's"]),
            button("draw_again", "Draw again"),
        ]

    def restart(self) -> None:
        m = len(self._truth)
        self._seed = 0
        self.erased = (np.arange(m) - m // 2) % m < m // 8  # an eighth of the points, from halfway round
        self.changed("size")

    def changed(self, name: str) -> None:
        shrinkage = "auto" if self.estimator == "proper density" else None
        self.model = ShapeModel(self.basis, shrinkage).fit(self.shapes[: self.size])
        self.draw_again()

    def draw_again(self) -> None:
        """Draw new samples."""
        with self.updating():
            self.samples = self.model.sample(DRAWS, self._seed)
            self._seed += 1

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        low, high = self._view.panels[0].box
        apart = np.abs(self._truth[:, None] - path).min(axis=1)
        brushed = apart < BRUSH * (high - low).real
        self.erased = brushed if pressed else self.erased | brushed
        if np.sum(~self.erased) < 3:
            raise ValueError("Leave at least 3 points, to complete the shape from.")

    def view(self) -> View:
        truth, erased = self._truth, self.erased
        y_down = self.shapes.y_down
        kept = np.where(erased, np.nan, truth)
        self.completion, self.std = self.model.complete(kept, return_std=True)
        filled = as_z(self.completion)
        panel = Panel(
            box_around(truth, 0.12),
            "Completed (orange) against true (green)",
            y_down,
            "outline",
            handles=truth,
        )
        for j in np.flatnonzero(erased)[:: len(truth) // MOST_HALOS + 1]:
            panel.circle(filled[j], 2 * self.std[j], "accent", 0.12, 0)
        # A line is drawn on to the known points at its ends.
        gap = erased | np.roll(erased, 1) | np.roll(erased, -1) if self.shapes.closed else erased
        panel.shape(kept, "mean", self.shapes).shape(np.where(gap, truth, np.nan), "truth", self.shapes)
        panel.shape(np.where(gap, filled, np.nan), "query", self.shapes, 2.2)
        tiles = [
            Panel(box_around(z), f"draw {i + 1}", y_down).shape(z, "match", self.shapes, 1.2)
            for i, z in enumerate(as_z(self.samples))
        ]
        status = f"Nodes: {len(self.model.nodes_)}. Degrees of freedom: {self.model.dof_}."
        if erased.any():
            error, expected = (np.sqrt(np.mean(v[erased] ** 2)) for v in (np.abs(filled - truth), self.std))
            status += f" {erased.sum()} points erased: the error is {error:.3g}, and the model expects {expected:.3g}."
        return View([panel], tiles, status + self._note)
