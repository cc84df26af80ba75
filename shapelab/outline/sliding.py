"""Sliding points along their own curves until they correspond: chapter 7, "Sliding".

A curve shows where a point lies across it, and says nothing of where it lies along it. So let the displacements d from
the template be a smooth Gaussian warp with covariance K, and move the points along their curves to where that warp is
most probable: where the energy d* K⁻¹ d is least.
"""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from .._utils.points import Points, as_sample, as_single, batch_axes, has_free_start
from .._utils.threads import one_blas_thread
from ..kendall.distances import distance
from ..kendall.fourier import backwards
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import phase, preshape
from ..kendall.starts import match_starts, matched_preshapes
from ..shapes import Shapes, like
from .resampling import arc_length, resample

# The warp is a Gaussian process in the plane. Lengths are in radii of the template. Chosen by trial, on real outlines.
WARPS = {
    1.0: 0.1,
    0.5: 0.04,
    0.25: 0.015,
}  # width: spread. Broad changes of shape are larger than local ones.
ROUGHNESS = 0.02  # the spread of a point across its curve that is the outline's own detail, and not the warp
POSE = 1.0  # the spread of a change of pose: so wide that it is free
# With more points than this, each counts for less, since neighbours then share their errors:
USUAL_POINTS = 64
STRIDE = 0.7  # of each move: the curves are not straight, and a whole move can overshoot; by trial
CHORD = 2  # in mean gaps between points: how far to each side a tangent looks; by trial
STEPS = 8  # of measuring and moving; more would move no point by a noticeable amount
MEANS = 3  # rounds of sliding to the mean and taking the mean again
FAR_BETTER = 1.4  # times nearer: only for that is an outline turned, or its own start given up
# Of the template's own spacing: no point comes nearer to the next, so that they keep their order:
LEAST_GAP = 0.1


class Track:
    """The path that some points may slide along, as a function of the fraction of its length."""

    def __init__(self, path: np.ndarray, closed: bool) -> None:
        self.path, self.closed = np.append(path, path[:1]) if closed else path, closed
        travelled = arc_length(self.path)
        self.length = travelled[-1]
        self.fractions = travelled / self.length if self.length else np.linspace(0, 1, len(travelled))

    def at(self, fractions: np.ndarray) -> np.ndarray:
        """The positions that far along."""
        return np.interp(fractions % 1 if self.closed else fractions, self.fractions, self.path)


def with_gaps_opened(fractions: np.ndarray, usual: np.ndarray, closed: bool) -> np.ndarray:
    """Fractions, with any gap that is too small opened. `usual` are the template's gaps. An open arc's ends stay."""
    gaps = np.diff(fractions, append=fractions[0] + 1) if closed else np.diff(fractions)
    gaps = np.maximum(gaps, LEAST_GAP * usual)
    opened = np.append(0, np.cumsum(gaps) / gaps.sum())
    return opened[:-1] + np.mean(fractions - opened[:-1]) if closed else opened


class Run:
    """Some points of one shape on their track. On an open track, the first and last stay at its ends."""

    def __init__(self, points: np.ndarray, track: Track, fractions: np.ndarray, usual: np.ndarray) -> None:
        self.points, self.track, self.fractions, self.usual = points, track, fractions, usual
        self.inner = slice(None) if track.closed else slice(1, -1)
        self.sliding = points[self.inner]

    def advance(self, moves: np.ndarray) -> None:
        """Move each point that far along."""
        moved = self.fractions + moves / (self.track.length or 1)
        self.fractions = with_gaps_opened(moved, self.usual, self.track.closed)

    def positions(self) -> np.ndarray:
        """Of the sliding points."""
        return self.track.at(self.fractions[self.inner])

    def tangents(self) -> np.ndarray:
        """The direction of a chord about each sliding point. The track's own would turn at every small kink."""
        half = CHORD * self.usual.mean()
        here = self.fractions[self.inner]
        return np.sign(self.track.at(here + half) - self.track.at(here - half))


def _arcs(curves: list[list[int]]) -> list[np.ndarray]:
    """The runs of sliding points, each with a fixed point at either end. A point that two curves share is fixed."""
    uses = Counter(j for curve in curves for j in curve)
    arcs = []
    for curve in curves:
        stops = [k for k, j in enumerate(curve) if uses[j] > 1 or k in (0, len(curve) - 1)]
        arcs += [np.array(curve[first : last + 1]) for first, last in pairwise(stops) if last - first > 1]
    return arcs


def warp_precision(T: np.ndarray) -> np.ndarray:
    """K⁻¹, (m, m), for complex displacements of a template's points."""
    m, unit = len(T), T / T.std()
    apart = np.abs(unit[:, None] - unit)
    warps = sum(spread**2 * np.exp(-0.5 * (apart / width) ** 2) for width, spread in WARPS.items())
    poses = POSE**2 * (1 + np.outer(unit, unit.conj()))
    detail = ROUGHNESS**2 * max(m / USUAL_POINTS, 1) * np.eye(m)
    return np.linalg.inv(warps + poses + detail)


def best_moves(z: np.ndarray, T: np.ndarray, precision: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """How far (m,) along its tangent each point of a shape should go, if its curve were straight. 0 fixes a point."""
    pose = np.vdot(T, z)
    displacements = (z - z.mean()) / pose - T
    directions = tangents / phase(pose)
    slope = (directions.conj() * (precision @ displacements)).real
    curvature = (directions.conj()[:, None] * precision * directions).real + np.diag(tangents == 0)
    return -abs(pose) * np.linalg.solve(curvature, slope)


def _slid(z: np.ndarray, T: np.ndarray, precision: np.ndarray, runs: list[Run]) -> np.ndarray:
    """One shape (m,), slid to the pre-shape T."""
    z, tangents, moves = z.copy(), np.zeros(len(T), complex), np.zeros(len(T))
    for step in range(STEPS + 1):
        for run in runs:
            run.advance(moves[run.points])
            z[run.sliding], tangents[run.sliding] = run.positions(), run.tangents()
        if step < STEPS:
            moves = STRIDE * best_moves(z, T, precision, tangents)
    return z


def _curve_runs(z: np.ndarray, T: np.ndarray, curves: list[list[int]]) -> list[list[Run]]:
    """For each shape, its open arcs, with their points where they are."""
    runs: list[list[Run]] = [[] for _ in z]
    for arc in _arcs(curves):
        usual = np.diff(Track(T[arc], closed=False).fractions)
        for one, its_runs in zip(z, runs):
            track = Track(one[arc], closed=False)
            its_runs.append(Run(arc, track, track.fractions, usual))
    return runs


def _outline_runs(z: np.ndarray, T: np.ndarray, free_start: bool) -> list[list[Run]]:
    """For each closed outline, one run that goes the template's way, with as many points as the template."""
    m, own = len(T), Track(T, closed=True).fractions
    even, target = preshape(resample(z, m)), preshape(resample(T, m))
    shift, reverse = match_starts(even, target, clearly=1 / FAR_BETTER**2)
    # A nearly symmetric shape must not lose its numbering for a slightly better fit.
    renumbered = free_start | (distance(even, target, free_start=True) < distance(even, target) / FAR_BETTER)
    runs = []
    for one, start, back, anew in zip(z, np.where(reverse, -shift, shift) / m, reverse, renumbered):
        track = Track(backwards(one) if back and anew else one, closed=True)
        numbered = track.fractions[:-1] if len(one) == m else own[:-1]
        runs.append([Run(np.arange(m), track, own[:-1] + start if anew else numbered, np.diff(own))])
    return runs


@one_blas_thread()
def slide(shapes: Points, to: Points | None = None) -> Any:
    """Move points along their own curves until they correspond.

    If the sample has `curves`, the points inside each curve slide, and all others stay: the curves' ends, points that
    two curves share, and landmarks. Otherwise the shapes must be closed outlines, and every point slides. A slid
    point stays on the lines through its own specimen's points, and points keep their order.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        A sample, or one shape. A bare array is taken for closed outlines.
    to : Shapes or array_like of shape (m, 2), optional
        The template; by default the sample's mean. Each result then depends on the template and its own specimen
        alone, so samples that are slid to one template can be compared. For closed outlines it may have another
        number of points, which the result then has.

    Returns
    -------
    Shapes or ndarray of shape (n, m, 2)
        Each in its own position and units, with fixed starts.

    Notes
    -----
    Chapter 7, "Sliding".

    Examples
    --------
    >>> arch = [(0, 0), (1, 1), (2, 1), (3, 1), (4, 0)]
    >>> crowded = Shapes([(0, 0), (1, 1), (1.2, 1), (3, 1), (4, 0)], curves=[[1, 2, 3]])
    >>> slide(crowded, to=arch)[0][2].round(2).tolist()
    [2.0, 1.0]
    """
    z, curves = as_sample(shapes), shapes.curves if isinstance(shapes, Shapes) else None
    if isinstance(shapes, Shapes) and not (curves or shapes.closed):
        raise ValueError("these shapes have no curves to slide along: give them `curves`, or `closed=True`")
    if to is None:
        T = procrustes_mean(matched_preshapes(shapes))
    else:
        T = preshape(as_single(to, "to", m=z.shape[1] if curves else None))
    preshape(shapes)  # names a collapsed specimen
    if curves:
        runs = _curve_runs(z, T, curves)
    else:
        runs, z = _outline_runs(z, T, has_free_start(shapes, to)), np.empty((len(z), len(T)), complex)
    for again in range(MEANS if to is None else 1):
        T = procrustes_mean(preshape(z), unique=False) if again else T
        precision = warp_precision(T)
        z = np.array([_slid(one, T, precision, its_runs) for one, its_runs in zip(z, runs)])
    return like(shapes, z.reshape(*batch_axes(shapes), -1).copy(), free_start=False)
