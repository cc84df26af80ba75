"""The plane geometry of one outline (m,): its steps, normals and length, and whether it crosses itself."""

import numpy as np
from numpy.typing import ArrayLike

from ..kendall.fourier import signed_area


def steps_from(places: ArrayLike, m: int) -> np.ndarray:
    """The number of steps (…, m) from each of some points (…) to every point, by the shorter way round."""
    forward = (np.arange(m) - np.asarray(places)[..., None]) % m
    return np.minimum(forward, m - forward)


def outward_normals(z: np.ndarray) -> np.ndarray:
    """The unit vector at each point that leads straight out of the outline."""
    tangents = np.sign(np.roll(z, -1) - np.roll(z, 1))  # the sign of a complex number is its direction
    to_the_right = -1j * tangents
    return np.sign(signed_area(z)) * to_the_right  # going anticlockwise, the outside is on the right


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
