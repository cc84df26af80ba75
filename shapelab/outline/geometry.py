"""Simple measures of one outline (m,)."""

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
