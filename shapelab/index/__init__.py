"""Exact nearest-neighbour search by whole or partial shape: chapters 3 and 4.

`metrics` says what is compared, and `search` how a lower bound makes a search exact. Its candidates come from
a scan, or from the `tree`, which is the `kdtree` of chapter 4 made fast.
"""

from .estimator import ShapeIndex
from .hits import Hits
from .kdtree import PlaneTree

__all__ = ["Hits", "PlaneTree", "ShapeIndex"]
