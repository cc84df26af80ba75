"""How to draw shapes that do not say."""

from typing import Any

import numpy as np

from .._utils.points import Points, as_sample
from ..shapes import Shapes
from .geometry import is_tangled


def _looks_closed(z: np.ndarray) -> bool:
    """Whether shapes (n, m) that say nothing of themselves are best drawn as outlines, and not as landmarks."""
    some = [one[~np.isnan(one)] for one in z[:3]]
    return not all(len(one) and is_tangled(one) for one in some)


def as_shapes(
    points: Points, closed: bool | None = None, y_down: bool | None = None, curves: Any = None
) -> Shapes:
    """`Shapes`, with what is given in place of their own. A bare array is closed unless that would be a scribble."""
    shapes = points if isinstance(points, Shapes) else Shapes(points)
    if closed is None and not isinstance(points, Shapes):
        closed = curves is None and _looks_closed(as_sample(shapes, missing=True))
    given = {"closed": closed, "y_down": y_down, "curves": curves}
    changes = {name: value for name, value in given.items() if value is not None}
    if closed is False and shapes.free_start:  # which would imply that they are closed
        changes["free_start"] = False
    return shapes.replace(**changes) if changes else shapes
