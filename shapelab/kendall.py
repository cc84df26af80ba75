"""Kendall's shape space: pre-shapes, the mean, alignment, distances and geodesics."""

import math
from typing import Any

import numpy as np

from . import options, starts
from .compiled import in_pieces, kernel
from .outline import common_reference, match_starts, matched_preshapes
from .preshapes import NEAR, phase, preshapes, split_size, square, squared_chord, turned_onto, usual_turn
from .shapes import Points, as_complex, as_points, as_sample, as_single, has_free_start, like

METRICS = ("full", "partial", "riemannian")


def preshape(points: Points) -> np.ndarray:
    """The points centred and scaled to unit norm, as a complex (…, m) array.

    >>> preshape([(0, 0), (2, 0), (2, 2), (0, 2)]).real.round(3).tolist()
    [-0.354, 0.354, 0.354, -0.354]
    """
    return preshapes(points)


def centroid_size(points: Points) -> Any:
    """The norm that `preshape` removes: the root of the summed squared distances from the centroid."""
    return split_size(as_complex(points, values=False), points)[1][()]


def leading_shape(z: np.ndarray, unique: bool = True) -> np.ndarray:
    """The full Procrustes mean of pre-shapes (n, m), turned to lie like them."""
    mean, small = z[0], min(z.shape) <= 12
    # Power iteration is enough for a sample that has one clear mean, as real ones do.
    for _ in range(0 if small else 30):
        fits = z @ mean.conj()
        previous, mean = mean, fits.conj() @ z
        mean /= np.linalg.norm(mean)
        if np.linalg.norm(mean - previous) < 1e-14:
            break
    if small or np.linalg.norm(mean - previous) >= 1e-14 or np.vdot(fits, fits).real < 0.51 * len(z):
        wide = len(z) < z.shape[1]
        values, vectors = np.linalg.eigh(z.conj() @ z.T if wide else z.T @ z.conj())
        if unique and len(values) > 1 and values[-2] > values[-1] * (1 - 1e-10):
            raise ValueError("the sample has no unique mean shape: several shapes are equally central")
        mean = vectors[:, -1] @ z if wide else vectors[:, -1]
        mean, fits = mean / np.linalg.norm(mean), z @ mean.conj()
    return mean * usual_turn(fits)


def _sample(points: Points) -> np.ndarray:
    """Pre-shapes (n, m), in correspondence."""
    z = split_size(as_sample(points, values=False), points)[0]
    return matched_preshapes(z) if has_free_start(points) else z


def mean_shape(points: Points) -> np.ndarray:
    """The full Procrustes mean, (m, 2): centred, of unit size, and turned to lie like the data."""
    return as_points(leading_shape(_sample(points)))


def mirrored(z: np.ndarray, free_start: bool) -> np.ndarray:
    """Mirror images. An outline with a free start is also reversed, so that it keeps its direction."""
    return starts.backwards(z.conj()) if free_start else z.conj()


def facing(z: np.ndarray, target: np.ndarray, free_start: bool) -> tuple[np.ndarray, np.ndarray]:
    """Pre-shapes (n, m), mirrored where that brings them nearer `target`; and which of them were."""
    other = mirrored(z, free_start)
    flip = (
        _squared_chords(other, target, None, free_start)
        < _squared_chords(z, target, None, free_start) - 1e-13
    )
    return np.where(flip[:, None], other, z), flip


def majority_shape(z: np.ndarray, free_start: bool) -> np.ndarray:
    """The mean of pre-shapes (n, m) once the minority that faces the other way is mirrored."""
    some = z[:: -(-len(z) // 100)]
    near = np.minimum(*(chord_table(some, b, free_start) for b in (some, mirrored(some, free_start))))
    mean, flip = some[np.median(near, axis=1).argmin()], np.empty(0, bool)
    for _ in range(20):
        previous, (same, flip) = flip, facing(z, mean, free_start)
        if 2 * flip.sum() > len(z) or (2 * flip.sum() == len(z) and flip[0]):
            same, flip = np.where(flip[:, None], z, mirrored(z, free_start)), ~flip
        if free_start:  # those that were not mirrored say which way is up
            same = matched_preshapes(same, common_reference(z[~flip]))
        mean = leading_shape(same, unique=False)
        if np.array_equal(flip, previous):
            break
    return mean


def align(points: Points, to: Points = None, reflect: bool = False) -> Any:
    """The shapes centred, at unit size, and rotated onto `to`: by default their mean.

    With `reflect=True` a shape is mirrored where that fits better. Free-start outlines are renumbered too.
    """
    whole = as_complex(points, values=False)
    z, free = split_size(whole, points)[0].reshape(-1, whole.shape[-1]), has_free_start(points, to)
    target = None if to is None else preshapes(as_single(to, "to", m=z.shape[1]))
    if options.flag("reflect", reflect):
        target = majority_shape(z, free) if target is None else target
        z = facing(z, target, free)[0]
    if free:
        z = matched_preshapes(z, target)
    z *= phase(np.vecdot(z, leading_shape(z) if target is None else target))[:, None]
    return like(points, z.reshape(whole.shape), images=None)


def from_squared_chord(squared: np.ndarray, metric: str) -> np.ndarray:
    """Turn squared chords into distances in the units of `metric`, in place."""
    if metric == "full":
        squared *= 1 - squared / 4
    np.sqrt(squared, out=squared)
    if metric == "riemannian":
        np.arcsin(squared / 2, out=squared)
        squared *= 2
    return squared


@kernel
def _chords(a: np.ndarray, b: np.ndarray, rows_a: np.ndarray, rows_b: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = squared_chord(a[rows_a[i]], b[rows_b[i]])


def _squared_chords(a: np.ndarray, b: np.ndarray, weights: np.ndarray | None, free_start: bool) -> np.ndarray:
    """Between pre-shapes that broadcast. `weights` are for free starts only, and follow the points of a."""
    batch, m = np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), a.shape[-1]
    options.require_memory(32 * math.prod(batch), "these distances")
    rows_a, rows_b = (
        np.broadcast_to(np.arange(z.size // m).reshape(z.shape[:-1]), batch).flatten() for z in (a, b)
    )
    a, b, out = (
        np.ascontiguousarray(a).reshape(-1, m),
        np.ascontiguousarray(b).reshape(-1, m),
        np.empty(len(rows_a)),
    )

    def fixed(s: slice) -> None:
        _chords(a, b, rows_a[s], rows_b[s], out[s])

    def free(s: slice) -> None:
        out[s] = starts.match(a[rows_a[s]], b[rows_b[s]])[0]

    def weighted(s: slice) -> None:
        u, v = a[rows_a[s]], b[rows_b[s]]
        v = match_starts(v, u, clearly=np.inf).apply(v)
        out[s] = _squared_chords(preshapes(u, weights), preshapes(v, weights), None, False)

    if free_start and weights is None:
        a, b = starts.spectra(a)[0], starts.spectra(b)[0]
    in_pieces(fixed if not free_start else free if weights is None else weighted, len(out), 2**18 // m)
    return out.reshape(batch)


def _operands(a: Points, b: Points, metric: str, weights: Any, free_start: bool | None) -> tuple:
    """Both arguments as pre-shapes, the weights that are still to be applied, and whether starts are free."""
    options.choice("metric", metric, METRICS)
    free = has_free_start(a, b) if free_start is None else options.flag("free_start", free_start)
    z = as_complex(a, values=False)
    weights = options.point_weights(weights, z.shape[-1])
    now, later = (None, weights) if free else (weights, None)
    u = split_size(z, a, now)[0]
    return u, u if b is a else preshapes(b, now, m=z.shape[-1]), later, free


def _require_pairs(u: np.ndarray, v: np.ndarray) -> None:
    if any(i != j and 1 not in (i, j) for i, j in zip(u.shape[::-1], v.shape[::-1])):
        raise ValueError(
            f"samples of {u.shape[:-1]} and {v.shape[:-1]} shapes do not pair up, one to one or one to all"
        )


def distance(
    a: Points,
    b: Points,
    metric: str = "full",
    weights: Any = None,
    reflect: bool = False,
    *,
    free_start: bool | None = None,
) -> Any:
    """The Procrustes distance between shapes, broadcast over any batch axes.

    Args:
        metric: with ρ the angle between the shapes, "full" is sin ρ, "partial" 2 sin(ρ/2), "riemannian" ρ.
        weights: one for each point. The distance is then that of w · (z − c), where c is the centroid
            weighted by w².
        reflect: whether a mirror image counts as the same shape.
        free_start: whether to minimise over the start and direction of closed outlines; by default as the
            `Shapes` say. With weights, b is first renumbered to fit the whole of a.

    >>> round(float(distance([(0, 0), (1, 0), (0, 1)], [(5, 5), (5, 7), (3, 5)])), 9)
    0.0
    """
    u, v, weights, free = _operands(a, b, metric, weights, free_start)
    _require_pairs(u, v)
    squared = _squared_chords(u, v, weights, free)
    if options.flag("reflect", reflect):
        np.minimum(squared, _squared_chords(u, mirrored(v, free), weights, free), out=squared)
    return from_squared_chord(squared, metric)[()]


@kernel
def _chords_from_products(products: np.ndarray, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(a)):
        line, target, near = products[i], out[i], 0
        for j in range(len(b)):
            target[j] = 2 - 2 * math.sqrt(square(line[j]))
            near += target[j] < NEAR
        for j in range(len(b) if near else 0):
            if target[j] < NEAR:
                target[j] = squared_chord(a[i], b[j])


def chord_table(
    a: np.ndarray, b: np.ndarray, free_start: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """Squared chords between each of the pre-shapes a and each of b."""
    if free_start:
        return _squared_chords(a[:, None], b, weights, True)
    out = np.empty((len(a), len(b)))
    _chords_from_products(a.conj() @ b.T, a, b, out)
    return out


def pairwise_distances(
    a: Points,
    b: Points = None,
    metric: str = "full",
    weights: Any = None,
    reflect: bool = False,
    *,
    free_start: bool | None = None,
) -> np.ndarray:
    """The distance from each shape of a to each of b (by default a), with the options of `distance`."""
    u, v, weights, free = _operands(a, a if b is None else b, metric, weights, free_start)
    batch, symmetric = u.shape[:-1] + v.shape[:-1], u is v and weights is None
    options.require_memory(8 * math.prod(batch), f"a table of {math.prod(batch):,} distances")
    u, v = u.reshape(-1, u.shape[-1]), v.reshape(-1, v.shape[-1])
    variants = [v, mirrored(v, free)] if options.flag("reflect", reflect) else [v]
    out, side = np.empty((len(u), len(v))), 384
    width = side if symmetric else side**2 // min(side, len(u))
    for i in range(0, len(u), side):
        for j in range(i if symmetric else 0, len(v), width):
            rows, columns = slice(i, i + side), slice(j, j + width)
            tile, *others = (chord_table(u[rows], w[columns], free, weights) for w in variants)
            tile = from_squared_chord(np.minimum(tile, *others) if others else tile, metric)
            if symmetric and i == j:
                tile = np.minimum(tile, tile.T)
                np.fill_diagonal(tile, 0)
            elif symmetric:
                out[columns, rows] = tile.T
            out[rows, columns] = tile
    return out.reshape(batch)[()]


def geodesic(a: Points, b: Points, t: Any) -> np.ndarray:
    """The shapes a fraction t of the way from a to b along the shortest path, at unit size and lying like a.

    The axes of t come first in the result. A value of t outside [0, 1] goes on past the ends.
    """
    u = preshapes(a)
    _require_pairs(u, v := preshapes(b, m=u.shape[-1]))
    u, v = np.broadcast_arrays(u, v)
    t = options.numbers("t", t)
    options.require_memory(64 * t.size * u.size, "this geodesic")
    if has_free_start(a, b):
        rows = v.reshape(-1, v.shape[-1])
        v = match_starts(rows, u.reshape(rows.shape), clearly=np.inf).apply(rows).reshape(v.shape)
    v, t = turned_onto(v, u), t.reshape(t.shape + (1,) * u.ndim)
    angle = 2 * np.arcsin(np.linalg.norm(v - u, axis=-1, keepdims=True) / 2) / np.pi
    return as_points(((1 - t) * np.sinc((1 - t) * angle) * u + t * np.sinc(t * angle) * v) / np.sinc(angle))


def superimpose(points: Points, onto: Points, weights: Any = None) -> np.ndarray:
    """Shapes moved, turned and scaled to the position and size of the one shape `onto`, for drawing over it.

    With weights, it is the heavy points that are made to agree.
    """
    target, z = as_single(onto, "onto"), as_complex(points)
    w = options.point_weights(weights, len(target))
    (u, size), (v, target_size) = (
        split_size(as_complex(points, m=len(target)), points, w),
        split_size(target, onto, w),
    )
    shares = np.full(len(target), 1 / len(target)) if w is None else w**2 / (w @ w)
    pose = phase(np.vecdot(u, v)) * target_size / size
    return as_points((z - (z @ shares)[..., None]) * pose[..., None] + target @ shares)


def triangle_sphere(triangles: Points) -> np.ndarray:
    """Where triangles lie on Kendall's sphere of radius ½, (…, 3).

    The anticlockwise equilateral triangle is the north pole, and flat triangles are the equator.
    """
    z = preshapes(triangles, m=3)
    _, up, down = np.moveaxis(np.fft.fft(z, norm="ortho"), -1, 0)
    around = up.conj() * down
    return np.stack([around.real, around.imag, (abs(up) ** 2 - abs(down) ** 2) / 2], axis=-1)
