"""What a template must be, and how far its points may move."""

import numpy as np

from .._utils import checks
from .._utils.points import Points, as_single
from ..kendall import preshape
from ..outline import signed_area
from .crossing import first_crossing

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
