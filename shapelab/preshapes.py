"""Pre-shapes, and the compiled arithmetic on a pair of them.

Distances are carried as the squared chord, the square of the partial Procrustes distance. Unlike the sine or
the cosine of the angle, it is accurate from 0 to a right angle.
"""

import math
from typing import Any

import numpy as np

from .compiled import in_pieces, inlined, kernel
from .shapes import Points, as_complex, require_values, specimen
from .simd import load, pair_totals, spread, store, swapped

NEAR = 1e-5  # below this squared chord, 2 − 2|⟨a, b⟩| has lost too many digits


@inlined
def inner(a: np.ndarray, b: np.ndarray) -> complex:
    """a* b."""
    real = imaginary = spread(0.0, 8)
    for j in range(0, len(a) - 3, 4):
        u, v = load(a, j, 8), load(b, j, 8)
        real, imaginary = real + u * v, imaginary + u * swapped(v)
    (xx, yy), (xy, yx) = pair_totals(real), pair_totals(imaginary)
    for j in range(len(a) & -4, len(a)):
        xx, yy = xx + a[j].real * b[j].real, yy + a[j].imag * b[j].imag
        xy, yx = xy + a[j].real * b[j].imag, yx + a[j].imag * b[j].real
    return complex(xx + yy, xy - yx)


@inlined
def square(c: complex) -> float:
    """|c|²."""
    return c.real * c.real + c.imag * c.imag


@kernel
def squared_gap(a: np.ndarray, turn: complex, b: np.ndarray) -> float:
    """‖turn · a − b‖²."""
    gap = 0.0
    for j in range(len(a)):
        gap += square(turn * a[j] - b[j])
    return gap


@inlined
def squared_chord(a: np.ndarray, b: np.ndarray) -> float:
    """The least ‖turn · a − b‖² over all rotations, for pre-shapes."""
    c = inner(a, b)
    cosine = math.sqrt(square(c))
    return 2 - 2 * cosine if 2 - 2 * cosine > NEAR else squared_gap(a, c * (1 / cosine), b)


@inlined
def _centre(z: np.ndarray, scale: float, weights: np.ndarray, out: np.ndarray) -> float:
    """Write w · (scale · z − centroid), and return its norm. For `weights`, see `weight_table`."""
    m, first = len(z), complex(z[0].real * scale, z[0].imag * scale)
    for j in range(m):  # an offset cancels exactly here, before any sum can round it
        out[j] = complex(z[j].real * scale - first.real, z[j].imag * scale - first.imag)
    centroid = inner(weights[1], out)
    for j in range(m):
        w = weights[0, j].real
        out[j] = complex((out[j].real - centroid.real) * w, (out[j].imag - centroid.imag) * w)
    size = math.sqrt(inner(out, out).real)
    return (
        0.0
        if size <= 1e-15 * (abs(first.real) + abs(first.imag)) + 1e-14 * math.sqrt(square(centroid))
        else size
    )


@kernel
def normalise(z: np.ndarray, weights: np.ndarray, out: np.ndarray, sizes: np.ndarray) -> bool:
    """Write the pre-shapes and their sizes. Return whether every shape had a size."""
    sound = True
    for i in range(len(z)):
        row, scale = out[i], 1.0
        size = _centre(z[i], scale, weights, row)
        if not 1e-140 < size < 1e140:  # the squares left the range of floats: try again at a power of two
            largest = 1e-300
            for c in z[i]:
                largest = max(largest, abs(c.real), abs(c.imag))
            scale = math.ldexp(1.0, -math.frexp(largest)[1])
            size = _centre(z[i], scale, weights, row)
        sound &= 0 < size < np.inf
        sizes[i] = size / scale if size < np.inf else np.nan
        factor = 1 / size
        for j in range(0, len(row) - 3, 4):
            store(row, j, load(row, j, 8) * spread(factor, 8))
        for j in range(len(row) & -4, len(row)):
            row[j] = complex(row[j].real * factor, row[j].imag * factor)
    return sound


def weight_table(weights: np.ndarray | None, m: int) -> np.ndarray:
    """The weights, and below them each point's share of the centroid."""
    table = np.empty((2, m), complex)
    if weights is None:
        table[0], table[1] = 1, 1 / m
    else:
        w = weights / weights.max()
        table[0], table[1] = w, w**2 / (w @ w)
    return table


def split_size(
    z: np.ndarray, source: Any, weights: np.ndarray | None = None, n_jobs: int | None = None, first: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The pre-shapes and centroid sizes of complex (…, m) points.

    Messages name the specimens as those of `source`, counted from position `first`.
    """
    m = z.shape[-1]
    rows, table = np.ascontiguousarray(z).reshape(-1, m), weight_table(weights, m)
    out, sizes = np.empty_like(rows), np.empty(len(rows))
    in_pieces(lambda s: normalise(rows[s], table, out[s], sizes[s]), len(rows), 2**16 // m, n_jobs)
    if not sizes.min() > 0:
        bad = int(np.argmin(sizes > 0))
        name = specimen(source, first + bad)
        require_values(rows[bad], name)
        raise ValueError(
            f"{name} is collapsed and has no shape: its points (those with any weight) coincide, "
            "to the precision of their coordinates"
        )
    return out.reshape(z.shape), sizes.reshape(z.shape[:-1])


def preshapes(points: Points, weights: np.ndarray | None = None, m: int | None = None) -> np.ndarray:
    """The checked pre-shapes of any input, as a new complex (…, m) array."""
    return split_size(as_complex(points, m=m, values=False), points, weights)[0]


def phase(c: np.ndarray) -> np.ndarray:
    """c / |c|, or 1 where c is 0 and every rotation is as good."""
    size = np.abs(c)
    return np.divide(c, size, out=np.ones_like(c, complex), where=size > 0)


def usual_turn(fits: np.ndarray) -> complex:
    """The rotation that unit-size shapes share, from their inner products with their mean.

    If they disagree, as when half of them lie upside down, it is that of those which lie like the first.
    """
    turn = fits.sum()
    if abs(turn) < 0.5 * np.abs(fits).sum():
        turn = fits[(np.abs(fits) > 1e-3).argmax()]
        for _ in range(2):
            turn = fits[(fits * np.conj(turn)).real > 0].sum()
    return complex(phase(turn))


def turned_onto(z: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Centred shapes, each rotated to lie nearest `target`."""
    return z * phase(np.vecdot(z, target))[..., None]


@kernel
def _embed(z: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(z)):
        row, target, fit = z[i], out[i], inner(z[i], mean)
        for j in range(len(mean)):
            target[j] = fit * row[j] - mean[j]


def embed(z: np.ndarray, mean: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """W e(Z) for pre-shapes (…, m), where e(Z) = (Z*μ) Z − μ, and `weights` is W or its diagonal."""
    e = np.empty(z.shape, complex)
    _embed(np.ascontiguousarray(z).reshape(-1, len(mean)), mean, e.reshape(-1, len(mean)))
    return e if weights is None else e * weights if weights.ndim == 1 else e @ weights.T
