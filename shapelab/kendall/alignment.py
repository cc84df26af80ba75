"""Laying shapes on one another: on one shape or on their mean, even if some are mirrored or miss points (NaN)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.checks import listed
from .._utils.points import Points, as_complex, as_points, as_single, batch_axes, has_free_start, marked
from ..shapes import like
from .distances import distance, least_gap, pairwise_distances
from .fourier import backwards, match_starts
from .mean import procrustes_mean
from .parts import match_parts
from .preshapes import centre, centroid, centroid_size, norm, phase, preshape, turned_onto
from .starts import like_the_first, matched_preshapes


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
        With weights, it is the heavy points that are made to agree. `onto` may miss those of weight 0.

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
    target = as_single(onto, "onto", missing=weights is not None)
    z, w = as_complex(points, m=len(target)), checks.point_weights(weights, len(target))
    free_start = has_free_start(points, onto)
    if free_start:
        rows, Q = z.reshape(-1, len(target)), preshape(target, w)
        Z = preshape(points).reshape(rows.shape)
        matching = match_starts(Z, Q) if w is None else match_parts(Z, Q, w)[0]
        points = z = matching.apply(rows).reshape(z.shape)
    turn = phase(np.vecdot(preshape(points, w), preshape(target, w)))
    scale = norm(centre(target, w)) / norm(centre(points, w))
    moved = (z - centroid(z, w)) * (turn * scale)[..., None] + centroid(np.nan_to_num(target), w)
    return marked(as_points(moved), free_start)


# The rest serves chapters 6 to 8, where shapes may miss points or be mirrored.


class Laid(NamedTuple):
    """Shapes (n, m), each laid on a mean by the points that it has."""

    points: np.ndarray
    distances: np.ndarray  # full Procrustes distances, over those points
    pose: np.ndarray  # (n, 1), with `offset`: a shape as given is points · pose + offset
    offset: np.ndarray

    def restore(self, z: np.ndarray) -> np.ndarray:
        """Points that lie with the mean, in each shape's own pose."""
        return z * self.pose + self.offset


def laid_on(z: np.ndarray, mean: np.ndarray) -> Laid:
    """Move, turn and scale shapes (n, m) with NaN onto the same points of the mean."""
    present = ~np.isnan(z)
    own_centroid = np.mean(z, axis=1, where=present, keepdims=True)
    mean_centroid = np.mean(np.broadcast_to(mean, z.shape), axis=1, where=present, keepdims=True)
    # A point that is put at the centroid adds nothing to a size or to a fit.
    own, part = np.where(present, z, own_centroid), np.where(present, mean, mean_centroid)
    Z, target = preshape(own), preshape(part)
    fit = np.vecdot(target, Z)[:, None]
    pose = phase(fit) * (centroid_size(own) / centroid_size(part))[:, None]
    points = (z - own_centroid) / pose + mean_centroid
    return Laid(points, norm(Z - fit * target), pose, own_centroid - mean_centroid * pose)


CANDIDATES = 100  # the first guess is the most central of this many; more would not move it
ROUNDS = 20  # at most; a complete sample needs two or three
SETTLED = 1e-6  # a mean that moves less than this has stopped, far within any digitising error
CLEARLY_NEARER = 0.8  # a mirror image is, if its distance is under this share of the shape's own
TIED = 1e-12  # a mirror image that is nearer by less than this ties, as that of a symmetric shape does


def mirrored(z: np.ndarray, free_start: bool) -> np.ndarray:
    """Mirror images. An outline with a free start is also reversed, so that it keeps its direction."""
    return backwards(z.conj()) if free_start else z.conj()


def both_distances(z: np.ndarray, mean: np.ndarray, free_start: bool) -> tuple[np.ndarray, np.ndarray]:
    """The full distance from the mean of each shape (n, m), and that of its mirror image."""
    if free_start:
        return distance(z, mean, free_start=True), distance(z.conj(), mean, free_start=True)
    return laid_on(z, mean).distances, laid_on(z.conj(), mean).distances


def facing(z: np.ndarray, target: np.ndarray, free_start: bool) -> tuple[np.ndarray, np.ndarray]:
    """Shapes (n, m), mirrored where that brings them nearer `target`; and which of them were."""
    plain, mirror = both_distances(z, target, free_start)
    flip = mirror < plain - TIED
    return np.where(flip[:, None], mirrored(z, free_start), z), flip


def majority_mean(z: np.ndarray, free_start: bool = False) -> np.ndarray:
    """The mean pre-shape of shapes (n, m), once the minority that faces the other way is mirrored.

    In each round, missing points are taken from the mean of the last.
    """
    mean = _first_guess(z, free_start)
    for _ in range(ROUNDS):
        same, flip = facing(z, mean, free_start)
        if 2 * flip.sum() + flip[0] > len(z):  # the guess faces the wrong way; the first shape breaks a tie
            same, flip, mean = mirrored(same, free_start), ~flip, mirrored(mean, free_start)
        if np.isnan(same).any():
            same = np.where(np.isnan(same), laid_on(same, mean).restore(mean), same)
        # Those that were not mirrored say which way is up.
        reference = like_the_first(z[~flip], True).outline if free_start else None
        previous, mean = mean, procrustes_mean(matched_preshapes(same, reference, free_start), unique=False)
        if least_gap(mean, previous) < SETTLED:
            break
    return mean


def _first_guess(z: np.ndarray, free_start: bool) -> np.ndarray:
    """The most central of the fullest specimens, with any points that it lacks taken from others."""
    present = ~np.isnan(z)
    known = present[present.sum(axis=1).argmax()].copy()
    fullest = z[(present == known).all(axis=1)][:, known]
    some = fullest[:: int(np.ceil(len(fullest) / CANDIDATES))]
    apart = pairwise_distances(some, reflect=True, free_start=free_start)
    guess = np.full(z.shape[1], np.nan, complex)
    guess[known] = preshape(some[np.median(apart, axis=1).argmin()])
    while not known.all():
        shared = (present & known).sum(axis=1) * (present & ~known).any(axis=1)
        if shared.max() < 3:
            raise ValueError(f"no specimen ties the points {listed(np.flatnonzero(~known))} to the others")
        forms = np.array([z[shared.argmax()], z[shared.argmax()].conj()])
        laid = laid_on(np.where(known, forms, np.nan), guess)
        way = int(laid.distances[1] < laid.distances[0] / 2)  # three points in a line fit either way round
        guess[~known] = ((forms - laid.offset) / laid.pose)[way, ~known]
        known = ~np.isnan(guess)
    return preshape(guess)
