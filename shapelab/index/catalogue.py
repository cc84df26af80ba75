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
from ..kendall.preshapes import centre, preshape, require_weightless
from ..kendall.starts import Reference, WholeOrders, like_the_first
from ..shapes import Shapes, like
from .metrics import (
    Euclidean,
    FreeStart,
    Metric,
    Procrustes,
    ReweightedEuclidean,
    ReweightedProcrustes,
    Sieve,
    VectorMetric,
)
from .search import Form, Found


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
    def metric(self, free_start: bool) -> VectorMetric:
        """The metric for the weights given at fit."""

    @abstractmethod
    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Iterator[list[Form]]:
        """The forms of some queries: of all at once or, where each needs a sample of its own, of one at a time."""

    @abstractmethod
    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        """The distances that the user asked for, from those that the search ranked by."""

    def in_force(self, weights: Any) -> Any:
        """The queries' own weights, or else those given at fit."""
        return self.weights if weights is None else weights

    @cached_property
    def _reference(self) -> Reference:
        """The outline whose numbering the weights and the embedding follow."""
        return like_the_first(self.preshapes, self.free_start)

    @cached_property
    def _numbered(self) -> np.ndarray:
        """The pre-shapes, in correspondence."""
        return self._matched(self.preshapes, self.free_start)

    def _matched(self, Z: np.ndarray, free_start: bool) -> np.ndarray:
        return self._reference.match(Z).apply(Z) if free_start else Z

    def _ways(self, Q: np.ndarray, free_start: bool, reflect: bool) -> list[np.ndarray]:
        """Queries as (n, m), and then perhaps their mirror images."""
        Q = Q.reshape(-1, self.preshapes.shape[1])
        return [Q, mirrored(Q, free_start)] if reflect else [Q]

    def completed(self, points: Points, free_start: bool, weights: np.ndarray, own_numbering: bool) -> Points:
        """Queries whose missing points, which must have no weight, are taken from the sample's mean.

        They then count in no distance, but an embedding or a free start aligns whole shapes first.
        """
        z = as_sample(points, missing=True)
        missing, counted = np.isnan(z), np.abs(np.atleast_2d(weights)).max(axis=0)
        orders = WholeOrders(z, self._reference, free_start)
        require_weightless(missing, counted if own_numbering else orders.undo(counted), points)
        mean = self._reference.outline
        guesses = laid_on(orders.apply(z), mean).restore(mean)
        return like(points, np.where(missing, orders.undo(guesses), z))

    def starts_of(self, found: Found, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The shift and the direction that make each hit, once mirrored if need be, correspond to its query."""
        (n, k), m = found.positions.shape, self.preshapes.shape[1]
        Q = preshape(points).reshape(n, m)
        shifts, reverse = np.empty(n * k), np.empty(n * k, bool)

        def work(hits: slice) -> None:
            Z = self.preshapes[found.positions.flat[hits]]
            Z = np.where(found.reflected.flat[hits][:, None], Z.conj(), Z)
            queries = Q[np.arange(hits.start, hits.stop) // k]
            shifts[hits], reverse[hits] = match_starts(Z, queries)

        in_pieces(work, n * k, PIECE // m)
        return shifts, reverse


class ProcrustesCatalogue(Catalogue):
    """Searched by the Procrustes distance of that `name`."""

    def __init__(self, points: Points, weights: Any, free_start: bool, name: str) -> None:
        super().__init__(points, weights, free_start)
        self.name = name
        self._last_matched: dict[bytes, Sieve] = {}
        # At once, and from the points, so that an error names its specimen.
        if self.weights is not None and not free_start:
            self._fixed = Procrustes(require_sample(preshape(points, self.weights)))

    def checked(self, weights: Any) -> np.ndarray | None:
        return checks.point_weights(weights, self.preshapes.shape[1])

    @cached_property
    def _fixed(self) -> VectorMetric:
        return Procrustes(self._numbered if self.weights is None else preshape(self._numbered, self.weights))

    @cached_property
    def _free(self) -> VectorMetric:
        return FreeStart(spectrum(self.preshapes)[0])

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.preshapes, self.ids)

    def metric(self, free_start: bool) -> VectorMetric:
        return self._free if free_start and self.weights is None else self._fixed

    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Iterator[list[Form]]:
        if not free_start:
            metric = self._fixed if weights is None else ReweightedProcrustes(self._sieve, weights)
            weighted = preshape(points, self.in_force(weights))
            yield [Form(metric, Q) for Q in self._ways(weighted, False, reflect)]
        elif weights is not None:
            centre(points, weights)  # names a query that has no shape under them
            for Q in preshape(points).reshape(-1, len(weights)):
                yield self._matched_to(self._ways(Q, False, reflect), weights)
        elif self.weights is None:
            yield [Form(self._free, spectrum(Q)[0]) for Q in self._ways(preshape(points), True, reflect)]
        else:
            ways = [self._matched(Q, True) for Q in self._ways(preshape(points), True, reflect)]
            yield [Form(self._fixed, preshape(Q, self.weights)) for Q in ways]

    def _matched_to(self, ways: list[np.ndarray], weights: np.ndarray) -> list[Form]:
        """A query and perhaps its mirror image, each with the whole sample in its own numbering."""
        Z, known, self._last_matched = self.preshapes, self._last_matched, {}
        forms = []
        for Q in ways:
            sieve = known.get(Q.tobytes()) or Sieve(match_starts(Z, Q).apply(Z), self.ids)
            self._last_matched[Q.tobytes()] = sieve
            forms.append(Form(ReweightedProcrustes(sieve, weights), preshape(Q, weights)))
        return forms

    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        return METRICS[self.name](distances)


class EmbeddingCatalogue(Catalogue):
    """Searched by the distance between the vectors W e(Z)."""

    def checked(self, weights: Any) -> np.ndarray | None:
        return checks.point_weights(weights, self.preshapes.shape[1], matrix=True)

    @cached_property
    def _mu(self) -> np.ndarray:
        return procrustes_mean(self._numbered)

    def _rows(self, Z: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """The greatest weight is made 1, so that a tie means the same for all."""
        return weigh(embed(Z, self._mu), None if weights is None else weights / np.abs(weights).max())

    @cached_property
    def _fixed(self) -> VectorMetric:
        return Euclidean(self._rows(self._numbered, self.weights))

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self._rows(self._numbered, None), self.ids)

    def metric(self, free_start: bool) -> VectorMetric:
        return self._fixed

    def searches(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> Iterator[list[Form]]:
        if weights is None:
            metric: Metric = self._fixed
        elif weights.ndim == 1:
            metric = ReweightedEuclidean(self._sieve, weights)
        else:
            metric = Euclidean(self._rows(self._numbered, weights))
        ways = [self._matched(Q, free_start) for Q in self._ways(preshape(points), free_start, reflect)]
        yield [Form(metric, self._rows(Q, self.in_force(weights))) for Q in ways]

    def reported(self, distances: np.ndarray, weights: Any) -> np.ndarray:
        weights = self.in_force(weights)
        return distances if weights is None else distances * np.abs(weights).max()
