"""A covariance that is diagonal in some axes, but for a part of low rank. The whole matrix is never formed."""

import numpy as np

from .axes import Axes


class Covariance:
    """C = diag(variances) + rootᵀ root, in `axes`, with the directions `flat` (4, 2 m) integrated out."""

    def __init__(self, axes: Axes, variances: np.ndarray, root: np.ndarray, flat: np.ndarray) -> None:
        self.axes, self.std = axes, np.sqrt(variances)
        self.dimension = len(variances) - len(flat)
        # Divided by `std`, C is the identity, stretched along the singular vectors of the root.
        self._flat, triangle = np.linalg.qr((flat / self.std).T)
        _, singular, self._vectors = np.linalg.svd(self._scaled(root), full_matrices=False)
        self._stretch = np.hypot(1, singular)
        factors = np.concatenate([self.std, self._stretch, np.abs(triangle.diagonal())])
        self.log_determinant = 2 * np.log(factors).sum()

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        y = x / self.std
        return y - y @ self._flat @ self._flat.T

    def _stretched(self, y: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return y + (y @ self._vectors.T * (factors - 1)) @ self._vectors

    def whiten(self, v: np.ndarray) -> np.ndarray:
        """Complex displacements (n, m) as real vectors (n, 2 m) whose inner products are vᵀ C⁻¹ v."""
        return self._stretched(self._scaled(self.axes.coordinates(v)), 1 / self._stretch)

    def colour(self, white: np.ndarray) -> np.ndarray:
        """The inverse of `whiten`, but for a change of pose."""
        return self.axes.displacements(self._stretched(white, self._stretch) * self.std)
