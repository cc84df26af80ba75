"""`segment`: correct the template's pose, bend it through any pins, and find the best outline from there."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils import checks
from .._utils.points import Points, as_points
from ..kendall.preshapes import poses, preshape
from ..outline.geometry import first_crossing, outward_normals
from .guidance import Guide
from .image import overhang
from .search import BoundarySearch

POSE_SEARCHES = 2  # before the last one: the second mends what the first could not reach; by trial
PRIOR_SEARCHES = 4  # with a prior, which corrects the shape as well as the pose; by trial
PRIOR_HOLD = 200  # far above any edge's reward, so that a point that the prior doubts stays put; by trial


def cost_table(image: Any, template: Points, boundary: Any = None, reach: float | None = None) -> np.ndarray:
    """The cost of putting each point of a template at each place of its search curve.

    Parameters
    ----------
    image : array of shape (rows, columns) or (rows, columns, channels)
        Of any real type. The object may be bright or dark.
    template : array of shape (m, 2)
        A closed outline of (column, row) points.
    boundary : BoundaryModel, optional
        A fitted model, in place of the default cost of an edge.
    reach : float, optional
        As for `search_curves`, in pixels.

    Returns
    -------
    ndarray of shape (m, 33)
        The costs of the places of `search_curves`: infinite past the end of a curve, and off the image.

    Notes
    -----
    Chapter 7 draws such a table. By default a place is cheap if the grey level changes there, and dear if one
    has to pass another edge to reach it from the inside.

    Examples
    --------
    The edge of this disc is 2 pixels outside the template. Places are a pixel apart, and the middle one is 16.

    >>> rows, columns = np.indices((60, 60))
    >>> disc = np.clip(16 - np.hypot(columns - 30, rows - 30), -1, 1)
    >>> angles = np.radians(np.arange(0, 360, 10))
    >>> template = 30 + 14 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> costs = cost_table(disc, template, reach=16)
    >>> costs.shape, int(costs[0].argmin())
    ((36, 33), 18)
    """
    search = BoundarySearch(image, template, boundary, reach)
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

    Two searches in turn correct the template's position, size and angle, and a third gives the outline. With a
    prior, four correct its shape too, and a fifth gives the outline.

    Parameters
    ----------
    image : array of shape (rows, columns) or (rows, columns, channels)
        Of any real type. The object may be bright or dark.
    template : array of shape (m, 2)
        A closed outline of (column, row) points, roughly in place.
    boundary : BoundaryModel, optional
        A fitted model, in place of the default cost of an edge.
    prior : ShapeModel, optional
        A model fitted to outlines of the template's m points. It guides the search, and decides
        where there is no clear edge.
    pins : dict, optional
        ``{point: (x, y)}``: places that points must take, each within twice `reach` of the template's point.
    reach : float, optional
        How far one search may move a point, in pixels. By default about a quarter of √area.
    smoothness : float, default 1.0
        The weight of the penalty on bending the template.

    Returns
    -------
    ndarray of shape (m, 2)
        The outline, as (column, row).

    Notes
    -----
    Chapter 7 builds the method from `search_curves`, `cost_table` and `optimal_path`. The idea of orthogonal
    curves and dynamic programming is Tagare's, and this construction of the curves and costs is not.

    References
    ----------
    H. D. Tagare, IEEE Transactions on Medical Imaging 16(1), 1997.

    Examples
    --------
    A circle that is too small and off centre finds a disc of radius 16.

    >>> rows, columns = np.indices((60, 60))
    >>> disc = np.hypot(columns - 30, rows - 30) < 16
    >>> angles = np.radians(np.arange(0, 360, 10))
    >>> template = 31 + 14 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> outline = segment(disc, template)
    >>> round(np.linalg.norm(outline - 30, axis=1).mean())
    16
    """
    search = BoundarySearch(image, template, boundary, reach)
    smoothness = checks.amount("smoothness", smoothness)
    positions = checked_pins(pins, search.template, search.image, search.reach)
    model = None if prior is None else Guide(prior, search.template)
    searches = POSE_SEARCHES if model is None else PRIOR_SEARCHES
    start, hold = improved_start(search, model, positions, smoothness, searches)
    outline = search.best_outline(start, smoothness, list(positions), hold)
    return as_points(outline)


def improved_start(
    search: BoundarySearch, prior: Guide | None, pins: dict[int, complex], smoothness: float, searches: int
) -> tuple[np.ndarray, np.ndarray]:
    """The outline (m,) that the last search should start from, and how firmly to hold each of its points (m,)."""
    guess, pinned = search.template, list(pins)
    doubt = hold = np.zeros(len(guess))
    start = bent_through(guess, pins, search.reach)
    if pinned and first_crossing(start) is not None:
        raise ValueError(f"pins {pinned} are out of reach: together they would make the outline cross itself")

    for _ in range(searches):
        found = search.best_outline(start, smoothness, pinned, rough=True)
        if prior is None:
            guess = posed(guess, found)
        else:
            guess, doubt = prior.likeliest(guess, found, search.clarity(found), search.reach)
        bent = bent_through(guess, pins, search.reach)
        if first_crossing(bent) is None:
            start, hold = bent, PRIOR_HOLD * doubt
    return start, hold


RIDGE = 0.01  # holds still any move that the points leave open, such as the turning of a circle; by trial


def posed(template: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The template moved, scaled and turned so that its sides pass through the points found.

    A search says nothing of where a point lies along the outline. So this is a least-squares fit of the
    distances across it alone.
    """
    moves, normals = poses(preshape(template)), outward_normals(template)
    effects = (moves * normals.conj()).real
    gaps = ((found - template) * normals.conj()).real
    amounts = np.linalg.solve(effects @ effects.T + RIDGE * np.eye(len(moves)), effects @ gaps)
    return template + amounts @ moves


FURTHEST = 2  # in reaches, from a pin to its template point: as far as correcting the pose could move it
BENDS = 8  # small moves that take an outline to its pins, since one large move could fold it; by trial


def checked_pins(pins: Any, template: np.ndarray, image: np.ndarray, reach: float) -> dict[int, complex]:
    """Pins {point: (x, y)} as complex positions, if they are on the image and near their points."""
    if pins is None:
        return {}
    if not isinstance(pins, Mapping):
        raise ValueError("pins must be a dict {point: (x, y)}")
    positions = {}
    for point, place in pins.items():
        if checks.count("a pinned point", point, least=0) >= len(template):
            raise ValueError(f"pin {point}: the template's points are numbered from 0 to {len(template) - 1}")
        xy = checks.numbers(f"pin {point}", place)
        if xy.shape != (2,) or overhang(image, xy[0] + 1j * xy[1]) > 0:
            raise ValueError(f"pin {point} must be an (x, y) on the image; got {place!r}")
        position = complex(*xy)
        gap = abs(position - template[point])
        if gap > FURTHEST * reach:
            raise ValueError(
                f"pin {point} is out of reach: {gap:.1f} px from its template point, where "
                f"{FURTHEST * reach:.1f} is the most. Move the template nearer, or raise reach"
            )
        positions[int(point)] = position
    return positions


def bent_through(z: np.ndarray, pins: dict[int, complex], reach: float) -> np.ndarray:
    """The outline bent, with the plane around it, to pass through the pins. A pin's pull fades over a reach."""
    if not pins:
        return z
    pinned = list(pins)
    targets = np.array(list(pins.values()))
    for bends_left in range(BENDS, 0, -1):
        pull = np.exp(-np.abs(z[:, None] - z[pinned]) / reach)
        moves = (targets - z[pinned]) / bends_left
        forces = np.linalg.lstsq(pull[pinned], moves)[0]
        z = z + pull @ forces
    z[pinned] = targets
    return z
