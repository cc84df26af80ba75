"""A sample on its first two principal components."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import options
from ..embedding import Morphospace
from ..scene import COLORS, as_z, box_around, is_complete
from ..shapes import Points, as_points
from .arguments import as_shapes, per_specimen
from .drawing import axes_or_new, draw

#: The colour and marker of each group. Numbers with more values than this get a colour bar, and with more
#: names than this the rarest share the last style, as "others".
GROUP_STYLES = [
    ("match", "o"),
    ("query", "^"),
    ("truth", "s"),
    ("accent", "D"),
    ("extra", "v"),
    ("mean", "P"),
    ("other", "."),
]
GLYPH_RADIUS = 0.42  # in steps of the grid: under a half, so that neighbours do not touch


def _centred_steps(length: float, step: float) -> np.ndarray:
    """The centres, in steps from the middle, of the fewest cells that cover a length."""
    cells = np.ceil(length / step - 1e-9)  # rounding must not add a cell
    return np.arange(cells) - (cells - 1) / 2


def _draw_glyphs(ax: Axes, space: Morphospace, grid: int, y_down: bool) -> None:
    """The shapes that lie on a grid over the scores."""
    low, high = box_around(as_z(space.scores), 0.02, square=False)
    size = high - low
    step = max(size.real, size.imag) / grid
    xs, ys = _centred_steps(size.real, step), _centred_steps(size.imag, step)
    sites = (low + high) / 2 + step * (xs + 1j * ys[:, None]).ravel()
    glyphs = as_z(space.shape_at(as_points(sites)))
    glyphs = GLYPH_RADIUS * step * (glyphs.conj() if y_down else glyphs) / np.abs(glyphs).max()
    # They are always joined, or landmarks would pass for specimens.
    draw(ax, sites[:, None] + glyphs, True, "#c4c4c4", lw=0.8)


def _draw_groups(ax: Axes, scores: np.ndarray, values: pd.Series, legend: bool) -> None:
    """The specimens, in a colour and marker for each value."""
    groups = values.fillna("unknown").map(str)
    if groups.nunique() > len(GROUP_STYLES):
        commonest = groups.value_counts().index[: len(GROUP_STYLES) - 1]
        groups = groups.where(groups.isin(commonest), "others")
    names = sorted(set(groups), key=lambda name: (name == "others", name))
    x, y = scores.T
    dots = [
        ax.scatter(x[groups == name], y[groups == name], s=16, c=COLORS[role], marker=marker, zorder=3)
        for name, (role, marker) in zip(names, GROUP_STYLES)
    ]
    if legend:
        for text in ax.legend(dots, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False).texts:
            text.set_parse_math(False)


def morphospace(shapes: Points, color: Any = None, *, grid: int = 5, ax: Axes | None = None) -> Axes:
    """Draw the first two principal components of the embedding, over a grid of the shapes that lie there.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out, and the figure says how many.
    color : str or sequence of length n, optional
        A value for each specimen, or the name of a column of `meta`. Numbers with more than seven values get
        a colour bar, and anything else a legend.
    grid : int, default 5
        The number of shapes along the longer side.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 2 explains the embedding and its principal components.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> sl.plot.morphospace(mice, color="group").get_xlabel()
    'PC 1 (38%)'
    """
    sample = as_shapes(shapes)
    ax = axes_or_new(ax, (6.5, 4.8))
    whole = is_complete(sample.points)
    space = Morphospace(sample[whole] if whole.any() else sample)
    if not whole.all():
        ax.annotate(f"{(~whole).sum()} incomplete, left out", (0.01, 0.01), xycoords="axes fraction", size=8)
    _draw_glyphs(ax, space, options.count("grid", grid), sample.y_down)
    values = pd.Series([""] * len(sample) if color is None else per_specimen(sample, color))[whole]
    if values.nunique() > len(GROUP_STYLES) and pd.api.types.is_numeric_dtype(values):
        x, y = space.scores.T
        dots = ax.scatter(x, y, c=values, s=16, zorder=3)
        plt.colorbar(dots, ax=ax, label=color if isinstance(color, str) else None)
    else:
        _draw_groups(ax, space.scores, values, legend=color is not None)
    ax.set(xlabel=f"PC 1 ({space.shares[0]:.0%})", ylabel=f"PC 2 ({space.shares[1]:.0%})", aspect="equal")
    return ax
