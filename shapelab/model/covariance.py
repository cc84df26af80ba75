"""A covariance that is diagonal, but for a part of low rank, in axes that suit an outline. It is never formed whole.

It whitens shapes, and so it also fills in missing points: they lie where they make the whitened shape shortest.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from .._utils.points import Points, specimen
from ..embedding import long_axis
from ..kendall.alignment import laid_on
from ..kendall.preshapes import centre, phase
from ..outline.geometry import outward_normals
from ..shapes import like

DETAIL = 1  # points; what a blur this wide removes is an outline's fine detail
NEIGHBOURHOOD = 1 / 30  # of the way round: the amount of fine detail is averaged over this much, by trial
LEAST_NEIGHBOURHOOD = 2  # points, on a coarse outline
EVEN = 4  # the belief that there is as much detail everywhere is worth this many shapes, by trial


class Axes(NamedTuple):
    """Real coordinates (n, 2 m) for complex displacements (n, m). The map keeps volumes, and so densities.

    Each point's displacement is split into a part in its `direction`, and a part at right angles to that. With
    `bends`, the second part is counted from where even spacing would put the point. Each is divided by its
    `amplitude`, (2, m). With `waves`, the two signals are then split by frequency.
    """

    name: str
    direction: np.ndarray
    waves: bool = False
    bends: np.ndarray | None = None
    amplitude: np.ndarray | float = 1.0

    def coordinates(self, v: np.ndarray) -> np.ndarray:
        """Of displacements."""
        return self._transform(self._signals(v) / self.amplitude).reshape(len(v), -1)

    def displacements(self, x: np.ndarray) -> np.ndarray:
        """Of coordinates."""
        first, second = (self._transform(x.reshape(len(x), 2, -1)) * self.amplitude).swapaxes(0, 1)
        return (first + 1j * (second + self._slip(first))) * self.direction

    def scaled_to(self, deviations: np.ndarray) -> "Axes":
        """These axes, with amplitudes that follow the sample's fine detail: some parts of an outline are rougher."""
        n, m = deviations.shape
        signals = self._signals(deviations)
        detail = signals - gaussian_filter1d(signals, DETAIL, mode="wrap")
        width = max(NEIGHBOURHOOD * m, LEAST_NEIGHBOURHOOD)
        squares = gaussian_filter1d(np.sum(detail**2, axis=0), width, mode="wrap")
        logs = np.log(squares + EVEN / n * squares.mean(axis=1, keepdims=True) + np.finfo(float).tiny) / 2
        return self._replace(amplitude=np.exp(logs - logs.mean(axis=1, keepdims=True)))

    def _signals(self, v: np.ndarray) -> np.ndarray:
        local = v * self.direction.conj()
        return np.stack([local.real, local.imag - self._slip(local.real)], axis=1)

    def _slip(self, across: np.ndarray) -> np.ndarray | float:
        """Moving outwards at a bend lengthens the sides there. If points stay evenly spaced, all the others slip."""
        if self.bends is None:
            return 0.0
        gained = across * np.sin(self.bends / 2)  # by each of a point's two sides
        longer = gained + np.roll(gained, 1, axis=1)
        slip = np.cumsum(longer.mean(axis=1, keepdims=True) - longer, axis=1)
        return slip - slip.mean(axis=1, keepdims=True)

    def _transform(self, signals: np.ndarray) -> np.ndarray:
        """Hartley's transform is Fourier's in real numbers, and is its own inverse."""
        if not self.waves:
            return signals
        spectrum = fft.fft(signals, norm="ortho")
        return spectrum.real - spectrum.imag


def plain_axes(mu: np.ndarray) -> Axes:
    """x and y of each point, along and across the mean's long axis."""
    return Axes("points in no order", np.full(len(mu), long_axis(mu)))


def outline_axes(mu: np.ndarray) -> list[Axes]:
    """The axes that suit each common way of putting points on an outline."""
    sides = np.roll(mu, -1) - mu
    bends = np.angle(sides * np.roll(sides, 1).conj())
    return [
        Axes("evenly spaced points", outward_normals(mu), True, bends),
        Axes("points on rays from the centre", phase(mu), True),
        Axes("points that move any way", plain_axes(mu).direction, True),
    ]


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
        self.missing = missing
        self.effects = covariance.whiten(unit_steps(len(missing), np.flatnonzero(missing)))
        self.conditional = np.linalg.inv(self.effects @ self.effects.T)
        self.variances = self.conditional.diagonal().reshape(-1, 2).sum(axis=1)  # of each point
        self.known = covariance.dimension - len(self.effects)

    def close(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For whitened shapes, the complex moves of the missing points by least squares; and the squares left."""
        moves = -(white @ self.effects.T) @ self.conditional
        left = white + moves @ self.effects
        return moves.view(complex), np.vecdot(left, left)


def fill(density: Any, z: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Complete shapes (n, m) that all miss the same points. Returns them, and each point's expected error.

    Either estimator is a `density`: it has a `centre`, the `covariance` of a new shape about that, and a `spread` to
    multiply the gap's variances by.
    """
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
