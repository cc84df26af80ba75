"""Looking for the faults of digitising before they reach an analysis."""

import numpy as np
import pandas as pd

from ..index import ShapeIndex
from ..kendall import distance, preshape
from ..kendall.majority import CLEARLY_NEARER, both_distances, laid_on, majority_mean, mirrored
from ..kendall.starts import match_starts
from ..shapes import Points, Shapes, as_sample
from ..threads import one_blas_thread


def _outliers(distances: np.ndarray) -> np.ndarray:
    middle = np.median(distances)
    spread = 1.4826 * np.median(np.abs(distances - middle))
    return (distances > max(middle + 5 * spread, 2 * middle, 1e-9)) & (len(distances) >= 5)


def _originals(z: np.ndarray, free_start: bool, tolerance: float) -> np.ndarray:
    """For each shape, the first one that it repeats, which may be itself."""
    hits = ShapeIndex(free_start=free_start).fit(z).query(z, k=min(len(z), 4))
    first = np.where(hits.distances <= tolerance, hits.indices, np.arange(len(z))[:, None]).min(axis=1)
    while (first[first] != first).any():
        first = first[first]
    return first


def _swaps(z: np.ndarray, mean: np.ndarray, variances: np.ndarray) -> tuple[tuple[int, int], ...]:
    """The pairs of one shape's points that are out of place, and in place once exchanged."""
    at, pairs = np.flatnonzero(~np.isnan(z)), list[tuple[int, int]]()
    z, mean, variances = z[at], mean[at], variances[at]
    target = preshape(mean)
    for _ in range(min(5, len(z) - 3)):
        unit = preshape(z)
        fits = np.vdot(unit, target) - (unit[:, None] - unit).conj() * (target[:, None] - target)
        i, j = divmod(int(np.abs(fits).argmax()), len(z))
        changed = z.copy()
        changed[[i, j]] = z[[j, i]]
        before, after = (
            np.abs(laid_on(v[None], mean).points[0] - mean)[[i, j]] ** 2 / variances[[i, j]]
            for v in (z, changed)
        )
        if before.sum() < max(16, 4 * after.sum()) or before.min() < 4:
            break
        z, pairs = changed, [*pairs, (int(at[min(i, j)]), int(at[max(i, j)]))]
    return tuple(sorted(pairs))


@one_blas_thread()
def screen(shapes: Points) -> pd.DataFrame:
    """Look for the faults of digitising. Nothing is changed.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        The sample. Points may be missing.

    Returns
    -------
    DataFrame
        A row for each specimen, with its `id` and the columns below.

    Notes
    -----
    Chapter 8, "Screen".

    - `incomplete`: it has `missing` points. With fewer than 3 left, nothing else is judged.
    - `mirrored`: its mirror image is clearly nearer the majority.
    - `outlier`: its `distance` from the mean, once unmirrored, is far beyond the others'.
    - `duplicate`: it repeats the shape of an earlier specimen, `duplicate_of`.
    - `swapped`: the pairs of landmarks, counted from 0, that look exchanged.
    - `ambiguous`: a free-start outline that fits better when turned, but not clearly better.

    Examples
    --------
    >>> from shapelab.datasets import mosquito_wings
    >>> wings = mosquito_wings()
    >>> wings.points[5, :, 0] *= -1
    >>> screen(wings).query("mirrored")["id"].tolist()
    ['wing5']
    """
    sample = shapes if isinstance(shapes, Shapes) else Shapes(shapes)
    z, free, n = as_sample(sample, missing=True), sample.free_start, len(sample)
    missing = np.isnan(z).sum(axis=1)
    flags = dict.fromkeys(["mirrored", "outlier", "duplicate", "ambiguous"], False)
    report = pd.DataFrame({"id": sample.ids, "incomplete": missing > 0} | flags)
    report = report.assign(swapped=[()] * n, missing=missing, distance=np.nan, duplicate_of=None)
    spread = np.nan_to_num(z - z[np.arange(n), (~np.isnan(z)).argmax(axis=1), None]).any(axis=1)
    report["outlier"] = ~spread & (missing <= z.shape[1] - 3)  # collapsed onto one point
    rows = np.flatnonzero(spread & (missing <= (0 if free else z.shape[1] - 3)))
    if not len(rows):
        return report
    z = z[rows][:, ~np.isnan(z[rows]).all(axis=0)]
    kept = np.flatnonzero(~np.isnan(sample.points[rows, :, 0]).all(axis=0))
    z = preshape(sample[rows]) if free else z
    mean = majority_mean(z, free)
    near, far = both_distances(z, mean, free)
    typical = np.median(np.minimum(near, far))
    # A nearly symmetric mean cannot tell left from right.
    flip = (far < CLEARLY_NEARER * near) & (
        distance(mean, mean.conj(), free_start=free) > 1.8 * typical + 1e-9
    )
    upright, distances = np.where(flip[:, None], mirrored(z, free), z), np.where(flip, far, near)
    report.loc[rows, "mirrored"], report.loc[rows, "distance"] = flip, distances
    report.loc[rows, "outlier"] = _outliers(distances)

    laid = z if free else laid_on(upright, mean).points
    filled = np.where(np.isnan(laid), mean, laid)
    first = _originals(
        np.where((flip & (not free))[:, None], filled.conj(), filled), free, max(1e-3 * typical, 1e-9)
    )
    repeats = first != np.arange(len(z))
    report.loc[rows, "duplicate"] = repeats
    report.loc[rows[repeats], "duplicate_of"] = sample.ids[rows[first[repeats]]]
    if free:
        report.loc[rows, "ambiguous"] = match_starts(upright, mean).ambiguous
    elif len(z) >= 3:
        squares = np.abs(laid - mean) ** 2
        variances = np.nanmedian(squares, axis=0) / np.log(2)
        variances = np.maximum(variances, 0.25 * variances.mean() + 1e-20)
        swapped: list[tuple] = [()] * n
        for i in np.flatnonzero(np.nanmax(squares / variances, axis=1) > 4):
            swapped[rows[i]] = tuple(
                (int(kept[a]), int(kept[b])) for a, b in _swaps(upright[i], mean, variances)
            )
        report["swapped"] = swapped
    return report
