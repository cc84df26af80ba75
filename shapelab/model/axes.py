"""Coordinates in which the small movements of an outline's points are nearly independent."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ..kendall.preshapes import phase
from .tangent import long_axis


class Axes(NamedTuple):
    """Real coordinates (n, 2 m) for complex displacements (n, m). The map keeps volumes, and so densities.

    Each point's displacement is split into a part in its `direction`, and a part at right angles to that. With
    `waves`, each of those two signals is then split by frequency. With `bends`, the second part is counted from
    where even spacing would put the point.
    """

    name: str
    direction: np.ndarray
    waves: bool = False
    bends: np.ndarray | None = None

    def coordinates(self, v: np.ndarray) -> np.ndarray:
        """Of displacements."""
        local = v * self.direction.conj()
        first, second = local.real, local.imag - self._slip(local.real)
        return self._transform(np.stack([first, second], axis=1)).reshape(len(v), -1)

    def displacements(self, x: np.ndarray) -> np.ndarray:
        """Of coordinates."""
        first, second = self._transform(x.reshape(len(x), 2, -1)).swapaxes(0, 1)
        return (first + 1j * (second + self._slip(first))) * self.direction

    def _slip(self, across: np.ndarray) -> np.ndarray | float:
        """Moving outwards at a bend lengthens the sides there. If points stay evenly spaced, all the others slip."""
        if self.bends is None:
            return 0.0
        gained = across * np.sin(self.bends / 2)  # by each of a point's two sides
        longer = gained + np.roll(gained, 1, axis=1)
        slip = np.cumsum(longer.mean(axis=1, keepdims=True) - longer, axis=1)
        return slip - slip.mean(axis=1, keepdims=True)

    def _transform(self, signals: np.ndarray) -> np.ndarray:
        """Hartley's transform is Fourier's in real numbers, and is its own inverse."""
        if not self.waves:
            return signals
        spectrum = fft.fft(signals, norm="ortho")
        return spectrum.real - spectrum.imag


def plain_axes(mu: np.ndarray) -> Axes:
    """x and y of each point, along and across the mean's long axis."""
    return Axes("points in no order", np.full(len(mu), long_axis(mu)))


def outline_axes(mu: np.ndarray) -> list[Axes]:
    """The axes that suit each common way of putting points on an outline."""
    sides = np.roll(mu, -1) - mu
    normals = 1j * phase(sides + np.roll(sides, 1))
    bends = np.angle(sides * np.roll(sides, 1).conj())
    return [
        Axes("evenly spaced points", normals, True, bends),
        Axes("points that move across the outline", normals, True),
        Axes("points on rays from the centre", phase(mu), True),
        Axes("points that move any way", plain_axes(mu).direction, True),
    ]
