"""One numbering for a sample of outlines that have no natural first point: chapter 8, "Which way up?".

A nearly symmetric outline fits the mean in several ways, each at its own turn. We take the way with the greatest

    −(d / 2) · gap² / (the least gap²) + log(1 + the number of outlines that lie at about that turn).

If the sample lies every way, the second term is the same for all, and the fit decides. If it lies one way, an outline
is turned only for a much better fit.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import fft

from .._utils.points import Points, has_free_start, require_count, require_sample
from .._utils.threads import PIECE, in_pieces
from .fourier import Matching, backwards, climb, match_starts, on_grid, signed_area, spectrum, waves
from .parts import SLACK, correlations, squared
from .preshapes import norm, preshape, turned_onto

DIMENSIONS = 6  # d: outlines of one kind differ in about this many ways. From 5 to 8 did as well on real ones
ALIKE = np.radians(20)  # the spread of angles that count as about the same: that of things laid down by hand
ANGLES = np.radians(np.arange(0, 360, 5))  # at which the outlines are counted
TEMPLATE = 10  # a template that the caller gives counts as this many outlines that lie like it
TRACING = 0.01**2  # added to each gap², so that rounding does not decide between exact symmetries
LEAST_GRID = 256  # starts that are tried, however few the points: the grid then errs by less than TRACING
PEAKS = 8  # ways of fitting that are weighed: enough for an eightfold symmetry
UNLIKE = 0.2  # with a greater gap, an outline is of another kind than the mean, and no numbering is right
CLEAR = 1.5  # the fit alone decides if every other way leaves this many times the gap²
OFTEN, SEVERAL = 1 / 3, 5  # the user is told if it does not decide for this share of a sample, and this many
REFERENCE_SHAPES = 500  # enough for a mean whose error is a twentieth of the sample's spread
ROUNDS = 6  # of matching and averaging; by then the mean has forgotten the outline that it began as
RECOUNTS = 10  # of choosing the ways and counting their turns again; by then few choices change


def counted(angles: np.ndarray) -> np.ndarray:
    """How many of the angles are about each of ANGLES."""
    return np.exp((np.cos(ANGLES[:, None] - angles) - 1) / ALIKE**2).sum(axis=1)


def count_at(angles: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The `counted` numbers, read at any angles."""
    return np.interp(angles, ANGLES, counts, period=2 * np.pi)


class Ways:
    """The best few ways (n, PEAKS) in which outlines fit, from their complex fits (n, starts) at evenly spaced starts.

    A way's `angle` is its turn. If the outlines are `numbered` already, it is how far it moves the start, and to
    leave the start alone is always a way.
    """

    def __init__(self, fits: np.ndarray, opposed: np.ndarray, numbered: bool = False) -> None:
        heights = np.abs(fits)
        is_way = (heights >= np.roll(heights, 1, axis=1)) & (heights >= np.roll(heights, -1, axis=1))
        is_way[:, 0] |= numbered
        heights *= is_way
        self.rows, self.opposed = np.arange(len(fits)), opposed
        self.cells = np.argpartition(-heights, min(PEAKS, fits.shape[1] - 1), axis=1)[:, :PEAKS]
        self.spacing = 2 * np.pi / fits.shape[1]
        self.t, self.fits = self.cells * self.spacing, np.take_along_axis(fits, self.cells, axis=1)
        self.angles = self.t if numbered else np.angle(self.fits)
        self.squares = 2 - 2 * np.take_along_axis(heights, self.cells, axis=1) + TRACING

    @classmethod
    def of(cls, a: np.ndarray, b: np.ndarray, numbered: bool = False) -> "Ways":
        """For unit spectra b (n, m) on a. The fit alone chooses the direction, and can rule out most reversals."""
        fits, opposed = on_grid(a.conj() * b, LEAST_GRID)[0], np.zeros(len(b), bool)
        series, best = backwards(a).conj() * b, np.abs(fits).max(axis=1)
        hopeful = np.abs(series).sum(axis=1) > best
        reversed_fits = on_grid(series[hopeful], LEAST_GRID)[0]
        opposed[hopeful] = np.abs(reversed_fits).max(axis=1) > best[hopeful]
        fits[opposed] = reversed_fits[opposed[hopeful]]
        return cls(fits, opposed, numbered)

    def chosen(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rule above, as an index. Wherever an outline lies, it counts itself."""
        misfit = self.squares / self.squares.min(axis=1, keepdims=True)
        company = count_at(self.angles, counts)
        return self.rows, np.argmax(-DIMENSIONS / 2 * misfit + np.log(1 + company), axis=1)

    def recounted(self, known: np.ndarray) -> np.ndarray:
        """The `known` counts and those of these outlines, which start at their best fits and then follow the rule."""
        counts = np.zeros(len(ANGLES))
        for _ in range(RECOUNTS):
            counts = known + counted(self.angles[self.chosen(counts)])
        return counts

    def undecided(self, counts: np.ndarray) -> np.ndarray:
        """Whether the fit alone would not have settled the choice."""
        chosen = self.chosen(counts)
        elsewhere = np.cos(self.t - self.t[chosen][:, None]) < np.cos(ALIKE)
        rivals = elsewhere & (self.squares < CLEAR * self.squares[chosen][:, None])
        return rivals.any(axis=1) & (self.squares[chosen] < UNLIKE**2)

    def starts(
        self, a: np.ndarray, b: np.ndarray, chosen: tuple
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `best_start`, at the very tops of the chosen peaks."""
        t, fit = climb(backwards(a, self.opposed).conj() * b, self.t[chosen], self.spacing)
        return t, self.opposed, fit


@dataclass(frozen=True)
class Reference:
    """The pre-shape that outlines are matched to, and the `counts` of the sample that it stands for."""

    outline: np.ndarray
    counts: np.ndarray
    free_start: bool = True  # the sample's own
    numbered: bool = False
    doubts: Any = ()  # `undecided`, for the outlines that it was learnt from

    def match(self, Z: np.ndarray) -> Matching:
        """For pre-shapes (n, m), each on its own."""

        def rule(a: np.ndarray, b: np.ndarray) -> tuple:
            ways = Ways.of(a, b, self.numbered)
            return ways.starts(a, b, ways.chosen(self.counts))

        return match_starts(Z, self.outline, rule)

    def undecided(self, Z: np.ndarray) -> np.ndarray:
        """Which of the pre-shapes (n, m) are so symmetric that the way they lie decides their numbering."""
        a, marks = spectrum(self.outline)[0], np.empty(len(Z), bool)

        def work(rows: slice) -> None:
            marks[rows] = Ways.of(a, spectrum(Z[rows])[0]).undecided(self.counts)

        in_pieces(work, len(Z), PIECE // Z.shape[1])
        return marks

    def applies_to(self, points: Points) -> bool:
        """Whether shapes must be renumbered: if their starts are arbitrary, or the sample's were."""
        return self.free_start or has_free_start(points)

    def matched(self, points: Points) -> np.ndarray:
        """The pre-shapes (n, m) of a sample, in this numbering."""
        Z = require_sample(preshape(points))
        require_count(Z, len(self.outline), points)
        return self.match(Z).apply(Z) if self.applies_to(points) else Z

    def like(self, first: np.ndarray) -> "Reference":
        """Numbered like one pre-shape (m,), to the nearest point. The points themselves stay where they are."""
        shift, reverse = self.match(first[None])
        order = np.where(reverse, -1, 1) * (np.arange(len(first)) - shift.round().astype(int))
        return replace(self, outline=self.outline.take(order, mode="wrap"))

    def told(self) -> "Reference":
        """This reference, once the user has been told if its sample is too symmetric."""
        if np.sum(self.doubts) >= max(OFTEN * len(self.doubts), SEVERAL):
            warnings.warn(
                "many of these outlines fit their mean about as well when turned, so their points were matched by the "
                "way they lie. Make sure that they lie alike, or use landmarks. `screen` marks them as ambiguous",
                stacklevel=3,
            )
        return self

    def whole_order(self, z: np.ndarray) -> np.ndarray:
        """Like `match` for one outline that may miss points: the order of its points, by a whole shift."""
        m, present = len(z), 1.0 * ~np.isnan(z)
        b, lengths = fft.fft([self.outline, squared(self.outline)], norm="ortho")
        # Each shift meets another part of the reference, with its own centroid and size.
        squares = correlations(present, lengths).real - squared(correlations(present, b)) / present.sum()
        fits = correlations(preshape(z, present), b).conj() / np.sqrt(np.maximum(squares, SLACK))
        opposed = np.abs(fits).max(axis=1).argmax(keepdims=True)
        ways = Ways(fits[opposed], opposed)
        places = ways.cells[ways.chosen(self.counts)] + np.where(opposed, -1, 1) * np.arange(m)
        return np.argsort(places % m)


def canonical_order(Z: np.ndarray) -> np.ndarray:
    """An order of pre-shapes that owes nothing to the order, pose or start that they came in: by their areas."""
    return np.argsort(np.abs(signed_area(Z)), kind="stable")


def some_rows(Z: np.ndarray) -> np.ndarray:
    """The positions of enough of the pre-shapes to learn from, in the canonical order."""
    return canonical_order(Z)[:: int(np.ceil(len(Z) / REFERENCE_SHAPES))]


def template(T: np.ndarray, Z: np.ndarray | None = None, numbered: bool = False) -> Reference:
    """A pre-shape T that the caller gave, with the counts of the pre-shapes (n, m) that are to be matched to it."""
    counts = counted(np.zeros(TEMPLATE))
    if Z is None:
        return Reference(T, counts)
    ways = Ways.of(spectrum(T)[0], spectrum(Z[some_rows(Z)])[0], numbered)
    counts = ways.recounted(counts)
    return Reference(T, counts, True, numbered, () if numbered else ways.undecided(counts))


def _averaged(
    a: np.ndarray, b: np.ndarray, as_they_lie: bool
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Match spectra b (n, m) to a, and make their mean the next a.

    At first, they are taken as they lie or else by the fit alone.
    Returns the mean log-probability of the result, its a, its counts, and where the fit does not decide.
    """
    for done in range(ROUNDS + 1):
        ways = Ways.of(a, b)
        counts = ways.recounted(np.zeros(len(ANGLES)))
        guess = ways.fits.real.argmax(axis=1) if as_they_lie else ways.squares.argmin(axis=1)
        chosen = (ways.rows, guess) if done < ROUNDS // 2 else ways.chosen(counts)
        if done < ROUNDS:
            t, opposed, _ = ways.starts(a, b, chosen)
            a = turned_onto(backwards(b * waves(t, b.shape[1]), opposed), a).sum(axis=0)
            a /= norm(a)
    company = count_at(ways.angles[chosen], counts)
    merit = np.mean(-DIMENSIONS / 2 * np.log(ways.squares[chosen]) + np.log(company))
    return merit, a, counts, ways.undecided(counts)


def reference_of(points: Points, free_start: bool = False) -> Reference:
    """The mean of a sample, and how the sample lies. It is numbered like the middle one in the canonical order."""
    Z = require_sample(preshape(points))
    some = Z[some_rows(Z)]
    middle = len(some) // 2
    if not (free_start or has_free_start(points)):
        mean = preshape(turned_onto(some, some[middle]).mean(axis=0))
        return Reference(mean, counted(np.angle(np.vecdot(mean, some))), free_start=False)
    b, clockwise = spectrum(some)
    # Either first guess can hold on to its own mistake, so try both: that pose says nothing, and that it says all.
    trials = [_averaged(b[middle], b, as_they_lie) for as_they_lie in (False, True)]
    _, a, counts, doubts = max(trials, key=lambda trial: trial[0])
    mean = backwards(fft.ifft(a, norm="ortho"), clockwise[middle])
    # If the fit decided for all of these, it is left to decide for new outlines too.
    return Reference(mean, counts * doubts.any(), doubts=doubts)


def like_the_first(points: Points, free_start: bool = False) -> Reference:
    """The reference of a sample, numbered like its first shape."""
    reference = reference_of(points, free_start)
    return reference.like(require_sample(preshape(points))[0]) if reference.free_start else reference


def matched_preshapes(points: Points, to: np.ndarray | None = None, free_start: bool = False) -> np.ndarray:
    """The pre-shapes (n, m) of a sample, in correspondence with the pre-shape `to`, or else with one another.

    They are renumbered only if `free_start` or the sample itself says that their starts are arbitrary.
    """
    Z = require_sample(preshape(points))
    if not (free_start or has_free_start(points)):
        return Z
    return (like_the_first(Z, True) if to is None else template(to, Z)).matched(Z)


class WholeOrders:
    """How outlines (n, m) that miss points are put in a reference's numbering to be filled, and then put back.

    Complete outlines stay as they are, and so do all unless `free_start`.
    """

    def __init__(self, z: np.ndarray, reference: Reference, free_start: bool) -> None:
        self.order, present = np.tile(np.arange(z.shape[1]), (len(z), 1)), ~np.isnan(z)
        for i in np.flatnonzero(free_start & ~present.all(axis=1) & (present.sum(axis=1) >= 3)):
            self.order[i] = reference.whole_order(z[i])

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Values (n, m) of the outlines' own points, in the reference's numbering."""
        return np.take_along_axis(values, self.order, axis=1)

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Values (m,) or (n, m) of the reference's points, in each outline's own numbering."""
        return np.take_along_axis(np.atleast_2d(values), self.order.argsort(axis=1), axis=1)
