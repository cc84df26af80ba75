"""Differences of shape: between two groups as arrows on the mean, and between two shapes as a bent grid."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter1d

from .._utils import checks
from .._utils.points import Points, as_points, as_single, as_z, has_free_start, marked
from ..kendall import align, mean_shape, preshape
from ..outline.geometry import outward_normals, steps_from
from ..shapes import Shapes
from .drawing import axes_or_new, bare, draw, draw_dots, draw_lines, draw_ties
from .scene import COLORS, as_shapes, box_around, lines_of, loose_points

# In radii of the mean, at most, when the magnification is chosen: clear, and still near its point.
LONGEST_ARROW = 0.2
MAGNIFICATIONS = (1, 2, 3, 5, 10, 20, 30, 50, 100)
MOST_ARROWS = 130  # more would merge into a band
# An arrow's length is in the units of the shape, and its width in inches.
ARROWS: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "width": 0.013}
BAND_STEP = 0.06  # in radii of the mean, from the band of one level to the next
BAND_ROLES = ["match", "truth", "extra", "accent", "other", "mean"]

CELLS = 16  # along the grid's longer side
PIECES = 4  # straight pieces in a cell's side, so that a bent line looks smooth
GRID, SOURCE = "#c4c4c4", "#666666"  # two greys that stay apart in print
SMOOTHING = 1e-9  # too little to see, but the spline can then be solved where two points coincide


def _draw_bands(ax: Axes, mean: np.ndarray, found: pd.DataFrame) -> None:
    """Round the outline, the stretches that these coefficients cover: a band for each level, the finest innermost."""
    m = len(mean)
    smooth = gaussian_filter1d(mean, m / 40, mode="wrap")  # or the bands would magnify each kink
    outward = outward_normals(smooth)
    for rank, (level, rows) in enumerate(found.groupby("level")):
        apart = steps_from(rows["place"], m)
        covered = (apart <= np.maximum(rows["reach"].to_numpy()[:, None], 1)).any(axis=0)
        band = smooth + outward * np.abs(mean).max() * BAND_STEP * (rank + 2)
        band = np.where(covered, band, complex(np.nan, np.nan))
        label = f"at a scale of {2**level} points"
        draw_lines(
            ax, [np.append(band, band[0])], BAND_ROLES[level], lw=2.5, label=label, capstyle="projecting"
        )


def differences(
    shapes: Points,
    table: pd.DataFrame,
    by_scale: pd.DataFrame | None = None,
    *,
    magnify: float | None = None,
    level: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """Draw the difference between two groups as arrows on the mean, with the significant stretches marked.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        The sample that was tested.
    table : DataFrame
        What `local_differences` gave for its points.
    by_scale : DataFrame, optional
        What it gave in a packet basis. The significant coefficients are drawn as bands round the outline.
    magnify : float, optional
        The factor by which the arrows are exaggerated; by default one that suits. The legend states it.
    level : float, default 0.05
        The greatest p-value that is marked.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 9, "Where?".

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()[30:]
    >>> ax = sl.plot.differences(mice, sl.local_differences(mice, "group", random_state=0))
    """
    sample, level = as_shapes(shapes), checks.amount("level", level)
    mean = as_z(mean_shape(sample))
    table = table.sort_index()
    if "level" in table or len(table) != len(mean) or (by_scale is not None and "level" not in by_scale):
        raise ValueError(
            f"the table must have a row for each of the {len(mean)} points, and by_scale for coefficients"
        )
    moves, marked = as_z(table[["dx", "dy"]]), table["p"].to_numpy() <= level
    if magnify is None:
        room = LONGEST_ARROW * np.abs(mean).max() * (1 if sample.closed else 2)  # landmarks lie further apart
        magnify = max([1, *(factor for factor in MAGNIFICATIONS if factor * np.abs(moves).max() <= room)])
    ends = mean + checks.amount("magnify", magnify) * moves

    ax = axes_or_new(ax, (5.2, 4.6))
    draw(ax, mean[None], sample, "other", lw=1.3)
    stretches = np.where(marked, mean, complex(np.nan, np.nan))
    draw_lines(ax, lines_of(stretches, sample), "query", lw=3.5, capstyle="round")
    label = f"p ≤ {level:g}, corrected for all {len(mean)} points" + ("" if marked.any() else ": none")
    draw_dots(ax, mean[marked], "query", 3.5, label=label)
    shown = slice(None, None, len(mean) // MOST_ARROWS + 1)
    arrows = *as_points(mean[shown]).T, *as_points((ends - mean)[shown]).T
    # No line is marked at a landmark, so its arrow is.
    colors = np.where(marked & loose_points(len(mean), sample), COLORS["query"], COLORS["mean"])
    ax.quiver(*arrows, color=colors[shown], zorder=4, **ARROWS)
    ax.update_datalim(as_points(ends))
    first, second = table.attrs.get("groups", ("the first group", "the second"))
    label = f"from “{first}” to “{second}”, × {magnify:g}"
    ax.plot([], [], marker=r"$\rightarrow$", ms=12, ls="", mew=0, color=COLORS["mean"], label=label)
    if by_scale is not None:
        _draw_bands(ax, mean, by_scale[by_scale["p"] <= level])
    legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=9)
    plt.setp(legend.texts, parse_math=False)
    return bare(ax, sample.y_down)


def _mesh_around(z: np.ndarray) -> np.ndarray:
    """Complex (rows, columns): the ends of the pieces of whole square cells that cover a shape."""
    low, high = box_around(z, 0.1, square=False)
    size = high - low
    step = max(size.real, size.imag) / (CELLS * PIECES)
    xs, ys = (step * np.arange(PIECES * np.ceil(side / step / PIECES) + 1) for side in (size.real, size.imag))
    return low + xs + 1j * ys[:, None]


def deformation_grid(
    source: Points,
    target: Points,
    magnify: float = 1.0,
    *,
    closed: bool | None = None,
    y_down: bool | None = None,
    curves: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a square grid on `source`, bent by the thin-plate spline that carries it to `target`.

    The source is grey, and a thin line leads from each of its landmarks to where that has gone.

    Parameters
    ----------
    source, target : Shapes or array of shape (m, 2)
        One shape each. They are superimposed first, and a point that either misses is left out.
    magnify : float, default 1
        The factor by which their difference is exaggerated.
    closed, y_down : bool, optional
        Whether to join the points, and whether y points down. By default `Shapes` say so themselves, and an
        array has y up, and is joined unless the line would cross itself.
    curves : list of list of int, optional
        The points to join, as in `Shapes`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 8 uses it to show what a principal component means.

    Examples
    --------
    >>> import shapelab as sl
    >>> wings = sl.datasets.mosquito_wings()
    >>> ax = sl.plot.deformation_grid(wings[0], wings[1], magnify=2)
    """
    look = as_shapes(target if isinstance(target, Shapes) else source, closed, y_down, curves)
    ax = axes_or_new(ax, (4, 3.5))
    start = as_single(source, "source", missing=True)
    end = as_single(target, "target", m=len(start), missing=True)
    both = ~np.isnan(start + end)
    start = preshape(start[both])
    free_start = has_free_start(source, target) and both.all()
    aligned = align(marked(as_points(end[both]), free_start), to=start)
    end = start + checks.amount("magnify", magnify) * (as_z(aligned).reshape(-1) - start)
    mesh = _mesh_around(start)
    spline = RBFInterpolator(as_points(start), as_points(end), smoothing=SMOOTHING)
    bent = as_z(spline(as_points(mesh.ravel()))).reshape(mesh.shape)
    draw_lines(ax, [*bent[::PIECES], *bent.T[::PIECES]], GRID, lw=0.6, zorder=1)
    before, after = np.full((2, len(both)), complex(np.nan, np.nan))
    before[both], after[both] = start, end
    draw(ax, before[None], look, SOURCE, lw=1.1)
    draw_ties(ax, before[None], after, look, SOURCE, lw=0.9)
    draw(ax, after[None], look, "match", lw=2, zorder=3)
    if magnify != 1:
        ax.annotate(f"× {magnify:g}", (1, 0), xycoords="axes fraction", ha="right", va="top", size=9)
    return bare(ax, look.y_down)
