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
from ..embedding import compressed, embed, require_variation, varies
from ..kendall.mean import procrustes_mean
from ..kendall.starts import reference_of
from ..units import one_of_each, shares, unit_numbers
from .basis import Basis
from .calibration import Calibration
from .conjugate import student
from .covariance import Axes, Covariance
from .prior import Prior, best_prior, possible_scales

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


def _held_out(
    v: np.ndarray, labels: np.ndarray, weights: np.ndarray, units: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's scores for held-out shapes, and their positions. A unit is held out whole, unless a class needs it.

    The classes' means and covariances are fitted afresh. The alignment and the prior, which are few numbers, are not.
    """
    # Dealt out in the order of their classes, the units give each fold its share of each.
    by_class = pd.unique(units[np.lexsort([units, labels])])
    fold = by_class.argsort()[units] % FOLDS
    scores, positions = [np.empty((len(Rules.NAMES), 0, labels.max() + 1))], [labels[:0]]
    for each in np.unique(fold)[: FOLDS * MOST_HELD_OUT // len(v) + 1]:
        held = (fold == each) & np.isin(labels, labels[fold != each])
        if held.any():
            scores.append(Rules(v[~held], labels[~held], weights[~held], prior).scores(v[held]))
            positions.append(np.flatnonzero(held))
    return np.concatenate(scores, axis=1), np.concatenate(positions)


class ShapeClassifier(ClassifierMixin, ShapeEstimator):
    """Assigns shapes to classes, with probabilities that are calibrated on held-out folds.

    Several rules are tried, from a density for each class to one pooled covariance that attends only to large
    differences. Each is trusted as far as it predicted held-out training specimens. A class of one is allowed.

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
    def fit(self, points: Points, y: ArrayLike, *, unit: Any = None) -> Self:
        """Learn from shapes and their classes.

        Parameters
        ----------
        points : Shapes or array_like of shape (n, m, 2)
            The shapes.
        y : array_like of shape (n,)
            The class of each.
        unit : str or sequence of length n, optional
            As in `ShapeModel.fit`. A unit weighs as one in each class that it has shapes in, and stays in one fold.

        Returns
        -------
        self
        """
        self._reference = reference_of(points).told()
        Z = self._reference.matched(points)
        self.classes_, labels = np.unique(_checked_classes(y, points, len(Z)), return_inverse=True)
        units = unit_numbers(points, Z, unit)
        cells = np.unique(labels * len(Z) + units, return_inverse=True)[1]  # a unit's shapes of one class
        weights, independent = shares(cells), one_of_each(cells, Z)
        mu = procrustes_mean(Z * np.sqrt(weights)[:, None])
        v = embed(Z, mu)

        deviations, _ = within_classes(v, labels, weights)
        require_variation(deviations)
        to_compare: Any = deviations
        if self.cost == "discriminant":
            to_compare = [v[labels == c] - v.mean(axis=0) for c in range(len(self.classes_))]
        basis = Basis(to_compare, mu, self.basis, self.wavelet, self.levels, self.cost)
        alone, r = within_classes(v[independent], labels[independent], np.ones(len(independent)))
        prior = best_prior(possible_scales(mu, basis, alone), alone, r)
        self._rules = Rules(v, labels, weights, prior)
        # For the classes' frequencies, a unit is shared out among them.
        counts = shares(units) * len(independent) / (units.max() + 1)
        scores, held = _held_out(v, labels, weights, units, prior)
        self._calibration = Calibration(scores, labels[held], counts[held], np.bincount(labels, counts))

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
            scores = self._rules.scores(embed(Z[rows], self._mu))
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
# A class may have its own covariance, drawn towards the pooled one; or all may have the pooled one. Or that
# may take a ridge in place of the prior. This mutes the directions of little variance, where the classes' means are
# mostly noise. All work in the embedding, which also tells how far a class lies from the mean.

# Each list spans its useful range on the samples that we tried, in steps small enough to lose nothing.
# How many specimens of a class's own the pooled covariance is worth, for each dimension.
POOLED_STRENGTHS = (1, 4)
RIDGES = (0.03, 0.3, 3)  # as shares of the mean variance of a coordinate


def class_means(v: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(classes, m)."""
    return np.array([np.average(v[labels == c], 0, weights[labels == c]) for c in range(labels.max() + 1)])


def within_classes(v: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, int]:
    """Weighted deviations from the classes' means, and their degrees of freedom. If no class varies, from the mean."""
    if round(weights.sum()) == labels.max() + 1 or not varies(v - class_means(v, labels, weights)[labels]):
        labels = np.zeros_like(labels)
    deviations = (v - class_means(v, labels, weights)[labels]) * np.sqrt(weights)[:, None]
    return deviations, max(round(weights.sum()) - labels.max() - 1, 1)


class Rules:
    """Every rule, fitted to embedded shapes (n, m), their classes, numbered from 0, and their weights."""

    NAMES = (
        *(f"own covariances, and the pooled one as {strength} d specimens" for strength in POOLED_STRENGTHS),
        "pooled covariance",
        *(f"pooled covariance and a ridge of {ridge}" for ridge in RIDGES),
    )

    def __init__(self, v: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: Prior) -> None:
        self.centres, self.sizes = class_means(v, labels, weights), np.bincount(labels, weights)
        deviations, r = within_classes(v, labels, weights)
        deviations = compressed(deviations)
        variance = np.sum(np.abs(deviations) ** 2) / (r * 2 * v.shape[1]) + prior.floor
        axes = Axes("x and y", np.ones(v.shape[1]))
        root = axes.coordinates(deviations) / np.sqrt(r)
        noise, no_poses = np.full(root.shape[1], variance), root[:0]
        ridged = [Covariance(axes, ridge * noise, root, no_poses) for ridge in RIDGES]
        self.pooled = [prior.posterior(deviations, r), *ridged]
        own = (v - self.centres[labels]) * np.sqrt(weights)[:, None]
        whitened = [self.pooled[0].whiten(compressed(own[labels == c])) for c in range(len(self.sizes))]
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
