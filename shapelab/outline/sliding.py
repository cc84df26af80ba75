"""Sliding points along their own curves until they correspond: chapter 7, "Sliding".

A curve shows where a point lies across it, and says nothing of where it lies along it. So let the displacements from
the template be a smooth random warp. Fit that warp to what the curves do show, and move each point along its curve to
where the warp puts it.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._utils import checks
from .._utils.points import Points, as_sample, as_single, batch_axes, has_free_start
from .._utils.threads import PIECE, in_pieces, one_blas_thread
from ..kendall.fourier import Matching, backwards
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import phase, preshape
from ..kendall.starts import reference_of, some_rows, template
from ..shapes import Shapes, like

# The warp is a Gaussian process in the plane. Lengths are in radii of the template. Chosen by trial, on real outlines.
# Each width has its spread: broad changes of shape are larger than local ones.
WARPS = {1.0: 0.1, 0.5: 0.04, 0.25: 0.015}
ROUGHNESS = 0.02  # the spread of a point across its curve that is the outline's own detail, and not the warp
USUAL_POINTS = 64  # with more, each counts for less, since neighbours then share their errors
KNOTS = 128  # points that are enough to find the warp's modes from
FAINT = 0.1  # of the detail's variance: a mode with less would hardly be fitted, and is left out
STRIDE = 0.7  # of each move: the curves are not straight, and a whole move can overshoot; by trial
CHORD = 2  # in mean gaps between points: how far to each side a tangent looks; by trial
STEPS = 8  # of measuring and moving; more would move no point by a noticeable amount
MEANS = 2  # rounds of sliding to the mean and taking the mean again
# A gap stays between these multiples of the template's, so that points keep their order and skip no part.
LEAST_GAP, MOST_GAP = 0.1, 2
LOST = 0.06  # in radii: a tip that is cut back by more gets a point. A right angle among 64 points is not


class Tracks:
    """The paths (n, k) that points may slide along, as functions of the fraction of their length."""

    def __init__(self, paths: np.ndarray, closed: bool) -> None:
        self.paths, self.closed = np.hstack([paths, paths[:, :1]]) if closed else paths, closed
        self.size = paths.shape[1]
        steps = np.abs(np.diff(self.paths, prepend=self.paths[:, :1]))
        self.lengths = np.maximum(steps.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        self.fractions = steps.cumsum(axis=1) / self.lengths
        self.inner = slice(None) if closed else slice(1, -1)  # the ends of an open track stay

    def at(self, fractions: np.ndarray) -> np.ndarray:
        """The positions (n, p) that far along."""
        apart = 2 * np.arange(len(self.paths))[:, None]  # so that one call interpolates in every path
        wanted = fractions % 1 if self.closed else fractions.clip(0, 1)
        return np.interp(wanted + apart, (self.fractions + apart).ravel(), self.paths.ravel())

    def lost(self, fractions: np.ndarray) -> np.ndarray:
        """How far (n, k) each corner of the paths is from the side that passes it, for points at these fractions."""
        first, apart = fractions[:, :1], 2 * np.arange(len(self.paths))[:, None]
        stops = np.hstack([fractions - first, np.ones_like(first)])
        corners = (self.fractions - first) % 1 if self.closed else self.fractions
        side = np.searchsorted((stops + apart).ravel(), corners + apart, "right") - 1
        ends = self.at(stops + first).ravel()
        start, step = ends[side], ends.take(side + 1, mode="clip") - ends[side]
        along = ((self.paths - start) * np.sign(step).conj()).real.clip(0, np.abs(step))
        return np.abs(self.paths - start - along * np.sign(step))[:, : self.size]


def _never_falling(values: np.ndarray) -> np.ndarray:
    """Rows that never fall, with the least change in the worst place."""
    raised = np.maximum.accumulate(values, axis=1)
    lowered = np.minimum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
    return (raised + lowered) / 2


def within_bounds(fractions: np.ndarray, usual: np.ndarray, closed: bool) -> np.ndarray:
    """Fractions (n, p) whose gaps are held to those of the template's, `usual` (p,). An open arc's ends stay."""
    if closed:  # go round three times, so that the middle lap has no ends
        laps = [np.concatenate([each - 1, each, each + 1], axis=-1) for each in (fractions, usual)]
        fractions, usual = laps
    else:
        earliest = np.maximum(LEAST_GAP * usual, 1 - MOST_GAP * (1 - usual))
        latest = np.minimum(MOST_GAP * usual, 1 - LEAST_GAP * (1 - usual))
        fractions = fractions.clip(earliest, latest)
    fractions = LEAST_GAP * usual + _never_falling(fractions - LEAST_GAP * usual)
    fractions = MOST_GAP * usual - _never_falling(MOST_GAP * usual - fractions)
    return np.hsplit(fractions, 3)[1] if closed else fractions


def through_tips(track: Tracks, fractions: np.ndarray, pins: np.ndarray, tolerance: float) -> np.ndarray:
    """One shape's fractions (p,), with the nearest points moved onto the `pins` among its track's corners.

    While some corner is further from the result than the tolerance, the furthest becomes a pin too.
    """
    free = np.arange(len(fractions))[track.inner]
    pins = pins.copy()
    for _ in free:
        moves = track.fractions[0, np.flatnonzero(pins), None] - fractions[free]
        moves -= moves.round() if track.closed else 0  # the shorter way round
        pin, nearest = linear_sum_assignment(moves**2)
        moved = fractions.copy()
        moved[free[nearest]] += moves[pin, nearest]
        off = track.lost(moved[None])[0]
        if off.max() <= tolerance:
            break
        pins[off.argmax()] = True
    return moved


class Run:
    """Some `points` of n shapes, each at a fraction of its track. `usual` are the template's fractions."""

    def __init__(
        self, points: np.ndarray, tracks: Tracks, usual: np.ndarray, fractions: np.ndarray, pins: np.ndarray
    ) -> None:
        self.points, self.sliding, self.tracks = points, points[tracks.inner], tracks
        self.usual, self.fractions, self.pins = usual, fractions, pins

    def advance(self, moves: np.ndarray) -> None:
        """Move each point that far along."""
        moved = self.fractions + moves / self.tracks.lengths
        self.fractions = within_bounds(moved, self.usual, self.tracks.closed)

    def positions(self, further: float = 0) -> np.ndarray:
        """Of the sliding points."""
        return self.tracks.at(self.fractions[:, self.tracks.inner] + further)

    def tangents(self) -> np.ndarray:
        """The direction of a chord about each sliding point. The track's own would turn at every small kink."""
        half = CHORD / len(self.points)
        return np.sign(self.positions(half) - self.positions(-half))

    def keep_tips(self, tolerances: np.ndarray) -> None:
        """Mend the shapes that have pins, or have lost more than their tolerance."""
        tracks = self.tracks
        lost = tracks.lost(self.fractions).max(axis=1)
        for i in np.flatnonzero(self.pins.any(axis=1) | (lost > tolerances)):
            track = Tracks(tracks.paths[[i], : tracks.size], tracks.closed)
            self.fractions[i] = through_tips(track, self.fractions[i], self.pins[i], tolerances[i])


def _arcs(curves: list[list[int]]) -> list[list[int]]:
    """The runs of sliding points, each with a fixed point at either end; or, if it is a loop, the same sliding one.

    A point slides if it is inside some curve, and has just two neighbours in all of them.
    """
    neighbours = defaultdict(set)
    for a, b in (link for curve in curves for link in pairwise(curve)):
        neighbours[a].add(b)
        neighbours[b].add(a)
    waiting = {j for curve in curves for j in curve[1:-1] if len(neighbours[j]) == 2}
    arcs = []
    while waiting:
        arc = [min(waiting), min(neighbours[min(waiting)])]
        for _ in ("one way", "the other"):
            while arc[-1] in waiting:
                waiting.remove(arc[-1])
                arc += neighbours[arc[-1]] - {arc[-2]}
            arc.reverse()
        arcs.append(arc)
    return arcs


def _curve_runs(z: np.ndarray, T: np.ndarray, arcs: list[list[int]], pins: np.ndarray) -> list[Run]:
    """A run for each arc, with its points where they are."""
    runs = []
    for arc in arcs:
        closed = arc[:2] == arc[-2:]
        points = np.array(arc[:-2] if closed else arc)
        tracks = Tracks(z[:, points], closed)
        usual = Tracks(T[None, points], closed).fractions[0, : len(points)]
        own_pins = pins[:, points] & np.isin(points, points[tracks.inner])
        runs.append(Run(points, tracks, usual, tracks.fractions[:, : len(points)], own_pins))
    return runs


def _evenly_spaced(Z: np.ndarray, m: int) -> np.ndarray:
    return preshape(Tracks(Z, closed=True).at(np.arange(m) / m))


def _matched_outlines(Z: np.ndarray, T: np.ndarray | None, free_start: bool) -> tuple[np.ndarray, Matching]:
    """The template, which is by default the mean; and each outline's start and direction once evenly spaced."""
    even = _evenly_spaced(Z, Z.shape[1] if T is None else len(T))
    if T is None and free_start:
        reference = reference_of(even, free_start)
        return reference.outline, reference.told().match(even)
    T = procrustes_mean(Z) if T is None else T
    reference = template(_evenly_spaced(T[None], len(T))[0], even, numbered=not free_start)
    return T, reference.told().match(even)


def _outline_run(z: np.ndarray, T: np.ndarray, matching: Matching, pins: np.ndarray) -> Run:
    """Closed outlines that go the template's way, with its number of points and its spacing."""
    shift, reverse = matching
    usual = Tracks(T[None], closed=True).fractions[0, :-1]
    start = np.where(reverse, -shift, shift)[:, None] / len(T)
    tracks = Tracks(backwards(z, reverse), closed=True)
    return Run(np.arange(len(T)), tracks, usual, usual + start, backwards(pins, reverse))


def warp_modes(T: np.ndarray) -> np.ndarray:
    """Displacements (m, modes) of a template's points, in units of the detail. A warp gives each an N(0, 1) weight."""
    m, unit = len(T), T / T.std()
    knots = slice(None, None, int(np.ceil(m / KNOTS)))
    apart = np.abs(unit[:, None] - unit[knots])
    gaussians = [spread**2 * np.exp(-0.5 * (apart / width) ** 2) for width, spread in WARPS.items()]
    kernel = np.sum(gaussians, axis=0)
    variances, vectors = np.linalg.eigh(kernel[knots])
    detail = ROUGHNESS**2 * max(m / USUAL_POINTS, 1)
    kept = variances * m / len(variances) > FAINT * detail
    # Nyström's formula: bends · bendsᵀ is the kernel among all the points.
    bends = kernel @ vectors[:, kept] / np.sqrt(variances[kept])
    modes = np.column_stack([bends, np.ones(m), unit])  # moving, turning and scaling are all but free
    return np.hstack([modes, 1j * modes]) / np.sqrt(detail)


def best_moves(z: np.ndarray, T: np.ndarray, modes: np.ndarray, tangents: np.ndarray) -> np.ndarray:
    """How far (n, m) along its tangent each point should go, if its curve were straight. A tangent of 0 fixes it."""
    pose = np.vecdot(T, z)[:, None]
    displacements = (z - z.mean(axis=1, keepdims=True)) / pose - T
    backturn = (tangents / phase(pose)).conj()
    slip = (backturn * displacements).real
    along = backturn.real[..., None] * modes.real - backturn.imag[..., None] * modes.imag
    # Ridge regression of the displacements on the modes, with the parts along the curves left out of both.
    normal = (modes.conj().T @ modes).real - along.mT @ along + np.eye(modes.shape[1])
    right = (displacements @ modes.conj()).real[..., None] - along.mT @ slip[..., None]
    warp_along = (along @ np.linalg.solve(normal, right))[..., 0]
    return np.abs(pose) * (warp_along - slip)


def _slid(z: np.ndarray, T: np.ndarray, modes: np.ndarray, runs: list[Run]) -> np.ndarray:
    """Shapes (n, m), slid to the pre-shape T. Only the fixed points of z count."""
    z, tangents, moves = z.copy(), np.zeros(z.shape, complex), np.zeros(z.shape)
    for step in range(STEPS + 1):
        for run in runs:
            run.advance(moves[:, run.points])
            z[:, run.sliding], tangents[:, run.sliding] = run.positions(), run.tangents()
        if step < STEPS:
            moves = STRIDE * best_moves(z, T, modes, tangents)
    for run in runs:
        run.keep_tips(LOST * z.std(axis=1))
        z[:, run.sliding] = run.positions()
    return z


@one_blas_thread()
def slide(shapes: Points, to: Points | None = None, *, pins: Iterable[int] = ()) -> Any:
    """Move points along their own curves until they correspond.

    If the sample has `curves`, the points inside them slide, and all others stay: ends, junctions and landmarks. Rows
    of before, slide and after, as in geomorph but counted from 0, are such curves. Otherwise the shapes must be closed
    outlines, and every point slides. Points stay on the lines through their own specimen's points, and keep their
    order. No gap grows past twice the template's, and a tip that would be cut off is given a point.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        A sample, or one shape. A bare array is taken for closed outlines, so for one shape with `curves`, pass
        `shapes[[i]]`. Screen first: a mirrored outline is slid like any other.
    to : Shapes or array_like of shape (m, 2), optional
        The template; by default the sample's mean. Samples that are slid to one template can be compared. For closed
        outlines it may have another number of points, which the result then has. Starts are matched as in `correspond`.
    pins : list of int, optional
        Points of the given shapes that the results must pass through. The nearest slid point takes each one's place. To
        fix a landmark with its number, end a curve at it.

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
    arcs = _arcs(curves or [])
    if isinstance(shapes, Shapes) and not (arcs if curves else shapes.closed):
        raise ValueError(
            "these shapes have no curves to slide along: give them `curves` of three points or more, or `closed=True`"
        )
    pinned = np.zeros(z.shape, bool)
    for pin in pins:
        if checks.count("a pin", pin, least=0) >= z.shape[1]:
            raise ValueError(f"pin {pin}: the points are numbered from 0 to {z.shape[1] - 1}")
        pinned[:, pin] = True
    Z = preshape(shapes).reshape(z.shape)
    given = None if to is None else preshape(as_single(to, "to", m=z.shape[1] if curves else None))
    if curves:
        first = procrustes_mean(Z) if given is None else given
    else:
        first, (shift, reverse) = _matched_outlines(Z, given, has_free_start(shapes, to))
    m = len(first)
    if pinned[0].sum() > m:
        raise ValueError(f"there are more pins than the template's {m} points")

    def slid(chosen: np.ndarray, T: np.ndarray) -> np.ndarray:
        result, modes = z[chosen] if curves else np.empty((len(chosen), m), complex), warp_modes(T)

        def work(piece: slice) -> None:
            rows = chosen[piece]
            if curves:
                runs = _curve_runs(z[rows], first, arcs, pinned[rows])
            else:
                runs = [_outline_run(z[rows], first, Matching(shift[rows], reverse[rows]), pinned[rows])]
            result[piece] = _slid(result[piece], T, modes, runs)

        in_pieces(work, len(chosen), 4 * PIECE // modes.size, what="sliding")
        return result

    T = first
    for _ in range(MEANS if to is None else 0):
        T = procrustes_mean(preshape(slid(some_rows(Z), T)), unique=False)
    return like(shapes, slid(np.arange(len(z)), T).reshape(*batch_axes(shapes), m), free_start=False)
