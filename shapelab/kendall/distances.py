"""How far apart two shapes are, and the shortest path between them.

For pre-shapes A and B, the angle ρ between their shapes has cos ρ = |B*A|. Once B is turned onto A, the gap between
them is √(2 − 2 |B*A|) = 2 sin(ρ/2).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, as_points, has_free_start, marked, require_count
from .._utils.threads import PIECE, in_pieces
from .fourier import OVERSAMPLING, backwards, best_start, match_starts, spectrum, waves
from .parts import match_parts
from .preshapes import norm, preshape, turned_onto

NEAR = 3e-3  # below this gap, 2 − 2 |B*A| has lost five of its sixteen digits
PAIR_BYTES = 40  # for one distance: its complex fit, and three real steps from that
#: The three Procrustes distances from the least gap, 2 sin(ρ/2). Unlike cos ρ, that is accurate at every angle.
METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "full": lambda gap: gap * np.sqrt(1 - gap**2 / 4),  # sin ρ
    "partial": lambda gap: gap,
    "riemannian": lambda gap: 2 * np.arcsin(gap / 2),  # ρ
}


def least_gap(A: np.ndarray, B: np.ndarray, fit: np.ndarray | None = None) -> np.ndarray:
    """The least ‖A − exp(iθ) B‖ between pre-shapes that broadcast. `fit` is B*A, if that is known already."""
    fit = np.vecdot(B, A) if fit is None else fit
    gap = np.asarray(np.sqrt(np.abs(2 - 2 * np.abs(fit))))  # rounding may leave it just under 0
    near = gap < NEAR
    if near.any():  # turn those, and measure
        A, B = (Z[near] for Z in np.broadcast_arrays(A, B))
        gap[near] = norm(A - turned_onto(B, A))
    return gap


def distance(
    a: Points,
    b: Points,
    metric: str = "full",
    weights: ArrayLike | None = None,
    reflect: bool = False,
    *,
    free_start: bool | None = None,
) -> Any:
    """The Procrustes distance between shapes, one to one or one to all: by default sin ρ, where ``cos ρ = |B*A|``.

    Parameters
    ----------
    a, b : Shapes or array_like of shape (..., m, 2)
        The shapes. Their batch axes broadcast.
    metric : {"full", "partial", "riemannian"}
        With ρ the angle between two shapes: sin ρ, 2 sin(ρ/2), or ρ.
    weights : array_like of shape (m,), optional
        The weight of each point, as in `preshape`.
    reflect : bool
        Whether a mirror image counts as the same shape.
    free_start : bool, optional
        Whether to minimise over the start and direction of closed outlines; by default as the `Shapes` say.
        Weights then belong to the points of a, so a part of a is sought anywhere on b.

    Returns
    -------
    float or ndarray of shape (...)

    Notes
    -----
    Chapter 1, "Removing rotation: the distance". Chapter 8 explains free starts.

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> round(float(distance([(0, 0), (1, 0), (0, 1)], [(5, 5), (5, 7), (3, 5)])), 9)
    0.0
    """
    from_gap = METRICS[checks.choice("metric", metric, METRICS)]
    if not _starts_are_free(free_start, a, b):
        A, B = _preshapes(a, b, weights)
        _require_pairs(A, B, PAIR_BYTES, "these distances")
        gap = least_gap(A, B)
    else:
        gap = _free_start_gaps(*_preshapes(a, b, weights, True), weights)
    if checks.flag("reflect", reflect):
        mirror = as_complex(b, missing=True).conj()
        free_start = _starts_are_free(free_start, a, b)
        gap = np.minimum(gap, distance(a, mirror, "partial", weights, free_start=free_start))
    return from_gap(gap)[()]


def pairwise_distances(
    a: Points,
    b: Points | None = None,
    metric: str = "full",
    weights: ArrayLike | None = None,
    reflect: bool = False,
    *,
    free_start: bool | None = None,
) -> np.ndarray:
    """The Procrustes distance from each shape of one sample to each of another.

    Parameters
    ----------
    a : Shapes or array_like of shape (n, m, 2)
        The shapes of the rows.
    b : Shapes or array_like of shape (p, m, 2), optional
        The shapes of the columns; by default those of a.
    metric, weights, reflect, free_start
        As in `distance`.

    Returns
    -------
    ndarray of shape (n, p)

    Notes
    -----
    Chapter 1, "Removing rotation: the distance".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> pairwise_distances(mouse_vertebrae()[:2]).round(3).tolist()
    [[0.0, 0.084], [0.084, 0.0]]
    """
    from_gap = METRICS[checks.choice("metric", metric, METRICS)]
    reflect, free_start = checks.flag("reflect", reflect), _starts_are_free(free_start, a, b)
    A, B = _preshapes(a, a if b is None else b, weights, free_start)
    batch, m = A.shape[:-1] + B.shape[:-1], A.shape[-1]
    checks.require_memory(8 * math.prod(batch), f"a table of {math.prod(batch):,} distances")
    A, B = A.reshape(-1, m), B.reshape(-1, m)

    def gaps(some: np.ndarray, others: np.ndarray) -> np.ndarray:
        if free_start:
            return _free_start_gaps(some[:, None], others, weights)
        return least_gap(some[:, None], others, fit=some @ others.conj().T)

    # The table is filled in tiles that stay in the cache. Of a symmetric one, only half is measured.
    symmetric = (b is None or b is a) and (weights is None or not free_start)
    table, side = np.empty((len(A), len(B))), math.isqrt(PIECE)
    width = side if symmetric else PIECE // min(side, len(A))

    def work(rows: slice) -> None:
        for start in range(rows.start if symmetric else 0, len(B), width):
            columns = slice(start, start + width)
            gap = gaps(A[rows], B[columns])
            tile = from_gap(np.minimum(gap, gaps(A[rows], B[columns].conj())) if reflect else gap)
            if symmetric and start == rows.start:  # leave no rounding on the diagonal, or across it
                tile = np.triu(tile, 1) + np.triu(tile, 1).T
            elif symmetric:
                table[columns, rows] = tile.T
            table[rows, columns] = tile

    in_pieces(work, len(A), side)
    return table.reshape(batch)[()]


def geodesic(a: Points, b: Points, t: ArrayLike) -> np.ndarray:
    """The shapes along the shortest path from a to b.

    Parameters
    ----------
    a, b : Shapes or array_like of shape (..., m, 2)
        The two ends. Their batch axes broadcast.
    t : float or array_like
        Fractions of the way. A value outside [0, 1] goes on past the ends.

    Returns
    -------
    ndarray of shape (*t.shape, ..., m, 2)
        Centred, at unit size, and lying like a.

    Notes
    -----
    Chapter 1, "From one shape to another".

    Examples
    --------
    >>> geodesic([(0, 0), (1, 0), (0, 1)], [(0, 0), (3, 0), (0, 1)], [0, 0.5, 1]).shape
    (3, 3, 2)
    """
    (A, B), t = _preshapes(a, b), checks.numbers("t", t)
    m = A.shape[-1]
    _require_pairs(A, B, 16 * t.size * m, "this geodesic")
    A, B = np.broadcast_arrays(A, B)
    if has_free_start(a, b):
        rows = B.reshape(-1, m)
        B = match_starts(rows, A.reshape(-1, m)).apply(rows).reshape(A.shape)
    t = t.reshape(t.shape + (1,) * A.ndim)
    rho = METRICS["riemannian"](least_gap(A, B))[..., None]
    rho = np.maximum(rho, np.finfo(float).eps)  # between equal shapes, the formula would be 0 / 0
    path = (np.sin((1 - t) * rho) * A + np.sin(t * rho) * turned_onto(B, A)) / np.sin(rho)
    return marked(as_points(path), has_free_start(a, b))


def triangle_sphere(triangles: Points) -> np.ndarray:
    """Where triangles lie on Kendall's sphere of radius ½.

    Parameters
    ----------
    triangles : Shapes or array_like of shape (..., 3, 2)
        Their corners.

    Returns
    -------
    ndarray of shape (..., 3)
        The anticlockwise equilateral triangle is the north pole, and flat triangles are the equator.

    Notes
    -----
    Chapter 1, "The sphere of triangles", shows it. The formula is Hopf's map.

    Examples
    --------
    >>> abs(round(float(triangle_sphere([(0, 0), (1, 0), (3, 0)])[2]), 9))
    0.0
    """
    Z = preshape(triangles)
    require_count(Z, 3, triangles)
    # Every pre-shape is north · (the anticlockwise equilateral) + south · (the clockwise one).
    _, north, south = np.moveaxis(np.fft.fft(Z, norm="ortho"), -1, 0)
    around = north.conj() * south
    height = (abs(north) ** 2 - abs(south) ** 2) / 2
    return np.stack([around.real, around.imag, height], axis=-1)


def least_gap_over_starts(a: np.ndarray, b: np.ndarray, limit: Any = np.inf) -> np.ndarray:
    """`least_gap` from the best start and direction, for unit spectra (n, m). Beyond `limit` it may be infinite."""
    floor = 1 - np.square(limit) / 2 - 1e-12  # the margin is for the rounding of a fit
    t, opposed, fit = best_start(a, b, floor)
    gap, within = np.full(len(b), np.inf), fit >= floor
    moved = backwards(b[within] * waves(t[within], b.shape[1]), opposed[within])
    gap[within] = least_gap(a[within], moved)
    return gap


def _free_start_gaps(A: np.ndarray, B: np.ndarray, weights: Any) -> np.ndarray:
    """For pre-shapes that broadcast. Those of A are weighted already."""
    _require_pairs(A, B, 8, "these distances")
    if weights is None:
        A, B = spectrum(A)[0], spectrum(B)[0]
    batch = np.broadcast_shapes(A.shape[:-1], B.shape[:-1])
    A, B = np.broadcast_arrays(np.atleast_2d(A), B)
    gaps = np.empty(A.shape[:-1])

    def work(pairs: slice) -> None:
        at = np.unravel_index(np.arange(pairs.start, pairs.stop), gaps.shape)
        one, other = A[at], B[at]
        if weights is None:
            gaps[at] = least_gap_over_starts(one, other)
        else:
            gaps[at] = match_parts(other, one, np.asarray(weights, float))[1]

    in_pieces(work, gaps.size, PIECE // (A.shape[-1] * (1 if weights is None else OVERSAMPLING)))
    return gaps.reshape(batch)


def _starts_are_free(said: bool | None, a: Points, b: Points | None) -> bool:
    return has_free_start(a, b) if said is None else checks.flag("free_start", said)


def _preshapes(
    a: Points, b: Points, weights: Any = None, free_start: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Those of two samples with the same number of points. With free starts, b's weights must wait for its start."""
    A = preshape(a, weights)
    require_count(as_complex(b, missing=True), A.shape[-1], b)
    return A, preshape(b, None if free_start else weights)


def _require_pairs(A: np.ndarray, B: np.ndarray, bytes_each: int, what: str) -> None:
    """Refuse samples that do not broadcast, or whose pairs would not fit in memory."""
    try:
        batch = np.broadcast_shapes(A.shape[:-1], B.shape[:-1])
    except ValueError:
        raise ValueError(
            f"samples of {A.shape[:-1]} and {B.shape[:-1]} shapes do not pair up, one to one or one to all"
        ) from None
    checks.require_memory(bytes_each * math.prod(batch), what)
