"""The tree of a best basis."""

from matplotlib.axes import Axes

from .. import packets
from ..scene import COLORS
from .drawing import axes_or_new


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

    def grow(node: packets.Node, depth: float) -> float:
        """Draw a node and all below it, and return its place across the figure."""
        if node in search.nodes:
            x = float(search.nodes.index(node))
            ax.plot(x, depth, "o", color=COLORS["match"])
            ax.annotate(
                f"{node[0]},{node[1]}", (x, depth), (0, -16), textcoords="offset points", ha="center", size=8
            )
        else:
            saved = search.costs[node] - sum(search.costs[child] for child in packets.children(node))
            below = depth + max(saved, 0)
            left, right = (grow(child, below) for child in packets.children(node))
            x = (left + right) / 2
            ax.plot([left, left, right, right], [below, depth, depth, below], color=COLORS["match"], lw=1.2)
        if node in packets.wavelet_basis(levels):
            ax.plot(x, depth, "o", ms=12, mfc="none", color=COLORS["accent"])
        return x

    grow(packets.ROOT, 0.0)
    ax.margins(y=0.14)
    ax.yaxis.set_inverted(True)
    ax.set(xticks=[], xlabel="nodes (level, index)", ylabel="cost saved on the way from the root")
    return ax
