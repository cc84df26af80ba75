"""`segment`: place the template, then find the best outline along its search curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import options
from ..shapes import Points, as_points
from .boundary import BoundaryModel
from .curves import STEPS, checked_reach, checked_template, first_crossing, outward_normals, trace
from .image import Patch, checked_image, edge_costs, outward_fall, overhang, quantile
from .optimum import optimal_path
from .prior import Prior

OFFSETS = np.linspace(-1, 1, 2 * STEPS + 1)  # of the places along a curve, in units of its reach


def _simple_optimum(curves: np.ndarray, costs: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The optimal places. Should their polygon cross itself, the place furthest out is forbidden, and so on."""
    rows, costs = np.arange(len(curves)), costs.copy()
    while True:
        path = optimal_path(costs, stiffness)[0]
        i, j = first_crossing(curves[rows, path])
        if i < 0:
            return path
        ends = np.array([i, i + 1, j, j + 1]) % len(rows)
        worst = ends[np.abs(path[ends] - STEPS).argmax()]
        costs[worst, slice(path[worst], None) if path[worst] > STEPS else slice(path[worst] + 1)] = np.inf


class _Search:
    """An image around a template, and the optimal outline along the search curves of any simple outline."""

    def __init__(self, image: Any, template: Points, boundary: Any, reach: float | None) -> None:
        self.image, self.template = checked_image(image), checked_template(template)
        self.reach, self.boundary = checked_reach(self.template, reach), boundary
        if boundary is not None and not isinstance(boundary, BoundaryModel):
            raise ValueError("boundary must be a fitted BoundaryModel")
        beyond = overhang(self.image, self.template)
        if beyond.max() > self.reach or beyond.min() > 0:
            raise ValueError(
                f"the template is off the image: point {beyond.argmax()} lies {beyond.max():.1f} px outside its "
                f"{self.image.shape[1]} columns and {self.image.shape[0]} rows. Points are (column, row)"
            )
        self.patch = Patch(self.image, self.template, self.reach)
        self.colour: np.ndarray | None = None

    def table(self, z: np.ndarray, last: bool = True) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The search curves of z, the image's cost of their places, and which places are allowed."""
        curves, valid = trace(z, self.reach, last)
        if self.boundary is not None:
            costs = self.boundary.costs(self.patch, curves)
        else:
            self.colour = outward_fall(self.patch, curves, valid) if self.colour is None else self.colour
            costs = edge_costs(self.patch.at(curves) @ self.colour, valid)
        allowed = valid & (overhang(self.image, curves) == 0)
        allowed[:, STEPS] = True
        return curves, costs, allowed

    def slide(
        self, z: np.ndarray, smoothness: float, pinned: list[int], hold: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The optimal outline, and from 0 to 1 how clearly the image prefers each point's place.

        The last search has a `hold`, which adds to the cost of moving each point from z.
        """
        curves, costs, allowed = self.table(z, hold is not None)
        allowed[pinned] = OFFSETS == 0
        # Both terms are integrals along the outline, so the number of points does not change their balance.
        sides = np.abs(np.diff(np.concatenate([z[-1:], z, z[:1]]))) / self.reach
        shares, sides = (sides[:-1] + sides[1:])[:, None] / 2, sides[1:]
        table = np.where(
            allowed,
            shares * (costs + np.multiply.outer(0.3 + (0 if hold is None else hold), OFFSETS**2)),
            np.inf,
        )
        rows, path = np.arange(len(z)), _simple_optimum(curves, table, smoothness / (2 * STEPS**2 * sides))
        depth = (
            costs[rows[:, None], np.clip(path[:, None] + [-4, 4], 0, 2 * STEPS)].mean(axis=1)
            - costs[rows, path]
        )
        return curves[rows, path], np.clip(depth / max(quantile(depth, 0.7), 1e-9), 0, 1)


def _posed(template: np.ndarray, z: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The template moved, turned and scaled so that its sides pass through the points z."""
    centred, normal, one = template - template.mean(), outward_normals(template).conj(), np.ones(len(z))
    moves = np.array([centred / centred.std(), 1j * centred / centred.std(), one, 1j * one]).T
    across = (moves * normal[:, None]).real
    weighted = across.T * (support + 0.05) / len(z)
    amounts = np.linalg.solve(weighted @ across + 0.01 * np.eye(4), weighted @ ((z - template) * normal).real)
    return template + moves @ amounts


def _checked_pins(pins: Any, z: np.ndarray, image: np.ndarray, reach: float) -> dict[int, complex]:
    if not isinstance(pins, Mapping):
        raise ValueError("pins must be a dict {point: (x, y)}")
    places = {}
    for point, place in pins.items():
        if options.count("a pinned point", point, least=0) >= len(z):
            raise ValueError(f"pin {point}: the template's points are numbered from 0 to {len(z) - 1}")
        xy = options.numbers(f"pin {point}", place)
        if xy.shape != (2,) or overhang(image, xy.view(complex))[0] > 0:
            raise ValueError(f"pin {point} must be an (x, y) on the image; got {place!r}")
        places[int(point)] = complex(*xy)
        if (far := abs(complex(*xy) - z[point])) > 2 * reach:
            raise ValueError(
                f"pin {point} is out of reach: {far:.1f} px from its template point, where {2 * reach:.1f} is the "
                "most. Move the template, or raise reach"
            )
    return places


def _through(z: np.ndarray, pins: dict[int, complex], reach: float) -> np.ndarray:
    """The outline bent, with the plane around it, to pass through the pins."""
    at, targets, z = list(pins), np.array(list(pins.values())), z.copy()
    for left in range(8 if pins else 0, 0, -1):  # small steps cannot fold the plane
        pull = np.exp(-np.abs(z[:, None] - z[at]) / reach)
        z += pull @ np.linalg.lstsq(pull[at], (targets - z[at]) / left)[0]
    z[at] = targets
    return z


def cost_table(image: Any, template: Points, boundary: Any = None, reach: float | None = None) -> np.ndarray:
    """The cost of each place of `search_curves`, (m, places); infinite where a point may not go."""
    search = _Search(image, template, boundary, reach)
    _, costs, allowed = search.table(search.template)
    return np.where(allowed, costs, np.inf)


def segment(
    image: Any,
    template: Points,
    boundary: Any = None,
    prior: Any = None,
    pins: Mapping[int, Any] | None = None,
    *,
    reach: float | None = None,
    smoothness: float = 1.0,
) -> np.ndarray:
    """Deform a template onto the object under it. The result keeps its numbering, and never crosses itself.

    Two optima in turn correct the template's position, size and angle, and a third gives the outline.

    Args:
        image: (rows, columns) or (rows, columns, channels), of any real type. The object may be bright or dark.
        template: a closed outline (m, 2) of (column, row) points, roughly in place.
        boundary: a fitted `BoundaryModel`, in place of the default cost of an edge.
        prior: a `ShapeModel` fitted to outlines of the template's m points. It decides where the image does not.
        pins: {point: (x, y)}, places that points must take, each within twice `reach` of the template's point.
        reach: how far one optimum may move a point, in pixels. By default about a quarter of √area.
        smoothness: the weight of the penalty on bending the template.

    Returns:
        The outline, (m, 2), as (column, row).
    """
    search, smoothness = _Search(image, template, boundary, reach), options.amount("smoothness", smoothness)
    guess, reach = search.template, search.reach
    places = _checked_pins({} if pins is None else pins, guess, search.image, reach)
    model = None if prior is None else Prior(prior, guess)
    start = _through(guess, places, reach)
    if places and first_crossing(start)[0] >= 0:
        raise ValueError(
            f"pins {list(places)} are out of reach: together they would make the outline cross itself"
        )
    for _ in range(2 if model is None else 3):
        found, support = search.slide(start, smoothness, list(places))
        guess = (
            _posed(guess, found, support) if model is None else model.likeliest(guess, found, support, reach)
        )
        moved = _through(guess, places, reach)
        start = moved if first_crossing(moved)[0] < 0 else start
    return as_points(
        search.slide(start, smoothness, list(places), 0.0 if model is None else 200 * model.doubt)[0]
    )
