"""`ShapeClassifier`: a density for each class, in one alignment and one basis."""

from typing import Any, Self

import numpy as np
from scipy.special import gammaln, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .. import options, packets
from ..shapes import Points, as_complex, as_points, specimen
from .chart import Chart
from .covariance import blended, compressed, contrasts, principal_axes
from .density import choose_basis, require_variation


class ShapeClassifier(ClassifierMixin, BaseEstimator):
    """Assigns shapes to the class under whose density they are most probable.

    The pooled covariance is the blend of `ShapeModel`. In d = 2m − 4 dimensions it counts as 3d specimens, to
    which a class adds its own, so a class of one is allowed. Its density is the predictive Student's t.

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

    def fit(self, points: Points, y: Any) -> Self:
        """Fit to shapes and their classes."""
        import pandas as pd

        chart = Chart(points, True, self.wavelet, self.levels)
        deviations, y = chart.deviations(chart.numbered(points)[0]), np.asarray(y)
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
        within = [contrasts(group) for group in groups]
        rows = np.concatenate(within)
        if (
            not np.abs(rows).max(initial=0) > 1e-13
        ):  # no class varies, so the scale must come from between them
            rows = contrasts(deviations)
        require_variation(rows)
        if self.cost == "discriminant" and self.basis == "best":
            shares = [chart.shares(group - deviations.mean(axis=0)) for group in groups]
            stacked = {node: np.stack([s[node] for s in shares]) for node in shares[0]}
            chart.nodes = packets.best_basis(stacked, packets.discriminant).nodes
        else:
            choose_basis(chart, rows, self.basis, "entropy" if self.cost == "discriminant" else self.cost)
        self._chart, self._pooled = (
            chart,
            blended(chart.coefficients(rows), chart.spans(), chart.similarities())[0],
        )
        self.mean_, self.nodes_, self.priors_ = (
            as_points(chart.mean).copy(),
            list(chart.nodes),
            sizes / len(y),
        )
        self._centres = self._standardise(np.array([group.mean(axis=0) for group in groups]))
        self._own, self._sizes, self._strength = [], sizes, 3 * self._pooled.dimension
        for own in within:
            root = (
                self._standardise(compressed(own.view(float)).copy().view(complex))
                if len(own)
                else 0 * self._centres[:1]
            )
            self._own.append(principal_axes(root / np.sqrt(self._strength)))
        return self

    def _standardise(self, deviations: np.ndarray) -> np.ndarray:
        return self._pooled.standardise(self._chart.coefficients(deviations))

    def predict_proba(self, points: Points) -> np.ndarray:
        """The probability of each of `classes_`, (n, classes)."""
        check_is_fitted(self)
        z = self._chart.numbered(points)[0]
        options.require_memory(16 * z.nbytes, "these predictions")
        u = self._standardise(self._chart.deviations(z))
        squares = np.vecdot(u, u)[:, None] - 2 * u @ self._centres.T + np.vecdot(self._centres, self._centres)
        d, freedom, scale = (
            self._pooled.dimension,
            self._strength + self._sizes,
            self._strength * (1 + 1 / self._sizes),
        )
        logs = (
            np.log(self.priors_) + gammaln((freedom + d) / 2) - gammaln(freedom / 2) - d / 2 * np.log(scale)
        )
        # In these coordinates a class's scatter is proportional to I + axes · values · axesᵀ.
        for c, (values, axes) in enumerate(self._own):
            squares[:, c] -= (u @ axes - self._centres[c] @ axes) ** 2 @ (values / (1 + values))
            logs[c] -= np.log1p(values).sum() / 2
        probabilities = softmax(logs - (freedom + d) / 2 * np.log1p(np.maximum(squares, 0) / scale), axis=1)
        return probabilities.reshape(*as_complex(points, values=False).shape[:-1], -1)

    def predict(self, points: Points) -> Any:
        """The most probable class of each shape."""
        probabilities = self.predict_proba(points)
        return self.classes_[probabilities.argmax(axis=-1)]
