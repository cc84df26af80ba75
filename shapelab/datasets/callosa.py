"""Simulated corpora callosa, drawn from a Gaussian that is known and owes nothing to wavelets."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from .. import options
from ..preshapes import preshapes, turned_onto
from ..shapes import Points, Shapes
from .real import callosum


class CallosumTruth:
    """The density of `simulate_callosa`, in the tangent space at a real callosum.

    It adds smooth warps of the plane, bumps of the boundary at two widths, and tracing noise.
    """

    def __init__(self, n_points: int) -> None:
        options.require_memory(400 * n_points**2, "the true density")
        self.mean = mean = preshapes(callosum(n_points))
        length, place = np.ptp(mean.real), np.arange(n_points) / n_points
        apart = np.abs(mean[:, None] - mean) / length
        along = np.abs(np.sin(np.pi * (place[:, None] - place))) / np.pi
        warps = 0.03**2 * np.exp(-0.5 * (apart / 0.4) ** 2) + 0.006**2 * np.exp(-0.5 * (apart / 0.12) ** 2)
        bumps = sum(
            sd**2 * (1 + along / w) * np.exp(-along / w) for sd, w in [(0.005, 0.025), (0.0015, 0.005)]
        )
        normal = 1j * (np.roll(mean, -1) - np.roll(mean, 1))
        normal = (normal / np.abs(normal)).view(float)
        covariance = np.kron(warps + 0.0003**2 * np.eye(n_points), np.eye(2))
        covariance += np.kron(bumps, np.ones((2, 2))) * np.outer(normal, normal)
        shift = np.full(n_points, n_points**-0.5)
        poses = np.array([shift, 1j * shift, mean, 1j * mean]).view(float)
        self._tangent = np.linalg.qr(poses.T, mode="complete")[0][:, 4:]
        self._root = length * np.linalg.cholesky(self._tangent.T @ covariance @ self._tangent)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """n complex pre-shapes."""
        v = (rng.standard_normal((n, len(self._root))) @ self._root.T @ self._tangent.T).view(complex)
        return np.sqrt(1 - np.vecdot(v, v).real)[:, None] * self.mean + v

    def score_samples(self, points: Points) -> np.ndarray:
        """The true log-density, on the scale of `ShapeModel.score_samples`."""
        v = turned_onto(preshapes(points, m=len(self.mean)), self.mean).view(float) @ self._tangent
        white = solve_triangular(self._root, v.T, lower=True).T
        return -np.vecdot(white, white) / 2 - np.log(np.sqrt(2 * np.pi) * self._root.diagonal()).sum()


@lru_cache(maxsize=2)
def callosum_truth(n_points: int = 512) -> CallosumTruth:
    """The true density of `simulate_callosa`; its `score_samples` gives log-densities."""
    return CallosumTruth(options.count("n_points", n_points, least=8))


def simulate_callosa(n: int = 100, n_points: int = 512, random_state: Any = 0) -> Shapes:
    """Simulated contours, varied globally and locally about the real `callosum`, in millimetres with y down."""
    truth, rng = (
        callosum_truth(options.count("n_points", n_points, least=8)),
        options.generator(random_state),
    )
    options.require_memory(80 * options.count("n", n) * n_points, f"{n:,} simulated callosa")
    z = truth.sample(n, rng) * 75 / np.ptp(truth.mean.real)
    z = z * np.exp(rng.normal(0, 0.06, (n, 1)) + 1j * rng.normal(0, 0.08, (n, 1)))
    z += rng.normal(100, 4, (n, 2)).view(complex)
    return Shapes(z, [f"simulated{i}" for i in range(n)], closed=True, y_down=True)
