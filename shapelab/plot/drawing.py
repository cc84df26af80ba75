"""The first, middle and last steps of a figure: axes, shapes on them, and equal scales."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ..scene import COLORS
from ..shapes import as_points


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """`ax`, or the axes of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def draw(ax: Axes, z: np.ndarray, closed: bool, role: str, **style: Any) -> None:
    """Shapes (n, m), as one artist."""
    style = {"color": COLORS.get(role, role)} | style
    if closed:
        ax.add_collection(LineCollection(list(as_points(np.hstack([z, z[:, :1]]))), **style))
    else:
        ax.scatter(z.real, z.imag, s=7 * style.pop("lw", 1.5), linewidths=0, **style)


def bare(ax: Axes, y_down: bool) -> Axes:
    """`ax`, with equal scales and no frame."""
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(y_down)
    ax.set_axis_off()
    return ax
