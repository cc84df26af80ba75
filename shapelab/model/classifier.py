"""`ShapeClassifier`: a density for each class, in one alignment and one basis."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import gammaln, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .. import options, packets
from ..estimator import ShapeEstimator, atomic_fit
from ..shapes import Points, as_points, batch_axes, specimen
from .chart import Chart
from .covariance import MIXTURES, Blend, blended, compressed, principal_axes
from .density import choose_basis, require_variation


class ShapeClassifier(ClassifierMixin, ShapeEstimator):
    """Assigns shapes to the class under whose density they are most probable.

    The pooled covariance is a blend like that of `ShapeModel`, in which the sample covariance weighs more as the
    sample grows. (Weights chosen by likelihood shrink less, and classify worse.) In d = 2m − 4 dimensions it
    counts as 3d specimens, to which a class adds its own, so a class of one is allowed. A class's density is the
    predictive Student's t.

    Args:
        cost: as in `ShapeModel`, on the variation within classes; or "discriminant", which chooses the basis
            in which the classes' energies differ most. The other options are those of `ShapeModel`.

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
    def fit(self, points: Points, y: Any) -> Self:
        """Fit to shapes and their classes."""

        chart = Chart(points, True, self.wavelet, self.levels)
        deviations, y = chart.deviations(points), np.asarray(y)
        if y.shape != (len(deviations),):
            raise ValueError(
                f"y must hold one class for each of the {len(deviations)} shapes; got shape {y.shape}"
            )
        if pd.isna(y).any():
            raise ValueError(f"{specimen(points, pd.isna(y).argmax())} has no class")
        if y.dtype.kind == "f":
            check_classification_targets(y)
        self.classes_, labels, sizes = np.unique(y, return_inverse=True, return_counts=True)
        groups = [deviations[labels == c] for c in range(len(sizes))]
        centres = np.array([group.mean(axis=0) for group in groups])
        within = [
            compressed((group - centre).view(float)).copy().view(complex)
            for group, centre in zip(groups, centres)
        ]
        rows, freedom = np.concatenate(within), len(y) - len(sizes)
        if np.vdot(rows, rows).real <= 1e-26 * len(
            y
        ):  # no class varies, so the scale must come from between them
            rows, freedom = deviations - deviations.mean(axis=0), len(y) - 1
        require_variation(rows)
        if self.cost == "discriminant" and self.basis == "best":
            shares = [chart.shares(group - deviations.mean(axis=0)) for group in groups]
            stacked = {node: np.stack([s[node] for s in shares]) for node in shares[0]}
            chart.nodes = packets.best_basis(stacked, packets.discriminant).nodes
        else:
            choose_basis(chart, rows, self.basis, "entropy" if self.cost == "discriminant" else self.cost)
        blend = Blend(MIXTURES[0], 0.4, freedom / (2 * len(chart.mean)))
        self._pooled = blended(
            chart.coefficients(rows) / np.sqrt(freedom), chart.spans(), chart.similarities(), blend
        )
        self._chart = chart
        self._centres, self._sizes, self._strength = (
            self._standardise(centres),
            sizes,
            3 * self._pooled.dimension,
        )
        self._own = [principal_axes(self._standardise(root) / np.sqrt(self._strength)) for root in within]
        self.mean_, self.nodes_, self.priors_ = (
            as_points(chart.mean).copy(),
            list(chart.nodes),
            sizes / len(y),
        )
        return self

    def predict_proba(self, points: Points) -> np.ndarray:
        """The probability of each of `classes_`, (n, classes)."""
        check_is_fitted(self)
        z = self._chart.deviations(points)
        options.require_memory(32 * len(z) * len(self.classes_), "these probabilities")
        blocks = np.array_split(z, -(-z.size // 2**16))
        squares = np.concatenate([self._squares(self._standardise(b)) for b in blocks], axis=1)
        d, freedom, scale = (
            self._pooled.dimension,
            self._strength + self._sizes,
            self._strength * (1 + 1 / self._sizes),
        )
        logs = (
            np.log(self.priors_) + gammaln((freedom + d) / 2) - gammaln(freedom / 2) - d / 2 * np.log(scale)
        )
        logs -= [np.log1p(values).sum() / 2 for values, _ in self._own]
        logs = logs[:, None] - (freedom[:, None] + d) / 2 * np.log1p(np.maximum(squares, 0) / scale[:, None])
        return softmax(logs, axis=0).T.reshape(*batch_axes(points), -1)

    def _standardise(self, deviations: np.ndarray) -> np.ndarray:
        return self._pooled.standardise(self._chart.coefficients(deviations))

    def _squares(self, u: np.ndarray) -> np.ndarray:
        """Mahalanobis's, (classes, n). Standardised, a class's scatter is I + axes · values · axesᵀ."""
        squares = np.vecdot(u, u) - 2 * self._centres @ u.T + np.vecdot(self._centres, self._centres)[:, None]
        for c, (values, axes) in enumerate(self._own):
            damped = axes * np.sqrt(values / (1 + values))
            along = u @ damped
            along -= self._centres[c] @ damped
            squares[c] -= np.vecdot(along, along)
        return squares

    def predict(self, points: Points) -> Any:
        """The most probable class of each shape."""
        probabilities = self.predict_proba(points)
        return self.classes_[probabilities.argmax(axis=-1)]
