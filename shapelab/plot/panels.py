"""A widget's picture, drawn by matplotlib for its still."""

import numpy as np
from matplotlib.axes import Axes

from ..scene import COLORS, Panel, image_crop
from .drawing import bare


def panel(picture: Panel, ax: Axes) -> Axes:
    """Draw a widget's picture, as its still does.

    Parameters
    ----------
    picture : shapelab.scene.Panel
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
    >>> from shapelab.scene import Panel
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
