"""Kendall's shape space: chapter 1.

Read `preshapes` first, then `distances`, `mean` and `alignment`. `fourier` and `starts` are for outlines with no
natural first point, and belong to chapter 8.
"""

from .alignment import align, superimpose
from .distances import distance, geodesic, pairwise_distances, triangle_sphere
from .mean import mean_shape
from .preshapes import centroid_size, preshape

__all__ = [
    "align",
    "centroid_size",
    "distance",
    "geodesic",
    "mean_shape",
    "pairwise_distances",
    "preshape",
    "superimpose",
    "triangle_sphere",
]
