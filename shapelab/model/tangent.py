"""Tangent coordinates: a flat map of shape space about the mean μ, in which a density can live."""

import numpy as np

from ..embedding import NO_VARIATION
from ..kendall.preshapes import norm, phase, turned_onto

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


def poses(mu: np.ndarray) -> np.ndarray:
    """The four orthonormal displacements (4, m) that only move μ, scale it or turn it."""
    shift = np.full(len(mu), 1 / np.sqrt(len(mu)))
    return np.array([shift, 1j * shift, mu, 1j * mu])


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
