"""The way from shapes to coefficients and back: alignment to one mean, then one wavelet-packet basis."""

import math
from typing import Any

import numpy as np

from .. import options, packets
from ..compiled import kernel
from ..kendall import leading_shape
from ..outline import Matching, match_starts, matched_preshapes
from ..preshapes import inner, phase, split_size, square
from ..shapes import Points, as_points, as_sample, has_free_start
from .covariance import DENSE, Gaussian, apply, compressed


@kernel
def _deviations(z: np.ndarray, mean: np.ndarray, turn: complex, tangent: bool, out: np.ndarray) -> None:
    for i in range(len(z)):
        row, target, fit = z[i], out[i], inner(z[i], mean)
        cosine = math.sqrt(square(fit))
        own, other = turn * (fit * (1 / cosine) if cosine else 1 + 0j), turn * (cosine if tangent else 1.0)
        for j in range(len(mean)):
            target[j] = own * row[j] - other * mean[j]


@kernel
def _from_tangent(deviations: np.ndarray, mean: np.ndarray, turn: complex, out: np.ndarray) -> None:
    """v becomes √(1 − ‖v‖²) μ + v."""
    for i in range(len(out)):
        row, v, centre = deviations[i], out[i], 0j
        for c in row:
            centre += c
        centre, along = centre * (1 / len(row)), turn * inner(mean, row)
        for j in range(len(row)):
            v[j] = turn * (row[j] - centre) - along * mean[j]
        squares = inner(v, v).real
        height, scale = math.sqrt(max(1 - squares, 0.0)), 1 / math.sqrt(max(squares, 1.0))
        for j in range(len(row)):
            v[j] = height * mean[j] + scale * v[j]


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
        self.mean = leading_shape(matched_preshapes(z) if self.free_start else z)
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
        out = np.empty(z.shape, complex)
        _deviations(np.ascontiguousarray(z), self.mean, self.turn.conjugate(), self.tangent, out)
        return out

    def shapes(self, deviations: np.ndarray, unit: bool = False) -> np.ndarray:
        """The inverse of `deviations`. What is not tangent is dropped or, with `unit`, normalised away."""
        if not self.tangent:
            z = deviations * self.turn + self.mean
            return split_size(z, None)[0] if unit else z
        _from_tangent(deviations, self.mean, self.turn, out := np.empty(deviations.shape, complex))
        return out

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

        return rows if self.nodes == [packets.ROOT] else np.ascontiguousarray(apply(linear, rows))

    def spans(self) -> list[slice]:
        """Where each node's coefficients lie."""
        return [packets.span(node, len(self.mean)) for node in self.nodes]

    def similarities(self) -> np.ndarray:
        """Orthonormal coefficients of the four directions that change only position, size and rotation."""
        shift, grow = np.full(len(self.mean), len(self.mean) ** -0.5), self.mean / self.turn
        return self.coefficients(np.array([shift, 1j * shift, grow, 1j * grow]))


class Standardiser:
    """The linear map from a chart's deviations to vectors whose inner products are a Gaussian's Mahalanobis ones."""

    def __init__(self, chart: Chart, gaussian: Gaussian) -> None:
        self._chart, self._gaussian, self._matrix = chart, gaussian, None
        if (p := 2 * len(chart.mean)) <= DENSE:
            self._matrix = np.transpose(np.linalg.qr(self(np.eye(p).view(complex)).T, mode="r"))

    def __call__(self, deviations: np.ndarray) -> np.ndarray:
        if self._matrix is None:
            return self._gaussian.standardise(self._chart.coefficients(deviations))
        return np.ascontiguousarray(deviations).view(float) @ self._matrix
