"""Outlines with no natural first point: the start and direction that fit one to another."""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from .._utils.points import Points, has_free_start, require_count, require_sample
from .._utils.threads import PIECE, in_pieces
from .fourier import backwards, highest_peak, renumber, spectrum, upright_peak
from .preshapes import preshape, turned_onto, usual_turn

CLEARLY = 0.15  # a turned outline "fits clearly better" if it leaves under this share of the squared gap
# Or if it takes this much off the squared gap: an outline that differs by 0.2 when turned is not nearly symmetric.
LARGE_GAIN = 0.2**2
SAME_START = 1 / 16  # of the way round; starts nearer than this belong to one peak of the fit
REFERENCE_SHAPES = 2000  # enough for a mean whose error is a fiftieth of the sample's spread
REFERENCE_ROUNDS = 4  # of matching and averaging; by then the mean has forgotten the outline that it began as


def best_start(a: np.ndarray, b: np.ndarray, floor: Any = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For unit spectra (n, m): the t to move b's start by, whether to reverse b then, and the fit |B*A| that gives.

    A fit below `floor` may be reported lower still.
    """
    t, opposed, fit = np.zeros(len(b)), np.zeros(len(b), bool), np.zeros(len(b))
    for reverse in (False, True):
        series = backwards(a, reverse).conj() * b
        # No start fits better than if all the terms were in phase. That rules out most reversals.
        needed = np.maximum(floor, fit)
        rows = np.flatnonzero(np.abs(series).sum(axis=1) > needed)
        if rows.size:
            place, height = highest_peak(series[rows], needed[rows])
            better = height > fit[rows]
            rows = rows[better]
            t[rows], opposed[rows], fit[rows] = place[better], reverse, height[better]
    return t, opposed, fit


class Matching(NamedTuple):
    """How each outline is renumbered to correspond to a reference."""

    shift: np.ndarray
    reverse: np.ndarray

    def apply(self, z: np.ndarray) -> np.ndarray:
        """Outlines (n, m) in the reference's numbering."""
        matched = np.empty_like(z)

        def work(rows: slice) -> None:
            matched[rows] = renumber(z[rows], self.shift[rows], self.reverse[rows])

        in_pieces(work, len(z), PIECE // z.shape[1])
        return matched

    def undo(self, z: np.ndarray) -> np.ndarray:
        """Outlines in the reference's numbering, back in their own."""
        return self._replace(shift=np.where(self.reverse, self.shift, -self.shift)).apply(z)


def match_starts(
    Z: np.ndarray, reference: np.ndarray, upright: bool = True, clearly: float = CLEARLY
) -> Matching:
    """Match pre-shapes (n, m) to one reference pre-shape, or each to its own.

    With `upright`, an outline is taken to lie as it was imaged, unless it fits clearly better when turned. That
    keeps a nearly symmetric one from being matched half a turn out. Turning must leave under the share
    `clearly` of the squared distance, or gain much.
    """
    n, m = Z.shape
    target, target_clockwise = spectrum(reference)
    target, target_clockwise = np.broadcast_to(target, (n, m)), np.broadcast_to(target_clockwise, n)
    matching = Matching(np.empty(n), np.empty(n, bool))

    def work(rows: slice) -> None:
        a, (b, clockwise) = target[rows], spectrum(Z[rows])
        t, opposed, fit = best_start(a, b)
        if upright:
            upright_t, upright_fit = upright_peak(a.conj() * b)
            elsewhere = opposed | (np.cos(t - upright_t) < np.cos(2 * np.pi * SAME_START))
            best, as_imaged = 2 - 2 * fit, 2 - 2 * upright_fit  # the squared gaps
            turn = (best < clearly * as_imaged) | (as_imaged - best > LARGE_GAIN)
            stay = elsewhere & ~turn
            t, opposed = np.where(stay, upright_t, t), opposed & ~stay
        matching.shift[rows] = np.where(clockwise, -t, t) * m / (2 * np.pi) % m
        matching.reverse[rows] = clockwise ^ opposed ^ target_clockwise[rows]

    in_pieces(work, n, PIECE // m)
    return matching


def common_reference(Z: np.ndarray) -> np.ndarray:
    """A mean of pre-shapes (n, m) with arbitrary starts. It lies like them, and is numbered like the first."""
    some = Z[:: int(np.ceil(len(Z) / REFERENCE_SHAPES))]
    reference = Z[0]
    for _ in range(REFERENCE_ROUNDS):
        matched = match_starts(some, reference).apply(some)
        turn = usual_turn(np.vecdot(reference, matched))
        reference = preshape(turned_onto(matched, reference).mean(axis=0)) * turn
    return reference


def matched_preshapes(points: Points, to: np.ndarray | None = None, free_start: bool = False) -> np.ndarray:
    """The pre-shapes (n, m) of a sample, in correspondence with the pre-shape `to`, or else with one another.

    They are renumbered only if `free_start` or the sample itself says that their starts are arbitrary.
    """
    Z = require_sample(preshape(points))
    if to is not None:
        require_count(Z, len(to), points)
    if not (free_start or has_free_start(points)):
        return Z
    return match_starts(Z, common_reference(Z) if to is None else to).apply(Z)


def whole_order(z: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Like `match_starts` for one outline that may miss points: the order of its points, by a whole shift."""
    m, present = len(z), ~np.isnan(z)
    Z = np.zeros(m, complex)
    Z[present] = preshape(z[present])
    ways = np.array([reference, backwards(reference)])

    def at_each_shift(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Σⱼ conj(own[j]) other[j + shift]."""
        return fft.ifft(fft.fft(own).conj() * fft.fft(other))

    # Each shift meets another part of the reference, with its own centroid and size.
    squares = at_each_shift(present, np.abs(ways) ** 2).real
    squares -= np.abs(at_each_shift(present, ways)) ** 2 / present.sum()
    fits = at_each_shift(Z, ways) / np.sqrt(np.maximum(squares, np.finfo(float).eps))
    misfit = 1 - np.abs(fits) ** 2
    upright = np.where(np.abs(np.angle(fits)) < np.pi / 4, misfit, np.inf)  # turned by under an eighth
    way, shift = divmod(int((misfit if misfit.min() < CLEARLY * upright.min() else upright).argmin()), m)
    places = np.arange(m) + shift
    return np.argsort((-places if way else places) % m)


class WholeOrders:
    """How outlines (n, m) that miss points are put in a reference's numbering to be filled, and then put back.

    Complete outlines stay as they are, and so do all unless `free_start`.
    """

    def __init__(self, z: np.ndarray, reference: np.ndarray, free_start: bool) -> None:
        self.order, present = np.tile(np.arange(z.shape[1]), (len(z), 1)), ~np.isnan(z)
        for i in np.flatnonzero(free_start & ~present.all(axis=1) & (present.sum(axis=1) >= 3)):
            self.order[i] = whole_order(z[i], reference)

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Values (n, m) of the outlines' own points, in the reference's numbering."""
        return np.take_along_axis(values, self.order, axis=1)

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Values (m,) or (n, m) of the reference's points, in each outline's own numbering."""
        return np.take_along_axis(np.atleast_2d(values), self.order.argsort(axis=1), axis=1)
