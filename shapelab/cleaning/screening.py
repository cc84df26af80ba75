"""Looking for the faults of digitising before they reach an analysis."""

from typing import Any

import numpy as np
import pandas as pd

from .._utils.points import Points, as_sample
from .._utils.threads import one_blas_thread, with_progress
from ..kendall import distance, preshape
from ..kendall.alignment import CLEARLY_NEARER, both_distances, laid_on, majority_mean, mirrored
from ..kendall.fourier import match_starts
from ..kendall.starts import template
from ..shapes import Shapes
from ..units import near_copies
from .misplaced import BOTH_OUT, EACH_OUT, Change, disorder, strays

ROUNDING = 1e-9  # a distance this small is none
LEAST_SAMPLE = 5  # specimens; fewer do not show what is usual
MAD_TO_SD = 1.4826  # for a Gaussian
OUTLIER_SDS, OUTLIER_MEDIANS = 5, 3  # an outlier's distance is beyond both; real distances have a long tail
# Usual distances between the mean and its mirror image: no specimen then crosses over by chance.
ASYMMETRIC = 1.8
LEAST_VARIANCE = 0.25  # of the points' mean variance: no point is trusted to vary less


def _outliers(distances: np.ndarray) -> np.ndarray:
    middle = np.median(distances)
    spread = MAD_TO_SD * np.median(np.abs(distances - middle))
    limit = max(middle + OUTLIER_SDS * spread, OUTLIER_MEDIANS * middle, ROUNDING)
    return (distances > limit) & (len(distances) >= LEAST_SAMPLE)


def _mirrored(plain: np.ndarray, mirror: np.ndarray, asymmetry: float) -> np.ndarray:
    """Which are clearly nearer the mean when mirrored, if the sample has a side: if most clearly face one way."""
    wrong, right = mirror < CLEARLY_NEARER * plain, plain < CLEARLY_NEARER * mirror
    asymmetric = asymmetry > ASYMMETRIC * np.median(np.minimum(plain, mirror)) + ROUNDING
    return wrong & (asymmetric or right.mean() > 0.5)


def _traced_runs(sample: Shapes, kept: np.ndarray) -> list[Change]:
    """The reversal of each curve whose points are numbered in a row, and of a whole outline."""
    m, runs = sample.shape[1], [curve for curve in sample.curves or [] if (np.diff(curve) == 1).all()]
    ends = [(run[0], run[-1]) for run in runs] + ([(0, m - 1), (1, m - 1)] if sample.closed else [])
    place = {int(point): j for j, point in enumerate(kept)}
    return [Change(place[a], place[b], whole_run=True) for a, b in ends if a in place and b in place]


def _reordered(z: np.ndarray, mean: np.ndarray, runs: list[Change]) -> tuple[list[list[Change]], np.ndarray]:
    """For each shape, the changes that put its points in order; and the shapes with those made."""
    squares = np.abs(laid_on(z, mean).points - mean) ** 2
    variances = np.nanmedian(squares, axis=0) / np.log(2)  # the median of an exponential
    variances = np.maximum(variances, LEAST_VARIANCE * variances.mean() + ROUNDING**2)
    second, first = np.partition(np.nan_to_num(squares / variances), -2, axis=1)[:, -2:].T
    changes: list[list[Change]] = [[] for _ in z]
    ordered = z.copy()
    suspects = np.flatnonzero((second > EACH_OUT) & (first + second > BOTH_OUT) & (len(z) >= 3))
    for i in with_progress(suspects, "screening"):
        changes[i], ordered[i] = disorder(z[i], mean, variances, runs)
    return changes, ordered


def _listed(pairs: list[tuple[int, int]]) -> tuple:
    """Pairs in the order of their points or, if they share a point, in the order in which they must be exchanged."""
    return tuple(sorted(pairs) if len({*sum(pairs, ())}) == 2 * len(pairs) else pairs)


def _whole_steps(Z: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The order (n, m) of each outline's points that fits the mean. A start between points would smear a stray one."""
    m, (shift, reverse) = len(mean), match_starts(Z, mean)
    return (shift.round().astype(int)[:, None] + np.where(reverse, -1, 1)[:, None] * np.arange(m)) % m


def _outline_findings(Z: np.ndarray, mean: np.ndarray, flip: np.ndarray) -> dict[str, Any]:
    """For pre-shapes with free starts, of which those in `flip` are mirror images."""
    upright = np.where(flip[:, None], mirrored(Z, True), Z)
    facing = np.where(flip[:, None], Z.conj(), Z)
    order = _whole_steps(facing, mean)
    return {
        "ambiguous": template(mean, upright).undecided(upright),
        "misplaced": _misplaced(np.take_along_axis(facing, order, axis=1), mean, order),
    }


def _landmark_findings(z: np.ndarray, mean: np.ndarray, sample: Shapes, kept: np.ndarray) -> dict[str, Any]:
    """For shapes that face one way, and have only the points `kept` of the sample."""
    changes, ordered = _reordered(z, mean, _traced_runs(sample, kept))
    found = {"misplaced": _misplaced(ordered, mean, np.broadcast_to(kept, z.shape))}
    for name, whole_run in {"swapped": False, "reversed": True}.items():
        pairs = [[(c.first, c.last) for c in own if c.whole_run == whole_run] for own in changes]
        found[name] = [_listed([(int(kept[a]), int(kept[b])) for a, b in own]) for own in pairs]
    return found


def _misplaced(z: np.ndarray, mean: np.ndarray, numbers: np.ndarray) -> list[tuple]:
    """The stray points of each shape, by the `numbers` (n, m) that they have in the sample."""
    found = strays(z, mean) if len(z) >= LEAST_SAMPLE else np.zeros(z.shape, bool)
    return [tuple(sorted(own[row].tolist())) for own, row in zip(numbers, found)]


def _findings(sample: Shapes) -> dict[str, Any]:
    """The columns of the report, for specimens that all have a shape."""
    z, free_start = as_sample(sample, missing=True), sample.free_start
    kept = np.flatnonzero(~np.isnan(z).all(axis=0))
    z = preshape(sample) if free_start else z[:, kept]
    mean = majority_mean(z, free_start)
    plain, mirror = both_distances(z, mean, free_start)
    flip = _mirrored(plain, mirror, distance(mean, mean.conj(), free_start=free_start))
    distances = np.where(flip, mirror, plain)

    if free_start:
        found = _outline_findings(z, mean, flip)
        whole = match_starts(z, mean).apply(z)
    else:
        upright = np.where(flip[:, None], z.conj(), z)
        found = _landmark_findings(upright, mean, sample, kept)
        filled = np.where(np.isnan(z), mean, laid_on(upright, mean).points)
        whole = np.where(flip[:, None], filled.conj(), filled)

    cluster = near_copies(preshape(whole))
    first = np.unique(cluster, return_index=True)[1][cluster]
    found["duplicate"] = first != np.arange(len(z))
    found["duplicate_of"] = np.where(found["duplicate"], sample.ids[first], np.array(None))
    return found | {"mirrored": flip, "distance": distances, "outlier": _outliers(distances)}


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
    - `duplicate`: it is a near copy of an earlier specimen, `duplicate_of`. Either it is the same but for rounding,
      or most of the sample falls into tight clusters of two to five, as if each specimen was digitised again.
    - `swapped`: the pairs of landmarks, counted from 0, that look exchanged.
    - `reversed`: the first and last points of each curve, or other run of points, that looks traced backwards.
    - `misplaced`: the points that lie far from their places, although their neighbours do not.
    - `ambiguous`: a free-start outline that fits the mean about as well when turned, so that pose decides its start.

    Examples
    --------
    >>> from shapelab.datasets import mosquito_wings
    >>> wings = mosquito_wings()
    >>> wings.points[5, :, 0] *= -1
    >>> screen(wings).query("mirrored")["id"].tolist()
    ['wing5']
    """
    sample = shapes if isinstance(shapes, Shapes) else Shapes(shapes)
    z, n = as_sample(sample, missing=True), len(sample)
    missing = np.isnan(z).sum(axis=1)
    enough = missing <= z.shape[1] - 3
    first_point = z[np.arange(n), (~np.isnan(z)).argmax(axis=1), None]
    collapsed = ~np.nan_to_num(z - first_point).any(axis=1)
    report: dict[str, Any] = {
        "id": sample.ids,
        "incomplete": missing > 0,
        "mirrored": np.zeros(n, bool),
        "outlier": collapsed & enough,
        "duplicate": np.zeros(n, bool),
        "ambiguous": np.zeros(n, bool),
        **{name: [()] * n for name in ("swapped", "reversed", "misplaced")},
        "missing": missing,
        "distance": np.full(n, np.nan),
        "duplicate_of": np.full(n, None),
    }
    rows = np.flatnonzero(~collapsed & (missing == 0 if sample.free_start else enough))
    for name, values in (_findings(sample[rows]) if len(rows) else {}).items():
        for row, value in zip(rows, values):
            report[name][row] = value
    return pd.DataFrame(report)
