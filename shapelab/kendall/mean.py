"""The full Procrustes mean.

It has the least Σ sin² ρ, and so the greatest Σ |μ*Z|² = μ* (Σ Z Z*) μ. So it is the leading eigenvector of Σ Z Z*.
"""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from .._utils.points import Points, as_points, has_free_start, marked
from .._utils.threads import one_blas_thread
from .preshapes import norm, usual_turn
from .starts import matched_preshapes

LARGE = 300  # shapes and points; beyond this, a few products with Σ Z Z* cost less than forming it
TIED = 1e-10  # eigenvalues whose relative difference is under this are equal but for rounding


@one_blas_thread()
def procrustes_mean(Z: np.ndarray, unique: bool = True) -> np.ndarray:
    """The leading eigenvector μ of Σ Z Z*, for pre-shapes (n, m), turned to lie like them.

    With `unique`, a sample in which several shapes are equally central is refused.
    """
    n, m = Z.shape
    by_products = min(n, m) > LARGE and not unique
    if n >= m and not by_products:
        scatter = Z.T @ Z.conj()
        values, mean = _leading(scatter)
    elif not by_products:
        # The n × n inner products have the same eigenvalues, and give μ as a combination of the shapes.
        values, combination = _leading(Z.conj() @ Z.T)
        mean = combination @ Z
        mean /= norm(mean)
    else:
        scatter = LinearOperator((m, m), lambda v: np.vecdot(Z, v.ravel()) @ Z, dtype=complex)
        values, mean = (result[..., 0] for result in eigsh(scatter, 1, v0=Z[0]))
    if unique and len(values) > 1 and values[0] > values[1] * (1 - TIED):
        raise ValueError("the sample has no unique mean shape: several shapes are equally central")
    return mean * usual_turn(np.vecdot(mean, Z))


def mean_shape(points: Points) -> np.ndarray:
    """The full Procrustes mean: the shape with the least Σ sin² ρ from a sample, the leading eigenvector of Σ Z Z*.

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
    Chapter 1, "The mean".

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mean_shape(mouse_vertebrae()).shape
    (60, 2)
    """
    Z = matched_preshapes(points)  # just `preshape`, unless the starts are free
    return marked(as_points(procrustes_mean(Z)), has_free_start(points))


def _leading(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two greatest eigenvalues, the greatest last, and its eigenvector."""
    last = len(matrix) - 1
    values, vectors = eigh(matrix, subset_by_index=[max(last - 1, 0), last])
    return values, vectors[:, -1]
