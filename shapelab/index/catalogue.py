"""The fitted shapes of an index, and which metric and queries each kind of search needs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._utils import checks
from .._utils.points import Points, as_sample, require_sample
from .._utils.threads import PIECE, in_pieces
from ..embedding import embed, weigh
from ..kendall.alignment import laid_on, mirrored
from ..kendall.fourier import spectrum
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import centre, preshape, require_weightless
from ..kendall.starts import common_reference, match_starts, matched_preshapes, whole_order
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


class Catalogue:
    """A sample, searched by a Procrustes distance or by the `embedding`. What is derived from it is kept."""

    def __init__(self, points: Points, embedding: bool, weights: Any, free_start: bool) -> None:
        self.preshapes = require_sample(preshape(points))
        self.ids = points.ids.copy() if isinstance(points, Shapes) else None
        self.embedding, self.free_start = embedding, free_start
        self.weights = checks.point_weights(weights, self.preshapes.shape[1], matrix=embedding)
        if self.weights is not None and not embedding and not free_start:
            self._fixed = Procrustes(preshape(points, self.weights))
        self._last_matched: dict[bytes, Sieve] = {}

    def unit(self, weights: np.ndarray | None) -> float:
        """The greatest of the weights in force. A search divides by it, so that a tie means the same for all."""
        weights = self.weights if weights is None else weights
        return 1.0 if weights is None else float(np.abs(weights).max())

    @cached_property
    def _reference(self) -> np.ndarray:
        """The outline whose numbering the weights and the embedding follow."""
        return common_reference(self.preshapes) if self.free_start else procrustes_mean(self.preshapes, False)

    @cached_property
    def _numbered(self) -> np.ndarray:
        """The pre-shapes, in correspondence."""
        return matched_preshapes(self.preshapes, self._reference, True) if self.free_start else self.preshapes

    @cached_property
    def _mu(self) -> np.ndarray:
        return procrustes_mean(self._numbered)

    def _rows(self, Z: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """What is compared, for pre-shapes whose points correspond."""
        if self.embedding:
            return weigh(embed(Z, self._mu), None if weights is None else weights / self.unit(weights))
        return Z if weights is None else preshape(Z, weights)

    @cached_property
    def _fixed(self) -> VectorMetric:
        return (Euclidean if self.embedding else Procrustes)(self._rows(self._numbered, self.weights))

    @cached_property
    def _free(self) -> VectorMetric:
        return FreeStart(spectrum(self.preshapes)[0])

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self._rows(self._numbered, None), self.ids)

    def metric(self, free_start: bool) -> VectorMetric:
        """The metric for the weights given at fit. Shapes with fixed starts can meet free queries later."""
        return self._free if free_start and self.weights is None and not self.embedding else self._fixed

    def _reweighted(self, weights: np.ndarray) -> Metric:
        if weights.ndim == 2:
            return Euclidean(self._rows(self._numbered, weights))
        kind = ReweightedEuclidean if self.embedding else ReweightedProcrustes
        return kind(self._sieve, weights / weights.max())

    def completed(self, points: Points, free_start: bool, weights: np.ndarray | None) -> Points:
        """Queries whose missing points, which must have no weight, are taken from the sample's mean.

        They then count in no distance, but an embedding or a free start aligns whole shapes first.
        """
        in_force = self.weights if weights is None else weights
        if in_force is None:
            return points
        z = as_sample(points, missing=True)
        missing = np.isnan(z)
        if not missing.any():
            return points
        counted = np.abs(np.atleast_2d(in_force)).max(axis=0)
        order = np.tile(np.arange(z.shape[1]), (len(z), 1))  # of each query's points, in the mean's numbering
        for i in np.flatnonzero(free_start & missing.any(axis=1) & ((~missing).sum(axis=1) >= 3)):
            order[i] = whole_order(z[i], self._reference)
        back = order.argsort(axis=1)
        follow_query = weights is not None and not self.embedding
        require_weightless(missing, counted if follow_query else counted[back], points)
        laid = laid_on(np.take_along_axis(z, order, axis=1), self._reference)
        guesses = np.take_along_axis(laid.restore(self._reference), back, axis=1)
        return like(points, np.where(missing, guesses, z))

    def _queries(self, points: Points, free_start: bool, reflect: bool, weights: Any) -> list[np.ndarray]:
        """The queries (n, m) in the form of the stored rows, and then perhaps their mirror images."""
        plain = free_start or self.embedding  # these apply their weights later
        Q = preshape(points, None if plain else weights).reshape(-1, self.preshapes.shape[1])
        ways = [Q, mirrored(Q, free_start)] if reflect else [Q]
        if not plain:
            return ways
        if weights is None and not self.embedding:
            return [spectrum(Z)[0] for Z in ways]
        if free_start:
            ways = [matched_preshapes(Z, self._reference, free_start) for Z in ways]
        return [self._rows(Z, weights) for Z in ways]

    def searches(
        self, points: Points, free_start: bool, reflect: bool, weights: np.ndarray | None
    ) -> Iterator[list[Form]]:
        """The forms of some queries: of all at once or, where each needs a sample of its own, of one at a time."""
        if weights is not None and free_start and not self.embedding:
            centre(points, weights)  # names a query that has no shape under them
            for Q in preshape(points).reshape(-1, len(weights)):
                yield self._matched_to([Q, Q.conj()] if reflect else [Q], weights)
        else:
            metric = self.metric(free_start) if weights is None else self._reweighted(weights)
            in_force = self.weights if weights is None else weights
            yield [Form(metric, Q) for Q in self._queries(points, free_start, reflect, in_force)]

    def _matched_to(self, ways: list[np.ndarray], weights: np.ndarray) -> list[Form]:
        """A query and perhaps its mirror image, each with the whole sample in its own numbering."""
        forms, sieves = [], {}
        for Q in ways:
            sieve = self._last_matched.get(Q.tobytes())
            if sieve is None:
                sieve = Sieve(match_starts(self.preshapes, Q, upright=False).apply(self.preshapes), self.ids)
            sieves[Q.tobytes()] = sieve
            forms.append(
                Form(ReweightedProcrustes(sieve, weights / weights.max()), preshape(Q[None], weights))
            )
        self._last_matched = sieves
        return forms

    def starts_of(self, found: Found, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The shift and the direction that make each hit, once mirrored if need be, correspond to its query."""
        (n, k), m = found.positions.shape, self.preshapes.shape[1]
        Q = preshape(points).reshape(n, m)
        shifts, reverse = np.empty(n * k), np.empty(n * k, bool)

        def work(hits: slice) -> None:
            Z = self.preshapes[found.positions.flat[hits]]
            Z = np.where(found.reflected.flat[hits][:, None], Z.conj(), Z)
            queries = Q[np.arange(hits.start, hits.stop) // k]
            shifts[hits], reverse[hits] = match_starts(Z, queries, upright=False)

        in_pieces(work, n * k, PIECE // m)
        return shifts, reverse
