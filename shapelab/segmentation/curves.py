"""The curves along which a template's points may slide.

Straight normals cross wherever the template bends. These are the field lines of the template as a charged
wire: gradient lines of its harmonic potential. They leave it at right angles, and never cross.
"""

import math
from typing import Any

import numpy as np

from .. import options
from ..compiled import inlined, kernel, summing
from ..outline import signed_area
from ..preshapes import preshapes, square
from ..shapes import Points, as_points, as_single

STEPS = 16  # places on each side of the template


@inlined
def _side(a: complex, b: complex, c: complex) -> float:
    return ((b - a).conjugate() * (c - a)).imag


@inlined
def _meet(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether the segments ab and cd have a point in common."""
    if max(a.real, b.real) < min(c.real, d.real) or max(c.real, d.real) < min(a.real, b.real):
        return False
    if max(a.imag, b.imag) < min(c.imag, d.imag) or max(c.imag, d.imag) < min(a.imag, b.imag):
        return False
    return _side(a, b, c) * _side(a, b, d) <= 0 and _side(c, d, a) * _side(c, d, b) <= 0


@kernel
def first_crossing(z: np.ndarray) -> tuple[int, int]:
    """The first points of two sides of a closed polygon that meet without being neighbours, or (−1, −1)."""
    m = len(z)
    for i in range(m):
        for j in range(i + 2, m - (i == 0)):
            if _meet(z[i], z[i + 1], z[j], z[j + 1 if j + 1 < m else 0]):
                return i, j
    return -1, -1


def crosses_itself(outline: Points) -> bool:
    """Whether a closed outline crosses or touches itself."""
    return first_crossing(as_single(outline, "outline"))[0] >= 0


@summing
def _field(px: float, py: float, x: np.ndarray, y: np.ndarray, lengths: np.ndarray) -> tuple[complex, float]:
    """The direction of the field at a point, and about how far it is from the wire through x and y."""
    across = up = np.float32(0)
    for j in range(len(x) - 1):
        ax, ay, bx, by = px - x[j], py - y[j], px - x[j + 1], py - y[j + 1]
        to_a, to_b = math.sqrt(ax * ax + ay * ay), math.sqrt(bx * bx + by * by)
        # Four times the squared half-width of the ellipse through the point, with this side's ends as its foci.
        ellipse = lengths[1, j] = (to_a + to_b) * (to_a + to_b) - lengths[0, j] * lengths[0, j]
        strength = lengths[0, j] / (ellipse * to_a * to_b)
        across, up = across + (ax * to_b + bx * to_a) * strength, up + (ay * to_b + by * to_a) * strength
    field, nearest = complex(across, up), lengths[1, 0]
    for j in range(len(x) - 1):
        nearest = lengths[1, j] if lengths[1, j] < nearest else nearest
    return field * (1 / math.sqrt(square(field))), math.sqrt(max(nearest, 0)) / 2


@kernel
def _follow(z: Any, normals: Any, x: Any, y: Any, lengths: Any, curves: Any, valid: Any) -> None:
    """Follow the field in steps of 1. A curve ends where it turns along a valley, no longer leaving the wire."""
    for i in range(len(z)):
        curves[i, STEPS], valid[i, STEPS] = z[i], True
        for way in (-1, 1):
            heading, clearance, alive = way * normals[i], 0.0, True
            for s in range(1, STEPS + 1):
                p = curves[i, STEPS + way * (s - 1)]
                if alive:
                    middle = p + heading * 0.5
                    direction, distance = _field(
                        np.float32(middle.real), np.float32(middle.imag), x, y, lengths
                    )
                    alive = (direction * heading.conjugate()).real > 0.8 and distance > clearance + 0.35
                    if alive:
                        heading, clearance = direction, distance
                curves[i, STEPS + way * s], valid[i, STEPS + way * s] = p + heading, alive


@kernel
def _part(z: Any, lengths: Any, curves: Any, valid: Any) -> None:
    """Steps are finite, so curves that converge can still touch each other or the wire: end them there."""
    for s in range(1, STEPS + 1):
        for way in (-1, 1):
            at = STEPS + way * s
            for i in range(len(z)):
                a, b, alive = curves[i, at - way], curves[i, at], valid[i, at] and valid[i, at - way]
                for j in range(len(z) if alive else 0):
                    if j != i and square(z[j] - b) <= (s + 1 + lengths[j]) ** 2:
                        alive &= (j or len(z)) - 1 == i or not _meet(a, b, z[j - 1], z[j])
                        t = s
                        while t > 0:  # a curve needs as many steps as it is away to come near
                            to = STEPS + way * t
                            away = max(abs(curves[j, to].real - b.real), abs(curves[j, to].imag - b.imag))
                            alive &= away > 2 or not (
                                valid[j, to] and _meet(a, b, curves[j, to - way], curves[j, to])
                            )
                            t -= max(int(away) - 1, 1)
                valid[i, at] = alive


def outward_normals(z: np.ndarray) -> np.ndarray:
    """The unit bisector at each point of a closed outline, whichever way it runs."""
    sides = np.diff(np.concatenate([z[-1:], z, z[:1]]))
    sides /= np.abs(sides)
    along = sides[:-1] + sides[1:]
    return -1j * np.sign(signed_area(z)) * along / np.maximum(np.abs(along), 1e-300)


def usual_reach(z: np.ndarray) -> float:
    """How far points may move by default: a quarter of the side of a square, and more for a slender shape."""
    return math.sqrt(math.sqrt(abs(signed_area(z))) * z.std()) / 3


def trace(z: np.ndarray, reach: float, apart: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Complex places (m, 2 · STEPS + 1) from inside to outside, and which of them a point may take.

    Past its end a curve goes straight on, so that the image can be read there. Without `apart`, which is
    enough for finding a pose, curves that converge may touch.
    """
    curves, valid = np.empty((len(z), 2 * STEPS + 1), complex), np.empty((len(z), 2 * STEPS + 1), bool)
    step = reach / STEPS
    wire = (np.append(z[-1], z) - z[0]) / step
    x, y, lengths = wire.real.astype(np.float32), wire.imag.astype(np.float32), np.abs(np.diff(wire))
    _follow(wire[1:], outward_normals(z), x, y, np.array([lengths, lengths], np.float32), curves, valid)
    if apart:
        _part(wire[1:], lengths, curves, valid)
    curves = curves * step + z[0]
    curves[:, STEPS] = z
    return curves, valid


def checked_template(template: Points) -> np.ndarray:
    """A template as complex points, if it is a simple closed outline."""
    z = as_single(template, "template")
    preshapes(z)
    if (repeats := np.flatnonzero(z == np.roll(z, 1))).size:
        raise ValueError(
            f"the template's point {repeats[0]} repeats point {(repeats[0] - 1) % len(z)}: drop one"
        )
    i, j = first_crossing(z)
    if i >= 0 or abs(signed_area(z)) < 1e-9 * np.abs(z - z[0]).max() ** 2:
        where = f"between the sides that start at points {i} and {j}" if i >= 0 else "and has no inside"
        raise ValueError(f"the template crosses itself {where}")
    return z


def search_curves(template: Points, reach: float | None = None) -> np.ndarray:
    """The places that each point of a template may take, (m, places, 2), from inside to outside.

    The middle place is the point itself. Places past the end of a curve are NaN.
    """
    z = checked_template(template)
    curves, valid = trace(z, checked_reach(z, reach))
    return as_points(np.where(valid, curves, complex(np.nan, np.nan)))


def checked_reach(z: np.ndarray, reach: float | None) -> float:
    """`reach`, or its default."""
    if reach is not None and not options.amount("reach", reach):
        raise ValueError("reach must be positive")
    return usual_reach(z) if reach is None else float(reach)
