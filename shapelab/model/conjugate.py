"""The proper density: a Gaussian whose mean and covariance are unknown, averaged over all that they might be.

With a flat prior on the mean and an inverse-Wishart prior on the covariance, a new shape follows Student's t. After
n shapes with scatter S, it has ν + n + 1 degrees of freedom and the covariance (1 + 1/n) (νΨ + S) / (ν + n − 1).
`Prior.posterior` computes that. Chapter 6's `predictive` gives the squared scale, which has ν + n + 1 below the line.
"""

import numpy as np
from scipy.special import gammaln

from ..embedding import from_tangent, tangent
from .basis import Basis
from .covariance import Gap
from .paper import REACH
from .prior import best_prior, possible_scales

# Training shapes on which a gap's stated error is checked; that is good to about a twentieth:
MOST_CHECKS = 200
LEAST_RATIO = 0.25  # the check may halve a stated error, and no more: what never varied yet may do so next
DOUBT = 2  # added to the sum of n squared ratios, since the mean of a few tends to underrate the next


def student(squares: np.ndarray, freedom: float, d: int) -> np.ndarray:
    """The log-density of Student's t with unit covariance in d dimensions, at these squared distances."""
    constant = gammaln((freedom + d) / 2) - gammaln(freedom / 2) - d / 2 * np.log((freedom - 2) * np.pi)
    return constant - (freedom + d) / 2 * np.log1p(squares / (freedom - 2))


class StudentT:
    """The density of a new shape's tangent coordinates, given those (n, m) of a sample, and their `weights`.

    The prior is chosen, and stated errors are checked, on the `independent` rows: one from each unit.
    """

    def __init__(
        self, v: np.ndarray, weights: np.ndarray, independent: np.ndarray, mu: np.ndarray, basis: Basis
    ) -> None:
        self.mu, self.n, self.mean = mu, len(independent), np.average(v, axis=0, weights=weights)
        self.centre = mu + self.mean
        deviations = (v - self.mean) * np.sqrt(weights)[:, None]
        alone = v[independent] - v[independent].mean(axis=0)
        self.prior = best_prior(possible_scales(mu, basis, alone), alone, self.n - 1)
        self.freedom = self.prior.strength + self.n + 1
        self.covariance = self.prior.posterior(deviations, self.n - 1, factor=1 + 1 / self.n)
        self.dimension = self.covariance.dimension
        self._alone = self.covariance
        if self.n < len(v):
            self._alone = self.prior.posterior(alone, self.n - 1, factor=1 + 1 / self.n)
        self._checks = self._alone.whiten(alone[:: self.n // MOST_CHECKS + 1])

    def _whiten(self, Z: np.ndarray) -> np.ndarray:
        return self.covariance.whiten(tangent(Z, self.mu) - self.mean)

    def _colour(self, white: np.ndarray) -> np.ndarray:
        return from_tangent(self.mean + self.covariance.colour(white), self.mu)

    def log_density(self, Z: np.ndarray) -> np.ndarray:
        """Of pre-shapes (n, m)."""
        white = self._whiten(Z)
        standard = student(np.vecdot(white, white), self.freedom, self.dimension)
        return standard - self.covariance.log_determinant / 2

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """n random pre-shapes. A draw of t is a Gaussian one, at a scale that is itself drawn."""
        scale = np.sqrt((self.freedom - 2) / rng.chisquare(self.freedom, (n, 1)))
        return self._colour(scale * rng.standard_normal((n, 2 * len(self.mu))))

    def reconstruct(self, Z: np.ndarray) -> np.ndarray:
        """Hold each whitened coordinate within REACH standard deviations."""
        return self._colour(np.clip(self._whiten(Z), -REACH, REACH))

    def spread(self, gap: Gap, squares: np.ndarray) -> np.ndarray:
        """Under Student's t, a shape that is unusual where it is known is expected to be so in the gap too."""
        return self._misjudged(gap) * (self.freedom - 2 + squares) / (self.freedom - 2 + gap.known)

    def _misjudged(self, gap: Gap) -> float:
        """The mean square of actual over stated error, when this gap is cut in each training shape in turn.

        Real shapes are not Gaussian, and some parts of them vary more than the prior can say. Leaving a shape out
        needs no refit. As in any regression, if its known points have leverage h, its error e becomes e / (1 − h),
        and the gap's variance V loses the shape's own part, e² / (1 − h). `spread` then applies with one shape
        fewer, which takes one from the degrees of freedom.
        """
        gap = gap if self._alone is self.covariance else Gap(self._alone, gap.missing)
        moves, squares = gap.close(self._checks)
        weight = (self.n + 1) / (self.n - 1) / (self.freedom - 2)  # of one shape's square in the covariance
        leverage = weight * squares[:, None]
        own_part = weight * np.abs(moves) ** 2 / (1 - leverage)
        ratios = (self.freedom - 3 + gap.known) * own_part / (gap.variances - own_part)
        return max((ratios.mean(axis=1).sum() + DOUBT) / len(ratios), LEAST_RATIO)
