"""The first, middle and last steps of a figure: axes, shapes on them, and equal scales."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._utils.points import as_points
from ..scene import COLORS, lines_of, loose_points
from ..shapes import Shapes


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """`ax`, or the axes of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def draw(ax: Axes, z: np.ndarray, look: Shapes, role: str, **style: Any) -> None:
    """Shapes (n, m), with the outline or the curves of `look` as lines, and any other points as dots."""
    style = {"color": COLORS.get(role, role), "zorder": 2, **style}
    if lines := [line for shape in z for line in lines_of(shape, look.closed, look.curves)]:
        ax.add_collection(LineCollection([as_points(line) for line in lines], **style))
        style.pop("label", None)
    if (dots := z[:, loose_points(z.shape[1], look.closed, look.curves)]).size:
        ax.scatter(dots.real, dots.imag, s=7 * style.pop("lw", 1.5), linewidths=0, **style)


def legend_below(ax: Axes) -> None:
    """A legend that covers nothing, and whose text is never taken for mathematics."""
    for text in ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=9).texts:
        text.set_parse_math(False)


def bare(ax: Axes, y_down: bool) -> Axes:
    """`ax`, with equal scales and no frame."""
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(y_down)
    ax.set_axis_off()
    return ax
