"""Making points correspond, in chapter 5: constant speed along each outline, then one start and direction for all."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, as_sample, as_single, batch_axes, specimen
from ..kendall import fourier
from ..kendall.preshapes import centre, preshape
from ..kendall.starts import like_the_first, template
from ..shapes import like


def resample(
    outlines: Points,
    n_points: int,
    anchors: ArrayLike | None = None,
    *,
    counts: ArrayLike | None = None,
    closed: bool = True,
) -> Any:
    """Respace outlines, at constant speed between anchors.

    Parameters
    ----------
    outlines : Shapes, array_like of shape (..., m, 2), or list of array_like
        One outline, a sample, or a list of outlines of different lengths.
    n_points : int
        The number of points in each result.
    anchors : array_like of shape (a,) or (n, a), optional
        The numbers of the points to keep, in the order of the outline: one list, or one for each specimen. The
        result starts at the first anchor. By default that is point 0, and there is no other.
    counts : array_like of shape (arcs,), optional
        The number of points on each arc, its first anchor included. By default they follow the arcs' mean
        lengths; pass the same counts to make a second sample correspond to a first.
    closed : bool
        False treats the points as an open curve, whose two ends are anchors.

    Returns
    -------
    Shapes or ndarray of shape (..., n_points, 2)

    Notes
    -----
    Chapter 5, "Making points correspond".

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, section 2.

    Examples
    --------
    >>> resample([(0, 0), (2, 0), (2, 2), (0, 2)], 8)[:3].tolist()
    [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]]
    """
    n_points, closed = checks.count("n_points", n_points, least=3), checks.flag("closed", closed)
    paths, batch = _checked_paths(outlines)
    checks.require_memory(16 * len(paths) * n_points, "the resampled outlines")
    stops = _stops(anchors, np.array([len(path) for path in paths]), closed, outlines)
    if closed:  # go once round, from the first anchor back to it
        paths = [np.concatenate([path[first:], path[: first + 1]]) for path, first in zip(paths, stops[:, 0])]
        stops = stops - stops[:, :1]
    travelled = [arc_length(path) for path in paths]
    ends = np.array([lengths[at] for lengths, at in zip(travelled, stops)])
    counts = _checked_counts(counts, np.diff(ends) / ends[:, -1:], n_points if closed else n_points - 1)

    # Each new point lies on some arc, a fraction of the way along it.
    arc = np.repeat(np.arange(len(counts)), counts)
    fraction = np.concatenate([np.arange(count) / count for count in counts])
    wanted = ends[:, arc] + fraction * np.diff(ends)[:, arc]
    if not closed:
        wanted = np.hstack([wanted, ends[:, -1:]])
    spaced = np.array([np.interp(*each) for each in zip(wanted, travelled, paths)])
    flags = {"closed": closed} if closed and anchors is None else {"closed": closed, "free_start": False}
    return like(outlines, spaced.reshape(*batch, n_points), curves=None, **flags)


def from_furthest(points: np.ndarray, n_points: int) -> np.ndarray:
    """A closed outline (k, 2), evenly spaced from its most distant vertex, whatever its own start and direction."""
    Z = preshape(points)
    following = np.roll(Z, -1)
    middle = np.average((Z + following) / 2, weights=np.abs(following - Z))
    return resample(points, n_points, [np.abs(Z - middle).argmax()])


def arc_length(path: np.ndarray) -> np.ndarray:
    """How far along a complex path each of its points lies."""
    return np.concatenate([[0], np.abs(path[1:] - path[:-1]).cumsum()])


def _checked_paths(outlines: Any) -> tuple[list[np.ndarray], tuple[int, ...]]:
    """Each outline as complex points, and the batch axes of the input."""
    if not (isinstance(outlines, list | tuple) and len({np.shape(one) for one in outlines}) > 1):
        centre(outlines)  # refuses a collapsed one
        return list(as_sample(outlines)), batch_axes(outlines)
    paths = []
    for i, one in enumerate(outlines):
        try:
            paths.append(as_single(one, "an outline"))
            centre(paths[-1])
        except ValueError as error:
            raise ValueError(f"specimen {i}: {str(error).replace('specimen 0', 'it')}") from None
    return paths, (len(paths),)


def _stops(anchors: Any, sizes: np.ndarray, closed: bool, source: Points) -> np.ndarray:
    """The ends of each outline's arcs, increasing: on a closed one they go on past its last point."""
    given, m = checks.numbers("anchors", [0] if anchors is None else anchors), sizes[:, None]
    if not given.size or given.ndim not in (1, 2) or given.shape[:-1] not in ((), (len(m),)):
        raise ValueError(f"anchors must be one list, or one for each of {len(m)} specimens")
    given = np.broadcast_to(given, (len(m), given.shape[-1]))
    at = given.clip(0, m - 1).astype(int)
    first = at[:, :1]
    stops = first + (at - first) % m if closed else at
    for i in np.flatnonzero((at != given).any(axis=1) | (np.diff(stops) <= 0).any(axis=1)):
        raise ValueError(
            f"the anchors of {specimen(source, i)} must be distinct whole numbers from 0 to {sizes[i] - 1}, "
            f"in the order of the outline; got {given[i].tolist()}"
        )
    if closed:
        return np.hstack([stops, first + m])
    inner = (stops > 0).any(axis=0) & (stops < m - 1).any(axis=0)
    return np.hstack([np.zeros_like(m), stops[:, inner], m - 1])


def _checked_counts(counts: Any, shares: np.ndarray, steps: int) -> np.ndarray:
    """The steps on each arc: as given, or else one each and the rest by the arcs' mean shares of the length."""
    arcs = shares.shape[1]
    if steps < arcs:
        raise ValueError(f"n_points is too few for {arcs} arcs between anchors")
    if counts is None:
        passed = np.round(shares.mean(axis=0).cumsum() * (steps - arcs))
        counts = np.diff(passed, prepend=0) + 1
    counts = checks.numbers("counts", counts)
    if counts.shape != (arcs,) or counts.min() < 1 or (counts % 1).any() or counts.sum() != steps:
        raise ValueError(f"counts must be {arcs} positive whole numbers that add up to {steps}")
    return counts.astype(int)


def renumber(outlines: Points, shift: ArrayLike, reverse: ArrayLike = False) -> Any:
    """Closed outlines from another start, or in the other direction.

    Parameters
    ----------
    outlines : Shapes or array_like of shape (..., m, 2)
        Evenly spaced closed outlines.
    shift : float or array_like of shape (...)
        The point that becomes the first. Between two points it follows the Fourier series through them all, so
        that it loses nothing.
    reverse : bool or array_like of shape (...)
        Whether to run the other way from there.

    Returns
    -------
    Shapes or ndarray of shape (..., m, 2)

    Notes
    -----
    Chapter 8, "Outlines from masks".

    Examples
    --------
    >>> renumber([(1, 1), (2, 1), (2, 2), (1, 2)], 1).round(9).tolist()
    [[2.0, 1.0], [2.0, 2.0], [1.0, 2.0], [1.0, 1.0]]
    """
    centre(outlines)  # refuses a collapsed one
    renumbered = fourier.renumber(as_complex(outlines), checks.numbers("shift", shift), reverse)
    return like(outlines, renumbered, curves=None)


def correspond(outlines: Points, to: Points | None = None) -> Any:
    """Give closed outlines one direction and one start point, which may lie between two of their points.

    An outline that fits in more than one way is taken to lie as the others do, unless another way fits much better.
    So pose counts only as far as the sample agrees in it. A warning says if pose decides for much of the sample.

    Parameters
    ----------
    outlines : Shapes or array_like of shape (n, m, 2)
        Evenly spaced closed outlines.
    to : Shapes or array_like of shape (m, 2), optional
        The outline to match them to; by default their mean, which is numbered like the first of them.

    Returns
    -------
    Shapes or ndarray of shape (n, m, 2)
        Each in its own position and units.

    Notes
    -----
    Chapter 8, "Which way up?".

    Examples
    --------
    >>> kite = [(1, 1), (3, 2), (9, 1), (3, -1)]
    >>> correspond(kite[::-1], to=kite).round(6).tolist()
    [[1.0, 1.0], [3.0, 2.0], [9.0, 1.0], [3.0, -1.0]]
    """
    z = as_sample(outlines)
    Z, m = preshape(outlines).reshape(z.shape), z.shape[1]
    reference = like_the_first(Z, True) if to is None else template(preshape(as_single(to, "to", m=m)), Z)
    matched = reference.told().match(Z).apply(z)
    return like(outlines, matched.reshape(*batch_axes(outlines), m), closed=True, curves=None)
