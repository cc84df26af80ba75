"""The full Procrustes mean of pre-shapes."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from .._utils.threads import one_blas_thread
from .preshapes import norm, phase

LARGE = 300  # shapes and points; beyond this, a few products with Σ Z Z* cost less than forming it
TIED = 1e-10  # eigenvalues whose relative difference is under this are equal but for rounding
AGREED = 0.5  # rotations agree if their mean is this long; unit vectors spread over ±110° have that mean
# A shape whose fit to the mean is under this has no rotation that could be told from another:
UNRELATED = 1e-3


@one_blas_thread()
def procrustes_mean(Z: np.ndarray, unique: bool = True) -> np.ndarray:
    """The leading eigenvector μ of Σ Z Z*, for pre-shapes (n, m), turned to lie like them.

    With `unique`, a sample in which several shapes are equally central is refused.
    """
    n, m = Z.shape
    if min(n, m) > LARGE and not unique:
        scatter = LinearOperator((m, m), lambda v: np.vecdot(Z, v.ravel()) @ Z, dtype=complex)
        values, mean = (result[..., 0] for result in eigsh(scatter, 1, v0=Z[0]))
    elif n >= m:
        values, mean = _leading(Z.T @ Z.conj())
    else:  # the n × n inner products have the same eigenvalues, and give μ as a combination of the shapes
        values, combination = _leading(Z.conj() @ Z.T)
        mean = combination @ Z
        mean /= norm(mean)
    if unique and len(values) > 1 and values[0] > values[1] * (1 - TIED):
        raise ValueError("the sample has no unique mean shape: several shapes are equally central")
    return mean * usual_turn(np.vecdot(mean, Z))


def _leading(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two greatest eigenvalues, the greatest last, and its eigenvector."""
    last = len(matrix) - 1
    values, vectors = eigh(matrix, subset_by_index=[max(last - 1, 0), last])
    return values, vectors[:, -1]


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
