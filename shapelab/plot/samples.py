"""Shapes on top of one another, as they lie or aligned; and side by side, as a sample or as a query and its hits."""

import math
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from .._utils import checks
from .._utils.points import Points, as_points, as_sample, as_single, as_z
from ..index import Hits
from ..kendall import align, mean_shape, superimpose
from ..kendall.alignment import laid_on, majority_mean
from ..shapes import Shapes, per_specimen
from .drawing import axes_or_new, bare, draw, draw_image, draw_ties
from .scene import Panel, as_shapes, portrait

MOST_OVERLAID = 500  # more would only blot each other out, and slow the drawing
INK = 20  # shapes; the opacity of more than this falls, so that their density still shows
CAPTION = 16  # characters that fit under a shape
MOST_SHAPES = 200  # in one gallery: 25 rows of 8 are already several screens long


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


def _into_cell(picture: Panel, centre: complex, z: Any) -> Any:
    """Positions in a square picture, moved into the unit square about `centre`, on axes whose y points down."""
    unit = 0.92 * (z - sum(picture.box) / 2) / picture.size.real
    return centre + (unit if picture.y_down else np.conj(unit))


def gallery(
    shapes: Points,
    labels: Any = None,
    columns: int = 8,
    *,
    roles: Any = "match",
    closed: bool | None = None,
    y_down: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw shapes side by side, each on its image if it has one.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        At most `MOST_SHAPES`. Each is scaled to fill its cell.
    labels : str or sequence of length n, optional
        The captions, or the name of a column of `meta`; by default the ids.
    columns : int, default 8
        The number of shapes in a row.
    roles : str or sequence of length n, default "match"
        A key of `COLORS` for all, or one for each.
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
    Chapter 3 uses it to show the grades of an osteophyte.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> ax = sl.plot.gallery(mice[::30], labels="group")
    >>> [text.get_text() for text in ax.texts]
    ['control', 'large', 'small']
    """
    sample = as_shapes(shapes, closed, y_down)
    n = len(as_sample(sample, missing=True))
    if n > MOST_SHAPES:
        raise ValueError(
            f"a gallery shows at most {MOST_SHAPES} shapes, and there are {n}; pass shapes[:{MOST_SHAPES}]"
        )
    if labels is not None:
        labels = per_specimen(sample, labels)
    else:
        labels = sample.ids if isinstance(shapes, Shapes) else [""] * n
    lines = (str(label).splitlines() for label in labels)
    labels = ["\n".join(fill(line, CAPTION, max_lines=4) for line in each) for each in lines]
    columns = min(checks.count("columns", columns), n)
    pitch = 1.02 + 0.15 * max(len(label.splitlines()) for label in labels)
    rows = math.ceil(n / columns)
    ax = axes_or_new(ax, (1.1 * columns + 0.2, 1.1 * pitch * rows + 0.4))
    for i, role in enumerate(np.broadcast_to(roles, n)):
        centre = complex(i % columns, pitch * (i // columns))
        image = None if sample.images is None else sample.images[i]
        picture = portrait(sample[i], sample.ids[i], image, sample, 0.04)
        place = partial(_into_cell, picture, centre)
        draw_image(ax, picture, place)
        draw(ax, place(as_z(sample.points[[i]])), sample, str(role), lw=1.3)
        below = centre.imag + 0.49
        ax.text(centre.real, below, labels[i], ha="center", va="top", size=8, parse_math=False)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(-0.5, pitch * rows - 0.5))
    return bare(ax, True)


def matches(
    query: Points,
    shapes: Points,
    hits: Hits,
    label: str | None = None,
    *,
    weights: Any = None,
    columns: int = 11,
    ax: Axes | None = None,
) -> Axes:
    """Draw one query and then its hits, with their distances.

    Hits are turned to lie like the query, unless they have images: then each lies on its own.

    Parameters
    ----------
    query : Shapes or array of shape (m, 2)
        The one shape that was searched for.
    shapes : Shapes or array of shape (n, m, 2)
        The sample that the index was fitted to.
    hits : Hits
        What `ShapeIndex.query` returned for it.
    label : str, optional
        The column of `meta` to show in place of the ids.
    weights : array of shape (m,), optional
        How much each point counts in turning the hits.
    columns : int, default 11
        The number of shapes in a row.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 3 explains retrieval.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> hits = sl.ShapeIndex().fit(mice).query(mice[0], k=4)
    >>> ax = sl.plot.matches(mice[0], mice, hits, label="group")
    """
    if hits.indices.size != hits.indices.shape[-1]:
        raise ValueError("these hits belong to several queries; pass those of one")
    sample = as_shapes(shapes)
    one = as_points(as_single(query, "query", missing=weights is not None))
    found = sample[hits.indices.ravel()]
    names = found.ids if label is None else [f"{label} {value}" for value in per_specimen(found, label)]
    labels = ["query", *(f"{name}\n{d:.3f}" for name, d in zip(names, hits.distances.ravel()))]
    if found.images is None:
        points = superimpose(np.asarray(hits.matched(sample)).reshape(found.shape), one, weights)
        images = None
    else:
        points = found.points
        query_images = getattr(query, "images", None)
        images = [query_images[0] if query_images else None, *found.images]
    both = Shapes(
        [one, *points], closed=sample.closed, y_down=sample.y_down, images=images, curves=sample.curves
    )
    return gallery(both, labels, columns, roles=["query"] + ["match"] * len(found), ax=ax)
