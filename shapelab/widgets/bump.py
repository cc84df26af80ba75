"""Planting a difference between two groups, and seeing whether the tests find it."""

from typing import Any

import numpy as np
from traitlets import Float, Int

from .._utils.points import Points, as_z
from ..kendall import align, mean_shape
from ..outline.geometry import length, outward_normals, steps_from
from ..plot.scene import Panel, box_around
from ..shapes import Shapes
from ..stats import anova, local_differences
from .base import Explorer, View, button, complete_ones, slider

FEWEST, MOST = 4, 100  # in each group: four give 35 arrangements, just enough for p ≤ 0.05
LEVEL = 0.05
FLIPS = 199  # enough to tell 0.05 from 0.1
DRAWS = 10  # of the groups, at each move: they show how often the bump is found, and still follow the pointer
NEAR = 1.5  # widths from the bump's middle: a point this near is at its place
MAGNIFY = 4  # the arrows, since a bump that is hard to find is hard to see


class BumpExplorer(Explorer):
    """Split a sample at random, plant a bump in one group, and see whether the tests find it.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        At least eight complete outlines.

    Attributes
    ----------
    sample : Shapes
        The two groups on show, which `meta["group"]` names.
    table : pandas.DataFrame
        Their `local_differences`.
    found : float
        The share of ten random splits in which a point of the bump is significant.

    Notes
    -----
    Chapter 9 explains the tests.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.BumpExplorer(sl.datasets.mouse_vertebrae())
    >>> explorer.height = 8
    >>> explorer.found
    1.0
    """

    hint = "Click on the left outline to move the bump. On the right, orange points have p ≤ 0.05."
    remembered = ("place", "_seed")
    height = Float(3).tag(control=True)
    width = Int(2).tag(control=True)
    size = Int(20).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        if len(self.shapes) < 2 * FEWEST:
            raise ValueError(f"this widget needs {2 * FEWEST} shapes; got {len(self.shapes)}")
        self._aligned, self._mean = as_z(align(self.shapes)), as_z(mean_shape(self.shapes))
        super().__init__(size=min(20, len(self.shapes) // 2))

    def controls(self) -> list[dict[str, Any]]:
        return [
            slider("height", "Height (% of the length)", 0, 10, 0.25),
            slider("width", "Width (points)", 1, max(len(self._mean) // 8, 2)),
            slider("size", "Shapes in each group", FEWEST, min(MOST, len(self.shapes) // 2)),
            button("draw_again", "Split again"),
        ]

    def restart(self) -> None:
        self.place, self._seed = int(self._mean.real.argmax()), 0

    def draw_again(self) -> None:
        """Split the sample anew."""
        with self.updating():
            self._seed += DRAWS

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        self.place = int(np.abs(self._mean - path[-1]).argmin())

    def _bump(self) -> tuple[np.ndarray, np.ndarray]:
        """The displacement of each point, straight out from the mean at the bump's middle; and which are near that."""
        mean = self._mean
        apart = steps_from(self.place, len(mean)) / self.width
        peak = self.height / 100 * length(mean) * outward_normals(mean)[self.place]
        return peak * np.exp(-(apart**2)), apart <= NEAR

    def _split(self, bump: np.ndarray, seed: int) -> Shapes:
        chosen = np.random.default_rng(seed).permutation(len(self.shapes))[: 2 * self.size]
        bumped = np.arange(len(chosen)) >= self.size
        groups = {"group": np.where(bumped, "with a bump", "plain")}
        points = self._aligned[chosen] + np.outer(bumped, bump)
        return Shapes(points, self.shapes.ids[chosen], groups, self.shapes.closed, y_down=self.shapes.y_down)

    def view(self) -> View:
        mean, look, (bump, near) = self._mean, self.shapes, self._bump()
        samples = [self._split(bump, self._seed + draw) for draw in range(DRAWS)]
        alone = range(2 * self.size)
        tables = [local_differences(sample, "group", FLIPS, self._seed, unit=alone) for sample in samples]
        self.sample, self.table = samples[0], tables[0]
        self.found = float(np.mean([(table["p"][near] <= LEVEL).any() for table in tables]))
        whole = anova(self.sample, "group", FLIPS, self._seed, unit=alone).loc["group", "p"]

        box = box_around(mean, 0.15)
        title = "The mean, and the bump that is planted (green)"
        planted = Panel(box, title, look.y_down, "outline", handles=mean)
        planted.shape(np.where(near, mean + bump, np.nan), "truth", look, 3).shape(mean, "mean", look, 1.2)
        result = Panel(box, f"The difference that is measured, × {MAGNIFY}", look.y_down)
        result.shape(mean, "other", look, 1.2)
        ends = mean + MAGNIFY * as_z(self.table[["dx", "dy"]])
        marked = self.table["p"].to_numpy() <= LEVEL
        result.line(np.column_stack([mean, ends, np.nan * mean]).ravel(), "mean", 1.2)
        result.dots(mean[marked], "query", 9)
        status = (
            f"Whole shape: p = {whole:.3f}. Points with p ≤ {LEVEL}: {np.sum(marked & near)} at the bump, and "
            f"{np.sum(marked & ~near)} elsewhere. The bump is found in {self.found * DRAWS:.0f} of {DRAWS} splits."
        )
        return View([planted, result], status=status + self._note)
