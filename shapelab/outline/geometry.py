"""The plane geometry of one outline (m,): its steps, normals and length, and whether it crosses itself."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from .._utils.points import Points, as_points, as_single
from ..kendall.fourier import signed_area
from ..kendall.preshapes import phase


def steps_from(places: ArrayLike, m: int) -> np.ndarray:
    """The number of steps (…, m) from each of some points (…) to every point, by the shorter way round."""
    forward = (np.arange(m) - np.asarray(places)[..., None]) % m
    return np.minimum(forward, m - forward)


def outward_normals(z: np.ndarray) -> np.ndarray:
    """The unit vector at each point that leads straight out of the outline, whichever way that runs."""
    leaving = phase(np.roll(z, -1) - z)
    tangents = phase(leaving + np.roll(leaving, 1))  # half way between the two sides that meet there
    to_the_right = -1j * tangents
    # Going anticlockwise, the outside is on the right.
    return to_the_right if signed_area(z) >= 0 else -to_the_right


def length(z: np.ndarray) -> float:
    """Of a centred shape: the distance from the point furthest out to the point furthest from that."""
    tip = z[np.abs(z).argmax()]
    return float(np.abs(z - tip).max())


TANGLED = 0.1  # of the area; a small loop in a tracing encloses less than this twice, or backwards
SCAN_LINES = 64  # enough to measure that share to a hundredth or two


def is_tangled(z: np.ndarray) -> bool:
    """Whether a complex polygon goes twice, or backwards, round much of its area.

    Along a line across it, the number of times that it goes round changes by one at each side that is crossed.
    """
    z = z * np.exp(1j)  # so that no row of pixels lies along a line
    following = np.roll(z, -1)
    heights = np.linspace(z.imag.min(), z.imag.max(), SCAN_LINES + 2)[1:-1, None]
    line, crossed = np.nonzero((z.imag < heights) != (following.imag < heights))
    start, side = z[crossed], (following - z)[crossed]
    x = start.real + side.real * ((heights[line, 0] - start.imag) / side.imag)
    order = np.lexsort([x, line])
    winding, length = np.sign(side.imag[order]).cumsum()[:-1], np.diff(x[order])  # each line ends at 0
    once = max(length[winding == 1].sum(), length[winding == -1].sum())
    return bool(once < (1 - TANGLED) * length[winding != 0].sum())


def meetings(points: np.ndarray, links: np.ndarray) -> np.ndarray:
    """The point numbers a, b, c, d, (k, 4), of each two `links` (n, 2) that meet and do not share an end."""
    segments = shapely.linestrings(as_points(points[links]))
    i, j = shapely.STRtree(segments).query(segments)  # the pairs whose boxes overlap
    share_an_end = (links[i, :, None] == links[j, None, :]).any(axis=(1, 2))
    i, j = i[(i < j) & ~share_an_end], j[(i < j) & ~share_an_end]
    return np.hstack([links[i], links[j]])[shapely.intersects(segments[i], segments[j])]


def loop(numbers: np.ndarray) -> np.ndarray:
    """The links (m, 2) that join points in turn, and the last to the first."""
    return np.column_stack([numbers, np.roll(numbers, -1)])


def first_crossing(z: np.ndarray) -> list[int] | None:
    """The four ends of two sides of a closed outline that meet without being neighbours, or None."""
    return min(meetings(z, loop(np.arange(len(z)))).tolist(), default=None)


def crosses_itself(outline: Points) -> bool:
    """Whether a closed outline crosses or touches itself.

    Parameters
    ----------
    outline : array of shape (m, 2)
        The corners of a polygon. The last is joined to the first, and should not repeat it.

    Returns
    -------
    bool
        True if two sides that are not neighbours have a point in common.

    Notes
    -----
    Chapter 7 shows how an outline can tie a knot, and how search curves prevent it.

    Examples
    --------
    >>> crosses_itself([(0, 0), (1, 0), (1, 1), (0, 1)])
    False
    >>> crosses_itself([(0, 0), (1, 1), (1, 0), (0, 1)])
    True
    """
    return first_crossing(as_single(outline, "outline")) is not None
