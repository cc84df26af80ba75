"""The curves along which a template's points may slide.

Straight normals cross wherever the template bends. These are the field lines of the template as a charged
wire. They leave it at right angles, and never cross, because the field has one direction at each place.
"""

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import checks
from .._utils.points import Points, as_points, as_single
from ..kendall import preshape
from ..outline import signed_area
from ..outline.geometry import first_crossing, loop, meetings, outward_normals

STEPS = 16  # places on each side of the template: about half a pixel apart on chapter 7's callosum
OFFSETS = np.arange(-STEPS, STEPS + 1)  # of the places, in steps from the template: negative inside
STRAIGHT = 0.8  # the least cosine of one step's turn: a sharper one has met a valley of the field; by trial
PROGRESS = 0.35  # the least part of a step that must lead away from the wire; by trial
PAIRS = 2**15  # of a point and a side, whose field is found at once: it bounds the memory


def field(points: np.ndarray, wire: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The direction of a charged wire's field at complex points (n,), and about how far each is from the wire.

    The wire (m + 1,) ends where it starts. The potential of one side, of length L, is constant on each ellipse
    whose foci are its ends. At distances r and s from those, the ellipse is √((r + s)² − L²) wide. The side's
    field is the sum of the unit vectors from its ends, times L over the square of that width.
    """
    corners = as_points(wire)
    lengths = np.abs(wire[1:] - wire[:-1])[:, None]
    distances = cdist(corners, as_points(points))
    squared_widths = (distances[:-1] + distances[1:]) ** 2 - lengths**2
    clearance = np.sqrt(np.maximum(squared_widths.min(axis=0), 0)) / 2

    with np.errstate(divide="ignore", invalid="ignore"):  # on the wire itself there is no direction: NaN
        strengths = lengths / squared_widths
        # Each corner is an end of two sides. The field is Σ weight · (point − corner).
        weights = strengths.copy()
        weights[1:] += strengths[:-1]
        weights[0] += strengths[-1]
        weights /= distances[:-1]
        x, y = corners[:-1].T @ weights
        return np.sign(points * weights.sum(axis=0) - (x + 1j * y)), clearance


def _field_in_batches(points: np.ndarray, wire: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    direction = np.empty(len(points), complex)
    clearance = np.empty(len(points))
    size = max(PAIRS // len(wire), 1)
    for first in range(0, len(points), size):
        batch = slice(first, first + size)
        direction[batch], clearance[batch] = field(points[batch], wire)
    return direction, clearance


def _follow(starts: np.ndarray, headings: np.ndarray, wire: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take steps of length 1 along the field: the places reached (n, STEPS), and which are before a line's end.

    A line ends when it turns sharply, or stops getting further from the wire. It then goes straight on.
    """
    places = np.empty((len(starts), STEPS), complex)
    valid = np.zeros(places.shape, bool)
    position = starts
    heading = headings.copy()
    going = np.arange(len(starts))  # the lines that have not ended
    last_clearance = np.zeros(len(starts))
    for step in range(STEPS):
        halfway = position[going] + heading[going] / 2
        direction, clearance = _field_in_batches(halfway, wire)
        cosine = (direction * heading[going].conj()).real
        goes_on = (cosine > STRAIGHT) & (clearance > last_clearance + PROGRESS)

        going = going[goes_on]
        last_clearance = clearance[goes_on]
        heading[going] = direction[goes_on]
        position = position + heading
        places[:, step] = position
        valid[going, step] = True
    return places, valid


def field_lines(z: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The complex places (m, places) of an outline's points, from inside to outside, and which are valid.

    Places past the end of a line are not valid, but the image can still be read there.
    """
    step = reach / STEPS
    starts = (z - z[0]) / step
    wire = np.append(starts, starts[0])
    normals = outward_normals(z)
    places, valid = _follow(np.tile(starts, 2), np.concatenate([-normals, normals]), wire)

    inward, outward = np.split(z[0] + step * places, 2)
    valid_inward, valid_outward = np.split(valid, 2)
    curves = np.column_stack([inward[:, ::-1], z, outward])
    return curves, np.column_stack([valid_inward[:, ::-1], np.full(len(z), True), valid_outward])


def kept_apart(curves: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Which places are still valid, once each curve ends before it meets another or the template.

    True field lines never meet, but lines that converge can do so when they are followed in finite steps. Of
    two that meet, the one that has come further ends.
    """
    numbers = np.arange(curves.size).reshape(curves.shape)
    drawn = valid[:, :-1] & valid[:, 1:]
    steps = np.column_stack([numbers[:, :-1][drawn], numbers[:, 1:][drawn]])
    sides = loop(numbers[:, STEPS])
    travelled = np.tile(np.abs(OFFSETS), len(curves))

    clear = valid.copy()
    ends = meetings(curves.ravel(), np.vstack([steps, sides]))
    furthest = travelled[ends].argmax(axis=1)
    clear.flat[ends[np.arange(len(ends)), furthest]] = False

    inward = np.logical_and.accumulate(clear[:, :STEPS][:, ::-1], axis=1)
    outward = np.logical_and.accumulate(clear[:, STEPS + 1 :], axis=1)
    return np.column_stack([inward[:, ::-1], valid[:, STEPS], outward])


def search_curves(template: Points, reach: float | None = None) -> np.ndarray:
    """The places that each point of a template may take. No curve crosses another, or the template.

    Parameters
    ----------
    template : array of shape (m, 2)
        A closed outline that does not cross itself.
    reach : float, optional
        The greatest length of a curve on each side of the template. By default about a quarter of √area.

    Returns
    -------
    ndarray of shape (m, 33, 2)
        Evenly spaced places, from inside to outside. The middle one is the point itself. Places past the end
        of a curve are NaN.

    Notes
    -----
    Chapter 7 explains why the curves are the field lines of a charged wire. The idea of orthogonal curves is
    Tagare's, and this construction of them is not.

    References
    ----------
    H. D. Tagare, IEEE Transactions on Medical Imaging 16(1), 1997.

    Examples
    --------
    The field lines of a circle are its radii.

    >>> angles = np.radians(np.arange(0, 360, 10))
    >>> circle = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> curves = search_curves(circle, reach=4)
    >>> curves.shape
    (36, 33, 2)
    >>> curves[0, ::8, 0].round(6).tolist()
    [6.0, 8.0, 10.0, 12.0, 14.0]
    """
    z = checked_template(template)
    curves, valid = field_lines(z, checked_reach(z, reach))
    return as_points(np.where(kept_apart(curves, valid), curves, complex(np.nan, np.nan)))


FLAT = 1e-9  # an area below this share of the squared extent is only rounding
REACH_SHARE = 1 / 3  # of a template's size; by trial, and about a quarter of the side for a square


def checked_template(template: Points) -> np.ndarray:
    """A template as complex points (m,), if it is a simple closed outline."""
    z = as_single(template, "template")
    preshape(z)  # refuses points that have no shape
    repeats = np.flatnonzero(z == np.roll(z, 1))
    if repeats.size:
        point = repeats[0]
        raise ValueError(f"the template's point {point} repeats point {(point - 1) % len(z)}: drop one")
    ends = first_crossing(z)
    if ends is not None:
        raise ValueError(
            f"the template crosses itself between the sides that start at points {ends[0]} and {ends[2]}"
        )
    extent = np.abs(z - z[0]).max()
    if abs(signed_area(z)) < FLAT * extent**2:
        raise ValueError("the template crosses itself and has no inside")
    return z


def usual_reach(z: np.ndarray) -> float:
    """How far points may move by default. For its area, a slender shape gets more than a round one."""
    side = np.sqrt(abs(signed_area(z)))
    radius = z.std()
    return float(REACH_SHARE * np.sqrt(side * radius))


def checked_reach(z: np.ndarray, reach: float | None) -> float:
    """`reach`, or its default."""
    if reach is None:
        return usual_reach(z)
    if checks.amount("reach", reach) == 0:
        raise ValueError("reach must be positive")
    return float(reach)
