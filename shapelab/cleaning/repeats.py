"""Specimens that were saved twice."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..embedding import embed
from ..kendall import distance, preshape
from ..kendall.fourier import spectrum

KEYS = 8  # numbers to look a shape up by: few enough for a quick tree, and too many to agree by chance
NEIGHBOURS = 4  # a shape with more copies than this is linked to the rest through these


def _keys(Z: np.ndarray, mean: np.ndarray, free_start: bool) -> np.ndarray:
    """Numbers that differ between two pre-shapes by no more than the shapes do."""
    features = np.abs(spectrum(Z)[0]) if free_start else embed(Z, mean).view(float)
    return features[:, np.argsort(features.var(axis=0))[-KEYS:]]


def originals(z: np.ndarray, mean: np.ndarray, free_start: bool, tolerance: float) -> np.ndarray:
    """For each shape (n, m), the first one that it repeats, which may be itself."""
    n, keys = len(z), _keys(preshape(z), mean, free_start)
    near = KDTree(keys).query(keys, NEIGHBOURS, distance_upper_bound=tolerance)[1]  # n where there is none
    one, rank = np.nonzero((near < n) & (near != np.arange(n)[:, None]))
    other = near[one, rank]
    same = distance(z[one], z[other], free_start=free_start) <= tolerance if len(one) else np.zeros(0, bool)
    links = coo_array((np.ones(same.sum()), (one[same], other[same])), (n, n))
    cluster = connected_components(links, directed=False)[1]
    return np.unique(cluster, return_index=True)[1][cluster]
