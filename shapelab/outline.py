"""Outlines: even spacing, and one direction and start point for a whole sample."""

from typing import Any, NamedTuple

import numpy as np

from . import options, starts
from .preshapes import phase, preshapes, split_size, turned_onto
from .shapes import Points, as_complex, as_sample, as_single, like, specimen

# A rotation "fits clearly better" if it leaves less than this share of the upright squared distance.
CLEARLY = 0.15


def signed_area(z: np.ndarray) -> np.ndarray:
    """The area inside complex outlines: positive if they run anticlockwise with y up."""
    centred = z - z[..., :1]
    return np.vecdot(centred, np.roll(centred, -1, axis=-1)).imag / 2


def _along(z: np.ndarray, anchors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Points at constant speed along the path z: counts[i] of them from anchor i up to anchor i + 1."""
    length = np.concatenate([[0], np.cumsum(np.abs(np.diff(z)))])
    places = np.interp(np.arange(counts.sum()), np.concatenate([[0], np.cumsum(counts)]), length[anchors])
    scale = length[-1]
    return np.interp(places / scale, length / scale, z)


def _shares(lengths: np.ndarray, total: int) -> np.ndarray:
    """`total` steps divided among arcs in proportion to their lengths, at least one each."""
    ends = np.round(np.cumsum(lengths) / lengths.sum() * (total - len(lengths)))
    return np.diff(ends, prepend=0).astype(int) + 1


def _separately(outlines: Points) -> tuple[list[np.ndarray], bool]:
    """Checked outlines, which may differ in length, and whether the input was a single one."""
    if not (isinstance(outlines, list | tuple) and len({np.shape(o) for o in outlines}) > 1):
        preshapes(outlines)
        return list(as_sample(outlines)), as_complex(outlines).ndim == 1
    for i, one in enumerate(outlines):
        try:
            preshapes(as_single(one, "an outline"))
        except ValueError as error:
            raise ValueError(f"specimen {i}: {str(error).replace('specimen 0', 'it')}") from None
    return [as_single(one, "an outline") for one in outlines], False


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
    paths, single = _separately(outlines)
    options.require_memory(32 * len(paths) * n_points, "the resampled outlines")
    marks = options.numbers("anchors", [0] if anchors is None else anchors)
    if not marks.size or marks.ndim not in (1, 2) or marks.shape[:-1] not in ((), (len(paths),)):
        raise ValueError(f"anchors must be one list, or one for each of {len(paths)} specimens")
    stops = []
    for i, row in enumerate(np.broadcast_to(marks, (len(paths), marks.shape[-1]))):
        z, at = paths[i], row.astype(int)
        m = len(z)
        if (
            (at != row).any()
            or at.min() < 0
            or at.max() >= m
            or (np.diff((at - closed * at[0]) % m) <= 0).any()
        ):
            raise ValueError(
                f"the anchors of {specimen(outlines, i)} must be distinct whole numbers from 0 to {m - 1}, "
                f"in the order of the outline; got {row.tolist()}"
            )
        if closed:
            paths[i], at = z[(at[0] + np.arange(m + 1)) % m], np.append((at - at[0]) % m, m)
        stops.append(at if closed else np.union1d(at, [0, m - 1]))
    arcs, steps = len(stops[0]) - 1, n_points - (not closed)
    if steps < arcs or any(len(at) != arcs + 1 for at in stops):
        raise ValueError(f"every specimen needs the same number of anchors, and at most n_points={n_points}")
    if counts is None and arcs > 1:
        lengths = np.array([np.add.reduceat(np.abs(np.diff(z)), at[:-1]) for z, at in zip(paths, stops)])
        counts = _shares((lengths / lengths.sum(axis=1, keepdims=True)).mean(axis=0), steps)
    counts = options.numbers("counts", [steps] if counts is None else counts)
    if counts.shape != (arcs,) or counts.min() < 1 or (counts % 1).any() or counts.sum() != steps:
        raise ValueError(f"counts must be {arcs} positive whole numbers that add up to {steps}")
    spaced = np.array([_along(z, at, counts.astype(int)) for z, at in zip(paths, stops)])
    if not closed:
        spaced = np.column_stack([spaced, [z[-1] for z in paths]])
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
        lie = phase((matched @ reference.conj()).sum())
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
