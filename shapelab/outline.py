"""Outlines: even spacing, and one direction and start point for a whole sample."""

from typing import Any, NamedTuple

import numpy as np

from . import options, starts
from .compiled import kernel
from .preshapes import preshapes, split_size, turned_onto, usual_turn
from .shapes import Points, as_complex, as_sample, as_single, like, specimen

# A rotation "fits clearly better" if it leaves less than this share of the upright squared distance.
CLEARLY = 0.15


def signed_area(z: np.ndarray) -> np.ndarray:
    """The area inside complex outlines: positive if they run anticlockwise with y up."""
    centred = z - z[..., :1]
    return np.vecdot(centred[..., :-1], centred[..., 1:]).imag / 2


@kernel
def _arc_lengths(
    z: np.ndarray, firsts: np.ndarray, sizes: np.ndarray, stops: np.ndarray, lengths: np.ndarray
) -> None:
    """Measure between stops. Outline i is z[firsts[i]:][:sizes[i]], and its stops may run on round it."""
    for i in range(len(firsts)):
        path = z[firsts[i] : firsts[i] + sizes[i]]
        for arc in range(lengths.shape[1]):
            lengths[i, arc] = 0.0
            for j in range(stops[i, arc], stops[i, arc + 1]):
                lengths[i, arc] += abs(path[(j + 1) % len(path)] - path[j % len(path)])


@kernel
def _space(z: Any, firsts: Any, sizes: Any, stops: Any, lengths: Any, counts: Any, out: Any) -> None:
    """Put counts[arc] points on each arc, evenly, from its first stop on; an open curve ends on its last."""
    for i in range(len(firsts)):
        path, at = z[firsts[i] : firsts[i] + sizes[i]], 0
        out[i, -1] = path[-1]
        for arc in range(len(counts)):
            j, passed, side, a, b = stops[i, arc], 0.0, 0.0, 0j, path[stops[i, arc] % len(path)]
            for step in range(counts[arc]):
                wanted = lengths[i, arc] * step / counts[arc]
                while passed + side <= wanted and j < stops[i, arc + 1]:
                    j, passed, a, b = j + 1, passed + side, b, path[(j + 1) % len(path)]
                    side = abs(b - a)
                out[i, at], at = a + (b - a) * ((wanted - passed) / side if side else 0.0), at + 1


def _shares(lengths: np.ndarray, total: int) -> np.ndarray:
    """`total` steps divided among arcs in proportion to their lengths, at least one each."""
    ends = np.round(np.cumsum(lengths) / lengths.sum() * (total - len(lengths)))
    return np.diff(ends, prepend=0).astype(int) + 1


def _end_to_end(outlines: Points) -> tuple[np.ndarray, np.ndarray, bool]:
    """The points of checked outlines in one array, how many each has, and whether there was no batch axis."""
    if not (isinstance(outlines, list | tuple) and len({np.shape(o) for o in outlines}) > 1):
        single, z = preshapes(outlines).ndim == 1, as_sample(outlines, values=False)
        return z.ravel(), np.full(len(z), z.shape[1]), single
    paths = []
    for i, one in enumerate(outlines):
        try:
            paths.append(as_single(one, "an outline"))
            preshapes(paths[-1])
        except ValueError as error:
            raise ValueError(f"specimen {i}: {str(error).replace('specimen 0', 'it')}") from None
    return np.concatenate(paths), np.array([len(path) for path in paths]), False


def _stops(anchors: Any, sizes: np.ndarray, closed: bool, source: Points) -> np.ndarray:
    """The ends of each outline's arcs, increasing: on a closed one they go on past its last point."""
    marks, m = options.numbers("anchors", [0] if anchors is None else anchors), sizes[:, None]
    if not marks.size or marks.ndim not in (1, 2) or marks.shape[:-1] not in ((), (len(m),)):
        raise ValueError(f"anchors must be one list, or one for each of {len(m)} specimens")
    marks = np.broadcast_to(marks, (len(m), marks.shape[-1]))
    at = marks.clip(0, m - 1).astype(int)
    stops = at[:, :1] + (at - at[:, :1]) % m if closed else at
    for i in np.flatnonzero((at != marks).any(axis=1) | (np.diff(stops) <= 0).any(axis=1)):
        raise ValueError(
            f"the anchors of {specimen(source, i)} must be distinct whole numbers from 0 to {sizes[i] - 1}, "
            f"in the order of the outline; got {marks[i].tolist()}"
        )
    if closed:
        return np.hstack([stops, stops[:, :1] + m])
    return np.hstack([0 * m, stops[:, (stops > 0).any(axis=0) & (stops < m - 1).any(axis=0)], m - 1])


def resample(
    outlines: Points, n_points: int, anchors: Any = None, *, counts: Any = None, closed: bool = True
) -> Any:
    """Respace outlines to `n_points`, at constant speed between anchors.

    Args:
        outlines: one outline, a sample, or a list of outlines of different lengths.
        anchors: positions of the points to keep, in increasing order: one list, or one for each specimen.
            The result starts at the first anchor. By default that is point 0, and there is no other.
        counts: the number of points on each arc, its first anchor included. By default they follow the arcs'
            mean lengths; pass the same counts to make a second sample correspond to a first.
        closed: False treats the points as an open curve, whose two ends are anchors.

    >>> resample([(0, 0), (2, 0), (2, 2), (0, 2)], 8)[:3].tolist()
    [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]]
    """
    n_points, closed = options.count("n_points", n_points, least=3), options.flag("closed", closed)
    z, sizes, single = _end_to_end(outlines)
    options.require_memory(32 * len(sizes) * n_points, "the resampled outlines")
    stops = np.ascontiguousarray(_stops(anchors, sizes, closed, outlines))
    arcs, steps = stops.shape[1] - 1, n_points - (not closed)
    if steps < arcs:
        raise ValueError(f"n_points={n_points} is too few for {arcs} arcs between anchors")
    paths, lengths = (z, np.cumsum(sizes) - sizes, sizes, stops), np.empty((len(sizes), arcs))
    _arc_lengths(*paths, lengths)
    if counts is None:
        counts = _shares((lengths / lengths.sum(axis=1, keepdims=True)).mean(axis=0), steps)
    counts = options.numbers("counts", counts)
    if counts.shape != (arcs,) or counts.min() < 1 or (counts % 1).any() or counts.sum() != steps:
        raise ValueError(f"counts must be {arcs} positive whole numbers that add up to {steps}")
    _space(*paths, lengths, counts.astype(int), spaced := np.empty((len(sizes), n_points), complex))
    flags = {"closed": closed} | ({} if closed and anchors is None else {"free_start": False})
    return like(outlines, spaced[0] if single else spaced, **flags)


def renumber(outlines: Points, shift: Any, reverse: Any = False) -> Any:
    """Outlines that start at point `shift` and, where `reverse` is true, run the other way.

    A shift between two samples follows the Fourier series through the points, so that it loses nothing.
    """
    preshapes(outlines)
    return like(outlines, starts.renumber(as_complex(outlines), options.numbers("shift", shift), reverse))


class Matching(NamedTuple):
    """How each outline is renumbered to correspond to a reference."""

    shift: np.ndarray
    reverse: np.ndarray
    ambiguous: np.ndarray  # turned, the outline fits better from another start, but not clearly better

    def apply(self, z: np.ndarray) -> np.ndarray:
        """Outlines in the reference's numbering."""
        return starts.renumber(z, self.shift, self.reverse)

    def undo(self, z: np.ndarray) -> np.ndarray:
        """Outlines in the reference's numbering, back in their own."""
        return starts.renumber(z, np.where(self.reverse, self.shift, -self.shift), self.reverse)


def match_starts(z: np.ndarray, reference: np.ndarray, clearly: float = CLEARLY) -> Matching:
    """Match pre-shapes (n, m) to a reference pre-shape. With `clearly=np.inf`, their pose plays no part."""
    m = z.shape[1]
    (spectra, clockwise), (target, target_clockwise) = (
        starts.spectra(z),
        starts.spectra(np.atleast_2d(reference)),
    )
    free, shift = starts.match(target, spectra)
    ambiguous = np.zeros(len(z), bool)
    if clearly < np.inf:
        near, settled = starts.match(target, spectra, upright=True)
        elsewhere = np.abs((shift - settled + m / 2) % m - m / 2) > m / 16
        keep = elsewhere & (free >= clearly * near)
        shift, ambiguous = np.where(keep, settled, shift), keep & (free < near)
    return Matching(np.where(clockwise, -shift, shift) % m, clockwise ^ target_clockwise, ambiguous)


def whole_order(z: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Like `match_starts` for one outline that may miss points: the order of its points, by a whole shift."""
    m, present = len(z), ~np.isnan(z)
    places = np.concatenate([(np.arange(m)[:, None] + way * np.arange(m)) % m for way in (1, -1)])
    fits = split_size(reference[places[:, present]], None)[0].conj() @ split_size(z[present], None)[0]
    misfit = 1 - np.abs(fits) ** 2
    upright = np.where(np.abs(np.angle(fits)) < np.pi / 4, misfit, np.inf)
    return np.argsort(places[misfit.argmin() if misfit.min() < CLEARLY * upright.min() else upright.argmin()])


def common_reference(z: np.ndarray) -> np.ndarray:
    """A mean of pre-shapes (n, m) with arbitrary starts. It lies like them, and is numbered like the first."""
    some = z[:: -(-len(z) // 2000)]
    reference = z[0]
    for _ in range(4):
        matched = match_starts(some, reference).apply(some)
        lie = usual_turn(matched @ reference.conj())
        reference = split_size(turned_onto(matched, reference).mean(axis=0), None)[0] * lie
    return reference


def matched_preshapes(z: np.ndarray, reference: np.ndarray | None = None) -> np.ndarray:
    """Pre-shapes (…, m) renumbered to correspond to `reference`, by default their common one."""
    rows = z.reshape(-1, z.shape[-1])
    matching = match_starts(rows, common_reference(rows) if reference is None else reference)
    return matching.apply(rows).reshape(z.shape)


def correspond(outlines: Points, to: Points = None) -> Any:
    """Give evenly spaced closed outlines one direction and one start point, found between samples too.

    They are matched to `to`, or by default to their mean, which is numbered like the first of them. Each keeps
    its position and units. An outline is taken to lie as it was imaged, unless it fits clearly better when
    turned: that keeps a nearly symmetric outline from being matched half a turn out.
    """
    z = as_sample(outlines)
    units = split_size(z, outlines)[0]
    reference = common_reference(units) if to is None else preshapes(as_single(to, "to", m=z.shape[1]))
    matched = match_starts(units, reference).apply(z).reshape(as_complex(outlines).shape)
    return like(outlines, matched, closed=True)


def mask_outline(mask: np.ndarray) -> np.ndarray:
    """The outer boundary of the largest object of a boolean image, as complex column + i · row."""
    from scipy.ndimage import binary_fill_holes, find_objects, label
    from skimage.measure import find_contours

    labels = label(mask, np.ones((3, 3)))[0]
    largest = np.bincount(labels[mask]).argmax()
    rows, columns = find_objects(labels, largest)[-1]
    filled = np.pad(binary_fill_holes(labels[rows, columns] == largest), 1)
    contour = max(find_contours(filled, 0.5, fully_connected="high"), key=len)[:-1]
    return contour[:, 1] + columns.start - 1 + 1j * (contour[:, 0] + rows.start - 1)
