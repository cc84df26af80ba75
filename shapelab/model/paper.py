"""Mohamed and Davatzikos's estimator: the nodes of a basis are independent, and each has its own PCA."""

from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ..embedding import compressed
from ..kendall.preshapes import poses, preshape, turned_onto
from .basis import Basis
from .covariance import Covariance, Gap, plain_axes

REACH = 3  # standard deviations, within which the paper holds a reconstruction
RANK = 1e-12  # a variance below this share of its node's greatest is rounding
LEAST_VARIANCE = 1e-28  # and so is this, for a node in which nothing varies
NOISE = 1e-3  # of the mean variance: what each coordinate is given so that points can be completed


def principal_components(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For rows X whose XᵀX is a covariance: the standard deviations along its principal axes, and those axes."""
    _, std, axes = np.linalg.svd(block, full_matrices=False)
    varies = std**2 > RANK * std[0] ** 2 + LEAST_VARIANCE
    return std[varies], axes[varies]


class IndependentNodes:
    """The singular Gaussian of aligned pre-shapes (n, m). Its degrees of freedom are the sum of the nodes' ranks."""

    def __init__(self, aligned: np.ndarray, mu: np.ndarray, basis: Basis) -> None:
        self.mu, self.basis, self.centre = mu, basis, aligned.mean(axis=0)
        rows = compressed(aligned - self.centre) / np.sqrt(len(aligned) - 1)
        self.components = [principal_components(block) for block in basis.analyse(rows)]
        self.dimension = sum(len(std) for std, _ in self.components)

    def _shapes(self, scores: list[np.ndarray]) -> np.ndarray:
        blocks = [own @ axes for own, (_, axes) in zip(scores, self.components)]
        return self.centre + self.basis.synthesise(blocks)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """n random pre-shapes."""
        scores = [std * rng.standard_normal((n, len(std))) for std, _ in self.components]
        return preshape(self._shapes(scores))

    def reconstruct(self, Z: np.ndarray) -> np.ndarray:
        """Project each node onto its axes, and hold each score within REACH standard deviations."""
        blocks = self.basis.analyse(turned_onto(Z, self.mu) - self.centre)
        scores = [block @ axes.T for block, (_, axes) in zip(blocks, self.components)]
        held = [own.clip(-REACH * std, REACH * std) for own, (std, _) in zip(scores, self.components)]
        return self._shapes(held)

    @cached_property
    def covariance(self) -> Covariance:
        """With a little noise, since a singular Gaussian cannot be conditioned on a new shape."""
        # One shape for each principal axis of each node, a standard deviation along it.
        steps = block_diag(*(np.diag(std) for std, _ in self.components))
        ends = np.cumsum([len(std) for std, _ in self.components])
        shapes = self._shapes(np.split(steps, ends[:-1], axis=1))
        m, axes = len(self.mu), plain_axes(self.mu)
        root = axes.coordinates(shapes - self.centre)
        noise = np.full(2 * m, NOISE * np.sum(root**2) / (2 * m))
        return Covariance(axes, noise, root, axes.coordinates(poses(self.mu)))

    def spread(self, gap: Gap, squares: np.ndarray) -> np.ndarray:
        """A Gaussian's conditional covariance does not depend on what was seen."""
        return np.ones_like(squares)
