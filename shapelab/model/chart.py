"""The way from shapes to coefficients and back: alignment to one mean, then one wavelet-packet basis."""

from typing import Any

import numpy as np

from .. import packets
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import norm, phase, preshape, turned_onto
from ..kendall.starts import matched_preshapes
from ..shapes import Points, as_points, has_free_start
from .covariance import compressed


class Chart:
    """Coordinates about the mean of a sample: tangent coordinates, or else aligned pre-shapes less the mean.

    They are turned so that the mean's long axis lies along x, because the cost of a basis depends on that.
    """

    def __init__(self, points: Points, tangent: bool, wavelet: Any, levels: int | None) -> None:
        z = matched_preshapes(points)
        if len(z) < 2:
            raise ValueError("a density needs at least 2 shapes; got 1")
        packets.checked(wavelet)
        self.tangent, self.wavelet, self.levels = tangent, wavelet, packets.depth(z.shape[1], levels)
        self.free_start, self.nodes = has_free_start(points), [packets.ROOT]
        self.mean = procrustes_mean(z)
        long_axis = self.mean @ self.mean
        self.turn = (
            np.sqrt(phase(long_axis))
            if abs(long_axis) > 1e-9
            else phase(self.mean[abs(self.mean) > 1e-3 / len(z.T)][0])
        )

    def deviations(self, points: Points) -> np.ndarray:
        """How shapes differ from the mean, as complex (n, m) in the chart's axes."""
        return self.deviations_of(matched_preshapes(points, self.mean, self.free_start))

    def deviations_of(self, Z: np.ndarray) -> np.ndarray:
        """The same for pre-shapes that correspond to the mean."""
        aligned = turned_onto(Z, self.mean)
        along = np.vecdot(self.mean, aligned)[:, None] if self.tangent else 1
        return (aligned - along * self.mean) / self.turn

    def shapes(self, deviations: np.ndarray, unit: bool = False) -> np.ndarray:
        """The inverse of `deviations`. What is not tangent is dropped or, with `unit`, normalised away."""
        v = deviations * self.turn
        if not self.tangent:
            return preshape(v + self.mean) if unit else v + self.mean
        v -= v.mean(axis=1, keepdims=True) + np.vecdot(self.mean, v)[:, None] * self.mean
        length = norm(v)[:, None]
        return np.sqrt(np.maximum(1 - length**2, 0)) * self.mean + v / np.maximum(length, 1)

    def shares(self, deviations: np.ndarray) -> dict[packets.Node, np.ndarray]:
        """Each packet coefficient's share of the energy in x and in y."""
        root = np.ascontiguousarray(compressed(deviations.view(float)))
        return packets.energy_shares(
            packets.table(as_points(root.view(complex)).mT, self.wavelet, self.levels)
        )

    def coefficients(self, deviations: np.ndarray) -> np.ndarray:
        """Deviations in the basis: real (n, 2m), with x and y of each coefficient side by side."""
        return self._each_axis(packets.analyse, np.ascontiguousarray(deviations).view(float))

    def from_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`."""
        return self._each_axis(packets.synthesise, coefficients).view(complex)

    def _each_axis(self, transform: Any, rows: np.ndarray) -> np.ndarray:
        def linear(x: np.ndarray) -> np.ndarray:
            return transform(x.reshape(len(x), -1, 2).mT, self.nodes, self.wavelet).mT.reshape(x.shape)

        return rows if self.nodes == [packets.ROOT] else np.ascontiguousarray(linear(rows))

    def spans(self) -> list[slice]:
        """Where each node's coefficients lie."""
        return [packets.span(node, len(self.mean)) for node in self.nodes]

    def similarities(self) -> np.ndarray:
        """Orthonormal coefficients of the four directions that change only position, size and rotation."""
        shift, grow = np.full(len(self.mean), len(self.mean) ** -0.5), self.mean / self.turn
        return self.coefficients(np.array([shift, 1j * shift, grow, 1j * grow]))
