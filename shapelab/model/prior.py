"""The ways in which shapes can be expected to vary, before any is seen: the matrices Kⱼ of Ψ = Σ wⱼ Kⱼ.

An outline varies at each scale of its wavelet-packet basis, in each of two directions. Any shape, with its points
in any order, can also be warped with the plane that it lies in, which moves near points together. The second half
of this file chooses the weights wⱼ, by their evidence.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import digamma, gammaln

from .._utils.points import as_points
from ..embedding import compressed, long_axis
from ..kendall.preshapes import poses
from .basis import Basis
from .covariance import Axes, Covariance, outline_axes, plain_axes, unit_steps

# In order along a curve, the step to the next point is about the distance to the nearest: 1.0 to 1.2 times it on
# the outlines that we tried, and 1.8 or more on the landmarks.
IN_ORDER = 1.4
LEAST_OUTLINE = 16  # fewer points are landmarks, however they lie: they have too few scales to weigh
OUTLINE_WARPS = 16  # the smoothest ones; an outline's own scales do the work of the finer
LANDMARK_WARPS = 48  # landmarks have nothing else but noise
SMOOTHNESS = {"rough": 1, "smooth": 2, "very smooth": 3}  # the powers of the kernel in the plane
KNOTS = 128  # points, spread over the shape, that are enough to find its smoothest warps from
TWIN = 1e-9  # points of the mean that are nearer than this coincide in every shape
SLIP = 0.01  # of the shape's radius: about the error of placing a real landmark
RANK = 1e-10  # a kernel's eigenvalue under this share of the greatest comes from points that coincide


class Scales(NamedTuple):
    """Kⱼ = diag(local[j]) + warpsᵀ diag(smooth[j]) warps, in `axes`. Each row of (local, smooth) adds up to 1."""

    names: list[str]
    axes: Axes
    local: np.ndarray  # (parts, 2 m)
    smooth: np.ndarray  # (parts, warps)
    warps: np.ndarray  # (warps, 2 m)
    poses: np.ndarray  # (4, 2 m): the directions that are no change of shape
    twins: np.ndarray  # (2 k, m): a step in x and in y for each of k points that lie on another

    def with_slips(self, deviations: np.ndarray, r: int) -> np.ndarray:
        """More rows, as if twins had been placed one at a time. Or else they would seem tied together for ever."""
        radius = 1 / np.sqrt(deviations.shape[1])
        return np.vstack([compressed(deviations), np.sqrt(r) * SLIP * radius * self.twins])


def follows_a_curve(mu: np.ndarray) -> bool:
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
    if follows_a_curve(mu):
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

    parts = block_diag(list(local.values()), list(smooth.values()))
    parts /= parts.sum(axis=1, keepdims=True)
    names, (D, E) = [*local, *smooth], np.hsplit(parts, [2 * m])
    twins = unit_steps(m, np.unique(KDTree(as_points(mu)).query_pairs(TWIN, output_type="ndarray")))
    return [
        Scales(names, one, D, E, one.coordinates(warps), one.coordinates(poses(mu)), twins) for one in choices
    ]


# Choosing the prior: the weights w and the strength ν under which the training shapes are most probable.
#
# Let the covariance be inverse-Wishart with mean Ψ and strength ν, and let X hold deviations in d dimensions with r
# degrees of freedom. Averaged over all covariances, their log-density is, less a constant and with a = ν + r + d + 1,
#
#     log Γ_d(a / 2) − log Γ_d((a − r) / 2) − (r / 2) log |νΨ| − (a / 2) log |I + X (νΨ)⁻¹ Xᵀ|.
#
# This is the evidence: chapter 6's product of a Student's t for each shape, in closed form.

# Of the mean variance: what each coordinate has at least, since smoothed outlines have none in some:
FLOOR = 1e-8
# More shapes, of more coordinates than this, would only slow the choice of a few dozen weights:
MOST_ROWS = 128
FIRST_STRENGTH = 10  # where the search starts: a prior that is worth a few shapes
STRENGTHS = (1, 1e5)  # from a prior that is worth one shape to one that no sample outweighs
FACTORS = (1e-11, 1e3)  # of its first value, within which a weight stays, so that Ψ can be inverted
TETHER = 0.01  # log w has a standard deviation of 10: it only holds still what the data leave open
TRIAL_STEPS = 6  # of the rough search in each of the possible axes; by then the best of them is clear
SETTLED = 1e-6  # a step that gains less than this share of the evidence ends the search


class Prior(NamedTuple):
    """An inverse-Wishart prior with mean Ψ = Σ wⱼ Kⱼ + floor · I, which counts for as much as `strength` shapes."""

    scales: Scales
    weights: np.ndarray
    strength: float
    floor: float

    def diagonals(self) -> tuple[np.ndarray, np.ndarray]:
        """D and E of Ψ = diag(D) + warpsᵀ diag(E) warps."""
        return self.weights @ self.scales.local + self.floor, self.weights @ self.scales.smooth

    def posterior(self, deviations: np.ndarray, r: int, factor: float = 1) -> Covariance:
        """The expected covariance (νΨ + S) / (ν + r), times `factor`. S is the deviations' scatter."""
        scales, (D, E) = self.scales, self.diagonals()
        share = factor / (self.strength + r)
        warps = scales.warps * np.sqrt(self.strength * E)[:, None]
        root = np.sqrt(share) * np.vstack([warps, scales.axes.coordinates(scales.with_slips(deviations, r))])
        return Covariance(scales.axes, share * self.strength * D, root, scales.poses)


class Evidence(NamedTuple):
    """Its value, and its derivatives. That with respect to log wⱼ is shown[j] − promised[j]."""

    value: float
    shown: np.ndarray  # how much the data vary in each way
    promised: np.ndarray  # how much the prior said that they would
    by_strength: float  # with respect to log ν


def log_evidence(prior: Prior, X: np.ndarray, r: int) -> Evidence:
    """The formula above, for coordinates X.

    Ψ is never formed. By Woodbury's identity, applying its inverse is a ridge regression on the warps. The poses
    join that regression with no ridge, which integrates them out.
    """
    scales, nu = prior.scales, prior.strength
    D, E = (nu * diagonal for diagonal in prior.diagonals())
    warps, d = slice(len(E)), X.shape[1] - len(scales.poses)
    U = np.vstack([scales.warps * np.sqrt(E)[:, None], scales.poses]) / np.sqrt(D)
    ridge = np.diag(np.arange(len(U)) < len(E))
    normal_root, log_det_normal = _inverse_root(U @ U.T + ridge)
    Y, hat_root = X / np.sqrt(D), normal_root @ U
    amounts = Y @ hat_root.T @ normal_root
    residuals = np.hstack([Y - amounts @ U, amounts[:, warps]])  # their inner products are X (νΨ)⁻¹ Xᵀ
    sample_root, log_det_sample = _inverse_root(np.eye(len(X)) + residuals @ residuals.T)

    a = nu + r + d + 1
    upper = (a - np.arange(d)) / 2
    lower = upper - r / 2
    log_det_prior = np.log(D).sum() + log_det_normal
    evidence = np.sum(gammaln(upper) - gammaln(lower)) - r / 2 * log_det_prior - a / 2 * log_det_sample

    # The derivatives with respect to the logarithm of each variance in D and E, and each weight's share of those.
    shown = a / 2 * np.sum((sample_root @ residuals) ** 2, axis=0)
    leverages = np.concatenate([np.sum(hat_root**2, axis=0), np.sum(normal_root**2, axis=0)[warps]])
    promised = r / 2 * (1 - leverages)
    shares = nu * prior.weights[:, None] * np.hstack([scales.local / D, scales.smooth / E])
    by_freedom = np.sum(digamma(upper) - digamma(lower)) - log_det_sample
    by_strength = np.sum(shown - promised) + nu / 2 * by_freedom
    return Evidence(evidence, shares @ shown, shares @ promised, by_strength)


def _inverse_root(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """R with Rᵀ R the inverse of a positive definite matrix, and the logarithm of the matrix's determinant."""
    lower = np.linalg.cholesky(matrix)
    root = solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False)
    return root, 2 * np.log(lower.diagonal()).sum()


def best_prior(choices: list[Scales], deviations: np.ndarray, r: int) -> Prior:
    """The prior of greatest evidence, for complex deviations (n, m) with r degrees of freedom."""
    n, m = deviations.shape
    if min(n, 2 * m) > MOST_ROWS:
        deviations, r = deviations[np.arange(MOST_ROWS) * n // MOST_ROWS] * np.sqrt(n / r), MOST_ROWS
    deviations = choices[0].with_slips(deviations, r)
    variance, parts = np.vdot(deviations, deviations).real / r, len(choices[0].names)
    first = np.log([*np.full(parts, variance / parts), FIRST_STRENGTH])
    low, high = np.vstack([first[:-1, None] + np.log(FACTORS), np.log(STRENGTHS)]).T

    def prior_at(scales: Scales, logs: np.ndarray) -> Prior:
        return Prior(scales, np.exp(logs[:-1]), float(np.exp(logs[-1])), FLOOR * variance / (2 * m))

    def rough(scales: Scales) -> tuple[float, Scales, np.ndarray]:
        """MacKay's rule: multiply each weight by what the data showed, over what it had promised."""
        X, logs = scales.axes.coordinates(deviations), first
        for _ in range(TRIAL_STEPS):
            found = log_evidence(prior_at(scales, logs), X, r)
            step = np.log((found.shown + TETHER) / (found.promised + TETHER))
            logs = np.clip(logs + np.append(step, 0), low, high)
        return found.value, scales, logs

    _, scales, start = max(map(rough, choices), key=lambda trial: trial[0])
    X = scales.axes.coordinates(deviations)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        found, moved = log_evidence(prior_at(scales, logs), X, r), logs - first
        gradient = np.append(found.shown - found.promised, found.by_strength)
        return (TETHER * moved @ moved / 2 - found.value) / r, (TETHER * moved - gradient) / r

    settings = {"ftol": SETTLED, "maxcor": parts}
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=list(zip(low, high)), options=settings)
    return prior_at(scales, best.x)
