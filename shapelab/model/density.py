"""`ShapeModel`: a density of shapes, by the paper's estimator or as a proper density."""

from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from .._utils import checks
from .._utils.estimators import ShapeEstimator, atomic_fit
from .._utils.points import Points, as_points, as_sample, batch_axes, marked
from .._utils.threads import PIECE, in_pieces, one_blas_thread
from ..embedding import require_variation, tangent
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import centroid, centroid_size, phase, preshape, turned_onto
from ..kendall.starts import WholeOrders, reference_of
from ..shapes import like
from ..units import one_of_each, shares, unit_numbers
from .basis import Basis
from .conjugate import StudentT
from .covariance import fill, require_enough
from .paper import IndependentNodes


class ShapeModel(DensityMixin, ShapeEstimator):
    """A density of shapes, learnt from few examples with the help of a wavelet-packet basis.

    Parameters
    ----------
    basis : {"best", "wavelet", "pca"}
        The packet basis of least cost, the wavelet transform, or a single node.
    shrinkage : "auto" or None
        "auto" gives a proper density, a Student's t, whose prior has a variance for each node of the basis.
        Points that do not follow one another along a curve get a prior that assumes no order. None is Mohamed and
        Davatzikos's estimator: independent nodes, each with the Gaussian of its principal components.
    wavelet : str or pywt.Wavelet
        Any orthogonal wavelet of PyWavelets.
    levels : int, optional
        The depth of the packet tree; by default as many levels as fit, up to 5.
    cost : {"entropy", "log-variance"} or callable
        What the best basis minimises. A function is given one node's normalised variances, (2, length).

    Attributes
    ----------
    mean_ : ndarray of shape (m, 2)
        The full Procrustes mean.
    nodes_ : list of (int, int)
        The basis, as (level, index) pairs.
    search_ : packets.Search or None
        The search that chose a best basis.
    dof_ : int
        The number of directions in which the model varies. For the paper's estimator it is the sum of the nodes' ranks.
    n_specimens_ : int
        The number of units: of shapes, if each stands alone.
    strength_ : float
        How many specimens the prior is worth, ν. It is 0 for the paper's estimator.
    blend_ : dict
        The shares of the `sample` and of the `prior` in the covariance.

    Notes
    -----
    Chapter 5 explains the basis, and chapter 6 both estimators.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> ShapeModel("pca", shrinkage=None).fit(mice[:25]).dof_, ShapeModel().fit(mice[:25]).dof_
    (24, 116)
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
    def fit(self, points: Points, y: Any = None, *, unit: Any = None) -> Self:
        """Align the shapes, choose the basis, and estimate the covariance.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            At least 2 shapes.
        y : ignored
            Accepted for scikit-learn's pipelines.
        unit : str or sequence of length n, optional
            Which shapes belong to one individual, family or site: a column of `meta`, or a label for each. Every shape
            is used, and each unit weighs as one. By default only near copies, as `screen` marks them, form units.
            The paper's estimator has no units.

        Returns
        -------
        self
        """
        proper = checks.choice("shrinkage", self.shrinkage, ("auto", None)) == "auto"
        self._reference = reference_of(points)
        Z = self._reference.matched(points)
        if not proper and unit is not None:
            raise ValueError("with shrinkage=None there are no units: `average` each of them first")
        units = unit_numbers(points, Z, unit) if proper else np.arange(len(Z))
        n, weights = int(units.max()) + 1, shares(units)
        mu = procrustes_mean(Z * np.sqrt(weights)[:, None])
        rows = tangent(Z, mu) if proper else turned_onto(Z, mu)
        deviations = rows - weights @ rows / n
        deviations *= np.sqrt(weights)[:, None]
        if len(Z) > 1:
            require_variation(deviations)
        if n < 2:
            raise ValueError(f"a density needs at least 2 {'shapes' if unit is None else 'units'}; got 1")
        basis = Basis(deviations, mu, self.basis, self.wavelet, self.levels, self.cost)
        del deviations  # as large as the sample
        density: StudentT | IndependentNodes
        if proper:
            density = StudentT(rows, weights, one_of_each(units, Z), mu, basis)
        else:
            density = IndependentNodes(rows, mu, basis)

        self._density = density
        self.mean_ = marked(as_points(mu).copy(), self._reference.free_start)
        self.nodes_, self.search_ = list(basis.nodes), basis.search
        self.dof_, self.n_specimens_ = density.dimension, n
        self.strength_ = density.prior.strength if isinstance(density, StudentT) else 0.0
        share = self.strength_ / (self.strength_ + n - 1)
        self.blend_ = {"sample": 1 - share, "prior": share}
        return self

    def _proper(self) -> StudentT:
        check_is_fitted(self)
        if not isinstance(self._density, StudentT):
            raise ValueError(
                "with shrinkage=None the Gaussian is singular and has no prior: a new shape lies off its support "
                "and has density zero. Fit with shrinkage='auto' for a proper density"
            )
        return self._density

    def prior_covariance(self) -> np.ndarray:
        """The covariance Ψ that the proper density expected before it saw the sample's own.

        Returns
        -------
        ndarray of shape (2 m, 2 m)
            Of the displacements x₁, y₁, x₂, … of the points of `mean_`. Only its part in the tangent space counts.
        """
        prior = self._proper().prior
        checks.require_memory(8 * self.mean_.size**2, "this covariance")
        D, E = prior.diagonals()
        root = np.vstack([np.diag(np.sqrt(D)), prior.scales.warps * np.sqrt(E)[:, None]])
        root = prior.scales.axes.displacements(root).view(float)
        return root.T @ root

    @one_blas_thread()
    def sample(self, n: int = 1, random_state: checks.Seed = None) -> np.ndarray:
        """Draw random shapes.

        Parameters
        ----------
        n : int
            How many.
        random_state : int, Generator, RandomState or None
            The source of the draws.

        Returns
        -------
        ndarray of shape (n, m, 2)
            Centred, at unit size, and lying like the mean.
        """
        check_is_fitted(self)
        checks.require_memory(checks.count("n", n) * self.mean_.nbytes, f"{n:,} samples")
        draws = self._density.sample(n, checks.generator(random_state))
        return marked(as_points(draws), self._reference.free_start)

    @one_blas_thread()
    def reconstruct(self, points: Points) -> Any:
        """The nearest shapes that the model allows: each score is held within three standard deviations.

        The paper's estimator allows nothing off its nodes' principal axes; the proper density does.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.

        Returns
        -------
        Shapes or ndarray of shape (n, m, 2)
            In the pose and numbering of the input.
        """
        check_is_fitted(self)
        mu = self._density.mu
        z = as_sample(points, m=len(mu))
        Z = preshape(points).reshape(z.shape)
        matching = self._reference.match(Z) if self._reference.applies_to(points) else None
        Z = matching.apply(Z) if matching else Z
        allowed = self._density.reconstruct(Z) * phase(np.vecdot(mu, Z))[:, None]
        allowed = matching.undo(allowed) if matching else allowed
        posed = allowed * centroid_size(z)[:, None] + centroid(z)
        return like(points, posed.reshape(*batch_axes(points), -1))

    def score_samples(self, points: Points) -> Any:
        """The log-density of each shape's tangent coordinates, in their 2m − 4 dimensions.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.

        Returns
        -------
        float or ndarray of shape (n,)
        """
        density = self._proper()
        Z = self._reference.matched(points)
        scores = np.empty(len(Z))

        def work(rows: slice) -> None:
            scores[rows] = density.log_density(Z[rows])

        in_pieces(work, len(Z), PIECE // Z.shape[1])
        return scores.reshape(batch_axes(points))[()]

    def score(self, points: Points, y: Any = None) -> float:
        """The mean of `score_samples`.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.
        y : ignored
            Accepted for scikit-learn's pipelines.

        Returns
        -------
        float
        """
        return float(np.mean(self.score_samples(points)))

    def standardise(self, displacements: np.ndarray) -> np.ndarray:
        """Complex displacements (n, m) of the points of `mean_`, as vectors in units of standard deviations.

        The map is linear, and blind to changes of pose. The paper's estimator is given a little noise.
        """
        check_is_fitted(self)
        return self._density.covariance.whiten(displacements)

    @one_blas_thread()
    def complete(self, points: Points, return_std: bool = False) -> Any:
        """Fill the missing (NaN) points with their expected positions, given the others, which stay as they are.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape. Each needs at least 3 points.
        return_std : bool
            Whether to return the expected errors too.

        Returns
        -------
        completed : Shapes or ndarray of shape (n, m, 2)
            In the pose and numbering of the input.
        std : ndarray of shape (n, m)
            Each point's expected root-mean-square error, in its own units, and 0 where it was given. The proper
            density checks it by cutting the same gap in each of its training shapes.
        """
        check_is_fitted(self)
        mu = self._density.mu
        z = as_sample(points, m=len(mu), missing=True)
        require_enough(z, points)
        orders = WholeOrders(z, self._reference, self._reference.applies_to(points))
        filled, std = orders.apply(z), np.zeros(z.shape)
        gaps: dict[bytes, list[int]] = {}
        for row, missing in enumerate(np.isnan(filled)):
            if missing.any():
                gaps.setdefault(missing.tobytes(), []).append(row)
        for rows in gaps.values():
            filled[rows], std[rows] = fill(self._density, filled[rows], np.isnan(filled[rows[0]]))

        shape = (*batch_axes(points), len(mu))
        completed = like(points, orders.undo(filled).reshape(shape))
        std = orders.undo(std).reshape(shape)
        return (completed, std) if checks.flag("return_std", return_std) else completed
