"""What the figures accept as shapes, and as a value for each specimen."""

from typing import Any

from .. import options
from ..shapes import Points, Shapes


def as_shapes(points: Points, closed: bool | None = None, y_down: bool | None = None) -> Shapes:
    """Bare arrays are taken for closed outlines with y up."""
    shapes = points if isinstance(points, Shapes) else Shapes(points, closed=True)
    changes = {
        name: value for name, value in {"closed": closed, "y_down": y_down}.items() if value is not None
    }
    return shapes.replace(**changes) if changes else shapes


def per_specimen(shapes: Shapes, values: Any) -> list:
    """A value for each specimen: those given, or the column of `meta` that is named."""
    if isinstance(values, str):
        return shapes.meta[options.choice("the column of meta", values, list(shapes.meta))].tolist()
    if len(values) != len(shapes):
        raise ValueError(f"there are {len(values)} labels for {len(shapes)} shapes")
    return list(values)
