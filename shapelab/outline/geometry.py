"""The plane geometry of one outline (m,): its steps, normals and length, and whether it crosses itself."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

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
    return (
        to_the_right if signed_area(z) >= 0 else -to_the_right
    )  # going anticlockwise, the outside is on the right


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


BATCH = 2048  # pieces whose neighbours are listed at once: it bounds the memory, and changes no result
SLACK = 1.01  # on the distance within which pieces are neighbours, so that rounding cannot hide a touch


def _side(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """1 where c lies to the left of the line from a to b, −1 to its right, and 0 on it."""
    along = b - a
    towards = c - a
    return np.sign(along.real * towards.imag - along.imag * towards.real)


def _overlap(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the real intervals between a and b, and between c and d, have a number in common."""
    return (np.maximum(a, b) >= np.minimum(c, d)) & (np.maximum(c, d) >= np.minimum(a, b))


def meet(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Whether the segments ab and cd have a point in common: each has an end on either side of the other."""
    cd_straddles = _side(a, b, c) * _side(a, b, d) <= 0
    ab_straddles = _side(c, d, a) * _side(c, d, b) <= 0
    # Segments on one line pass those tests however far apart they are.
    boxes_overlap = _overlap(a.real, b.real, c.real, d.real) & _overlap(a.imag, b.imag, c.imag, d.imag)
    return cd_straddles & ab_straddles & boxes_overlap


def _near_pairs(starts: np.ndarray, ends: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of segment numbers i < j, among which is every pair that meets.

    Two segments can meet only if their middles are within the longer one's length. So that one long segment
    does not make neighbours of all the rest, those longer than the mean are first cut into pieces.
    """
    lengths = np.abs(ends - starts)
    unit = lengths.mean() or 1.0
    counts = np.maximum(np.ceil(lengths / unit), 1).astype(int)
    owner = np.repeat(np.arange(len(starts)), counts)
    first_piece = np.cumsum(counts) - counts
    fraction = (np.arange(len(owner)) - first_piece[owner] + 0.5) / counts[owner]
    middles = as_points(starts[owner] + fraction * (ends - starts)[owner]) / unit
    radius = SLACK * np.max(lengths / counts) / unit

    tree = KDTree(middles, balanced_tree=False)
    for first in range(0, len(middles), BATCH):
        batch = KDTree(middles[first : first + BATCH], balanced_tree=False)
        near = batch.sparse_distance_matrix(tree, radius, output_type="ndarray")
        i = owner[first + near["i"]]
        j = owner[near["j"]]
        yield i[i < j], j[i < j]


def meetings(points: np.ndarray, links: np.ndarray) -> Iterator[np.ndarray]:
    """Batches (k, 4) of point numbers a, b, c, d, where the links ab and cd meet and do not share an end."""
    tails, heads = links.T
    for i, j in _near_pairs(points[tails], points[heads]):
        a, b = tails[i], heads[i]
        c, d = tails[j], heads[j]
        separate = (a != c) & (a != d) & (b != c) & (b != d)
        ends = np.column_stack([a, b, c, d])[separate]
        yield ends[meet(*points[ends.T])]


def loop(numbers: np.ndarray) -> np.ndarray:
    """The links (m, 2) that join points in turn, and the last to the first."""
    return np.column_stack([numbers, np.roll(numbers, -1)])


def first_crossing(z: np.ndarray) -> list[int] | None:
    """The four ends of two sides of a closed outline that meet without being neighbours, or None."""
    for ends in meetings(z, loop(np.arange(len(z)))):
        if len(ends):
            return min(ends.tolist())
    return None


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
