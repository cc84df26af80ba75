"""Candidates from a kd-tree of a metric's vectors: chapter 4, "The compiled tree".

The tree is built here, by `kdtree.build`. Only the walk through it is compiled, and that is in `_fast.walk`.
"""

import math

import numpy as np

from .._utils.threads import PIECE, in_pieces, thread_count
from ..kendall.distances import NEAR
from .kdtree import build
from .metrics import Euclidean, Procrustes, VectorMetric, some_of
from .search import Candidates, Form, Request, exact_distances

HOME = 256  # shapes that a query searches alone, for a tight limit, before it joins the rest of its batch
BATCH = (32, 1024)  # queries: fewer do not repay waking a thread, and more would keep Ctrl-C waiting
# The queries, hits and candidates of a trial search, which takes a tenth of the building.
TRIAL = (128, 10, 40)
SETTLED = 0.9  # the share of its queries that one round should settle: the quickest that we timed
CACHE_LINE = 64  # bytes


def usual_leaf_size(n: int) -> int:
    """One of the walk's blocks, or two in a deep tree, which has more boxes to test: the fastest that we timed."""
    return 64 if n <= 50_000 else 128


class Tree:
    """The tree of a metric's rows. Making one fails if numba is missing, or cannot compile the walk."""

    def __init__(self, metric: VectorMetric, leaf_size: int, pca: bool, n_jobs: int | None) -> None:
        from .._fast import walk

        self.metric, n = metric, len(metric.rows)
        self.encoder = Encoder(metric.vectors(some_of(metric.rows)), pca)
        codes, errors = np.empty((n, self.encoder.axes.shape[1]), np.int16), np.empty(n)

        def encode(rows: slice) -> None:
            codes[rows], errors[rows] = self._encode(metric.rows[rows])

        in_pieces(encode, n, PIECE // metric.rows.shape[1], n_jobs)
        self.error = errors.max()
        self.order, boxes, leaf_size = build(codes[:, : 2 * walk.STRIDE].copy(), min(leaf_size, n))
        codes = _aligned(codes.view(np.int32), self.order)  # (n, pairs), leaf after leaf
        blocks = np.pad(walk.strides(codes), ((0, -n % walk.BLOCK), (0, 0), (0, 0)))
        # To (blocks, strides, rows, BLOCK), so that a block's shapes lie abreast.
        blocks = blocks.reshape(-1, walk.BLOCK, *blocks.shape[1:]).transpose(0, 2, 3, 1)
        boxes = boxes.view(np.int32).reshape(len(boxes), -1)  # a row for each cut
        self.layout = walk.Layout(_aligned(boxes), _aligned(blocks), codes, leaf_size)
        self.home = max(HOME // leaf_size, 1) if leaf_size >= walk.BLOCK else len(boxes)
        self.surplus = self._surplus(n_jobs)  # these first queries also compile the kernels, or fail to

    def _encode(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.encoder.encode(self.metric.vectors(rows))

    def _surplus(self, n_jobs: int | None) -> float:
        """The candidates that queries need for each hit: 1 if the bounds are exact, and more if they are loose."""
        rows, (queries, k, count) = self.metric.rows, TRIAL
        asked = rows[:: len(rows) // queries + 1].copy()
        request = Request([Form(self.metric, asked)], np.full(len(asked), np.inf), None)
        found = self.candidates(request, min(count, len(rows)), n_jobs)
        radius = np.sort(found.distances[..., 0])[:, :k].max(axis=1, keepdims=True)
        vectors = self.metric.vectors(rows[found.positions.ravel()]).reshape(*found.positions.shape, -1)
        bounds = np.linalg.norm(vectors - self.metric.vectors(asked)[:, None], axis=2)
        needed = np.sum(bounds - 2 * self.error / self.encoder.steps <= radius, axis=1)
        return max(float(np.quantile(needed, SETTLED)) / k, 1)

    def first_count(self, k: int) -> int:
        """How many candidates are likely to settle the k nearest. One more than are needed shows that they are all."""
        return math.ceil(self.surplus * k) + 1

    def candidates(self, request: Request, count: int, n_jobs: int | None) -> Candidates:
        """Up to `count` candidates for each query, leaving out any whose bound exceeds its radius."""
        from .._fast import walk

        found = Candidates.room(len(request.radius), count, len(request.forms))

        def work(batch: slice) -> None:
            asked, radius, allowed = request.of(batch)
            codes, errors = zip(*(self._encode(form.queries) for form in asked))
            margin = self.error + np.max(errors, axis=0)
            limits = self.encoder.greatest_square(radius, margin)
            probes = np.stack(codes, axis=1)
            squares, slots, *counts = walk.nearest(self.layout, probes, count, limits, self.home)
            found.node_tests[batch], found.leaves[batch] = counts
            full = slots[:, 0] >= 0  # the worst comes first
            found.beyond[batch] = np.where(full, self.encoder.least_distance(squares[:, 0], margin), np.inf)
            positions = self.order[slots]
            wanted = (slots >= 0) & ~allowed.bars(positions) if allowed else slots >= 0
            found.positions[batch] = positions = np.sort(np.where(wanted, positions, -1))
            for f, form in enumerate(asked):
                found.distances[batch, :, f] = _distances(form, positions, radius, n_jobs)

        in_pieces(work, len(request.radius), _share(len(request.radius), n_jobs), n_jobs)
        return found


def _distances(form: Form, positions: np.ndarray, radius: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """As `exact_distances`. The usual metrics have a compiled twin."""
    from .._fast.walk import gaps_to

    if isinstance(form.metric, Procrustes | Euclidean):
        return gaps_to(form.queries, form.metric.rows, positions, isinstance(form.metric, Procrustes), NEAR)
    return exact_distances(form, positions, radius, n_jobs)


def _share(n: int, n_jobs: int | None) -> int:
    """The size of a batch of n queries: as large as can be, since they share each leaf, but one for every thread."""
    least, most = BATCH
    threads = thread_count(n_jobs)
    batches = threads * math.ceil(n / (threads * most))
    return max(math.ceil(n / batches), least)


def _aligned(array: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """A copy, perhaps with its rows in another order, that starts on a line of the cache, so that no load spans two."""
    raw = np.empty(array.nbytes + CACHE_LINE, np.uint8)
    copy = raw[-raw.ctypes.data % CACHE_LINE :][: array.nbytes].view(array.dtype).reshape(array.shape)
    rows = np.arange(len(array)) if order is None else order
    return array.take(rows, axis=0, out=copy, mode="clip")  # in its default mode, take makes a second copy


# Vectors as 16-bit whole numbers, of which a processor compares four times as many at once as of doubles.
#
# A vector is centred, drawn into a ball, turned onto the principal axes, and rounded. Only the rounding can lengthen
# a distance, and by at most a `margin`: the sum of two codes' errors. So the distance between two codes still
# gives a lower bound.

RADIUS = 16_000  # of the ball, in steps: a difference then fits in 16 bits, and a squared distance in 31
GROUP = 32  # codes are padded with zeros to a multiple of this many coordinates, one line of the cache
MOST_AXES = 256  # further principal axes hold too little variance to tighten a bound
BULK = 0.995  # of the vectors; the rest are outliers, which must not coarsen the steps
ROOM = 2  # the ball is this much wider than the bulk, since a query outside it needs many candidates
SINGLE = 0.5  # steps; more than the rounding of single precision adds to a code's error
LEAST_RADIUS = 1e-9  # with finer steps, the rounding of the vectors themselves would show


class Encoder:
    """The map to codes that suits a sample of vectors (n, d). Without `pca`, the axes are the coordinates."""

    def __init__(self, sample: np.ndarray, pca: bool) -> None:
        self.centre = sample.mean(axis=0)
        centred = sample - self.centre
        self.radius = max(ROOM * np.quantile(np.linalg.norm(centred, axis=1), BULK), LEAST_RADIUS)
        axes = _principal_axes(centred) if pca else _coordinate_axes(centred)
        self.axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % GROUP))).astype(np.float32)
        self.steps = RADIUS / self.radius  # in one unit of distance

    def encode(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The codes (n, axes) of vectors, and how many steps each was moved by rounding."""
        centred = np.subtract(vectors, self.centre, out=np.empty(vectors.shape, np.float32))
        length = np.sqrt(np.vecdot(centred, centred))
        centred *= (RADIUS / np.maximum(length, np.float32(self.radius)))[:, None]
        turned = centred @ self.axes
        codes = np.rint(turned)
        turned -= codes
        return codes.astype(np.int16), np.sqrt(np.vecdot(turned, turned)) + SINGLE

    def greatest_square(self, distance: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """The most that the squared distance between two codes can be, if their vectors are `distance` apart."""
        return np.ceil((np.minimum(distance * self.steps, 2 * RADIUS) + margin) ** 2)

    def least_distance(self, square: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """The least that two vectors can be apart, given the squared distance between their codes."""
        return (np.sqrt(square) - margin) / self.steps


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """The leading principal axes, as columns."""
    if centred.shape[1] <= MOST_AXES:
        return np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    # Any orthonormal axes give a true bound, so rough ones will do: one step of power iteration from some rows.
    span = np.linalg.qr(centred.T @ (centred @ centred[:MOST_AXES].T)).Q
    return span @ _principal_axes(centred @ span)


def _coordinate_axes(centred: np.ndarray) -> np.ndarray:
    """The coordinates that vary most, as columns."""
    chosen = np.argsort(-centred.var(axis=0), kind="stable")[:MOST_AXES]
    return (np.arange(centred.shape[1])[:, None] == chosen).astype(float)
