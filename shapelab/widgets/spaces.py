"""Spaces of shapes: the sphere of triangles of chapter 1, and the morphospace of chapter 2."""

from typing import Any

import numpy as np
from traitlets import Float, Int

from .._utils.points import Points, as_points, as_z
from ..embedding import Morphospace
from ..kendall import align, distance, triangle_sphere
from ..plot.scene import LONGEST_ID, Panel, box_around
from .base import Explorer, View, complete_ones, slider

# The sphere
EQUILATERAL = np.exp(2j * np.pi * np.arange(3) / 3)
LEANS = (0.27, 0.58, 1, 1.73, 3.73)  # tan 15°, 30°, …, 75°: a line of latitude every 30°, with 1 the equator
NEAR_RIM = 0.48  # of a radius of 0.5: a shape that is dragged further out is about to go out of sight
LONGEST_TRAIL = 300  # past places that stay drawn, so that a long drag does not slow down

# The morphospace
COMPONENTS = 6  # on the sliders; later ones seldom move a shape visibly
ON_A_DOT = 0.02  # of the panel's width: about the radius of a dot and its margin
MOST_DOTS = 2000  # all are sent to the browser again at each move of the pointer


class TriangleExplorer(Explorer):
    """Drag a triangle's corners, and watch its shape move on Kendall's sphere.

    Parameters
    ----------
    turn, tilt : float, default 0 and 25
        The degrees by which the sphere is turned about its axis, and tilted towards the viewer.

    Attributes
    ----------
    triangle : array of shape (3, 2)
        Its corners.
    position : array of shape (3,)
        Its place on the sphere, whose radius is one half.

    Notes
    -----
    Chapter 1 explains why triangles make a sphere.

    References
    ----------
    Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> import shapelab as sl
    >>> position = sl.widgets.TriangleExplorer().position
    >>> round(float(position @ position) ** 0.5, 6)
    0.5
    """

    hint = "Drag a corner. The poles are the two equilateral triangles, and the equator holds the flat ones."
    remembered = ("_corners", "_trail")
    turn = Float().tag(control=True)
    tilt = Float().tag(control=True)

    def __init__(self, *, turn: float = 0, tilt: float = 25) -> None:
        super().__init__(turn=turn, tilt=tilt)

    def controls(self) -> list[dict[str, Any]]:
        return [slider("turn", "Turn the sphere", -180, 180, 5), slider("tilt", "Tilt it", -90, 90, 5)]

    def restart(self) -> None:
        self._corners = np.array([0.7 + 0j, -0.5 + 0.35j, -0.45 - 0.4j])
        self._held = 0
        self._trail: list[np.ndarray] = []

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        if pressed:
            self._held = int(np.abs(self._corners - path[0]).argmin())
            self._trail = []
        for place in path:
            self._corners = np.where(np.arange(3) == self._held, place, self._corners)
            self._trail = [*self._trail[-LONGEST_TRAIL:], triangle_sphere(self._corners)]
        at, in_front = self._seen(self._trail[-1])
        if abs(at) > NEAR_RIM or not in_front:
            x, y, height = self._trail[-1]
            longitude = np.degrees(np.arctan2(y, x))
            latitude = np.degrees(np.arcsin(np.clip(2 * height, -1, 1)))
            # The sphere follows, in the sliders' steps of 5°. Half the tilt is enough to bring a pole into sight.
            self.turn = 5 * round(-longitude / 5)
            self.tilt = 5 * round(latitude / 2 / 5)

    def _seen(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points of the sphere on the screen, and whether they face the viewer."""
        around = as_z(points[..., :2]) * np.exp(1j * np.radians(self.turn))
        side = (around.real + 1j * points[..., 2]) * np.exp(-1j * np.radians(self.tilt))
        return around.imag + 1j * side.imag, side.real >= 0

    def view(self) -> View:
        z = self._corners
        self.triangle = as_points(z).copy()
        self.position = triangle_sphere(z)
        plane = Panel((-1 - 1j, 1 + 1j), "The triangle", name="plane", handles=z)
        plane.line(z, "query", 2, True, 0.15).dots(z, "query", 12)
        for j, corner in enumerate(z):
            plane.text(corner + 0.13 * np.exp(1j * np.angle(corner - z.mean())), str(j + 1), size=5)
        sphere = Panel((-0.6 - 0.6j, 0.6 + 0.6j), "Its shape, among others").circle(0, 0.5, "other")
        rings = np.exp(1j * np.linspace(0, 2 * np.pi, 73))[:, None]
        for lean in LEANS:
            family = EQUILATERAL + lean * rings * EQUILATERAL.conj()
            at, front = self._seen(triangle_sphere(family))
            sphere.line(np.where(front, at, np.nan), "other", 1.4 if lean == 1 else 0.5)
            every = 6 if 0.5 < lean < 2 else 12  # the short rings near the poles hold fewer triangles
            for j in np.flatnonzero(front[:-1] & (np.arange(72) % every == 0)).tolist():
                sphere.line(at[j] + 0.035 * family[j] / np.abs(family[j]).max(), "match", 1, True, 0.25)
        for name, height in {"north": 0.5, "south": -0.5}.items():
            at, front = self._seen(np.array([0, 0, height]))
            sphere.circle(complex(at), 0.012, "mean", float(front))
            sphere.text(0.555j * np.sign(height), f"{name} pole{'' if front else ' (behind)'}")
        if self._trail:
            sphere.line(self._seen(np.array(self._trail))[0], "query", 1)
        at, front = self._seen(self.position)
        sphere.circle(complex(at), 0.02, "query", float(front), 2)
        angle = np.degrees(distance(z, EQUILATERAL, "riemannian"))
        status = f"ρ = {angle:.1f}° from the north pole."
        if not front:
            status += " It is on the far side."
        return View([plane, sphere], status=status)


class MorphospaceExplorer(Explorer):
    """Click anywhere among a sample's principal components to see the shape that lies there.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        Incomplete specimens are left out.

    Attributes
    ----------
    scores : array of shape (n_components,)
        The chosen place, on up to six components.
    shape : array of shape (m, 2)
        The shape there.
    specimen : int or None
        The position in `shapes` of the specimen that was clicked, whose own shape is then on show.

    Notes
    -----
    Chapter 2 explains the embedding and its principal components.

    Examples
    --------
    >>> import shapelab as sl
    >>> explorer = sl.widgets.MorphospaceExplorer(sl.datasets.mouse_vertebrae())
    >>> explorer.scores.shape, explorer.shape.shape
    ((6,), (60, 2))
    """

    hint = "Click or drag in the left panel. Each dot is a specimen: click on one to see it."
    remembered = ("scores", "specimen")
    across = Int(1).tag(control=True)
    up = Int(2).tag(control=True)

    def __init__(self, shapes: Points) -> None:
        self.shapes, self._note = complete_ones(shapes)
        self._space = Morphospace(self.shapes, COMPONENTS)
        self._every = len(self.shapes) // MOST_DOTS + 1
        super().__init__()

    def controls(self) -> list[dict[str, Any]]:
        return [slider(name, f"Component {name}", 1, len(self.scores)) for name in ("across", "up")]

    def restart(self) -> None:
        self.scores = np.zeros(len(self._space.shares))
        self.scores[0] = self._space.scores[:, 0].max()
        self.specimen: int | None = None

    def changed(self, name: str) -> None:
        if self.specimen is None:
            self.scores = self.scores * np.isin(np.arange(len(self.scores)), [self.across - 1, self.up - 1])

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        shown = self._view.panels[0]
        apart = np.abs(shown.handles - path[-1])
        if apart.min() < ON_A_DOT * shown.size.real and (pressed or self.specimen is not None):
            self.specimen = int(apart.argmin()) * self._every
            self.scores = self._space.scores[self.specimen].copy()
        else:
            self.specimen, self.scores = None, np.zeros_like(self.scores)
            # Across comes last, so that it counts where both sliders name one component.
            self.scores[[self.up - 1, self.across - 1]] = as_points(path)[-1, ::-1]

    def view(self) -> View:
        space = self._space
        pair = [self.across - 1, self.up - 1]
        if self.specimen is None:
            self.shape, name = space.shape_at(self.scores), "The shape there"
        else:
            self.shape = align(self.shapes[self.specimen], to=space.mean)
            name = self.shapes.ids[self.specimen][:LONGEST_ID]
        cloud = as_z(space.scores[:, pair])
        low, high = box = box_around(cloud, 0.3)
        title = "; ".join(
            f"{way}: PC {j + 1} ({space.shares[j]:.0%})" for way, j in zip(("Across", "up"), pair)
        )
        plane = Panel(box, title, name="plane").line([[low.real, 0], [high.real, 0]], "other", 0.6)
        plane.line([[0, low.imag], [0, high.imag]], "other", 0.6)
        plane.handles = cloud[:: self._every]
        plane.dots(plane.handles, "match")
        plane.dots(self.scores[pair], "query", 12)
        picture = Panel(box_around(as_z(space.mean), 0.25), f"{name}, over the mean", self.shapes.y_down)
        picture.shape(space.mean, "mean", self.shapes, 1).shape(self.shape, "query", self.shapes, 2.2)
        spread = np.linalg.norm(self.scores / np.maximum(space.scores.std(axis=0), 1e-12))
        return View([plane, picture], status=f"{spread:.1f} standard deviations from the centre.{self._note}")
