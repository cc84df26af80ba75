"""Exact nearest-neighbour search by whole or partial shape."""

from .estimator import ShapeIndex
from .hits import Hits
from .plane import PlaneTree

__all__ = ["Hits", "PlaneTree", "ShapeIndex"]
