"""Simulated corpora callosa, drawn from a Gaussian that is known and owes nothing to wavelets."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from .._utils import checks
from .._utils.points import Points, as_complex
from ..kendall.preshapes import poses, preshape, turned_onto
from ..outline.geometry import outward_normals
from ..shapes import Shapes
from .real import callosum

# Each kind of variation is a standard deviation and a width.
WARPS = ((0.03, 0.4), (0.006, 0.12))  # in lengths of the callosum: it bends as a whole, and by parts
BUMPS = ((0.005, 0.025), (0.0015, 0.005))  # local detail; their widths are shares of the outline
TRACING_NOISE = 0.0003  # in lengths; it leaves no direction without variance, so the density exists
LENGTH = 75  # millimetres, about that of an adult's callosum
FEWEST_POINTS = 8  # fewer do not outline its arch


class CallosumTruth:
    """The density of `simulate_callosa`, in the tangent space at a real callosum.

    It adds smooth warps of the plane, bumps of the boundary at two widths, and tracing noise.

    Parameters
    ----------
    n_points : int
        The number of points, m.

    Attributes
    ----------
    mean : complex array of shape (m,)
        The pre-shape of the real callosum.
    """

    def __init__(self, n_points: int) -> None:
        checks.require_memory(2 * 8 * (2 * n_points) ** 2, "the true density")  # _tangent and _root
        self.mean = mean = preshape(callosum(n_points))
        length = np.ptp(mean.real)
        place = np.arange(n_points) / n_points
        apart = np.abs(mean[:, None] - mean) / length
        along = np.abs(np.sin(np.pi * (place[:, None] - place))) / np.pi
        warps = sum(sd**2 * np.exp(-0.5 * (apart / width) ** 2) for sd, width in WARPS)
        bumps = sum(sd**2 * (1 + along / width) * np.exp(-along / width) for sd, width in BUMPS)
        normal = outward_normals(mean).view(float)
        covariance = np.kron(warps + TRACING_NOISE**2 * np.eye(n_points), np.eye(2))
        covariance += np.kron(bumps, np.ones((2, 2))) * np.outer(normal, normal)
        self._tangent = np.linalg.qr(poses(mean).view(float).T, mode="complete").Q[:, 4:]
        self._root = length * np.linalg.cholesky(self._tangent.T @ covariance @ self._tangent)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw pre-shapes.

        Parameters
        ----------
        n : int
            How many.
        rng : numpy.random.Generator
            The random numbers.

        Returns
        -------
        complex array of shape (n, m)
            The pre-shapes, turned onto `mean`.
        """
        v = (rng.standard_normal((n, len(self._root))) @ self._root.T @ self._tangent.T).view(complex)
        return np.sqrt(1 - np.vecdot(v, v).real)[:, None] * self.mean + v

    def score_samples(self, points: Points) -> np.ndarray:
        """The true log-density, on the scale of `ShapeModel.score_samples`.

        Parameters
        ----------
        points : Shapes or array of shape (n, m, 2)
            Shapes in any pose.

        Returns
        -------
        array of shape (n,)
            The log-density of each.
        """
        v = turned_onto(preshape(as_complex(points, m=len(self.mean))), self.mean).view(float) @ self._tangent
        white = solve_triangular(self._root, v.T, lower=True).T
        return -np.vecdot(white, white) / 2 - np.log(np.sqrt(2 * np.pi) * self._root.diagonal()).sum()


@lru_cache(maxsize=2)
def callosum_truth(n_points: int = 512) -> CallosumTruth:
    """The true density of `simulate_callosa`.

    Parameters
    ----------
    n_points : int, default 512
        The number of points, at least 8.

    Returns
    -------
    CallosumTruth
        Its `mean` is a complex pre-shape (n_points,). Its `score_samples` takes shapes (n, n_points, 2) and gives
        their log-densities (n,), on the scale of `ShapeModel.score_samples`.

    Notes
    -----
    Chapter 6 measures estimated densities against it.

    Examples
    --------
    >>> callosum_truth(32).score_samples(simulate_callosa(5, 32)).shape
    (5,)
    """
    return CallosumTruth(checks.count("n_points", n_points, least=FEWEST_POINTS))


def simulate_callosa(n: int = 100, n_points: int = 512, random_state: Any = 0) -> Shapes:
    """Simulated contours, varied globally and locally about the real `callosum`.

    Parameters
    ----------
    n : int, default 100
        The number of contours.
    n_points : int, default 512
        The number of points on each, at least 8.
    random_state : int, numpy.random.Generator or None, default 0
        The seed.

    Returns
    -------
    Shapes
        (n, n_points, 2), closed, in millimetres with y down.

    Notes
    -----
    In chapters 5 and 6 they stand in for the paper's data, which are not public.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> simulate_callosa(10, n_points=64)
    Shapes(10 outlines of 64 points)
    """
    truth = callosum_truth(checks.count("n_points", n_points, least=FEWEST_POINTS))
    rng = checks.generator(random_state)
    checks.require_memory(16 * checks.count("n", n) * n_points, f"{n:,} simulated callosa")
    z = truth.sample(n, rng) * LENGTH / np.ptp(truth.mean.real)
    z = z * np.exp(rng.normal(0, 0.06, (n, 1)) + 1j * rng.normal(0, 0.08, (n, 1)))
    z += rng.normal(100, 4, (n, 2)).view(complex)
    return Shapes(z, [f"simulated{i}" for i in range(n)], closed=True, y_down=True)
