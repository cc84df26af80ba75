"""One search: read an image along an outline's search curves, and take the optimal path through that table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.points import Points
from ..outline.geometry import first_crossing, outward_normals
from .boundary import BoundaryModel
from .curves import OFFSETS, STEPS, checked_reach, checked_template, field_lines, kept_apart
from .edges import edge_costs, falling_colour
from .image import Patch, checked_image, overhang
from .optimum import between_places, optimal_path

SPRING = 0.3  # the cost of moving a whole reach, so that a point with no edge stays where it is; by trial
NEARBY = np.arange(-2, 3)  # steps from a point, within which an edge counts as its own
BLANK = 1e-9  # a steepness below this is only rounding


def simple_path(curves: np.ndarray, costs: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The optimal path, solved again without the furthest place of a crossing for as long as it has one.

    The curves do not cross, but the straight sides between places on them can. This ends, because the middle
    places are never forbidden, and their outline does not cross itself.
    """
    points = np.arange(len(curves))
    costs = costs.copy()
    while True:
        path, _ = optimal_path(costs, stiffness)
        ends = first_crossing(curves[points, path])
        if ends is None:
            return path
        point = ends[np.abs(OFFSETS[path[ends]]).argmax()]
        place = path[point]
        if place > STEPS:
            costs[point, place:] = np.inf
        else:
            costs[point, : place + 1] = np.inf


class BoundarySearch:
    """An image around a template, ready to be searched from that template or from any simple outline near it."""

    def __init__(self, image: Any, template: Points, boundary: Any, reach: float | None) -> None:
        self.image = checked_image(image)
        self.template = checked_template(template)
        self.reach = checked_reach(self.template, reach)
        if boundary is not None and not isinstance(boundary, BoundaryModel):
            raise ValueError("boundary must be a fitted BoundaryModel")
        self.boundary = boundary
        beyond = overhang(self.image, self.template)
        if beyond.max() > self.reach or beyond.min() > 0:
            rows, columns = self.image.shape[:2]
            raise ValueError(
                f"the template is off the image: point {beyond.argmax()} lies {beyond.max():.1f} px outside its "
                f"{columns} columns and {rows} rows. Points are (column, row)"
            )
        self.patch = Patch(self.image, self.template, self.reach)
        self.colour: np.ndarray | None = None  # the first table decides it, so that all seek the same edge

    def _costs(self, curves: np.ndarray, valid: np.ndarray) -> np.ndarray:
        if self.boundary is not None:
            return self.boundary.costs(self.patch, curves)
        channels = self.patch.at(curves)
        if self.colour is None:
            self.colour = falling_colour(channels, valid)
        return edge_costs(channels @ self.colour, valid)

    def table(self, z: np.ndarray, rough: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The search curves of z, the image's cost of their places, and which are allowed: each (m, places).

        The curves of a `rough` table may touch where they converge, which does no harm in finding a pose.
        """
        curves, valid = field_lines(z, self.reach)
        if not rough:
            valid = kept_apart(curves, valid)
        allowed = valid & (overhang(self.image, curves) == 0)
        allowed[:, STEPS] = True
        return curves, self._costs(curves, valid), allowed

    def clarity(self, z: np.ndarray) -> np.ndarray:
        """How steep the image is across each point of an outline, as a share of the median point's: at most 1."""
        across = z[:, None] + outward_normals(z)[:, None] * NEARBY * self.reach / STEPS
        steepness = np.linalg.norm(np.diff(self.patch.at(across), axis=1), axis=2).max(axis=1)
        return np.minimum(steepness / max(np.median(steepness), BLANK), 1)

    def best_outline(
        self,
        z: np.ndarray,
        smoothness: float,
        pinned: Sequence[int] = (),
        hold: np.ndarray | float = 0.0,
        rough: bool = False,
    ) -> np.ndarray:
        """The optimal outline (m,) along the search curves of z.

        The `pinned` points stay where they are. `hold` adds to each point's cost of moving a whole reach.
        """
        curves, costs, allowed = self.table(z, rough)
        allowed[list(pinned)] = OFFSETS == 0
        moving = np.outer(SPRING + hold, (OFFSETS / STEPS) ** 2)

        # The energy is an integral along the outline, of cost + smoothness · slope² / 2, with lengths in
        # reaches. So the number of points does not change the balance between its terms.
        sides = np.abs(np.roll(z, -1) - z) / self.reach
        shares = (np.roll(sides, 1) + sides) / 2
        weighted = np.where(allowed, shares[:, None] * (costs + moving), np.inf)
        stiffness = smoothness / (2 * STEPS**2 * sides)

        path = simple_path(curves, weighted, stiffness)
        points = np.arange(len(z))
        found, fractions = curves[points, path], between_places(weighted, stiffness, path)
        finer = found + fractions * np.gradient(curves, axis=1)[points, path]
        return finer if rough or first_crossing(finer) is None else found
