"""Laying shapes on one another: on their mean, or on one shape."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, as_points, as_single, batch_axes, has_free_start, marked
from ..shapes import like
from .majority import facing, majority_mean
from .mean import procrustes_mean
from .preshapes import centre, centroid, norm, phase, preshape, turned_onto
from .starts import match_starts, matched_preshapes


def mean_shape(points: Points) -> np.ndarray:
    """The full Procrustes mean: the shape with the least Σ sin² ρ from a sample.

    Parameters
    ----------
    points : Shapes or array_like of shape (n, m, 2)
        The sample.

    Returns
    -------
    ndarray of shape (m, 2)
        Centred, at unit size, and turned to lie like the sample. It remembers `free_start`.

    Notes
    -----
    Chapter 1, "The mean". The formula is in `kendall.mean.procrustes_mean`.

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mean_shape(mouse_vertebrae()).shape
    (60, 2)
    """
    return marked(as_points(procrustes_mean(matched_preshapes(points))), has_free_start(points))


def align(points: Points, to: Points | None = None, reflect: bool = False) -> Any:
    """The shapes centred, at unit size, and turned onto one shape. Free-start outlines are renumbered too.

    Parameters
    ----------
    points : Shapes or array_like of shape (..., m, 2)
        One shape, or many.
    to : Shapes or array_like of shape (m, 2), optional
        The shape to turn them onto; by default their mean.
    reflect : bool
        Whether to mirror a shape where that fits better. The majority then says which way the mean faces.

    Returns
    -------
    Shapes or ndarray of shape (..., m, 2)
        `Shapes` for `Shapes`, without their images.

    Notes
    -----
    Chapter 1, "The mean".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> align(mouse_vertebrae())
    Shapes(76 outlines of 60 points; meta: group)
    """
    Z, free_start = preshape(points), has_free_start(points, to)
    m = Z.shape[-1]
    Z = Z.reshape(-1, m)
    target = None if to is None else preshape(as_single(to, "to", m=m))
    if checks.flag("reflect", reflect):
        target = majority_mean(Z, free_start) if target is None else target
        Z = facing(Z, target, free_start)[0]
    if free_start:
        Z = matched_preshapes(Z, target, free_start)
    aligned = turned_onto(Z, procrustes_mean(Z) if target is None else target)
    return like(points, aligned.reshape(*batch_axes(points), m), images=None)


def superimpose(points: Points, onto: Points, weights: ArrayLike | None = None) -> np.ndarray:
    """Shapes moved, turned and scaled to the position and size of one shape, for drawing over it.

    Parameters
    ----------
    points : Shapes or array_like of shape (..., m, 2)
        The shapes to move. Free-start outlines are renumbered too.
    onto : Shapes or array_like of shape (m, 2)
        The shape that stays.
    weights : array_like of shape (m,), optional
        With weights, it is the heavy points that are made to agree.

    Returns
    -------
    ndarray of shape (..., m, 2)

    Notes
    -----
    Chapter 1 explains the rotation, and chapter 3 the weights.

    Examples
    --------
    >>> (superimpose([(0, 0), (0, 1), (-1, 0)], [(1, 1), (3, 1), (1, 3)]).round(9)).tolist()
    [[1.0, 1.0], [3.0, 1.0], [1.0, 3.0]]
    """
    target = as_single(onto, "onto")
    z, w = as_complex(points, m=len(target)), checks.point_weights(weights, len(target))
    free_start = has_free_start(points, onto)
    if free_start:
        rows = z.reshape(-1, len(target))
        matching = match_starts(preshape(points).reshape(rows.shape), preshape(target), upright=False)
        points = z = matching.apply(rows).reshape(z.shape)
    turn = phase(np.vecdot(preshape(points, w), preshape(target, w)))
    scale = norm(centre(target, w)) / norm(centre(points, w))
    moved = (z - centroid(z, w)) * (turn * scale)[..., None] + centroid(target, w)
    return marked(as_points(moved), free_start)
