"""Marks in matplotlib: lines, dots and images, and from them shapes, ties and a widget's picture."""

from collections.abc import Callable, Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._utils.points import as_points
from .scene import COLORS, Look, Panel, image_crop, lines_of, loose_points

POINTS_PER_PIXEL = 0.7  # from the sizes of a picture's marks to matplotlib's


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """`ax`, or the axes of a new figure of this size in inches."""
    return ax or plt.subplots(figsize=size, layout="constrained")[1]


def bare(ax: Axes, y_down: bool) -> Axes:
    """`ax`, with equal scales and no frame."""
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(y_down)
    ax.set_axis_off()
    return ax


def draw_lines(ax: Axes, lines: Iterable[np.ndarray], role: str, **style: Any) -> None:
    """Lines through complex points, which NaN breaks. A role is a key of `COLORS`, or any colour."""
    style = {"color": COLORS.get(role, role), "zorder": 2, **style}
    ax.add_collection(LineCollection([as_points(line) for line in lines], **style))


def draw_dots(ax: Axes, z: np.ndarray, role: str, size: float, **style: Any) -> None:
    """Dots at complex points, `size` points across."""
    style = {"color": COLORS.get(role, role), "zorder": 2, **style}
    ax.scatter(z.real, z.imag, s=size**2, linewidths=0, **style)


def draw_image(ax: Axes, picture: Panel, place: Callable[[Any], Any] = lambda z: z) -> None:
    """The part of a picture's image that lies in its box, if it has one, with its corners moved by `place`."""
    if picture.image is not None:
        pixels, *corners = image_crop(picture.image, picture.box)
        a, b = map(place, corners)
        ax.imshow(pixels, cmap="gray", extent=(a.real, b.real, b.imag, a.imag))


def draw(ax: Axes, z: np.ndarray, look: Look, role: str, **style: Any) -> None:
    """Shapes (n, m), with the outline or the curves of `look` as lines, and any other points as dots."""
    if lines := [line for shape in z for line in lines_of(shape, look)]:
        draw_lines(ax, lines, role, **style)
        style.pop("label", None)
    if (dots := z[:, loose_points(z.shape[1], look)]).size:
        size = np.sqrt(7 * style.pop("lw", 1.5))
        draw_dots(ax, dots, role, size, **style)


def draw_ties(ax: Axes, z: np.ndarray, to: np.ndarray, look: Look, role: str, **style: Any) -> None:
    """A line from each point of shapes (n, m) that is drawn as a dot, to the same point of the shape `to`."""
    loose = loose_points(len(to), look)
    draw_lines(ax, [np.array(tie) for shape in z for tie in zip(shape[loose], to[loose])], role, **style)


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
    draw_image(ax, picture)
    for mark in picture.marks:
        z, color = mark.z, COLORS[mark.role]
        if mark.kind == "text":
            style = {"color": color, "size": mark.size * width / 100, "ha": "center", "va": "center"}
            ax.text(z[0].real, z[0].imag, mark.text, style, parse_math=False)
        elif mark.kind == "dots":
            draw_dots(ax, z, color, POINTS_PER_PIXEL * mark.size)
        else:
            draw_lines(ax, [z], color, lw=POINTS_PER_PIXEL * mark.size, capstyle="projecting")
            ax.fill(z.real, z.imag, color=color, alpha=mark.fill, lw=0)
    ax.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag))
    return bare(ax, picture.y_down)
