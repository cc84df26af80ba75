"""Figures with axes: a sample on two of its principal components, and the tree of a best basis."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from scipy.spatial import ConvexHull

from .. import packets
from .._utils import checks
from .._utils.points import Points, as_points, as_z, is_complete
from ..embedding import Morphospace
from ..io.text import natural
from ..packets.transform import ROOT, Node
from ..shapes import Shapes, per_specimen
from .drawing import axes_or_new, draw, draw_lines
from .scene import COLORS, as_shapes, box_around, loose_points

#: Groups take these colours and markers in turn. The two counts have no common factor, so 77 groups all differ.
ROLES = ["match", "query", "truth", "accent", "extra", "mean", "other"]
MARKERS = "o^sDvPX*<>p"
LEGEND_ROWS = 20  # as many as stand beside the axes
GLYPH_WIDTH = 0.9  # in steps of the grid: under one, so that neighbours do not touch
CROWD = 1000  # specimens: more hide one another, and what lies behind them
HELD = 0.95  # of a Gaussian group, by its ellipse


def _centred_steps(length: float, step: float) -> np.ndarray:
    """The centres, in steps from the middle, of the fewest cells that cover a length."""
    cells = np.ceil(length / step - 1e-9)  # rounding must not add a cell
    return np.arange(cells) - (cells - 1) / 2


def _draw_glyphs(ax: Axes, space: Morphospace, pair: list[int], grid: int, look: Shapes) -> None:
    """The shapes that lie on a grid over two components, with the others at 0.

    Dots would mix with the specimens, and a crowd would hide the shapes. Then they stand along the two axes instead.
    """
    low, high = box_around(as_z(space.scores[:, pair]), 0.02, square=False)
    size, middle = high - low, (low + high) / 2
    step = max(size.real, size.imag) / grid
    xs = middle.real + step * _centred_steps(size.real, step)
    ys = middle.imag + step * _centred_steps(size.imag, step)
    sites = places = (xs + 1j * ys[:, None]).ravel()
    aside = loose_points(look.shape[1], look).any() or len(space.scores) > CROWD
    if aside:
        sites = np.append(xs, 1j * ys)
        places = np.append(xs + 1j * (low.imag - step / 2), low.real - step / 2 + 1j * ys)
        frame = GLYPH_WIDTH * step * np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j]) / 2
        draw_lines(ax, places[:, None] + frame, "#d8d8d8", lw=0.6)
    scores = np.zeros((len(sites), len(space.shares)))
    scores[:, pair] = as_points(sites)
    glyphs = as_z(space.shape_at(scores))
    glyphs = glyphs.conj() if look.y_down else glyphs
    low, high = box_around(glyphs.ravel(), 0.05 * aside)
    glyphs = (glyphs - (low + high) / 2) * GLYPH_WIDTH * step / (high - low).real
    draw(ax, places[:, None] + glyphs, look, "#606060" if aside else "#b8b8b8", lw=0.7, zorder=1)


def _region(scores: np.ndarray, kind: str) -> np.ndarray:
    """The corners (k, 2) of the hull or the ellipse of three or more points."""
    if kind == "hull":
        return scores[ConvexHull(scores, qhull_options="QJ").vertices]  # the option lets them lie in a line
    variances, directions = np.linalg.eigh(np.cov(scores.T))
    radius = np.sqrt(-2 * np.log(1 - HELD))  # in standard deviations
    circle = as_points(np.exp(2j * np.pi * np.arange(90) / 90))
    return scores.mean(axis=0) + radius * (circle * np.sqrt(np.abs(variances))) @ directions.T


def _dot_area(count: Any) -> Any:
    """In square points, for one of so many dots: from a speck to matplotlib's small marker."""
    return np.clip(4 * CROWD / count, 2, 16)


def _draw_groups(ax: Axes, scores: np.ndarray, values: pd.Series, regions: str | None) -> list:
    """The specimens, in a colour and marker for each value. The result is each group's dots."""
    groups, dots = values.astype(object).fillna("unknown").map(str).to_numpy(), []
    order = [str(level) for level in getattr(values.dtype, "categories", [])]
    names = sorted(
        set(groups), key=lambda name: (order.index(name) if name in order else len(order), natural(name))
    )
    colors = [COLORS[ROLES[i % len(ROLES)]] for i in range(len(names))]
    if crowded := len(scores) > CROWD:
        if len(names) > len(ROLES):  # markers so small cannot tell groups apart
            colors = [to_hex(color) for color in colormaps["viridis"](np.linspace(0, 1, len(names)))]
        codes = pd.Categorical(groups, names).codes
        sizes = np.bincount(codes)[codes]
        # Groups of one size are mixed, and rare ones lie on top, and are larger.
        mixed = np.argsort(-sizes * np.random.default_rng(0).random(len(sizes)))
        x, y = scores[mixed].T
        ax.scatter(x, y, s=_dot_area(sizes[mixed]), c=np.array(colors)[codes[mixed]], lw=0, rasterized=True)
    for i, (name, color) in enumerate(zip(names, colors)):
        own, marker = scores[groups == name], "o" if crowded else MARKERS[i % len(MARKERS)]
        x, y = (own[:0] if crowded else own).T
        dots.append(ax.scatter(x, y, s=16, c=color, marker=marker, zorder=3, label=name))
        if regions and len(own) >= 3:
            ax.fill(*_region(own, regions).T, facecolor=(color, 0.1), edgecolor=color, lw=1, zorder=2)
    return dots


def _legend_beside(ax: Axes, dots: list, title: str | None) -> None:
    """The names of the groups, in as many columns as they need, and never taken for mathematics."""
    names, columns = [each.get_label() for each in dots], -(-len(dots) // LEGEND_ROWS)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": columns}
    legend = ax.legend(dots, names, title=title, frameon=False, fontsize=8 if columns > 1 else 10, **place)
    plt.setp([*legend.texts, legend.get_title()], parse_math=False)


def morphospace(
    shapes: Points,
    color: Any = None,
    *,
    components: Sequence[int] = (1, 2),
    regions: str | None = None,
    grid: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """Draw two principal components of the embedding, over a grid of the shapes that lie there.

    For landmarks, and for over 1,000 specimens, those shapes stand along the two axes.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out, and the figure says how many.
    color : str or sequence of length n, optional
        A value for each specimen, or the name of a column of `meta`. Numbers with more than seven values get
        a colour bar, unless they are a `Categorical` or have `regions`. Anything else gets a legend.
    components : pair of int, default (1, 2)
        The components across and up, counted from 1 as on the axes.
    regions : {None, "hull", "ellipse"}
        What to draw round each group: its convex hull, or the ellipse that would hold 95% of a Gaussian group.
    grid : int, default 5
        The number of shapes along the longer side. 0 leaves them out.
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
    sample, regions = as_shapes(shapes), checks.choice("regions", regions, (None, "hull", "ellipse"))
    pair = [checks.count("a component", number) - 1 for number in np.ravel(components)]
    whole = is_complete(sample.points)
    space = Morphospace(sample[whole] if whole.any() else sample, max(pair) + 1)
    if len(set(pair)) != 2 or len(pair) != 2 or max(pair) >= len(space.shares):
        raise ValueError(
            f"components must be two different ones among those that the sample has; got {components!r}"
        )
    ax, scores = axes_or_new(ax, (6.5, 4.8)), space.scores[:, pair]
    if not whole.all():
        ax.annotate(f"{(~whole).sum()} incomplete, left out", (0.01, 0.01), xycoords="axes fraction", size=8)
    if checks.count("grid", grid, least=0):
        _draw_glyphs(ax, space, pair, grid, sample)

    values = per_specimen(sample, [""] * len(sample) if color is None else color)[whole]
    name = color if isinstance(color, str) else None
    if values.nunique() > len(ROLES) and pd.api.types.is_numeric_dtype(values) and not regions:
        scale = colormaps["viridis"].with_extremes(bad=COLORS["other"])
        numbers = values.to_numpy(float, na_value=np.nan)
        (x, y), area = scores.T, _dot_area(len(scores))
        cloud = ax.scatter(x, y, c=numbers, s=area, lw=0, zorder=3, cmap=scale, plotnonfinite=True)
        ax.figure.colorbar(cloud, ax=ax, label=(name or "") + (" (grey: unknown)" if values.hasnans else ""))
    else:
        dots = _draw_groups(ax, scores, values, regions)
        if color is not None:
            _legend_beside(ax, dots, name)
    ax.locator_params(nbins=6)  # or, in a narrow panel, the numbers touch
    across, up = (f"PC {j + 1} ({space.shares[j]:.0%})" for j in pair)
    # The box stays, and so the legend fits.
    ax.set(xlabel=across, ylabel=up, aspect="equal", adjustable="datalim")
    return ax


def packet_tree(search: packets.Search, *, ax: Axes | None = None) -> Axes:
    """Draw the tree of a best basis.

    A branch is as long as the cost that its split saves. Rings mark the nodes of the wavelet basis.

    Parameters
    ----------
    search : packets.Search
        What `packets.best_basis` returned, or the `search_` of a `ShapeModel`.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Chapter 5 explains the search.

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*.

    Examples
    --------
    >>> import shapelab as sl
    >>> mice = sl.datasets.mouse_vertebrae()
    >>> ax = sl.plot.packet_tree(sl.ShapeModel(shrinkage=None).fit(mice).search_)
    """
    ax = axes_or_new(ax, (6.5, 3.8))
    levels = max(level for level, _ in search.costs)

    def grow(node: Node, depth: float) -> float:
        """Draw a node and all below it, and return its place across the figure."""
        if node in search.nodes:
            x = float(search.nodes.index(node))
            ax.plot(x, depth, "o", color=COLORS["match"])
            name = f"{node[0]},{node[1]}"
            ax.annotate(name, (x, depth), (0, -16), textcoords="offset points", ha="center", size=8)
        else:
            saved = search.costs[node] - sum(search.costs[child] for child in packets.children(node))
            below = depth + max(saved, 0)
            left, right = (grow(child, below) for child in packets.children(node))
            x = (left + right) / 2
            ax.plot([left, left, right, right], [below, depth, depth, below], color=COLORS["match"], lw=1.2)
        if node in packets.wavelet_basis(levels):
            ax.plot(x, depth, "o", ms=12, mfc="none", color=COLORS["accent"])
        return x

    grow(ROOT, 0.0)
    ax.margins(y=0.14)
    ax.yaxis.set_inverted(True)
    ax.set(xticks=[], xlabel="nodes (level, index)", ylabel="cost saved on the way from the root")
    return ax
