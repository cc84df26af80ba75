"""Which shapes belong together: the units of chapter 9, such as the digitisings of one bone or the bones of one person.

The caller says so. Otherwise only unmistakable **near copies** are recognised. Either two shapes are the same
but for rounding. Or the sample was digitised several times over: most of it falls into clusters of two to five shapes,
that are within 0.03 of one another, and four times nearer than to any other. A few close pairs are no such case, since
real samples have them.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ._utils.formulas import require_known
from ._utils.points import Points, as_sample, has_free_start
from ._utils.threads import cores
from .embedding import embed
from .kendall.mean import procrustes_mean
from .kendall.preshapes import centroid, centroid_size, norm
from .kendall.starts import canonical_order, matched_preshapes, some_rows
from .shapes import Shapes, like, per_specimen

ROUNDED = 1e-3  # of the usual distance from the mean: what rounding a specimen's coordinates leaves
IDENTICAL = 1e-9  # and what the arithmetic leaves, where the usual distance is 0
DIGITISING = 0.03  # the distance between two careful digitisings of one specimen, at most
MOST_COPIES = 5  # digitisings of a specimen: a larger cluster is a kind of shape
LEAST_SPECIMENS = 5  # and so are fewer clusters than this
NEARER = 4  # times; chance does that for a third of shapes that vary in one way, and few that vary in more
MOST = 2 / 3  # of the shapes
COMPONENTS = 6  # principal ones, in which nearness is judged: they hold little of any slips of the hand


def near_copies(Z: np.ndarray) -> np.ndarray:
    """A number for each pre-shape (n, m), which it shares with its near copies."""
    n, some = len(Z), some_rows(Z)
    vectors = embed(Z, procrustes_mean(Z[some], unique=False)).view(float)
    axes = np.linalg.svd(vectors[some] - vectors[some].mean(axis=0), full_matrices=False).Vh
    scores = vectors @ axes[:COMPONENTS].T
    apart, near = KDTree(scores).query(scores, range(1, min(MOST_COPIES + 1, n) + 1), workers=cores())

    def clusters(linked: np.ndarray, limit: float) -> np.ndarray:
        """Of the shapes that are linked to some of their neighbours, and whose whole distance is within the limit."""
        one, rank = np.nonzero(linked)
        other = near[one, rank]
        same = norm(vectors[one] - vectors[other]) <= limit
        links = coo_array((same[same], (one[same], other[same])), (n, n))
        return connected_components(links, directed=False)[1]

    before_a_jump = np.pad(NEARER * apart[:, :-1] < apart[:, 1:], [(0, 0), (0, 1)])
    inside = np.logical_or.accumulate(before_a_jump[:, ::-1], axis=1)[:, ::-1]
    rounding = max(ROUNDED * np.median(norm(vectors)), IDENTICAL)
    digitisings = clusters(inside | (apart <= rounding), DIGITISING)
    sizes = np.bincount(digitisings)
    if len(sizes) >= LEAST_SPECIMENS and sizes[sizes > 1].sum() >= MOST * n:
        return digitisings
    return clusters(apart <= rounding, rounding)


def labels_of(points: Points, labels: Any, name: str) -> pd.Series:
    """A label for each shape: those given, or the column of `meta` that is named. None may be missing."""
    shapes = points if isinstance(points, Shapes) else Shapes(points)
    labels = per_specimen(shapes, labels)
    require_known(labels, shapes.ids, name)
    return labels


def unit_numbers(points: Points, Z: np.ndarray, unit: Any) -> np.ndarray:
    """Each shape's unit, or else its cluster of near copies, as a number that owes nothing to the sample's order."""
    labels = near_copies(Z) if unit is None else labels_of(points, unit, "the unit").to_numpy()
    order, numbers = canonical_order(Z), np.empty(len(Z), int)
    numbers[order] = pd.factorize(labels[order])[0]
    return numbers


def shares(units: np.ndarray) -> np.ndarray:
    """The weight of each shape, if each unit is to weigh as one."""
    return 1 / np.bincount(units)[units]


def one_of_each(units: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """The position of one pre-shape of each unit, whatever the sample's order."""
    order = canonical_order(Z)
    return order[np.unique(units[order], return_index=True)[1]]


def average(shapes: Points, by: Any) -> Shapes:
    """One mean shape for each label: of each individual's digitisings, say, or of each species.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        The sample.
    by : str or sequence of length n
        A label for each shape, or the name of a column of `meta`, or "id".

    Returns
    -------
    Shapes
        With the labels as ids, in the order in which they first appear. Each mean has the mean size and position of
        its shapes, and lies like them. `meta` keeps the columns that are constant within every label.

    Notes
    -----
    Chapter 9, "Specimens that belong together".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> average(mouse_vertebrae(), "group").ids.tolist()
    ['control', 'large', 'small']
    """
    shapes, free_start = Shapes(shapes), has_free_start(shapes)
    codes, labels = pd.factorize(labels_of(shapes, by, "the label"))
    z, sizes = as_sample(shapes), centroid_size(shapes)
    means = np.empty((len(labels), z.shape[1]), complex)
    groups = shapes.meta.groupby(codes)
    for code, rows in groups.indices.items():
        mean = procrustes_mean(matched_preshapes(z[rows], free_start=free_start), unique=False)
        means[code] = mean * sizes[rows].mean() + centroid(z[rows]).mean()
    is_constant = (shapes.meta.astype(str).groupby(codes).nunique(dropna=False) == 1).all()
    return like(
        shapes, means, ids=list(map(str, labels)), meta=groups.head(1).loc[:, is_constant], images=None
    )
