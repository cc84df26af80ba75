"""Exact search from a lower bound: chapter 4, "From the plane to shapes".

The scan or the tree names the few shapes whose bounds are least, and those are measured. If the k-th best of them
is nearer than the bound of every other shape, nothing that was skipped could have been better. If not, the search
asks for more.
"""

from functools import reduce
from typing import NamedTuple, Protocol, Self

import numpy as np

from .._utils.threads import PIECE, in_pieces
from .metrics import Metric

TIE = 2.0**-40  # distances are ranked in steps of this, about 1e-12, so that rounding does not break a tie
GROWTH = 4  # each round asks for this many times as much, so all before it cost only a third more
MOST_CANDIDATES = 2**20  # of all the queries that are asked about at once, which bounds the memory
TREE_SHARE = 1 / 50  # measuring more than this share of the shapes costs about as much as a scan


class Form(NamedTuple):
    """Queries (n, m) as a metric compares them. Their mirror images are a second form, and the nearer counts."""

    metric: Metric
    queries: np.ndarray


class Filter(NamedTuple):
    """Which shapes may be hits: those whose `stored` number is not negative, and not the query's `own`."""

    stored: np.ndarray
    own: np.ndarray

    def of(self, queries: np.ndarray | slice) -> "Filter":
        """For some of the queries."""
        return Filter(self.stored, self.own[queries])

    def first_count(self, k: int) -> int:
        """How many of the nearest are likely to hold k that are allowed. A query's own kin are often among them."""
        share = np.mean(self.stored >= 0) if self.stored.min() < 0 else 1
        with_kin = 2 * k if self.own.max() >= 0 else k
        # More than 1 / share of them, since the shapes that are allowed seldom lie evenly among the rest.
        return int(with_kin / share**1.5) if share else k

    def bars(self, positions: np.ndarray | slice) -> np.ndarray:
        """(queries, count), for the positions of each query's candidates."""
        stored = self.stored[positions]
        return (stored < 0) | (stored == self.own[:, None])


class Request(NamedTuple):
    """Some queries, how far each need look, and any filter."""

    forms: list[Form]
    radius: np.ndarray
    allowed: Filter | None

    def of(self, queries: np.ndarray | slice) -> "Request":
        """For some of the queries."""
        forms = [Form(metric, rows[queries]) for metric, rows in self.forms]
        return Request(forms, self.radius[queries], self.allowed and self.allowed.of(queries))


class Candidates(NamedTuple):
    """For each query, the shapes with the least lower bounds, and their exact distances."""

    positions: np.ndarray  # (n, count), in order, and −1 where fewer lie within the radius
    distances: np.ndarray  # (n, count, forms), which may be infinite beyond the radius
    beyond: np.ndarray  # (n,): any other shape within the radius is at least this far away
    node_tests: np.ndarray
    leaves: np.ndarray

    @classmethod
    def room(cls, n: int, count: int, forms: int) -> Self:
        """Arrays for a source to fill."""
        positions, distances = np.empty((n, count), int), np.empty((n, count, forms))
        return cls(positions, distances, np.empty(n), np.zeros(n, int), np.zeros(n, int))


class Source(Protocol):
    """The scan, or the tree."""

    def first_count(self, k: int) -> int:
        """How many candidates are likely to settle the k nearest."""

    def candidates(self, request: Request, count: int, n_jobs: int | None) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""


class Found(NamedTuple):
    """For each query, its k nearest shapes and what they cost."""

    distances: np.ndarray
    positions: np.ndarray
    reflected: np.ndarray
    node_tests: np.ndarray
    leaves: np.ndarray
    refined: np.ndarray
    settled: np.ndarray


def search(
    forms: list[Form], k: int, sources: list[Source], allowed: Filter | None, n_jobs: int | None
) -> Found:
    """The k nearest shapes, from the first source; or from the last, for a query that needs many candidates."""
    n, size = len(forms[0].queries), len(forms[0].metric.rows)
    found = Found(
        distances=np.full((n, k), np.inf),
        positions=np.zeros((n, k), int),
        reflected=np.zeros((n, k), bool),
        node_tests=np.zeros(n, int),
        leaves=np.zeros(n, int),
        refined=np.zeros(n, int),
        settled=np.zeros(n, bool),
    )
    count = k if allowed is None else allowed.first_count(k)
    while (waiting := np.flatnonzero(~found.settled)).size:
        source = sources[0] if count <= TREE_SHARE * size else sources[-1]
        count = min(max(count, source.first_count(k)), size)
        for at in np.array_split(waiting, min(len(waiting), len(waiting) * count // MOST_CANDIDATES + 1)):
            request = Request(forms, found.distances[:, -1] + 2 * TIE, allowed)
            result = _round(request if len(at) == n else request.of(at), k, source, count, n_jobs)
            for whole, part in zip(found, result):
                whole[at] = part
        count *= GROWTH
    return found


def _round(request: Request, k: int, source: Source, count: int, n_jobs: int | None) -> Found:
    """The k nearest of `count` candidates, and whether that settles it."""
    forms, candidates = request.forms, source.candidates(request, count, n_jobs)
    positions, distances = candidates.positions, candidates.distances[..., 0]
    reflected = np.zeros(positions.shape, bool)
    if len(forms) == 2:
        mirror = candidates.distances[..., 1]
        reflected = _steps(mirror) < _steps(distances)  # a tie goes to the plain one
        distances = np.where(reflected, mirror, distances)

    # The positions are in order and the sort is stable, so the earlier specimen wins a tie.
    nearest = _steps(distances).argsort(kind="stable")[:, :k] + count * np.arange(len(positions))[:, None]
    # Within a tie, rounding must not unsort them.
    best = np.maximum.accumulate(distances.take(nearest), axis=1)
    settled = (best[:, -1] + 2 * TIE < candidates.beyond) | (count == len(forms[0].metric.rows))
    refined = np.count_nonzero(positions >= 0, axis=1)
    counts = candidates.node_tests, candidates.leaves, refined
    return Found(best, positions.take(nearest), reflected.take(nearest), *counts, settled)


def _steps(distances: np.ndarray) -> np.ndarray:
    return np.rint(distances / TIE)


def exact_distances(form: Form, positions: np.ndarray, radius: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """The metric's distances to candidates (n, count). Beyond a query's radius they may be infinite."""
    queries, columns = np.nonzero(positions >= 0)
    distances = np.full(positions.shape, np.inf)

    def work(pairs: slice) -> None:
        query, column = queries[pairs], columns[pairs]
        asked, stored = form.queries[query], positions[query, column]
        distances[query, column] = form.metric.distances(asked, stored, radius[query])

    in_pieces(work, len(queries), 4 * PIECE // form.queries.shape[1], n_jobs)
    return distances


TABLE = 2**19  # entries in one table, which then stays in the processor's cache
LEAST_BATCH = 16  # queries that share one reading of the rows, however many rows there are
SPARE_SHARE = 1 / 1000  # measuring this share of the shapes adds little to a scan, and seldom leaves a second


class Scan:
    """The scan of `size` rows."""

    def __init__(self, size: int) -> None:
        self.size = size

    def first_count(self, k: int) -> int:
        """How many candidates are likely to settle the k nearest: one more, and some for ties and loose bounds."""
        return k + 2 + int(SPARE_SHARE * self.size)

    def candidates(self, request: Request, count: int, n_jobs: int | None) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""
        found = Candidates.room(len(request.radius), count, len(request.forms))

        def work(batch: slice) -> None:
            asked, radius, allowed = request.of(batch)
            squared = self._table(asked, n_jobs)
            if allowed:
                squared[allowed.bars(slice(None))] = np.inf
            positions = squared.argpartition(count - 1)[:, :count]
            bounds = np.sqrt(np.take_along_axis(squared, positions, axis=1).clip(0))
            found.beyond[batch] = bounds[:, -1]
            positions = np.sort(np.where((bounds <= radius[:, None]) & (bounds < np.inf), positions, -1))
            found.positions[batch] = positions
            for f, form in enumerate(asked):
                found.distances[batch, :, f] = exact_distances(form, positions, radius, n_jobs)

        in_pieces(work, len(request.radius), max(TABLE // self.size, LEAST_BATCH), n_jobs)
        return found

    def _table(self, forms: list[Form], n_jobs: int | None) -> np.ndarray:
        """The squared lower bounds (queries, rows), of whichever form is the nearer."""
        n, m = forms[0].queries.shape
        squared = np.empty((n, self.size))

        def fill(block: slice) -> None:
            squared[:, block] = reduce(np.minimum, [metric.squared_bounds(q, block) for metric, q in forms])

        in_pieces(fill, self.size, TABLE // max(n, m), n_jobs)
        return squared
