"""The steps that figures share: axes, shapes or a widget's picture on them, and equal scales."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._utils.points import as_points
from ..shapes import Shapes
from .scene import COLORS, Panel, image_crop, lines_of, loose_points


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


def panel(picture: Panel, ax: Axes) -> Axes:
    """Draw a widget's picture, as its still does.

    Parameters
    ----------
    picture : shapelab.plot.scene.Panel
        The marks, and the box that they lie in.
    ax : matplotlib.axes.Axes
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from shapelab.plot.scene import Panel
    >>> picture = Panel((-1 - 1j, 1 + 1j)).circle(0, 0.5, "query")
    >>> ax = panel(picture, Figure().add_subplot())
    """
    low, high = picture.box
    width = 72 * ax.bbox.width / ax.figure.dpi  # in points, as the sizes of text are
    if picture.image is not None:
        pixels, a, b = image_crop(picture.image, picture.box)
        ax.imshow(pixels, cmap="gray", extent=(a.real, b.real, b.imag, a.imag))
    for mark in picture.marks:
        color = COLORS[mark.role]
        z = np.append(mark.z, mark.z[:1]) if mark.kind == "loop" else mark.z
        if mark.kind == "text":
            ax.text(
                z[0].real,
                z[0].imag,
                mark.text,
                color=color,
                size=mark.size * width / 100,
                ha="center",
                va="center",
                parse_math=False,
            )
        elif mark.kind == "dots":
            ax.plot(z.real, z.imag, "o", color=color, ms=0.7 * mark.size, mew=0)
        else:
            ax.plot(z.real, z.imag, color=color, lw=0.7 * mark.size)
            ax.fill(z.real, z.imag, color=color, alpha=mark.fill, lw=0)
    ax.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag))
    return bare(ax, picture.y_down)
