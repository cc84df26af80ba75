"""The difference between two shapes, as a bent grid."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._utils import checks
from .._utils.points import Points, as_points, as_single, as_z, has_free_start, marked
from ..kendall import align, preshape
from ..outline.looks import as_shapes
from ..scene import box_around, loose_points
from ..shapes import Shapes
from .drawing import axes_or_new, bare, draw

CELLS = 16  # along the grid's longer side
PIECES = 4  # straight pieces in a cell's side, so that a bent line looks smooth
GRID, SOURCE = "#c4c4c4", "#666666"  # two greys that stay apart in print
SMOOTHING = 1e-9  # too little to see, but the spline can then be solved where two points coincide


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
    from scipy.interpolate import RBFInterpolator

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
    bent = spline(as_points(mesh.ravel())).reshape(*mesh.shape, 2)
    lines = [*bent[::PIECES], *bent.swapaxes(0, 1)[::PIECES]]
    ax.add_collection(LineCollection(lines, color=GRID, lw=0.6, zorder=1))
    before, after = np.full((2, len(both)), complex(np.nan, np.nan))
    before[both], after[both] = start, end
    loose = loose_points(len(both), look.closed, look.curves)
    draw(ax, before[None], look, SOURCE, lw=1.1)
    ties = as_points(np.column_stack([before, after])[loose])
    ax.add_collection(LineCollection(list(ties), color=SOURCE, lw=0.9))
    draw(ax, after[None], look, "match", lw=2, zorder=3)
    if magnify != 1:
        ax.annotate(f"× {magnify:g}", (1, 0), xycoords="axes fraction", ha="right", va="top", size=9)
    return bare(ax, look.y_down)
