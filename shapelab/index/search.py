"""Exact search from a lower bound: chapter 4, "From the plane to shapes".

The scan or the tree names the few shapes whose bounds are least, and those are measured. If the k-th best of them
is nearer than the bound of every other shape, nothing that was skipped could have been better. If not, the search
asks for more.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..threads import PIECE, in_pieces
from .metrics import Metric

TIE = 2.0**-40  # distances are ranked in steps of this, about 1e-12, so that rounding does not break a tie
GROWTH = (
    8  # each round asks for this many times as much, so all the earlier ones together cost a seventh more
)
TREE_SHARE = 1 / 50  # measuring more than this share of the shapes costs about as much as a scan


class Form(NamedTuple):
    """Queries (n, m) as a metric compares them. Their mirror images are a second form, and the nearer counts."""

    metric: Metric
    queries: np.ndarray


class Candidates(NamedTuple):
    """The shapes with the least lower bounds, for each query."""

    positions: np.ndarray  # (n, count), and −1 where fewer lie within the radius
    beyond: np.ndarray  # (n,): any other shape within the radius is at least this far away
    node_tests: np.ndarray | int = 0
    leaves: np.ndarray | int = 0


class Source(Protocol):
    """The scan, or the tree."""

    spare: int  # how many more than k candidates are worth asking for at first

    def batch(self, queries: int, count: int) -> int:
        """How many of the queries to ask about at once."""

    def candidates(self, forms: list[Form], count: int, radius: np.ndarray) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""


class Found(NamedTuple):
    """For each query, its k nearest shapes and what they cost."""

    distances: np.ndarray
    positions: np.ndarray
    reflected: np.ndarray
    node_tests: np.ndarray
    leaves: np.ndarray
    refined: np.ndarray


def search(
    forms: list[Form], k: int, tree: Source | None, scan: Source | None, n_jobs: int | None = None
) -> Found:
    """The k nearest shapes. Given both a tree and a scan, a query that the tree cannot settle goes to the scan."""
    n, size = len(forms[0].queries), len(forms[0].metric.rows)
    found = Found(
        np.full((n, k), np.inf), np.zeros((n, k), int), np.zeros((n, k), bool), *np.zeros((3, n), int)
    )
    settled, count = np.zeros(n, bool), k
    while not settled.all():
        source = tree if tree and (scan is None or count <= TREE_SHARE * size) else scan
        assert source is not None
        count = min(max(count, k + source.spare), size)
        _round(forms, source, count, found, settled, n_jobs)
        count *= GROWTH
    return found


def _round(
    forms: list[Form], source: Source, count: int, found: Found, settled: np.ndarray, n_jobs: int | None
) -> None:
    """Measure `count` candidates for each query that is not yet settled."""
    waiting, k = np.flatnonzero(~settled), found.distances.shape[1]

    def work(piece: slice) -> None:
        at = waiting[piece]
        asked = [Form(metric, queries[at]) for metric, queries in forms]
        radius = found.distances[at, -1] + 2 * TIE
        candidates = source.candidates(asked, count, radius)
        positions = np.sort(candidates.positions)
        distances, reflected = _measure(asked, positions, radius, n_jobs)
        # The positions are in order and the sort is stable, so the earlier specimen wins a tie.
        nearest = np.arange(len(at))[:, None], _steps(distances).argsort(kind="stable")[:, :k]
        found.distances[at] = np.maximum.accumulate(distances[nearest], axis=1)
        found.positions[at], found.reflected[at] = positions[nearest], reflected[nearest]
        found.node_tests[at], found.leaves[at] = candidates.node_tests, candidates.leaves
        found.refined[at] = np.count_nonzero(positions >= 0, axis=1)
        settled[at] = (found.distances[at, -1] + 2 * TIE < candidates.beyond) | (
            count == len(forms[0].metric.rows)
        )

    in_pieces(work, len(waiting), source.batch(len(waiting), count), n_jobs)


def _steps(distances: np.ndarray) -> np.ndarray:
    return np.rint(distances / TIE)


def _measure(
    forms: list[Form], positions: np.ndarray, radius: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The exact distances of candidates, and where the mirror image is the nearer. A tie goes to the plain one."""
    pairs = np.flatnonzero(positions >= 0)
    distances = np.full((len(forms), *positions.shape), np.inf)

    def work(piece: slice) -> None:
        query, at = pairs[piece] // positions.shape[1], positions.flat[pairs[piece]]
        for (metric, queries), table in zip(forms, distances):
            table.flat[pairs[piece]] = metric.distances(queries[query], at, radius[query])

    in_pieces(work, len(pairs), PIECE // forms[0].queries.shape[1], n_jobs)
    reflected = _steps(distances[-1]) < _steps(distances[0])
    return np.where(reflected, distances[-1], distances[0]), reflected
