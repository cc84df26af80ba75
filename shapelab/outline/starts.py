"""Where outlines start, and which way they run. The search for the best start is in `kendall.starts`."""

from typing import Any

from numpy.typing import ArrayLike

from .._utils import checks
from .._utils.points import Points, as_complex, as_sample, as_single, batch_axes
from ..kendall import fourier
from ..kendall.preshapes import centre, preshape
from ..kendall.starts import common_reference, match_starts
from ..shapes import like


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
    return like(
        outlines,
        fourier.renumber(as_complex(outlines), checks.numbers("shift", shift), reverse),
        curves=None,
    )


def correspond(outlines: Points, to: Points | None = None) -> Any:
    """Give closed outlines one direction and one start point, which may lie between two of their points.

    An outline is taken to lie as it was imaged, unless it fits clearly better when turned. That keeps a nearly
    symmetric outline from being matched half a turn out.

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
    Chapter 8, "Outlines from masks".

    Examples
    --------
    >>> kite = [(1, 1), (3, 2), (9, 1), (3, -1)]
    >>> correspond(kite[::-1], to=kite).round(6).tolist()
    [[1.0, 1.0], [3.0, 2.0], [9.0, 1.0], [3.0, -1.0]]
    """
    z = as_sample(outlines)
    Z, m = preshape(outlines).reshape(z.shape), z.shape[1]
    reference = common_reference(Z) if to is None else preshape(as_single(to, "to", m=m))
    matched = match_starts(Z, reference).apply(z)
    return like(outlines, matched.reshape(*batch_axes(outlines), m), closed=True, curves=None)
