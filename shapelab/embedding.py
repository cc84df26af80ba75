"""The embedding of shape space in a Euclidean space: e(Z) = (Z*μ) Z − μ."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from . import options
from .kendall import leading_shape
from .outline import matched_preshapes
from .preshapes import embed, preshapes, split_size
from .shapes import Points, as_points, as_sample, has_free_start


class ShapeEmbedding(TransformerMixin, BaseEstimator):
    """Shapes as vectors (x₁, y₁, x₂, y₂, …), for any method that needs a Euclidean space.

    Without weights, the distance between two vectors never exceeds the full Procrustes distance.

    Args:
        weights: the diagonal of W, or the whole m × m matrix. A shape becomes W e(Z).

    Attributes:
        mean_: the full Procrustes mean μ, (m, 2).

    >>> from shapelab.datasets import mouse_vertebrae
    >>> ShapeEmbedding().fit_transform(mouse_vertebrae()).shape
    (76, 120)
    """

    def __init__(self, weights: Any = None) -> None:
        self.weights = weights

    def fit(self, points: Points, y: Any = None) -> Self:
        """Find the mean."""
        z = split_size(as_sample(points, values=False), points)[0]
        self.weights_ = options.point_weights(self.weights, z.shape[1], matrix=True)
        self.free_start_ = has_free_start(points)
        if self.free_start_:
            z = matched_preshapes(z)
        self.mean_ = as_points(leading_shape(z))
        return self

    def transform(self, points: Points) -> np.ndarray:
        """The vectors, (n, 2m)."""
        check_is_fitted(self)
        mean = self.mean_.view(complex)[:, 0]
        z = preshapes(points, m=len(mean))
        if self.free_start_ or has_free_start(points):
            z = matched_preshapes(z, mean)
        return embed(z, mean, self.weights_).view(float)

    def inverse_transform(self, vectors: Any) -> np.ndarray:
        """The shapes of vectors (…, 2m), as (…, m, 2) at unit size and lying like the mean."""
        check_is_fitted(self)
        mean, w = self.mean_.view(complex)[:, 0], self.weights_
        vectors = options.numbers("vectors", vectors)
        if vectors.shape[-1:] != (2 * len(mean),):
            raise ValueError(f"vectors must have {2 * len(mean)} coordinates; got shape {vectors.shape}")
        e = vectors.view(complex)
        if w is not None:
            if (np.count_nonzero(w) if w.ndim == 1 else np.linalg.matrix_rank(w)) < len(w):
                raise ValueError("these weights discard part of each shape, so the embedding has no inverse")
            e = e / w if w.ndim == 1 else e @ np.linalg.inv(w).T
        return as_points(preshapes(e + mean))


class Morphospace:
    """The leading principal components of a sample's embedding.

    Attributes:
        scores: (n, components).
        shares: the fraction of the variance along each component.
    """

    def __init__(self, points: Points, components: int = 2) -> None:
        from sklearn.decomposition import PCA

        self._embedding = ShapeEmbedding().fit(points)
        vectors = np.atleast_2d(self._embedding.transform(points))
        if len(vectors) < 3 or np.ptp(vectors, axis=0).max() < 1e-13:
            raise ValueError("a morphospace needs at least 3 shapes, and they must differ")
        self._pca = PCA(min(components, len(vectors) - 1, vectors.shape[1] - 4), random_state=0).fit(vectors)
        self.scores, self.shares = self._pca.transform(vectors), self._pca.explained_variance_ratio_
        self.mean = self._embedding.mean_

    def shape_at(self, scores: Any) -> np.ndarray:
        """The shapes at scores (…, components)."""
        return self._embedding.inverse_transform(np.asarray(scores) @ self._pca.components_ + self._pca.mean_)
