"""The way from shapes to coefficients and back: alignment to one mean, then one wavelet-packet basis."""

from typing import Any

import numpy as np

from .. import options, packets
from ..kendall import leading_shape
from ..outline import Matching, common_reference, match_starts, matched_preshapes
from ..preshapes import phase, split_size, turned_onto
from ..shapes import Points, as_sample, has_free_start


def signals(z: np.ndarray) -> np.ndarray:
    """Complex (n, m) as the x and y signals, (n, 2, m)."""
    return np.stack([z.real, z.imag], axis=1)


class Chart:
    """Coordinates about the mean of a sample: tangent coordinates, or else aligned pre-shapes less the mean.

    They are turned so that the mean's long axis lies along x, because the cost of a basis depends on that.
    """

    def __init__(self, points: Points, tangent: bool, wavelet: Any, levels: int | None) -> None:
        z = split_size(as_sample(points, values=False), points)[0]
        if len(z) < 2:
            raise ValueError("a density needs at least 2 shapes; got 1")
        options.require_memory(8 * z.nbytes + 400 * min(len(z), 2 * z.shape[1]) * z.shape[1], "this model")
        packets.checked(wavelet)
        self.tangent, self.wavelet, self.levels = tangent, wavelet, packets.depth(z.shape[1], levels)
        self.free_start, self.nodes = has_free_start(points), [packets.ROOT]
        self.mean = leading_shape(matched_preshapes(z, common_reference(z)) if self.free_start else z)
        long_axis = self.mean @ self.mean
        self.turn = (
            np.sqrt(phase(long_axis))
            if abs(long_axis) > 1e-9
            else phase(self.mean[abs(self.mean) > 1e-3 / len(z.T)][0])
        )

    def numbered(self, points: Points) -> tuple[np.ndarray, Matching | None]:
        """Pre-shapes (n, m) that correspond to the mean, and the renumbering that this took, if any."""
        z = split_size(as_sample(points, m=len(self.mean), values=False), points)[0]
        if not (self.free_start or has_free_start(points)):
            return z, None
        matching = match_starts(z, self.mean)
        return matching.apply(z), matching

    def deviations(self, z: np.ndarray) -> np.ndarray:
        """How pre-shapes differ from the mean, as complex (n, m) in the chart's axes."""
        aligned = turned_onto(z, self.mean)
        aligned -= np.outer(aligned @ self.mean.conj(), self.mean) if self.tangent else self.mean
        return aligned / self.turn

    def shapes(self, deviations: np.ndarray) -> np.ndarray:
        """The inverse of `deviations`. In tangent coordinates, what is not tangent is dropped."""
        v = deviations * self.turn
        if not self.tangent:
            return v + self.mean
        v -= v.mean(axis=1, keepdims=True) + np.outer(v @ self.mean.conj(), self.mean)
        squares = np.vecdot(v, v).real[:, None]
        return np.sqrt(np.maximum(1 - squares, 0)) * self.mean + v / np.sqrt(np.maximum(squares, 1))

    def shares(self, deviations: np.ndarray) -> dict[packets.Node, np.ndarray]:
        """Each packet coefficient's share of the energy in x and in y."""
        return packets.energy_shares(packets.table(signals(deviations), self.wavelet, self.levels))

    def coefficients(self, deviations: np.ndarray) -> np.ndarray:
        """Deviations in the basis: real (n, 2m), with x and y of each coefficient side by side."""
        c = packets.analyse(signals(deviations), self.nodes, self.wavelet)
        return c.mT.reshape(len(c), 2 * len(self.mean))

    def from_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`."""
        xy = packets.synthesise(coefficients.reshape(len(coefficients), -1, 2).mT, self.nodes, self.wavelet)
        return xy[:, 0] + 1j * xy[:, 1]

    def spans(self) -> list[slice]:
        """Where each node's coefficients lie."""
        return [packets.span(node, len(self.mean)) for node in self.nodes]

    def similarities(self) -> np.ndarray:
        """Orthonormal coefficients of the four directions that change only position, size and rotation."""
        shift, grow = np.full(len(self.mean), len(self.mean) ** -0.5), self.mean / self.turn
        return self.coefficients(np.array([shift, 1j * shift, grow, 1j * grow]))
