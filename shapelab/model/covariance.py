"""A covariance blended from a small sample, without forming or factorising a dense matrix.

Vectors hold (x, y) for each coefficient, node after node. A *root* X has XᵀX = S, the sample covariance. Then

    C = (Λ + β B + α S) / (1 + β + α),

where B keeps the blocks of S within nodes, and Λ has a 2 × 2 block for each coefficient: a mixture of its own
block of S, its neighbours', and its node's mean variance. Arrays may have a leading axis of folds.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..kendall.preshapes import phase

#: The mixtures that Λ may be: (own, neighbours, node).
MIXTURES = ((0.3, 0.5, 0.2), (0.1, 0.2, 0.7), (0.65, 0.33, 0.02))
BETAS = [0.0, 0.1, 0.4, 1.5, 8.0, 100.0]
ALPHAS = np.concatenate([[0], np.geomspace(0.02, 1e4, 20)])


def principal_axes(root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of XᵀX, and its eigenvectors as columns. Both are 0 beyond its rank."""
    wide = root.shape[-2] < root.shape[-1]
    values, vectors = np.linalg.eigh(root @ root.mT if wide else root.mT @ root)
    kept = values > 1e-12 * values[..., -1:] + 1e-28
    if wide:
        vectors = root.mT @ (vectors / np.sqrt(np.where(kept, values, 1))[..., None, :])
    return values * kept, vectors * kept[..., None, :]


def compressed(root: np.ndarray) -> np.ndarray:
    """A root of the same matrix with no more rows than columns."""
    if root.shape[-2] <= root.shape[-1]:
        return root
    values, vectors = np.linalg.eigh(root.mT @ root)
    return np.sqrt(values * (values > 1e-15 * values[..., -1:]))[..., None] * vectors.mT


def stretch(y: np.ndarray, axes: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Vectors scaled by `factors` along orthonormal `axes`."""
    return y + (y @ axes * (factors - 1)) @ axes.T


class Blocks:
    """Λ, and the principal axes of each node once Λ is whitened. Without a mixture, Λ is the identity."""

    def __init__(self, root: np.ndarray, spans: Sequence[slice], mixture: tuple | None) -> None:
        c = np.ascontiguousarray(root).view(complex)
        self.spans, self.root = [slice(2 * s.start, 2 * s.stop) for s in spans], root
        self.turn, self.scale = np.ones(c.shape[-1], complex), np.ones(root.shape[-1])
        if mixture is not None:
            # A 2 × 2 block is its trace E|c|² and its pseudo-variance E c².
            # Its eigenvalues are (trace ± |pseudo|) / 2, and its axis lies along √pseudo.
            own = np.stack([(c * c.conj()).sum(axis=-2, keepdims=True), (c * c).sum(axis=-2, keepdims=True)])
            sizes, starts = [s.stop - s.start for s in spans], [s.start for s in spans]
            first, size = np.repeat(starts, sizes), np.repeat(sizes, sizes)
            before, after = (first + (np.arange(len(first)) - first + by) % size for by in (-1, 1))
            trace, pseudo = mixture[0] * own + mixture[1] / 2 * (own[..., before] + own[..., after])
            means = np.add.reduceat(own[0].real, starts, axis=-1) / sizes
            floor = (
                1e-6 * own[0].real.mean(axis=-1, keepdims=True) + 1e-28
            )  # for nodes in which nothing varies
            trace = trace.real + mixture[2] * np.repeat(means, sizes, axis=-1) + floor
            self.turn = np.sqrt(phase(pseudo))
            self.scale = np.sqrt((trace + np.abs(pseudo) + 1j * (trace - np.abs(pseudo))).view(float) / 2)
        white = self.whiten(root)
        values, self.axes = zip(*(principal_axes(white[..., s]) for s in self.spans))
        self.values = np.concatenate(values, axis=-1)
        self.scores = self._inside(white)

    def whiten(self, y: np.ndarray) -> np.ndarray:
        """Vectors in coordinates where Λ is the identity."""
        return (np.ascontiguousarray(y).view(complex) * self.turn.conj()).view(float) / self.scale

    def _inside(self, white: np.ndarray) -> np.ndarray:
        return np.concatenate([white[..., s] @ axes for s, axes in zip(self.spans, self.axes)], axis=-1)

    def _spread(self, inside: np.ndarray) -> np.ndarray:
        parts = np.split(inside, np.cumsum([axes.shape[-1] for axes in self.axes[:-1]], dtype=int), axis=-1)
        return np.concatenate([part @ axes.mT for part, axes in zip(parts, self.axes)], axis=-1)

    def split(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whitened vectors as coordinates along the nodes' axes, and the remainder."""
        white = self.whiten(y)
        inside = self._inside(white)
        return inside, white - self._spread(inside)

    def join(self, inside: np.ndarray, outside: np.ndarray | float) -> np.ndarray:
        """The inverse of `split`."""
        return (((self._spread(inside) + outside) * self.scale).view(complex) * self.turn).view(float)


class Blend(NamedTuple):
    """The weights of a covariance."""

    mixture: tuple
    beta: float
    alpha: float


class Gaussian:
    """N(0, C), with the directions in the rows of `ignored` integrated out."""

    def __init__(self, blocks: Blocks, beta: float, alpha: float, ignored: np.ndarray, unit: float) -> None:
        """C is `unit` · (Λ + β B + α S)."""
        self.blocks, self.beta, self.alpha, self.unit = blocks, beta, alpha, unit
        self._damping = 1 / np.sqrt(1 + beta * blocks.values)
        values, self._axes = principal_axes(blocks.scores * self._damping)
        self._factors = 1 / np.sqrt(1 + alpha * values)
        self._ignored, triangle = np.linalg.qr(self._whiten(ignored).T)
        self.dimension = ignored.shape[1] - len(ignored)
        self.sources = len(blocks.values) + len(blocks.scores) + ignored.shape[1]
        logs = np.log(
            np.concatenate(
                [blocks.scale.ravel(), 1 / self._damping, 1 / self._factors, abs(triangle.diagonal())]
            )
        )
        self.log_determinant = 2 * logs.sum() + ignored.shape[1] * np.log(unit)

    def _whiten(self, y: np.ndarray) -> np.ndarray:
        inside, outside = self.blocks.split(y)
        return np.hstack([stretch(inside * self._damping, self._axes, self._factors), outside]) / np.sqrt(
            self.unit
        )

    def standardise(self, y: np.ndarray) -> np.ndarray:
        """A linear map of vectors (n, p) under which inner products are Mahalanobis's."""
        return stretch(self._whiten(y), self._ignored, np.zeros(1))

    def log_density(self, u: np.ndarray) -> np.ndarray:
        """Of standardised vectors."""
        return -(np.vecdot(u, u) + self.log_determinant + self.dimension * np.log(2 * np.pi)) / 2

    def colour(self, noise: np.ndarray) -> np.ndarray:
        """Draws from N(0, C), a term for each of its three parts, from rows of `sources` standard normal numbers."""
        b = self.blocks
        blocks, whole, local = np.split(noise, np.cumsum([len(b.values), len(b.scores)]), axis=1)
        inside = blocks * np.sqrt(self.beta * b.values) + np.sqrt(self.alpha) * whole @ b.scores
        return b.join(inside, local) * np.sqrt(self.unit)


def _held_out(
    blocks: Blocks, tests: np.ndarray, ignored: np.ndarray, count: int, betas: Sequence[float]
) -> np.ndarray:
    """Twice the log-density of each fold's `count` test vectors, summed, less a constant: (betas, ALPHAS)."""
    k, p = ignored.shape
    inside, outside = blocks.split(
        np.concatenate([np.broadcast_to(ignored, (len(tests), k, p)), tests], axis=1)
    )
    remainder, results = np.vecdot(outside, outside).sum(axis=-1), []
    beside = outside[:, :k] @ outside.mT
    for beta in betas:
        damping = 1 / np.sqrt(1 + beta * blocks.values[:, None])
        y, (values, axes) = inside * damping, principal_axes(blocks.scores * damping)
        along, growth = y @ axes, 1 + ALPHAS[:, None, None] * values
        lost = 1 - 1 / growth
        # Inner products under (Λ + β B + α S)⁻¹: of each vector with itself, and with the ignored directions.
        squares = remainder + np.vecdot(y, y).sum(axis=-1) - np.vecdot(lost, (along**2).sum(axis=1))
        cross = beside + y[:, :k] @ y.mT - (along[:, :k] * lost[:, :, None]) @ along.mT
        among, between = cross[..., :k], cross[..., k:]
        squares -= np.trace(among, axis1=-2, axis2=-1) + (between * np.linalg.solve(among, between)).sum(
            axis=(-2, -1)
        )
        logs = 2 * np.log(blocks.scale).sum(axis=(1, 2)) - 2 * np.log(damping).sum(axis=(1, 2))
        logs = logs + np.log(growth).sum(axis=-1) + np.linalg.slogdet(among)[1]
        total = (1 + beta + ALPHAS)[:, None]
        results.append(-(squares * total + count * (logs - (p - k) * np.log(total))).sum(axis=1))
    return np.array(results)


def _distinct(rows: np.ndarray) -> np.ndarray:
    """The positions of centred rows that repeat no earlier one, even roughly if there are few rows."""
    n, p = rows.shape
    spread = np.vdot(rows, rows) / n
    if n > p:
        marks = rows @ np.random.default_rng(0).standard_normal((p, 2)) / np.sqrt(spread)
        return np.sort(np.unique(marks.round(6).view(complex), return_index=True)[1])
    products = rows @ rows.T
    squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
    return np.flatnonzero(
        ~np.tril(squares < 0.1 * min(spread, np.median(squares[squares > 1e-9 * spread]) / 2), -1).any(axis=1)
    )


def _contrasts(rows: np.ndarray) -> np.ndarray:
    """Helmert's n − 1 contrasts of n rows: uncorrelated, of mean zero, and with the covariance of the rows."""
    j, out = np.arange(1, len(rows))[:, None], np.cumsum(rows[:-1], axis=0)
    out /= -j
    out += rows[1:]
    out *= np.sqrt(j / (j + 1))
    return out


def choose_blend(
    rows: np.ndarray,
    transform: Callable[[np.ndarray], np.ndarray],
    spans: Sequence[slice],
    ignored: np.ndarray,
) -> Blend:
    """The weights under which held-out rows are most likely, once `transform` has made them coefficients.

    Repeated specimens count once: a twin in the training fold would make S look perfect.
    """
    rows = _contrasts(rows[np.random.default_rng(0).permutation(_distinct(rows))])
    n, p = rows.shape
    if n < 2:
        return Blend(MIXTURES[1], 0.0, 0.0)
    count = max(n // 5, 1)
    folds = [slice(count * i, count * (i + 1)) for i in range(min(n // count, max(200 // n, 1)))]
    roots = np.stack([compressed(np.delete(rows, fold, axis=0)) for fold in folds]) / np.sqrt(n - count)
    tests = np.stack([compressed(rows[fold]) for fold in folds])
    roots, tests = (transform(part.reshape(-1, p)).reshape(part.shape) for part in (roots, tests))
    best, betas = (-np.inf, Blend(MIXTURES[0], 0.0, 0.0)), BETAS
    for mixture in MIXTURES[: 1 if n > 10 * p else None]:  # with that many rows, Λ hardly matters
        scores = _held_out(Blocks(roots, spans, mixture), tests, ignored, count, betas)
        i, j = np.unravel_index(np.nanargmax(scores), scores.shape)
        if scores[i, j] > best[0]:
            best = scores[i, j], Blend(mixture, betas[i], ALPHAS[j])
        at = BETAS.index(best[1].beta)
        betas = BETAS[max(at - 1, 0) : at + 2]  # the best β moves little with the mixture
    return best[1]


def blended(root: np.ndarray, spans: Sequence[slice], ignored: np.ndarray, blend: Blend) -> Gaussian:
    """The Gaussian of a blend."""
    blocks = Blocks(compressed(root), spans, blend.mixture)
    return Gaussian(blocks, blend.beta, blend.alpha, ignored, 1 / (1 + blend.beta + blend.alpha))
