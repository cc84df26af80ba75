"""How far apart two shapes are, and the shortest path between them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, as_points, has_free_start, marked, require_count
from .._utils.threads import PIECE, in_pieces
from .fourier import spectrum
from .preshapes import least_gap, preshape, turned_onto
from .starts import least_gap_over_starts, match_starts

#: The three Procrustes distances from the least gap, 2 sin(ρ/2). Unlike cos ρ, that is accurate at every angle.
METRICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "full": lambda gap: gap * np.sqrt(1 - gap**2 / 4),  # sin ρ
    "partial": lambda gap: gap,
    "riemannian": lambda gap: 2 * np.arcsin(gap / 2),  # ρ
}


def distance(
    a: Points,
    b: Points,
    metric: str = "full",
    weights: ArrayLike | None = None,
    reflect: bool = False,
    *,
    free_start: bool | None = None,
) -> Any:
    """The Procrustes distance between shapes: one to one, or one to all.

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
        With weights, b is first renumbered to fit the whole of a.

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
    pair = _Comparison(a, b, metric, weights, reflect, free_start)
    batch = _paired(pair.A, pair.B)
    checks.require_memory(8 * math.prod(batch), "these distances")
    A, B = np.broadcast_arrays(np.atleast_2d(pair.A), pair.B)
    distances = np.empty(A.shape[:-1])

    def work(rows: slice) -> None:
        distances[rows] = pair.distances(A[rows], B[rows])

    in_pieces(work, len(A), PIECE // A[0].size)
    return distances.reshape(batch)[()]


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
    pair = _Comparison(a, a if b is None else b, metric, weights, reflect, free_start)
    batch, m = pair.A.shape[:-1] + pair.B.shape[:-1], pair.A.shape[-1]
    checks.require_memory(8 * math.prod(batch), f"a table of {math.prod(batch):,} distances")
    A, B = pair.A.reshape(-1, m), pair.B.reshape(-1, m)
    symmetric = (b is None or b is a) and pair.late_weights is None
    table, side = np.empty((len(A), len(B))), math.isqrt(PIECE)
    width = side if symmetric else PIECE // min(side, len(A))

    def work(rows: slice) -> None:
        for start in range(rows.start if symmetric else 0, len(B), width):
            columns = slice(start, start + width)
            tile = pair.distances(A[rows, None], B[columns], table=True)
            if symmetric and start == rows.start:  # leave no rounding on the diagonal, or across it
                tile = np.triu(tile, 1) + np.triu(tile, 1).T
            elif symmetric:
                table[columns, rows] = tile.T
            table[rows, columns] = tile

    in_pieces(work, len(A), side)
    return table.reshape(batch)[()]


class _Comparison:
    """The checked arguments of a distance: the pre-shapes A and B, and how to compare any of them."""

    def __init__(
        self, a: Points, b: Points, metric: str, weights: Any, reflect: bool, free_start: Any
    ) -> None:
        self.metric = METRICS[checks.choice("metric", metric, METRICS)]
        self.reflect = checks.flag("reflect", reflect)
        self.free_start = (
            has_free_start(a, b) if free_start is None else checks.flag("free_start", free_start)
        )
        # Weights belong to numbered points, so with free starts they wait until the outlines are matched.
        now = None if self.free_start else weights
        self.late_weights = weights if self.free_start else None
        self.A = preshape(a, now)
        require_count(as_complex(b, missing=True), self.A.shape[-1], b)
        self.B = preshape(b, now)

    def distances(self, A: np.ndarray, B: np.ndarray, table: bool = False) -> np.ndarray:
        """Between pre-shapes that broadcast. `table` says that they are (n, 1, m) and (p, m)."""
        gaps = []
        for form in [B, B.conj()] if self.reflect else [B]:
            if self.free_start:
                gaps.append(self._free_gaps(A, form))
            else:
                gaps.append(least_gap(A, form, fit=A[:, 0] @ form.conj().T if table else None))
        return self.metric(np.minimum.reduce(gaps))

    def _free_gaps(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if self.late_weights is None:
            A, B = spectrum(A)[0], spectrum(B)[0]
        A, B = np.broadcast_arrays(A, B)
        gaps = np.empty(A.shape[:-1])

        def work(pairs: slice) -> None:
            at = np.unravel_index(np.arange(pairs.start, pairs.stop), gaps.shape)
            one, other = A[at], B[at]
            if self.late_weights is None:
                gaps[at] = least_gap_over_starts(one, other)
            else:
                other = match_starts(other, one, upright=False).apply(other)
                gaps[at] = least_gap(preshape(one, self.late_weights), preshape(other, self.late_weights))

        in_pieces(work, gaps.size, PIECE // A.shape[-1])
        return gaps


def _paired(A: np.ndarray, B: np.ndarray) -> tuple[int, ...]:
    """The batch axes that two samples broadcast to."""
    try:
        return np.broadcast_shapes(A.shape[:-1], B.shape[:-1])
    except ValueError:
        raise ValueError(
            f"samples of {A.shape[:-1]} and {B.shape[:-1]} shapes do not pair up, one to one or one to all"
        ) from None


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
    A, B, t = preshape(a), preshape(b), checks.numbers("t", t)
    m = A.shape[-1]
    require_count(B, m, b)
    checks.require_memory(16 * t.size * math.prod(_paired(A, B)) * m, "this geodesic")
    A, B = np.broadcast_arrays(A, B)
    if has_free_start(a, b):
        rows = B.reshape(-1, m)
        B = match_starts(rows, A.reshape(-1, m), upright=False).apply(rows).reshape(A.shape)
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
