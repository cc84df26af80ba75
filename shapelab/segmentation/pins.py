"""Pins: places that some points of the outline must take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils import checks
from .image import overhang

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
                f"{FURTHEST * reach:.1f} is the most. Move the template, or raise reach"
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
