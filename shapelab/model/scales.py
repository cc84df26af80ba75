"""The ways in which shapes can be expected to vary, before any is seen: the matrices Kⱼ of Ψ = Σ wⱼ Kⱼ.

An outline varies at each scale of its wavelet-packet basis, in each of two directions. Any shape, with its points
in any order, can also be warped with the plane that it lies in, which moves near points together.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._utils.points import as_points
from .axes import Axes, outline_axes, plain_axes
from .basis import Basis
from .tangent import long_axis, poses

# In order along a curve, the step to the next point is about the distance to the nearest: 1.0 to 1.2 times it on
# the outlines that we tried, and 1.8 or more on the landmarks.
IN_ORDER = 1.4
LEAST_OUTLINE = 16  # fewer points are landmarks, however they lie: they have too few scales to weigh
OUTLINE_WARPS = 16  # the smoothest ones; an outline's own scales do the work of the finer
LANDMARK_WARPS = 48  # landmarks have nothing else but noise
SMOOTHNESS = {"rough": 1, "smooth": 2, "very smooth": 3}  # the powers of the kernel in the plane
KNOTS = 128  # points, spread over the shape, that are enough to find its smoothest warps from
RANK = 1e-10  # a kernel's eigenvalue under this share of the greatest comes from points that coincide


class Scales(NamedTuple):
    """Kⱼ = diag(local[j]) + warpsᵀ diag(smooth[j]) warps, in `axes`. Each row of (local, smooth) adds up to 1."""

    names: list[str]
    axes: Axes
    local: np.ndarray  # (parts, 2 m)
    smooth: np.ndarray  # (parts, warps)
    warps: np.ndarray  # (warps, 2 m)
    poses: np.ndarray  # (4, 2 m): the directions that are no change of shape


def in_order(mu: np.ndarray) -> bool:
    """Whether the mean's points follow one another along a curve."""
    nearest = KDTree(as_points(mu)).query(as_points(mu), 2)[0][:, 1]
    return len(mu) >= LEAST_OUTLINE and bool(np.abs(np.diff(mu)).mean() < IN_ORDER * nearest.mean())


def plane_warps(mu: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading eigenvalues, and real eigenvectors (count, m), of the kernel exp(−distance / radius)."""
    knots, apart = [], np.abs(mu)
    # Each is the point furthest from the centre and from those before it.
    for _ in range(min(KNOTS, len(mu))):
        knots.append(apart.argmax())
        apart = np.minimum(apart, np.abs(mu - mu[knots[-1]]))
    kernel = np.exp(-np.abs(mu[knots, None] - mu) / mu.std())
    values, vectors = np.linalg.eigh(kernel[:, knots])
    kept = values > RANK * values[-1]
    root = (vectors[:, kept] / np.sqrt(values[kept])).T @ kernel  # Nyström's: rootᵀ root is the whole kernel
    _, singular, warps = np.linalg.svd(root - root.mean(axis=1, keepdims=True), full_matrices=False)
    count = min(count, np.sum(singular**2 > RANK * singular[0] ** 2))
    return singular[:count] ** 2, warps[:count]


def possible_scales(mu: np.ndarray, basis: Basis, deviations: np.ndarray) -> list[Scales]:
    """For an outline, its scales in each of the axes that might suit it. For landmarks, noise."""
    m = len(mu)
    if in_order(mu):
        # Averaged over all its shifts, a node's covariance is diagonal in frequency, with its spectrum there.
        choices, count = [axes.scaled_to(deviations) for axes in outline_axes(mu)], OUTLINE_WARPS
        local = {
            f"node {node}, direction {way + 1}": np.kron(np.eye(2)[way], spectrum)
            for node, spectrum in zip(basis.nodes, basis.spectra(m))
            for way in (0, 1)
        }
    else:
        choices, count, local = [plain_axes(mu)], LANDMARK_WARPS, {"noise": np.ones(2 * m)}
    values, warps = plane_warps(mu, count)
    warps = np.vstack([warps, 1j * warps]) * long_axis(mu)
    smooth = {f"{name} warps": np.tile(values**power, 2) for name, power in SMOOTHNESS.items()}

    parts = np.zeros((len(local) + len(smooth), 2 * m + len(warps)))
    parts[: len(local), : 2 * m] = list(local.values())
    parts[len(local) :, 2 * m :] = list(smooth.values())
    parts /= parts.sum(axis=1, keepdims=True)
    return [
        Scales(
            [*local, *smooth],
            axes,
            parts[:, : 2 * m],
            parts[:, 2 * m :],
            axes.coordinates(warps),
            axes.coordinates(poses(mu)),
        )
        for axes in choices
    ]
