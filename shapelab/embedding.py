"""Flat maps of shape space about the mean: the embedding of chapter 2, and the tangent coordinates of chapter 6."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._utils import checks
from ._utils.estimators import ShapeEstimator, atomic_fit
from ._utils.points import Points, as_points, as_single, batch_axes, coordinate_names, has_free_start, marked
from ._utils.threads import one_blas_thread
from .kendall.mean import procrustes_mean
from .kendall.preshapes import norm, phase, preshape, turned_onto
from .kendall.starts import like_the_first

NO_VARIATION = 1e-13  # pre-shapes that differ by less than this differ only by rounding


def embed(Z: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """e(Z) = (Z*μ) Z − μ, for pre-shapes (…, m). No two are further apart than sin ρ."""
    e = np.vecdot(Z, mu)[..., None] * Z
    e -= mu
    return e


def weigh(e: np.ndarray, W: np.ndarray | None) -> np.ndarray:
    """W e, for a matrix W or its diagonal. The distance between two of these is chapter 3's weighted one."""
    if W is None:
        return e
    if (
        W.shape[-1] == 2 * e.shape[-1]
    ):  # it acts on x₁, y₁, x₂, …. Its results are paired into complex numbers again
        return (e.view(float) @ np.pad(W, [(0, len(W) % 2), (0, 0)]).T).view(complex)
    return e * W if W.ndim == 1 else e @ W.T


class ShapeEmbedding(TransformerMixin, ShapeEstimator):
    """Shapes as vectors (x₁, y₁, x₂, y₂, …), for any method that needs a Euclidean space.

    Without weights, the distance between two vectors never exceeds the full Procrustes distance.

    Parameters
    ----------
    weights : array_like of shape (m,) or (m, m), optional
        The diagonal of W, or the whole matrix. A shape becomes W e(Z).

    Attributes
    ----------
    mean_ : ndarray of shape (m, 2)
        The full Procrustes mean μ.

    Notes
    -----
    Chapter 2. The weights are explained in chapter 3.

    References
    ----------
    Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical image databases*,
    Medical Image Analysis 14(3), 2010.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> ShapeEmbedding().fit_transform(mouse_vertebrae()).shape
    (76, 120)
    """

    def __init__(self, weights: ArrayLike | None = None) -> None:
        self.weights = weights

    @atomic_fit
    def fit(self, points: Points, y: Any = None) -> Self:
        """Find the mean.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            The sample.
        y : ignored
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        self
        """
        self._reference = like_the_first(points)
        Z = self._reference.matched(points)
        self.weights_ = checks.point_weights(self.weights, Z.shape[1], matrix=True)
        self.free_start_ = has_free_start(points)
        self.mean_ = marked(as_points(procrustes_mean(Z)), self.free_start_)
        return self

    def transform(self, points: Points) -> np.ndarray:
        """Embed shapes.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.

        Returns
        -------
        ndarray of shape (n, 2 m)
            One shape gives one vector or, if `set_output` has asked for a table, a table of one row.
        """
        check_is_fitted(self)
        mu = as_single(self.mean_, "mean_")
        Z = self._reference.matched(points)
        vectors = weigh(embed(Z, mu), self.weights_).view(float)
        asked_for = getattr(self, "_sklearn_output_config", {})
        output = asked_for.get("transform", get_config()["transform_output"])
        return vectors.reshape(*batch_axes(points), -1) if output == "default" else vectors

    def inverse_transform(self, vectors: ArrayLike) -> np.ndarray:
        """Turn vectors back into shapes: e(Z) + μ is a multiple of Z.

        Parameters
        ----------
        vectors : array_like of shape (..., 2 m)
            Any vectors, not only those of `transform`.

        Returns
        -------
        ndarray of shape (..., m, 2)
            At unit size, and lying like the mean.
        """
        check_is_fitted(self)
        mu, W = as_single(self.mean_, "mean_"), self.weights_
        vectors = checks.numbers("vectors", vectors)
        if vectors.shape[-1:] != (2 * len(mu),):
            raise ValueError(f"vectors must have {2 * len(mu)} coordinates; got shape {vectors.shape}")
        e = vectors.view(complex)
        if W is not None:
            rank = np.count_nonzero(W) if W.ndim == 1 else np.linalg.matrix_rank(W)
            if rank < len(W):
                raise ValueError("these weights discard part of each shape, so the embedding has no inverse")
            e = weigh(e, 1 / W if W.ndim == 1 else np.linalg.inv(W))
        return marked(as_points(preshape(e + mu)), self.free_start_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of a vector's coordinates: x1, y1, x2, y2, …

        Parameters
        ----------
        input_features : ignored
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        ndarray of shape (2 m,)
        """
        check_is_fitted(self)
        return np.array(coordinate_names(len(self.mean_)), object)


class Morphospace:
    """The leading principal components of a sample's embedding.

    Parameters
    ----------
    points : Shapes or array_like of shape (n, m, 2)
        At least 3 shapes.
    components : int
        How many components to keep, if the sample has that many.

    Attributes
    ----------
    scores : ndarray of shape (n, components)
        Where each specimen lies.
    shares : ndarray of shape (components,)
        The fraction of the variance along each component.
    mean : ndarray of shape (m, 2)
        The full Procrustes mean.

    Notes
    -----
    Chapter 2, "Principal components".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> Morphospace(mouse_vertebrae()).scores.shape
    (76, 2)
    """

    def __init__(self, points: Points, components: int = 2) -> None:
        from sklearn.decomposition import PCA

        self._embedding = ShapeEmbedding().set_output(transform="default")
        vectors = np.atleast_2d(self._embedding.fit_transform(points))
        if len(vectors) < 3 or np.ptp(vectors, axis=0).max() < NO_VARIATION:
            raise ValueError("a morphospace needs at least 3 shapes, and they must differ")
        n, dimensions = len(vectors), vectors.shape[1] - 3  # those of shape space, and one for its curvature
        components = min(checks.count("components", components), n - 1, dimensions)
        with one_blas_thread():
            self._pca = PCA(components, random_state=0).set_output(transform="default").fit(vectors)
            self.scores = self._pca.transform(vectors)
        self.shares = self._pca.explained_variance_ratio_
        self.mean = self._embedding.mean_

    def shape_at(self, scores: ArrayLike) -> np.ndarray:
        """The shapes that lie at any places of the morphospace.

        Parameters
        ----------
        scores : array_like of shape (..., components)
            The places.

        Returns
        -------
        ndarray of shape (..., m, 2)
        """
        return self._embedding.inverse_transform(np.asarray(scores) @ self._pca.components_ + self._pca.mean_)


ROUND = 1e-9  # a mean whose long axis is less marked than this has none, as a regular polygon has none


def tangent(Z: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """The vectors v of pre-shapes (n, m): each is turned onto μ, and loses its component along μ."""
    aligned = turned_onto(Z, mu)
    return aligned - np.vecdot(mu, aligned)[:, None] * mu


def from_tangent(v: np.ndarray, mu: np.ndarray) -> np.ndarray:
    """The pre-shapes √(1 − ‖v‖²) μ + v. Any change of pose in v is dropped, and v is no longer than 1."""
    v = v - v.mean(axis=1, keepdims=True) - np.vecdot(mu, v)[:, None] * mu
    length = norm(v)[:, None]
    return np.sqrt(np.maximum(1 - length**2, 0)) * mu + v / np.maximum(length, 1)


def long_axis(mu: np.ndarray) -> complex:
    """The direction in which μ is longest or, if it is round, that of its first point off the centre."""
    elongation = mu @ mu
    if abs(elongation) > ROUND:
        return complex(np.sqrt(phase(elongation)))
    return complex(phase(mu[np.argmax(np.abs(mu) > np.abs(mu).max() / 2)]))


def varies(deviations: np.ndarray) -> bool:
    """Whether deviations (n, m) from a centre are more than rounding."""
    return bool(norm(deviations).max() > NO_VARIATION)


def require_variation(deviations: np.ndarray) -> None:
    """Refuse a sample that has nothing to model."""
    if not varies(deviations):
        raise ValueError("the shapes are all identical, so there is no variation to model")


def compressed(rows: np.ndarray) -> np.ndarray:
    """Complex rows (n, m) with the same scatter Σ v vᵀ, but no more of them than there are coordinates."""
    if len(rows) <= 2 * rows.shape[1]:
        return rows
    return np.ascontiguousarray(np.linalg.qr(rows.view(float), mode="r")).view(complex)
