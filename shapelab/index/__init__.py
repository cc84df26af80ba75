"""Exact nearest-neighbour search by whole or partial shape."""

from .estimator import ShapeIndex
from .hits import Hits

__all__ = ["Hits", "ShapeIndex"]
