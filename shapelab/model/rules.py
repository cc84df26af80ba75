"""The ways in which classes may share a covariance. Each rule gives a shape a score for every class.

A class may have its own covariance, drawn towards the pooled one; or all may have the pooled one. That may also be
given a ridge, which mutes the directions of little variance, where the classes' means are mostly noise. With a
ridge, the sample covariance can do without the prior, and that is tried too.
"""

import numpy as np
from scipy.spatial.distance import cdist

from .axes import Axes
from .conjugate import student
from .covariance import Covariance
from .evidence import Prior
from .tangent import compressed, varies

# Each list spans its useful range on the samples that we tried, in steps small enough to lose nothing.
# How many specimens of a class's own the pooled covariance is worth, for each dimension.
POOLED_STRENGTHS = (1, 4)
RIDGES = (0.03, 0.3, 3)  # as shares of the mean variance of a coordinate


def within_classes(v: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Deviations from the classes' means, and their degrees of freedom. If no class varies, from the mean of all."""
    centres = np.array([v[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    if varies(v - centres[labels]):
        return v - centres[labels], len(v) - len(centres)
    return v - v.mean(axis=0), len(v) - 1


class Rules:
    """Every rule, fitted to tangent coordinates (n, m) and their classes, numbered from 0."""

    NAMES = (
        *(f"own covariances, and the pooled one as {strength} d specimens" for strength in POOLED_STRENGTHS),
        "pooled covariance",
        *(f"pooled covariance and a ridge of {ridge}" for ridge in RIDGES),
        *(f"pooled sample covariance and a ridge of {ridge}" for ridge in RIDGES),
    )

    def __init__(self, v: np.ndarray, labels: np.ndarray, prior: Prior) -> None:
        groups = [v[labels == c] for c in range(labels.max() + 1)]
        self.centres, self.sizes = np.array([group.mean(axis=0) for group in groups]), np.bincount(labels)
        deviations, r = within_classes(v, labels)
        deviations, r = compressed(deviations), max(r, 1)
        variance = np.sum(np.abs(deviations) ** 2) / (r * 2 * v.shape[1]) + prior.floor
        self.pooled = [prior.posterior(deviations, r, ridge=ridge * variance) for ridge in (0, *RIDGES)]
        axes = Axes("x and y", np.ones(v.shape[1]))
        no_poses = np.empty((0, 2 * v.shape[1]))  # tangent coordinates have none, and the ridge covers them
        root = axes.coordinates(deviations) / np.sqrt(r)
        self.pooled += [
            Covariance(axes, np.full(root.shape[1], ridge * variance), root, no_poses) for ridge in RIDGES
        ]
        self.scatters = [
            np.linalg.svd(self.pooled[0].whiten(compressed(group - centre)), full_matrices=False)
            for group, centre in zip(groups, self.centres)
        ]

    def scores(self, v: np.ndarray) -> np.ndarray:
        """Log-densities (rules, n, classes), less anything that all classes share."""
        squares = np.array([cdist(C.whiten(v), C.whiten(self.centres), "sqeuclidean") for C in self.pooled])
        return np.concatenate([self._own(v, squares[0]), -squares / 2])

    def _own(self, v: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Each class's Student's t, as in `conjugate`, with the pooled covariance as Ψ. Whitened, that is I."""
        pooled = self.pooled[0]
        white, centres, d = pooled.whiten(v), pooled.whiten(self.centres), pooled.dimension
        scores = np.empty((len(POOLED_STRENGTHS), *squares.shape))
        for c, (n, (_, singular, axes)) in enumerate(zip(self.sizes, self.scatters)):
            along = ((white - centres[c]) @ axes.T) ** 2
            for rule, nu in enumerate(d * np.array(POOLED_STRENGTHS)):
                factor = (1 + 1 / n) * nu / (nu + n - 1)
                growth = 1 + singular**2 / nu  # the eigenvalues of I + S / ν
                own_squares = np.maximum(squares[:, c] - along @ (1 - 1 / growth), 0) / factor
                log_determinant = d * np.log(factor) + np.log(growth).sum()
                scores[rule, :, c] = student(own_squares, nu + n + 1, d) - log_determinant / 2
        return scores
