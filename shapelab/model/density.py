"""`ShapeModel`: a Gaussian density of shapes."""

from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from .. import options, packets
from ..estimator import ShapeEstimator, atomic_fit
from ..kendall.preshapes import centroid_size, phase, preshape
from ..kendall.starts import match_starts, whole_order
from ..shapes import Points, as_complex, as_points, as_sample, batch_axes, has_free_start, like, specimen
from .chart import Chart
from .covariance import Blocks, Gaussian, blended, choose_blend, compressed

BASES = ("best", "wavelet", "pca")


def require_variation(rows: np.ndarray) -> None:
    """Refuse deviations that are nothing but rounding."""
    if np.vdot(rows, rows).real < 1e-26 * len(rows):
        raise ValueError("the shapes are all identical, so there is no variation to model")


def choose_basis(chart: Chart, rows: np.ndarray, basis: str, cost: Any) -> packets.Search | None:
    """Set the chart's nodes, from deviations of mean zero."""
    if not callable(cost):
        cost = packets.COSTS[options.choice("cost", cost, packets.COSTS)]
    if options.choice("basis", basis, BASES) != "best":
        chart.nodes = packets.wavelet_basis(chart.levels if basis == "wavelet" else 0)
        return None
    search = packets.best_basis(chart.shares(rows), cost)
    chart.nodes = search.nodes
    return search


class ShapeModel(DensityMixin, ShapeEstimator):
    """A Gaussian density of shapes in a wavelet-packet basis.

    Args:
        basis: "best", the packet basis of least cost; "wavelet", the wavelet transform; or "pca", a single node.
        shrinkage: "auto" gives a proper density, whose covariance is a cross-validated blend. None is Mohamed
            and Davatzikos's estimator: independent nodes, each with the Gaussian of its principal components.
        wavelet: any orthogonal wavelet of PyWavelets.
        levels: the depth of the packet tree; by default as many as fit, up to 5.
        cost: "entropy", "log-variance", or a function of one node's normalised variances, (2, length).

    Attributes:
        mean_: the full Procrustes mean, (m, 2).
        nodes_: the basis, as (level, index) pairs.
        dof_: the dimension of the space in which the model's shapes vary.
        search_: the `packets.Search` that chose a best basis.
        blend_: the share in the covariance of the whole `sample` covariance, its blocks for `nodes`, each
            coefficient's `own` 2 × 2 block, its `neighbours`', and its node's mean variance (`level`).

    >>> from shapelab.datasets import mouse_vertebrae
    >>> ShapeModel("pca", shrinkage=None).fit(mouse_vertebrae()[:25]).dof_
    24
    """

    def __init__(
        self,
        basis: str = "best",
        shrinkage: str | None = "auto",
        wavelet: Any = "db6",
        levels: int | None = None,
        cost: Any = "entropy",
    ) -> None:
        self.basis = basis
        self.shrinkage = shrinkage
        self.wavelet = wavelet
        self.levels = levels
        self.cost = cost

    @atomic_fit
    def fit(self, points: Points, y: Any = None) -> Self:
        """Align the shapes, choose the basis, and estimate the covariance."""
        proper = options.choice("shrinkage", self.shrinkage, ("auto", None)) == "auto"
        chart = Chart(points, proper, self.wavelet, self.levels)
        rows = chart.deviations(points)
        rows -= (centre := rows.mean(axis=0))
        require_variation(rows)
        root = np.ascontiguousarray(compressed(rows.view(float)) / np.sqrt(len(rows) - 1)).view(complex)
        self.search_ = choose_basis(chart, root, self.basis, self.cost)
        root, spans = chart.coefficients(root), chart.spans()
        if proper:
            ignored = chart.similarities()
            mixture, beta, alpha = blend = choose_blend(rows.view(float), chart.coefficients, spans, ignored)
            self._gaussian = blended(root, spans, ignored, blend)
            self._blocks, self.dof_ = self._gaussian.blocks, self._gaussian.dimension
            shares = np.array([alpha, beta, *mixture]) / (1 + alpha + beta)
        else:
            self._blocks = Blocks(root, spans, None)
            self.dof_, shares = int(np.count_nonzero(self._blocks.values)), np.eye(5)[1]
        self.blend_ = dict(zip(["sample", "nodes", "own", "neighbours", "level"], shares.tolist()))
        self._chart, self._centre = chart, centre
        self.mean_, self.nodes_ = as_points(chart.mean).copy(), list(chart.nodes)
        return self

    def _coefficients(self, z: np.ndarray) -> np.ndarray:
        return self._chart.coefficients(self._chart.deviations_of(z) - self._centre)

    def _shapes(self, coefficients: np.ndarray) -> np.ndarray:
        return self._chart.shapes(self._chart.from_coefficients(coefficients) + self._centre)

    def sample(self, n: int = 1, random_state: Any = None) -> np.ndarray:
        """n random shapes, (n, m, 2): centred, at unit size, and lying like the mean."""
        check_is_fitted(self)
        options.require_memory(16 * options.count("n", n) * len(self.mean_), f"{n:,} samples")
        rng, chart, blocks = options.generator(random_state), self._chart, self._blocks
        sources = self._gaussian.sources if chart.tangent else len(blocks.values)

        def colour(noise: np.ndarray) -> np.ndarray:
            draws = (
                self._gaussian.colour(noise)
                if chart.tangent
                else blocks.join(noise * np.sqrt(blocks.values), 0.0)
            )
            return chart.from_coefficients(draws).view(float)

        draws = colour(rng.standard_normal((n, sources)))
        return as_points(chart.shapes(draws.view(complex) + self._centre, unit=True))

    def reconstruct(self, points: Points) -> Any:
        """The nearest shapes that the model allows, in the pose and numbering of the input.

        Each node is projected onto its principal axes, and each coefficient is held within three standard
        deviations. The paper's estimator allows nothing off those axes; the proper density does.
        """
        check_is_fitted(self)
        given = as_complex(points, m=len(self.mean_))
        z = np.atleast_2d(preshape(points))
        matching = (
            match_starts(z, self._chart.mean) if self._chart.free_start or has_free_start(points) else None
        )
        z = z if matching is None else matching.apply(z)
        inside, outside = self._blocks.split(self._coefficients(z))
        sampled = self.blend_["sample"] + self.blend_["nodes"]
        local = self._gaussian.unit if self._chart.tangent else 0.0
        reach, off = 3 * np.sqrt(sampled * self._blocks.values + local), 3 * np.sqrt(local)
        allowed = self._shapes(self._blocks.join(np.clip(inside, -reach, reach), np.clip(outside, -off, off)))
        allowed *= phase(z @ self._chart.mean.conj())[:, None]
        allowed = (allowed if matching is None else matching.undo(allowed)).reshape(given.shape)
        return like(
            points, allowed * np.expand_dims(centroid_size(given), -1) + given.mean(axis=-1, keepdims=True)
        )

    def score_samples(self, points: Points) -> Any:
        """The log-density of each shape's tangent coordinates, in their 2m − 4 dimensions."""
        check_is_fitted(self)
        if not self._chart.tangent:
            raise ValueError(
                "with shrinkage=None the Gaussian is singular: a new shape lies off its support and has density "
                "zero. Fit with shrinkage='auto' for a proper density"
            )
        white = self._standardise(self._chart.deviations(points) - self._centre)
        return self._gaussian.log_density(white).reshape(batch_axes(points))[()]

    def score(self, points: Points, y: Any = None) -> float:
        """The mean log-density."""
        return float(np.mean(self.score_samples(points)))

    def standardise(self, displacements: np.ndarray) -> np.ndarray:
        """Complex displacements (n, m) of the points of `mean_`, as vectors in units of standard deviations.

        The map is linear, and blind to changes of pose. The paper's estimator is given a little noise.
        """
        check_is_fitted(self)
        return self._standardise(displacements / self._chart.turn)

    def _standardise(self, deviations: np.ndarray) -> np.ndarray:
        if self._chart.tangent:
            gaussian = self._gaussian
        else:
            noise = 1e-3 * self._blocks.values.sum() / self.mean_.size
            gaussian = Gaussian(self._blocks, 1 / noise, 0.0, self._chart.similarities(), noise)
        return gaussian.standardise(self._chart.coefficients(deviations))

    def _fill(self, z: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Complete (n, m) shapes that all miss the same points. Their pose has a flat prior."""
        mean, at = self._chart.mean + self._centre * self._chart.turn, np.flatnonzero(missing)
        effect = self.standardise(unit_steps(len(mean), at))
        covariance = np.linalg.inv(effect @ effect.T)
        known, size = preshape(z[:, ~missing]), centroid_size(z[:, ~missing])
        part = mean[~missing] - mean[~missing].mean()
        origin = z[:, ~missing].mean(axis=1, keepdims=True)
        pose = (size * phase(known @ part.conj()) / np.linalg.norm(part))[:, None]
        for _ in range(
            3
        ):  # the density is Gaussian in the pose of the whole shape, which depends on the answer
            u = np.where(missing, mean - mean[~missing].mean(), (z - origin) / pose)
            u[:, at] -= (self.standardise(u - mean) @ effect.T @ covariance).view(complex)
            filled, (unit, size) = u * pose + origin, (preshape(u), centroid_size(u))
            pose = pose * (size * phase(unit @ mean.conj()))[:, None]
        std = np.zeros(z.shape)
        std[:, at] = np.abs(pose) * np.sqrt(covariance.diagonal().reshape(-1, 2).sum(axis=1))
        return np.where(missing, filled, z), std

    def complete(self, points: Points, return_std: bool = False) -> Any:
        """Fill the missing (NaN) points with their expected positions, given the others, which stay as they are.

        With `return_std`, also returns (…, m): each point's expected root-mean-square error, in its own units.
        """
        check_is_fitted(self)
        z = as_sample(points, m=len(self.mean_), missing=True)
        missing, filled, std = np.isnan(z), z.copy(), np.zeros(z.shape)
        require_enough(z, points)
        arbitrary = self._chart.free_start or has_free_start(points)
        packed = np.packbits(missing, axis=1)
        _, groups = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)
        for group in np.unique(groups[missing.any(axis=1)]):
            rows = np.flatnonzero(groups == group)
            if not arbitrary:
                filled[rows], std[rows] = self._fill(z[rows], missing[rows[0]])
                continue
            for i in rows:
                order = whole_order(z[i], self._chart.mean)
                (filled[i, order],), (std[i, order],) = self._fill(z[None, i, order], missing[i, order])
        shape = as_complex(points, missing=True).shape
        result = like(points, filled.reshape(shape))
        return (result, std.reshape(shape)) if options.flag("return_std", return_std) else result


def unit_steps(m: int, at: np.ndarray) -> np.ndarray:
    """Displacements of m points that move each of the points `at` by 1 in x, then in y: (2 len(at), m)."""
    steps = np.zeros((len(at), 2, m), complex)
    steps[np.arange(len(at)), :, at] = 1, 1j
    return steps.reshape(-1, m)


def require_enough(z: np.ndarray, source: Points, least: int = 3) -> None:
    """Refuse specimens (n, m) that have too few points left to say anything about their shape."""
    present = ~np.isnan(z)
    for i in np.flatnonzero(present.sum(axis=1) < least):
        raise ValueError(
            f"{specimen(source, i)} has only {present[i].sum()} of its {z.shape[1]} points, and at least {least} are "
            "needed to fill in the rest; leave it out"
        )
    preshape(like(source, np.where(present, z, z[np.arange(len(z)), present.argmax(axis=1), None])))
