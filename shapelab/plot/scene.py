"""Small pictures as data: widgets draw them as SVG, and matplotlib draws the same ones as stills.

How a sample is drawn (`Look`) comes first, then a picture (`Panel`), and last the pictures of specimens.
"""

import base64
import io
from dataclasses import dataclass, field
from html import escape
from typing import Any, Protocol, Self

import numpy as np
from PIL import Image

from .._utils.points import Points, as_points, as_sample, as_z
from ..outline.geometry import is_tangled
from ..shapes import Shapes

#: One colour for each role, throughout the course. They stay apart for colour-blind readers, on light and dark.
COLORS = {
    "query": "#D55E00",
    "match": "#1F83C4",
    "mean": "#222222",
    "truth": "#009E73",
    "other": "#999999",
    "accent": "#E69F00",
    "extra": "#CC79A7",
}

PREVIEWED = 8  # specimens under a sample's description: one row of a notebook
LONGEST_ID = 60  # characters in a caption, so that a long path cannot crowd out its picture
IMAGE_MARGIN = 0.1  # more room around a shape on an image, to show what lies beside it


class Look(Protocol):
    """How a sample's shapes are drawn. `Shapes` is one."""

    closed: bool
    y_down: bool
    curves: list[list[int]] | None


def _looks_closed(z: np.ndarray) -> bool:
    """Whether shapes (n, m) that say nothing of themselves are best drawn as outlines, and not as landmarks."""
    some = [one[~np.isnan(one)] for one in z[:3]]
    return not all(len(one) and is_tangled(one) for one in some)


def as_shapes(
    points: Points, closed: bool | None = None, y_down: bool | None = None, curves: Any = None
) -> Shapes:
    """`Shapes`, with what is given in place of their own. A bare array is closed unless that would be a scribble."""
    shapes = points if isinstance(points, Shapes) else Shapes(points)
    if closed is None and not isinstance(points, Shapes):
        closed = curves is None and _looks_closed(as_sample(shapes, missing=True))
    given = {"closed": closed, "y_down": y_down, "curves": curves}
    changes = {name: value for name, value in given.items() if value is not None}
    if closed is False and shapes.free_start:  # which would imply that they are closed
        changes["free_start"] = False
    return shapes.replace(**changes) if changes else shapes


def lines_of(z: np.ndarray, look: Look) -> list[np.ndarray]:
    """What is joined in a shape (m,): its outline if it is closed, and each of its curves."""
    return ([np.append(z, z[0])] if look.closed else []) + [z[curve] for curve in look.curves or ()]


def loose_points(m: int, look: Look) -> np.ndarray:
    """Which points are drawn as dots: all but those of an outline, and those of curves longer than a link."""
    loose = np.full(m, not look.closed)
    for curve in look.curves or ():
        loose[curve] &= len(curve) == 2
    return loose


def box_around(z: np.ndarray, margin: float = 0.1, square: bool = True) -> tuple[complex, complex]:
    """The low and high corners of a box around the points that are present."""
    z = z[~np.isnan(z)]
    if not z.size:
        return -1 - 1j, 1 + 1j
    low, high = complex(z.real.min(), z.imag.min()), complex(z.real.max(), z.imag.max())
    side = max((high - low).real, (high - low).imag) or 1.0
    half = ((1 + 1j) * side if square else high - low) / 2 + (1 + 1j) * margin * side
    return (low + high) / 2 - half, (low + high) / 2 + half


def image_crop(
    image: Any, box: tuple[complex, complex], most: int = 400
) -> tuple[np.ndarray, complex, complex]:
    """The part of an image inside a box as 8-bit pixels, and its two outer corners."""
    (low, high), image = box, np.atleast_3d(np.asarray(image))
    top, left = (int(np.clip(v, 0, size - 1)) for v, size in zip((low.imag, low.real), image.shape))
    step = max(int((high - low).real) // most, 1)
    bottom, right = max(int(high.imag) + 2, top + 1), max(int(high.real) + 2, left + 1)
    crop = image[top:bottom:step, left:right:step]
    crop = np.nan_to_num(crop[..., : 3 if crop.shape[2] >= 3 else 1].astype(float), posinf=0, neginf=0)
    pixels = (255 * (crop - crop.min()) / (np.ptp(crop) or 1)).astype(np.uint8)
    corner = complex(left, top) - step * (0.5 + 0.5j)
    opposite = corner + step * complex(*crop.shape[1::-1])
    return pixels if pixels.shape[2] == 3 else pixels[..., 0], corner, opposite


@dataclass(frozen=True)
class Mark:
    """A "line", a set of "dots" or a piece of "text", at complex positions."""

    kind: str
    z: np.ndarray
    role: str
    size: float
    fill: float = 0.0
    text: str = ""


def _element(mark: Mark, view: np.ndarray) -> str:
    color = "currentColor" if mark.role == "mean" else COLORS[mark.role]
    if mark.kind == "text":
        return (
            f'<text x="{view[0].real}" y="{view[0].imag}" font-size="{10 * mark.size}" fill="{color}" '
            f'text-anchor="middle" dominant-baseline="central">{escape(mark.text)}</text>'
        )
    points = view.tolist()
    step = "M{0.real} {0.imag}h0" if mark.kind == "dots" else "L{0.real} {0.imag}"
    moves = [
        (step if i and points[i - 1] == points[i - 1] else "M{0.real} {0.imag}h0").format(p)
        for i, p in enumerate(points)
        if p == p
    ]
    return (
        f'<path class="{mark.role}" d="{"".join(moves)}" stroke="{color}" stroke-width="{mark.size}" fill="{color}" '
        f'fill-opacity="{mark.fill}" vector-effect="non-scaling-stroke"/>'
    )


@dataclass
class Panel:
    """A picture with equal scales. One with a `name` reports the pointer to its widget."""

    box: tuple[complex, complex]
    title: str = ""
    y_down: bool = False
    name: str = ""
    image: Any = None
    marks: list[Mark] = field(default_factory=list)
    handles: Any = ()  # the complex positions that the keyboard steps through
    drags: bool = True  # whether it takes strokes, and not only clicks

    @property
    def size(self) -> complex:
        """The width and the height of the box."""
        return self.box[1] - self.box[0]

    def near(self, z: np.ndarray, path: np.ndarray, radius: float) -> np.ndarray:
        """Which of the points z a brush touches along a path. Its radius is in widths of the panel."""
        return np.abs(z[:, None] - path).min(axis=1) < radius * self.size.real

    def line(
        self, points: Any, role: str, width: float = 1.6, closed: bool = False, fill: float = 0.0
    ) -> Self:
        """Add a line, which NaN breaks."""
        z = as_z(points)
        self.marks.append(Mark("line", np.append(z, z[:1]) if closed else z, role, width, fill))
        return self

    def dots(self, points: Any, role: str, size: float = 5) -> Self:
        """Add dots, `size` pixels across."""
        self.marks.append(Mark("dots", np.atleast_1d(as_z(points)), role, size))
        return self

    def text(self, at: complex, text: str, role: str = "mean", size: float = 3.5) -> Self:
        """Add centred text. Its size is a percentage of the panel's width."""
        self.marks.append(Mark("text", np.array([at]), role, size, text=text))
        return self

    def shape(self, points: Any, role: str, look: Look, width: float = 1.6) -> Self:
        """Add a shape (m,): its outline and curves as lines, and its other points as dots."""
        z = as_z(points)
        for line in lines_of(z, look):
            self.line(line, role, width)
        dots = z[loose_points(len(z), look)]
        return self.dots(dots, role, 3 * width) if dots.size else self

    def rectangle(
        self, low: complex, high: complex, role: str, fill: float = 0.0, width: float = 1.0
    ) -> Self:
        """Add a rectangle."""
        corners = [low, complex(high.real, low.imag), high, complex(low.real, high.imag)]
        return self.line(np.array(corners), role, width, True, fill)

    def circle(
        self, centre: complex, radius: float, role: str, fill: float = 0.0, width: float = 1.0
    ) -> Self:
        """Add a circle."""
        return self.line(centre + radius * np.exp(2j * np.pi * np.arange(48) / 48), role, width, True, fill)

    def locate(self, across: float, down: float) -> complex:
        """The position that lies these fractions of the way across and down the panel."""
        up = down if self.y_down else 1 - down
        return self.box[0] + complex(across * self.size.real, up * self.size.imag)

    def fractions(self, z: Any) -> list[list[float]]:
        """The inverse of `locate`, for a list of positions."""
        view = as_points(self._view(np.asarray(z, complex)) / 1000)
        return (view * [1, self.size.real / self.size.imag]).round(4).tolist()

    def _view(self, z: Any) -> np.ndarray:
        """Positions in a view 1,000 units wide."""
        low, high = self.box
        view = z - low if self.y_down else np.conj(z - complex(low.real, high.imag))
        return np.round(1000 * (view / self.size.real), 1)

    def svg(self) -> str:
        """The picture. All text is escaped."""
        parts = []
        if self.image is not None:
            pixels, low, high = image_crop(self.image, self.box)
            Image.fromarray(pixels).save(file := io.BytesIO(), "png", compress_level=1)
            at, to = self._view(np.array([low, high]))
            parts.append(
                f'<image x="{at.real}" y="{at.imag}" width="{(to - at).real}" height="{(to - at).imag}" '
                f'href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
            )
        parts += [_element(mark, self._view(mark.z)) for mark in self.marks]
        return (
            f'<svg viewBox="0 0 1000 {1000 * (self.size.imag / self.size.real):.0f}" '
            f'role="img" aria-label="{escape(self.title)}" '
            f'style="display:block;width:100%" stroke-linecap="round" stroke-linejoin="round">{"".join(parts)}</svg>'
        )


def portrait(points: np.ndarray, title: str, image: Any, look: Look, margin: float = 0.1) -> Panel:
    """One shape (m, 2) as it lies, on its image unless that is None."""
    z = as_z(points)
    if image is None:
        panel = Panel(box_around(z, margin), title, look.y_down)
    else:
        panel = Panel(box_around(z, margin + IMAGE_MARGIN), title, y_down=True, image=image)
    return panel.shape(z, "match", look)


def preview(description: str, points: np.ndarray, ids: np.ndarray, images: list | None, look: Look) -> str:
    """A sample (n, m, 2) as HTML: its description, and a gallery of its first specimens."""
    tiles = []
    for i, name in enumerate(ids[:PREVIEWED]):
        picture = portrait(points[i], name, None if images is None else images[i], look)
        tiles.append(
            '<div style="width:84px;font-size:10px;text-align:center;overflow-wrap:anywhere">'
            f'{picture.svg()}<span class="mathjax_ignore">{escape(name[:LONGEST_ID])}</span></div>'
        )
    return (
        f"<div><code>{escape(description)}</code>"
        f'<div style="display:flex;flex-wrap:wrap;gap:6px">{"".join(tiles)}</div></div>'
    )
