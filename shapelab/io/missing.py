"""The numbers that stand for a missing point."""

import numpy as np

CODES = (9999, -999, -9999)
PIXELS = 20  # coordinates that go beyond this are taken for pixels, which are negative only by a slip
STRAY = 0.25  # of the points; in centred data, three times as many have a negative coordinate


def coded_as_missing(points: np.ndarray, tps: bool = False) -> np.ndarray:
    """Which points (…, 2) of a file have a code for both coordinates.

    −1 is a code among pixels with few negative points; and in TPS, whose own code it is, wherever there is no other.
    """
    x, y = points[..., 0], points[..., 1]
    twice = x == y
    coded, minus_one = twice & np.isin(x, CODES), twice & (x == -1)
    if not minus_one.any():
        return coded
    others = points[~coded & ~minus_one & ~np.isnan(x)]
    negative = (others < 0).any(axis=1)
    among_pixels = (others > PIXELS).any() and negative.mean() < STRAY
    return coded | minus_one if among_pixels or (tps and not negative.any()) else coded


def without_codes(points: np.ndarray, tps: bool = False) -> np.ndarray:
    """Points to be written. A real one that would read back as missing is moved by one unit in the last place."""
    return np.where(coded_as_missing(points, tps)[..., None], np.nextafter(points, 0), points)
