"""Filling in missing points: a density's conditional mean, and its expected error."""

from typing import Protocol

import numpy as np

from .._utils.points import Points, specimen
from ..kendall.alignment import laid_on
from ..kendall.preshapes import centre
from ..shapes import like
from .covariance import Covariance

# The density is of the shape in its own pose, which depends on the answer; each round gains a digit:
POSE_ROUNDS = 3


def unit_steps(m: int, at: np.ndarray) -> np.ndarray:
    """Displacements of m points that move each of the points `at` by 1 in x, then in y: (2 len(at), m)."""
    steps = np.zeros((len(at), 2, m), complex)
    steps[np.arange(len(at)), :, at] = 1, 1j
    return steps.reshape(-1, m)


class Gap:
    """Some missing points. Given the others, they are most probable where they make the whitened shape shortest."""

    def __init__(self, covariance: Covariance, missing: np.ndarray) -> None:
        self.effects = covariance.whiten(unit_steps(len(missing), np.flatnonzero(missing)))
        self.conditional = np.linalg.inv(self.effects @ self.effects.T)
        self.variances = self.conditional.diagonal().reshape(-1, 2).sum(axis=1)  # of each point
        self.known = covariance.dimension - len(self.effects)

    def close(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For whitened shapes, the complex moves of the missing points by least squares; and the squares left."""
        moves = -(white @ self.effects.T) @ self.conditional
        left = white + moves @ self.effects
        return moves.view(complex), np.vecdot(left, left)


class Density(Protocol):
    """What completion needs of either estimator."""

    centre: np.ndarray

    @property
    def covariance(self) -> Covariance:
        """Of a new shape about the centre."""

    def spread(self, gap: Gap, squares: np.ndarray) -> np.ndarray:
        """What to multiply a gap's variances by, for shapes whose known points have these squared distances."""


def fill(density: Density, z: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complete shapes (n, m) that all miss the same points. Returns them, and each point's expected error."""
    gap, filled = Gap(density.covariance, missing), z
    for _ in range(POSE_ROUNDS):
        laid = laid_on(filled, density.centre)
        deviations = np.where(missing, 0, laid.points - density.centre)
        deviations[:, missing], squares = gap.close(density.covariance.whiten(deviations))
        filled = np.where(missing, laid.restore(density.centre + deviations), z)
    std = np.zeros(z.shape)
    std[:, missing] = np.abs(laid.pose) * np.sqrt(np.outer(density.spread(gap, squares), gap.variances))
    return filled, std


def require_enough(z: np.ndarray, source: Points, least: int = 3) -> None:
    """Refuse specimens (n, m) that have too few points left to say anything about their shape."""
    present = ~np.isnan(z)
    for i in np.flatnonzero(present.sum(axis=1) < least):
        raise ValueError(
            f"{specimen(source, i)} has only {present[i].sum()} of its {z.shape[1]} points, and at least {least} are "
            "needed to fill in the rest; leave it out"
        )
    first = z[np.arange(len(z)), present.argmax(axis=1), None]
    centre(like(source, np.where(present, z, first)))  # refuses one whose points coincide
