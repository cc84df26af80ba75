"""Shapes on top of one another: as they lie, or aligned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from .._utils.points import Points, as_sample, as_z
from ..kendall import align, mean_shape
from ..kendall.alignment import laid_on, majority_mean
from .drawing import axes_or_new, bare, draw, draw_ties
from .scene import as_shapes

MOST_OVERLAID = 500  # more would only blot each other out, and slow the drawing
INK = 20  # shapes; the opacity of more than this falls, so that their density still shows


def outline(
    shape: Points,
    role: str = "match",
    *,
    closed: bool | None = None,
    y_down: bool | None = None,
    curves: Any = None,
    image: Any = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw shapes as they lie, perhaps on an image: outlines and curves as lines, and landmarks as dots.

    Parameters
    ----------
    shape : Shapes or array of shape (m, 2) or (n, m, 2)
        A missing point leaves a gap.
    role : str, default "match"
        A key of `COLORS`, or any colour of matplotlib's.
    closed, y_down : bool, optional
        Whether to join the points, and whether y points down. By default `Shapes` say so themselves, and an
        array has y up, and is joined unless the line would cross itself.
    curves : list of list of int, optional
        The points to join, as in `Shapes`.
    image : array of shape (rows, columns) or (rows, columns, 3), optional
        Shown beneath the points, which are then (column, row) positions.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.
    **style
        Any of matplotlib's properties of a collection, such as `color`, `lw`, `ls`, `alpha` and `label`. `lw`
        also sets the size of dots.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 1 uses it to show each step from points to a pre-shape.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> ax = sl.plot.outline(mice[0], "query")
    >>> ax = sl.plot.outline(mice[1:4], lw=0.5, ax=ax)
    """
    shapes = as_shapes(shape, closed, y_down, curves)
    ax = axes_or_new(ax, (4, 3.5))
    if image is not None:
        ax.imshow(image, cmap="gray")
    try:
        draw(ax, as_z(shapes), shapes, role, **style)
    except AttributeError as error:  # matplotlib's way of refusing a keyword
        raise TypeError(f"outline() got an unexpected keyword argument {error.name!r}") from error
    return bare(ax, shapes.y_down or bool(ax.yaxis_inverted()))


def overlay(
    shapes: Points, *, closed: bool | None = None, y_down: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw shapes aligned on one another, under their mean. Landmarks are tied to the mean's.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        All count towards the mean, and the first 500 are drawn. Points may be missing.
    closed, y_down : bool, optional
        Whether to join the points, and whether y points down. By default `Shapes` say so themselves, and an
        array has y up, and is joined unless the line would cross itself.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 1 explains the alignment and the mean.

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> ax = sl.plot.overlay(mice)
    """
    sample = as_shapes(shapes, closed, y_down)
    ax = axes_or_new(ax, (4, 3.5))
    z = as_sample(sample, missing=True)
    if np.isnan(z).any():
        z = z[(~np.isnan(z)).sum(axis=1) >= 3]  # fewer points have no shape
        mean = majority_mean(z)
        z = laid_on(z, mean).points
    else:
        z = as_z(align(sample))
        mean = as_z(mean_shape(z))
    shown = z[:MOST_OVERLAID]
    opacity = 0.5 * min(1, INK / len(shown)) ** 0.6
    draw(ax, shown, sample, "match", lw=0.6, alpha=opacity)
    draw_ties(ax, shown, mean, sample, "match", lw=0.5, alpha=0.5, zorder=1)
    halo = [withStroke(linewidth=3.5 if sample.closed else 2.5, foreground="white")]
    draw(ax, mean[None], sample, "mean", lw=2, zorder=3, path_effects=halo)
    return bare(ax, sample.y_down)
