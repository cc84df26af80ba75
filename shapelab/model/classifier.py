"""`ShapeClassifier`: a density for each class, in one alignment and one basis."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .._utils import checks
from .._utils.estimators import ShapeEstimator, atomic_fit
from .._utils.points import Points, as_points, batch_axes, marked, specimen
from .._utils.threads import PIECE, in_pieces
from ..embedding import compressed, require_variation, tangent, varies
from ..kendall.mean import procrustes_mean
from ..kendall.starts import reference_of
from .basis import Basis
from .calibration import Calibration
from .conjugate import student
from .prior import Prior, best_prior, possible_scales
from .specimens import distinct

FOLDS = 10  # each rule is judged when fitted to nine tenths of the specimens, and so much as it will be used
MOST_HELD_OUT = 500  # specimens; further folds would hardly change a weight


def _checked_classes(y: ArrayLike, points: Points, n: int) -> np.ndarray:
    classes = np.asarray(y)
    if classes.shape != (n,):
        raise ValueError(f"y must hold one class for each of the {n} shapes; got shape {classes.shape}")
    if pd.isna(classes).any():
        raise ValueError(f"{specimen(points, pd.isna(classes).argmax())} has no class")
    if classes.dtype.kind == "f":
        check_classification_targets(classes)
    return classes


def _held_out(v: np.ndarray, labels: np.ndarray, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's scores for held-out specimens, and their classes. The only one of a class is never held out.

    The classes' means and covariances are fitted afresh. The alignment and the prior, which are few numbers, are not.
    """
    fold = np.where(np.bincount(labels)[labels] > 1, np.arange(len(v)) % FOLDS, -1)
    folds = [fold == each for each in np.unique(fold[fold >= 0])[: FOLDS * MOST_HELD_OUT // len(v) + 1]]
    if not folds:
        return Rules(v, labels, prior).scores(v), labels[:0]
    scores = [Rules(v[~held], labels[~held], prior).scores(v[held]) for held in folds]
    return np.concatenate(scores, axis=1), np.concatenate([labels[held] for held in folds])


class ShapeClassifier(ClassifierMixin, ShapeEstimator):
    """Assigns shapes to classes, with probabilities that are calibrated on held-out folds.

    Several rules are tried, from a density for each class to one pooled covariance that attends only to large
    differences. Each is trusted as far as it predicted held-out training specimens. Repeated digitisings of a
    specimen count once, in a class of four specimens or more, and a class of one is allowed.

    Parameters
    ----------
    basis, wavelet, levels
        As in `ShapeModel`.
    cost : {"entropy", "log-variance", "discriminant"} or callable
        As in `ShapeModel`, on the variation within classes; or "discriminant", which chooses the basis in which
        the classes' energies differ most.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The classes, in order.
    priors_ : ndarray of shape (classes,)
        Their frequencies, drawn towards equality as far as chance explains their differences.
    mean_ : ndarray of shape (m, 2)
        The full Procrustes mean.
    nodes_ : list of (int, int)
        The basis.
    sharing_ : dict
        The weight that each rule earned.

    Notes
    -----
    Chapter 6, "Classes".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> str(ShapeClassifier().fit(mice[1:], mice.meta["group"][1:]).predict(mice[0]))
    'control'
    """

    def __init__(
        self, basis: str = "best", wavelet: Any = "db6", levels: int | None = None, cost: Any = "entropy"
    ) -> None:
        self.basis = basis
        self.wavelet = wavelet
        self.levels = levels
        self.cost = cost

    @atomic_fit
    def fit(self, points: Points, y: ArrayLike) -> Self:
        """Learn from shapes and their classes.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            The shapes.
        y : array_like of shape (n,)
            The class of each.

        Returns
        -------
        self
        """
        self._reference = reference_of(points).told()
        Z = self._reference.matched(points)
        self.classes_, labels = np.unique(_checked_classes(y, points, len(Z)), return_inverse=True)
        members = [np.flatnonzero(labels == c) for c in range(len(self.classes_))]
        kept = np.concatenate([rows[distinct(Z[rows])] for rows in members])
        mu = procrustes_mean(Z[np.sort(kept)])
        v, labels = tangent(Z[kept], mu), labels[kept]

        deviations, r = within_classes(v, labels)
        require_variation(deviations)
        to_compare: Any = deviations
        if self.cost == "discriminant":
            to_compare = [v[labels == c] - v.mean(axis=0) for c in range(len(members))]
        basis = Basis(to_compare, mu, self.basis, self.wavelet, self.levels, self.cost)
        prior = best_prior(possible_scales(mu, basis, deviations), deviations, r)
        self._rules = Rules(v, labels, prior)
        self._calibration = Calibration(*_held_out(v, labels, prior), np.bincount(labels))

        self._mu = mu
        self.mean_, self.nodes_ = marked(as_points(mu).copy(), self._reference.free_start), list(basis.nodes)
        self.priors_ = self._calibration.frequencies
        self.sharing_ = dict(zip(Rules.NAMES, self._calibration.weights.sum(axis=1).tolist()))
        self.sharing_["class frequencies alone"] = float(self._calibration.blind)
        return self

    def predict_proba(self, points: Points) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.

        Returns
        -------
        ndarray of shape (n, classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        Z = self._reference.matched(points)
        checks.require_memory(8 * len(Z) * len(self.classes_), "these probabilities")
        probabilities = np.empty((len(Z), len(self.classes_)))

        def work(rows: slice) -> None:
            scores = self._rules.scores(tangent(Z[rows], self._mu))
            probabilities[rows] = self._calibration.probabilities(scores)

        in_pieces(work, len(Z), PIECE // Z.shape[1])
        return probabilities.reshape(*batch_axes(points), -1)

    def predict(self, points: Points) -> Any:
        """The most probable class.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            A sample, or one shape.

        Returns
        -------
        ndarray of shape (n,)
        """
        probabilities = self.predict_proba(points)
        return self.classes_[probabilities.argmax(axis=-1)]


# The ways in which classes may share a covariance. Each rule gives a shape a score for every class.
#
# A class may have its own covariance, drawn towards the pooled one; or all may have the pooled one. That may also be
# given a ridge, which mutes the directions of little variance, where the classes' means are mostly noise.

# Each list spans its useful range on the samples that we tried, in steps small enough to lose nothing.
# How many specimens of a class's own the pooled covariance is worth, for each dimension.
POOLED_STRENGTHS = (1, 4)
RIDGES = (0.03, 0.3, 3)  # as shares of the mean variance of a coordinate


def within_classes(v: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Deviations from the classes' means, and their degrees of freedom. If no class varies, from the mean of all."""
    centres = np.array([v[labels == c].mean(axis=0) for c in range(labels.max() + 1)])
    if varies(v - centres[labels]):
        return v - centres[labels], len(v) - len(centres)
    return v - v.mean(axis=0), len(v) - 1


class Rules:
    """Every rule, fitted to tangent coordinates (n, m) and their classes, numbered from 0."""

    NAMES = (
        *(f"own covariances, and the pooled one as {strength} d specimens" for strength in POOLED_STRENGTHS),
        "pooled covariance",
        *(f"pooled covariance and a ridge of {ridge}" for ridge in RIDGES),
    )

    def __init__(self, v: np.ndarray, labels: np.ndarray, prior: Prior) -> None:
        groups = [v[labels == c] for c in range(labels.max() + 1)]
        self.centres, self.sizes = np.array([group.mean(axis=0) for group in groups]), np.bincount(labels)
        deviations, r = within_classes(v, labels)
        deviations, r = compressed(deviations), max(r, 1)
        variance = np.sum(np.abs(deviations) ** 2) / (r * 2 * v.shape[1]) + prior.floor
        self.pooled = [prior.posterior(deviations, r, ridge=ridge * variance) for ridge in (0, *RIDGES)]
        whitened = [self.pooled[0].whiten(compressed(group - group.mean(axis=0))) for group in groups]
        self.scatters = [np.linalg.svd(rows, full_matrices=False) for rows in whitened]

    def scores(self, v: np.ndarray) -> np.ndarray:
        """Log-densities (rules, n, classes), less anything that all classes share."""
        squares = np.array([cdist(C.whiten(v), C.whiten(self.centres), "sqeuclidean") for C in self.pooled])
        return np.concatenate([self._own(v, squares[0]), -squares / 2])

    def _own(self, v: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """Each class's Student's t, as in `conjugate`, with the pooled covariance as Ψ. Whitened, that is I."""
        pooled = self.pooled[0]
        white, centres, d = pooled.whiten(v), pooled.whiten(self.centres), pooled.dimension
        scores = np.empty((len(POOLED_STRENGTHS), *squares.shape))
        for c, (n, (_, singular, axes)) in enumerate(zip(self.sizes, self.scatters)):
            along = ((white - centres[c]) @ axes.T) ** 2
            for rule, nu in enumerate(d * np.array(POOLED_STRENGTHS)):
                factor = (1 + 1 / n) * nu / (nu + n - 1)
                growth = 1 + singular**2 / nu  # the eigenvalues of I + S / ν
                own_squares = np.maximum(squares[:, c] - along @ (1 - 1 / growth), 0) / factor
                log_determinant = d * np.log(factor) + np.log(growth).sum()
                scores[rule, :, c] = student(own_squares, nu + n + 1, d) - log_determinant / 2
        return scores
