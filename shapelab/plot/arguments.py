"""What the figures accept as a value for each specimen."""

from typing import Any

from .. import options
from ..shapes import Shapes


def per_specimen(shapes: Shapes, values: Any) -> list:
    """A value for each specimen: those given, or the column of `meta` that is named."""
    if isinstance(values, str):
        return shapes.meta[options.choice("the column of meta", values, list(shapes.meta))].tolist()
    if len(values) != len(shapes):
        raise ValueError(f"there are {len(values)} labels for {len(shapes)} shapes")
    return list(values)
