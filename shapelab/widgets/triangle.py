"""A triangle, and its place on the sphere of triangles."""

from typing import Any

import numpy as np
from traitlets import Float

from .._utils.points import as_points
from ..kendall import distance, triangle_sphere
from ..scene import Panel
from .base import Explorer, View
from .controls import slider

EQUILATERAL = np.exp(2j * np.pi * np.arange(3) / 3)
LEANS = (0.27, 0.58, 1, 1.73, 3.73)  # tan 15°, 30°, …, 75°: a line of latitude every 30°, with 1 the equator
NEAR_RIM = 0.48  # of a radius of 0.5: a shape that is dragged further out is about to go out of sight
LONGEST_TRAIL = 300  # past places that stay drawn, so that a long drag does not slow down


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
        around = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * np.radians(self.turn))
        side = (around.real + 1j * points[..., 2]) * np.exp(-1j * np.radians(self.tilt))
        return around.imag + 1j * side.imag, side.real >= 0

    def view(self) -> View:
        z = self._corners
        self.triangle = as_points(z).copy()
        self.position = triangle_sphere(z)
        plane = (
            Panel((-1 - 1j, 1 + 1j), "The triangle", name="plane", handles=z)
            .line(z, "query", 2, True, 0.15)
            .dots(z, "query", 12)
        )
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
