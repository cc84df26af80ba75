"""`ShapeClassifier`: a density for each class, in one alignment and one basis."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .._utils import checks
from .._utils.estimators import ShapeEstimator, atomic_fit
from .._utils.points import Points, as_points, batch_axes, has_free_start, marked, specimen
from .._utils.threads import PIECE, in_pieces
from ..kendall.mean import procrustes_mean
from ..kendall.starts import matched_preshapes
from .basis import Basis
from .calibration import Calibration
from .evidence import Prior, best_prior
from .rules import Rules, within_classes
from .scales import possible_scales
from .specimens import distinct, training_preshapes
from .tangent import require_variation, tangent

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
        Z = training_preshapes(points)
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

        self._mu, self._free_start = mu, has_free_start(points)
        self.mean_, self.nodes_ = marked(as_points(mu).copy(), self._free_start), list(basis.nodes)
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
        Z = matched_preshapes(points, self._mu, self._free_start)
        checks.require_memory(8 * len(Z) * len(self.classes_), "these probabilities")
        probabilities = np.empty((len(Z), len(self.classes_)))

        def work(rows: slice) -> None:
            probabilities[rows] = self._calibration.probabilities(
                self._rules.scores(tangent(Z[rows], self._mu))
            )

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
