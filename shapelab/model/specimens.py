"""Which shapes of a sample are distinct specimens, and which are the same one digitised again."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils.points import as_points
from ..index import ShapeIndex
from ..kendall.preshapes import norm, turned_onto
from ..kendall.starts import canonical_order

# Digitisings of one specimen, unless they are identical: a larger cluster is a kind of shape:
MOST_REPEATS = 8
CLEAR = 2  # a cluster this many times tighter than its distance from other shapes is seldom chance
FAINT = 1.15  # one this much tighter may be, but not if most of the sample lies in such clusters
MOST = 0.7  # of the shapes; by chance it is under a half, in all but the smallest samples
IDENTICAL = 1e-9  # shapes nearer than this are copies, in any number
DIGITISING = 0.03  # the distance between two careful digitisings of one specimen, at most
TOGETHER = 0.25  # the correlation between neighbouring points that slips of the hand do not reach
LEAST_SPECIMENS = 4  # fewer clusters than this are more likely to be kinds of shape than specimens


def distinct(Z: np.ndarray) -> np.ndarray:
    """The positions of one pre-shape for each specimen, in the canonical order: the middle one of its repeats.

    A repeat is no new evidence: counted as a specimen, it would make the sample's own covariance look perfect.
    """
    order = canonical_order(Z)
    specimen = specimen_numbers(Z[order])
    sizes = np.bincount(specimen)
    middles = np.argsort(specimen, kind="stable")[np.cumsum(sizes) - (sizes + 1) // 2]
    return order[np.sort(middles)]


def specimen_numbers(Z: np.ndarray) -> np.ndarray:
    """A number for each pre-shape, which it shares with its repeats."""
    hits = ShapeIndex().fit(Z).query(Z, min(MOST_REPEATS + 1, len(Z)))
    neighbours, distances = hits.indices, hits.distances
    copies = _clusters(neighbours, distances < IDENTICAL, "weak")
    if len(Z) <= LEAST_SPECIMENS:
        return copies

    # A shape's cluster ends at the greatest jump in the distances of its neighbours, of which it is the first itself.
    jumps = distances[:, 2:] / np.maximum(distances[:, 1:-1], IDENTICAL)
    last, jump = jumps.argmax(axis=1) + 1, jumps.max(axis=1)
    inside = np.arange(distances.shape[1]) <= last[:, None]

    # Either the whole sample was digitised several times,
    cluster = _clusters(neighbours, inside & (jump > FAINT)[:, None], "strong")
    agreed = (np.bincount(cluster)[cluster] == last + 1) & (jump > FAINT)
    if agreed.mean() < MOST:  # or a few specimens were, and those must be clear,
        usual = np.median(distances[np.arange(len(Z)), np.where(jump > CLEAR, last + 1, 1)])
        cluster = _clusters(
            neighbours, inside & (jump > CLEAR)[:, None] & (CLEAR * distances < usual), "strong"
        )
    # or the clusters are no specimens at all.
    plausible = LEAST_SPECIMENS <= cluster.max() + 1 <= copies.max() + 1
    return cluster if plausible and not _are_kinds(Z, cluster) else copies


def _are_kinds(Z: np.ndarray, cluster: np.ndarray) -> bool:
    """Whether the shapes of a cluster differ as individuals do: widely, and with near points moving together."""
    first = np.unique(cluster, return_index=True)[1][cluster]
    others = first != np.arange(len(Z))
    if not others.any():
        return False
    gaps = turned_onto(Z[others], Z[first[others]]) - Z[first[others]]
    points = as_points(Z[0])
    nearest = KDTree(points).query(points, 2)[1][:, 1]
    together = np.vdot(gaps, gaps[:, nearest]).real > TOGETHER * np.vdot(gaps, gaps).real
    return bool(together and np.median(norm(gaps)) > DIGITISING)


def _clusters(neighbours: np.ndarray, linked: np.ndarray, connection: str) -> np.ndarray:
    """The cluster of each shape. In a "strong" connection, a link counts only if there is also a way back."""
    n, (shapes, ranks) = len(linked), np.nonzero(linked)
    links = coo_array((np.ones(len(shapes)), (shapes, neighbours[shapes, ranks])), (n, n))
    return connected_components(links, connection=connection)[1]
