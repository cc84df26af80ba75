"""The fitted shapes of an index, and which metric and queries each kind of search needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._utils import checks
from .._utils.points import Points, as_sample, require_sample
from .._utils.threads import PIECE, in_pieces
from ..embedding import embed, weigh
from ..kendall.alignment import laid_on, mirrored
from ..kendall.distances import METRICS
from ..kendall.fourier import match_starts, spectrum
from ..kendall.mean import procrustes_mean
from ..kendall.parts import match_parts
from ..kendall.preshapes import preshape, require_weightless
from ..kendall.starts import Reference, WholeOrders, like_the_first
from ..shapes import Shapes
from .metrics import Euclidean, FreeStart, FreeStartPart, Procrustes, Reweighted, Sieve, VectorMetric
from .search import Form, Found

#: Which of the queries each search serves, and their forms.
Searches = Iterator[tuple[slice, list[Form]]]


class Catalogue(ABC):
    """A sample, and the weights given with it. What is derived from it is kept.

    `free_start` is the sample's own. A method's `free_start` is true also if only the queries have free starts.
    """

    def __init__(self, points: Points, weights: Any, free_start: bool) -> None:
        self.preshapes = require_sample(preshape(points))
        self.ids = points.ids.copy() if isinstance(points, Shapes) else None
        self.free_start, self.weights = free_start, self.checked(weights)

    @abstractmethod
    def checked(self, weights: Any) -> np.ndarray | None:
        """Weights, if they suit the distance."""

    @abstractmethod
    def metric(self, free_start: bool) -> VectorMetric | None:
        """The metric for the weights given at fit, if it can have a tree."""

    @abstractmethod
    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Searches:
        """The forms of some queries: of all at once or, where each needs a sample of its own, of one at a time."""

    @abstractmethod
    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        """The distances that the user asked for, from those that the search ranked by."""

    def prepared(self, points: Points, free_start: bool, weights: Any) -> Points:
        """Queries as the searches need them."""
        return points

    def in_force(self, weights: Any) -> Any:
        """The queries' own weights, or else those given at fit."""
        return self.weights if weights is None else weights

    def _ways(self, Q: np.ndarray, free_start: bool, reflect: bool) -> list[np.ndarray]:
        """Queries as (n, m), and then perhaps their mirror images."""
        Q = Q.reshape(-1, self.preshapes.shape[1])
        return [Q, mirrored(Q, free_start)] if reflect else [Q]

    def starts_of(self, found: Found, points: Points, weights: Any) -> tuple[np.ndarray, np.ndarray]:
        """The shift and the direction that make each hit, once mirrored if need be, correspond to its query."""
        (n, k), m = found.positions.shape, self.preshapes.shape[1]
        w = self.in_force(weights) if isinstance(self, ProcrustesCatalogue) else None
        Q = preshape(points, w).reshape(n, m)
        shifts, reverse = np.empty(n * k), np.empty(n * k, bool)

        def work(hits: slice) -> None:
            Z = self.preshapes[found.positions.flat[hits]]
            Z = np.where(found.reflected.flat[hits][:, None], Z.conj(), Z)
            queries = Q[np.arange(hits.start, hits.stop) // k]
            matching = match_starts(Z, queries) if w is None else match_parts(Z, queries, w)[0]
            shifts[hits], reverse[hits] = matching

        in_pieces(work, n * k, PIECE // m)
        return shifts, reverse


class ProcrustesCatalogue(Catalogue):
    """Searched by the Procrustes distance of that `name`."""

    def __init__(self, points: Points, weights: Any, free_start: bool, name: str) -> None:
        super().__init__(points, weights, free_start)
        self.name = name
        # At once, and from the points, so that an error names its specimen.
        if self.weights is not None and not free_start:
            self._fixed = Procrustes(require_sample(preshape(points, self.weights)))

    def checked(self, weights: Any) -> np.ndarray | None:
        return checks.point_weights(weights, self.preshapes.shape[1])

    @cached_property
    def _fixed(self) -> VectorMetric:
        return Procrustes(self.preshapes if self.weights is None else preshape(self.preshapes, self.weights))

    @cached_property
    def _free(self) -> VectorMetric:
        return FreeStart(spectrum(self.preshapes)[0])

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.preshapes, self.ids)

    def metric(self, free_start: bool) -> VectorMetric | None:
        if not free_start:
            return self._fixed
        return self._free if self.weights is None else None

    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Searches:
        w = self.in_force(weights)
        ways = self._ways(preshape(points, w), free_start and w is None, reflect)
        if not free_start:
            metric = self._fixed if weights is None else Reweighted(self._sieve, weights)
            yield slice(None), [Form(metric, Q) for Q in ways]
        elif w is None:
            yield slice(None), [Form(self._free, spectrum(Q)[0]) for Q in ways]
        else:
            for i, forms in enumerate(zip(*ways)):
                part = FreeStartPart(self.preshapes, self._free.rows, w)
                yield slice(i, i + 1), [Form(part, Q[None]) for Q in forms]

    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        return METRICS[self.name](distances)


class EmbeddingCatalogue(Catalogue):
    """Searched by the distance between the vectors W e(Z)."""

    def checked(self, weights: Any) -> np.ndarray | None:
        m = self.preshapes.shape[1]
        if np.ndim(weights) == 2 and np.shape(weights)[1] == 2 * m and np.any(weights):
            return checks.numbers("weights", weights)
        if np.ndim(weights) == 2 and np.shape(weights) != (m, m):
            raise ValueError(f"a matrix of weights must be ({m}, {m}) or (d, {2 * m}), and not all 0")
        return checks.point_weights(weights, m, matrix=True)

    @cached_property
    def _reference(self) -> Reference:
        """The outline whose numbering the embedding and its weights follow."""
        return like_the_first(self.preshapes, self.free_start)

    @cached_property
    def _numbered(self) -> np.ndarray:
        """The pre-shapes, in correspondence."""
        return self._matched(self.preshapes, self.free_start)

    def _matched(self, Z: np.ndarray, free_start: bool) -> np.ndarray:
        return self._reference.match(Z).apply(Z) if free_start else Z

    def prepared(self, points: Points, free_start: bool, weights: Any) -> Points:
        """Missing points, which must have no weight, are taken from the mean, since whole shapes are aligned."""
        z = as_sample(points, missing=True)
        if (weights := self.in_force(weights)) is None or not np.isnan(z).any():
            return points
        orders, mean = WholeOrders(z, self._reference, free_start), self._reference.outline
        counted = np.abs(np.atleast_2d(weights)).max(axis=0).reshape(len(mean), -1).max(axis=1)
        require_weightless(np.isnan(z), orders.undo(counted), points)
        return np.where(np.isnan(z), orders.undo(laid_on(orders.apply(z), mean).restore(mean)), z)

    @cached_property
    def _mu(self) -> np.ndarray:
        return procrustes_mean(self._numbered)

    def _rows(self, Z: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The greatest weight is made 1, so that a tie means the same for all."""
        return weigh(embed(Z, self._mu), None if weights is None else weights / np.abs(weights).max())

    @cached_property
    def _fixed(self) -> VectorMetric:
        return Euclidean(self._rows(self._numbered, self.weights))

    def metric(self, free_start: bool) -> VectorMetric:
        return self._fixed

    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Searches:
        metric = self._fixed if weights is None else Euclidean(self._rows(self._numbered, weights))
        ways = [self._matched(Q, free_start) for Q in self._ways(preshape(points), free_start, reflect)]
        yield slice(None), [Form(metric, self._rows(Q, self.in_force(weights))) for Q in ways]

    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        weights = self.in_force(weights)
        return distances if weights is None else distances * np.abs(weights).max()
