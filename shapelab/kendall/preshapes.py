"""Taking away position, size and rotation. A shape is a complex array, with its points along the last axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, specimen

ROUNDING = 1e-15  # a figure this small beside its own coordinates is nothing but their rounding
SQUARABLE = 1e140  # the squares of sizes between 1 / SQUARABLE and this are well within the range of floats


def preshape(points: Points, weights: ArrayLike | None = None) -> np.ndarray:
    """The points centred, and scaled to unit size.

    Parameters
    ----------
    points : Shapes or array_like of shape (..., m, 2)
        One shape, or many.
    weights : array_like of shape (m,), optional
        With weights w, it is w · (z − c) that is scaled, where c is the centroid weighted by w². A point whose
        weight is 0 may be missing.

    Returns
    -------
    complex ndarray of shape (..., m)

    Notes
    -----
    Chapter 1, "Removing position and size". The weights are those of chapter 3, "Weights, exactly".

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> preshape([(0, 0), (2, 0), (2, 2), (0, 2)]).real.round(3).tolist()
    [-0.354, 0.354, 0.354, -0.354]
    """
    centred = centre(points, weights)
    centred *= 1 / norm(centred)[..., None]
    return centred


def centroid_size(points: Points) -> Any:
    """The root of the summed squared distances from the centroid: the size that `preshape` removes.

    Parameters
    ----------
    points : Shapes or array_like of shape (..., m, 2)
        One shape, or many.

    Returns
    -------
    float or ndarray of shape (...)

    Notes
    -----
    Chapter 1, "Removing position and size".

    Examples
    --------
    >>> round(float(centroid_size([(0, 0), (3, 0), (0, 3)])) ** 2, 9)
    12.0
    """
    return norm(centre(points))[()]


def centre(points: Points, weights: ArrayLike | None = None) -> np.ndarray:
    """z − c, or with weights w · (z − c) / max w, as a new array. A figure whose points coincide is refused."""
    z = as_complex(points, missing=weights is not None)
    w = checks.point_weights(weights, z.shape[-1])
    if w is not None and np.isnan(z).any():
        require_weightless(np.isnan(z), w, points)
        z = np.where(w == 0, z[..., w.argmax(), None], z)
    # Measured from one of its own points, a figure loses no digits however far away it lies.
    origin = z[..., 0 if w is None else w.argmax()]
    centred = z - origin[..., None]
    centred -= centroid(centred, w)
    if w is not None:
        centred *= w / w.max()
    collapsed = norm(centred) <= np.maximum(ROUNDING * np.abs(origin), np.finfo(float).tiny)
    if collapsed.any():
        raise ValueError(
            f"{specimen(points, collapsed.argmax())} is collapsed and has no shape: its points (those with any "
            "weight) coincide, to the precision of their coordinates"
        )
    return centred


def require_weightless(missing: np.ndarray, weights: np.ndarray, source: Any) -> None:
    """Refuse shapes (…, m) that miss a point which has any weight."""
    for i, j in np.argwhere((missing & (weights != 0)).reshape(-1, missing.shape[-1])):
        raise ValueError(
            f"{specimen(source, i)} is missing point {j} (NaN); give it the weight 0, or fill it with shapelab.impute"
        )


def centroid(z: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The mean point (…, 1), in which point j counts wⱼ²."""
    shares = np.ones(z.shape[-1]) if weights is None else (weights / weights.max()) ** 2
    return np.vecdot(shares / shares.sum(), z)[..., None]


def norm(z: np.ndarray) -> np.ndarray:
    """‖z‖, even where the squares would overflow or vanish."""
    with np.errstate(over="ignore", invalid="ignore"):
        size = np.asarray(np.sqrt(np.vecdot(z, z).real))
    extreme = ~((size > 1 / SQUARABLE) & (size < SQUARABLE))
    size[extreme] = np.hypot.reduce(np.abs(z[extreme]), axis=-1)
    return size


def phase(c: np.ndarray) -> np.ndarray:
    """The rotation exp(iθ) by the angle θ of c. It is 1 where c is 0, and every rotation is as good."""
    length = np.abs(c)
    return np.divide(c, length, out=np.ones_like(c, complex), where=length > 0)


def turned_onto(B: np.ndarray, A: np.ndarray) -> np.ndarray:
    """B turned to lie nearest A: by the angle of B*A."""
    fit = np.vecdot(B, A)  # vecdot conjugates its first argument
    return phase(fit)[..., None] * B


AGREED = 0.5  # rotations agree if their mean is this long; unit vectors spread over ±110° have that mean
# A shape whose fit to the mean is under this has no rotation that could be told from another:
UNRELATED = 1e-3


def usual_turn(fits: np.ndarray) -> complex:
    """The rotation that pre-shapes share, from their inner products μ*Z with their mean.

    If they disagree, as when half of them lie upside down, it is that of those which lie like the first.
    """
    turn = fits.sum()
    if abs(turn) < AGREED * np.abs(fits).sum():
        turn = fits[(np.abs(fits) > UNRELATED).argmax()]
        for _ in range(2):  # first those within a quarter turn of that one, then of their mean
            turn = fits[(fits * np.conj(turn)).real > 0].sum()
    return complex(phase(turn))


def poses(mu: np.ndarray) -> np.ndarray:
    """The four orthonormal displacements (4, m) that only move μ, scale it or turn it."""
    shift = np.full(len(mu), 1 / np.sqrt(len(mu)))
    return np.array([shift, 1j * shift, mu, 1j * mu])
