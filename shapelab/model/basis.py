"""The wavelet-packet basis of a sample: chapter 5, "The best basis of a sample"."""

from typing import Any

import numpy as np

from .. import packets
from .._utils import checks
from .._utils.points import as_points
from ..embedding import compressed, long_axis
from ..packets.transform import Node, checked, depth

BASES = ("best", "wavelet", "pca")


class Basis:
    """The nodes that `basis`, `wavelet`, `levels` and `cost` choose, for deviations (n, m) from their centre.

    The x and y that it transforms lie along and across the mean's long axis, so that pose plays no part.
    For the cost "discriminant", `deviations` is a list with those of each class from the centre of all.
    """

    def __init__(
        self, deviations: Any, mu: np.ndarray, basis: str, wavelet: Any, levels: Any, cost: Any
    ) -> None:
        self.wavelet, self.levels = checked(wavelet), depth(len(mu), levels)
        self.turn, self.search = long_axis(mu), None
        discriminant = isinstance(deviations, list)
        if not (discriminant or callable(cost)):
            cost = packets.COSTS[checks.choice("cost", cost, packets.COSTS)]
        if checks.choice("basis", basis, BASES) != "best":
            self.nodes = packets.wavelet_basis(self.levels if basis == "wavelet" else 0)
            return
        if discriminant:
            classes = [self._shares(each) for each in deviations]
            shares = {node: np.stack([each[node] for each in classes]) for node in classes[0]}
            self.search = packets.best_basis(shares, packets.discriminant)
        else:
            self.search = packets.best_basis(self._shares(deviations), cost)
        self.nodes = self.search.nodes

    def _signals(self, deviations: np.ndarray) -> np.ndarray:
        return as_points(deviations / self.turn).mT

    def _shares(self, deviations: np.ndarray) -> dict[Node, np.ndarray]:
        signals = self._signals(compressed(deviations))
        return packets.energy_shares(packets.table(signals, self.wavelet, self.levels))

    def analyse(self, deviations: np.ndarray) -> list[np.ndarray]:
        """For each node, the coefficients of x and then of y: (n, 2 · its length)."""
        n, m = deviations.shape
        coefficients = packets.analyse(self._signals(deviations), self.nodes, self.wavelet)
        return [coefficients[..., packets.span(node, m)].reshape(n, -1) for node in self.nodes]

    def synthesise(self, blocks: list[np.ndarray]) -> np.ndarray:
        """The inverse of `analyse`."""
        coefficients = np.concatenate([block.reshape(len(block), 2, -1) for block in blocks], axis=-1)
        x, y = packets.synthesise(coefficients, self.nodes, self.wavelet).swapaxes(0, 1)
        return (x + 1j * y) * self.turn

    def spectra(self, m: int) -> np.ndarray:
        """Each node's share of each frequency, (nodes, m): the power spectrum of its basis signals."""
        atoms = [packets.atom(node, m, self.wavelet) for node in self.nodes]
        sizes = [packets.span(node, m).stop - packets.span(node, m).start for node in self.nodes]
        power = np.abs(np.fft.fft(atoms)) ** 2 * np.array(sizes)[:, None]
        return power / power.sum(axis=0)
