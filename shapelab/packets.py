"""Wavelet packets of batches of signals, and the Coifman–Wickerhauser search for the best basis.

Node (level, index) has the children (level + 1, 2 · index), low-pass, and (level + 1, 2 · index + 1). A basis
is a list of nodes that covers the root. Signals lie along the last axis, and may have any length: a node of
odd length transforms all but its last sample, and appends that one to its low-pass child.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pywt
from scipy.special import entr

from . import options

Node = tuple[int, int]
ROOT: Node = (0, 0)
SHORT = 512  # up to this length, one matrix product is faster than filtering


def children(node: Node) -> tuple[Node, Node]:
    """The low-pass and the high-pass child."""
    return (node[0] + 1, 2 * node[1]), (node[0] + 1, 2 * node[1] + 1)


def depth(length: int, levels: int | None) -> int:
    """`levels`, checked against the length of the signal. None means as many as fit, up to 5."""
    most = length.bit_length() - 1
    if levels is not None and options.count("levels", levels, least=0) > most:
        raise ValueError(f"levels={levels} is too deep for {length} samples: at most {most} fit")
    return min(5, most) if levels is None else levels


@lru_cache(maxsize=32)
def _orthogonal(wavelet: Any) -> pywt.Wavelet:
    if not isinstance(wavelet, pywt.Wavelet) and wavelet not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet must be the name of an orthogonal wavelet, such as 'db6'; got {wavelet!r}")
    filters = wavelet if isinstance(wavelet, pywt.Wavelet) else pywt.Wavelet(wavelet)
    identity = np.eye(2 * filters.dec_len)
    matrix = np.hstack(pywt.dwt(identity, filters, "periodization"))
    if (error := np.abs(matrix @ matrix.T - identity).max()) > 1e-9:
        raise ValueError(
            f"wavelet {filters.name!r} is not orthogonal (off by {error:.0e}); use haar, db, sym or coif"
        )
    return filters


def checked(wavelet: Any) -> pywt.Wavelet:
    """The wavelet, if its filters prove orthogonal: the flag in PyWavelets is not enough."""
    return _orthogonal(wavelet if isinstance(wavelet, pywt.Wavelet) else str(wavelet))


def _filter(x: np.ndarray, wavelet: pywt.Wavelet) -> np.ndarray:
    even = x.shape[-1] & -2
    low, high = pywt.dwt(np.array(x[..., :even]), wavelet, "periodization")
    return np.concatenate([low, x[..., even:], high], axis=-1)


@lru_cache(maxsize=64)
def _matrix(length: int, wavelet: pywt.Wavelet) -> np.ndarray:
    return _filter(np.eye(length), wavelet)


def _split(x: np.ndarray, wavelet: pywt.Wavelet) -> tuple[np.ndarray, np.ndarray]:
    length = x.shape[-1]
    both = (
        _filter(x, wavelet)
        if length > SHORT
        else (x.reshape(-1, length) @ _matrix(length, wavelet)).reshape(x.shape)
    )
    return both[..., : length - length // 2], both[..., length - length // 2 :]


def _merge(low: np.ndarray, high: np.ndarray, wavelet: pywt.Wavelet) -> np.ndarray:
    half, length = high.shape[-1], low.shape[-1] + high.shape[-1]
    if length > SHORT:
        return np.concatenate(
            [pywt.idwt(low[..., :half], high, wavelet, "periodization"), low[..., half:]], axis=-1
        )
    both = np.concatenate([low, high], axis=-1)
    return (both.reshape(-1, length) @ _matrix(length, wavelet).T).reshape(both.shape)


def _descend(signals: Any, wavelet: Any, is_leaf: Callable[[Node], bool]) -> dict[Node, np.ndarray]:
    filters, found, waiting = checked(wavelet), {ROOT: options.numbers("signals", signals)}, [ROOT]
    for node in waiting:
        if not is_leaf(node):
            found.update(zip(children(node), _split(found[node], filters)))
            waiting += children(node)
    return found


def table(signals: Any, wavelet: Any = "db6", levels: int | None = None) -> dict[Node, np.ndarray]:
    """The coefficients of every node, down to `levels`.

    >>> table([1.0, 1.0, 3.0, 3.0], "haar")[2, 0].round(9).tolist()
    [4.0]
    """
    if not np.ndim(signals) or not np.size(signals):
        raise ValueError("signals must be an array with samples along its last axis")
    levels = depth(np.shape(signals)[-1], levels)
    return _descend(signals, wavelet, lambda node: node[0] == levels)


def span(node: Node, length: int) -> slice:
    """Where a node's coefficients lie among those of any basis that holds it."""
    start = 0
    for bit in reversed(range(node[0])):
        low = length - length // 2
        start, length = (start + low, length // 2) if node[1] >> bit & 1 else (start, low)
    return slice(start, start + length)


def _in_order(nodes: Iterable[Node], length: int) -> list[Node]:
    ordered = sorted(nodes, key=lambda node: span(node, length).start)
    edges = [edge for node in ordered for edge in (span(node, length).start, span(node, length).stop)]
    if [0, *edges[1::2]] != [*edges[::2], length] or any(
        i >> level or length >> level == 0 for level, i in ordered
    ):
        raise ValueError(f"the nodes {ordered} are not a basis for {length} samples")
    return ordered


def analyse(signals: Any, nodes: Iterable[Node], wavelet: Any = "db6") -> np.ndarray:
    """The coefficients of signals in a basis, each node's at its `span`."""
    nodes = _in_order(nodes, np.shape(signals)[-1])
    found = _descend(signals, wavelet, nodes.__contains__)
    return np.concatenate([found[node] for node in nodes], axis=-1)


def synthesise(coefficients: Any, nodes: Iterable[Node], wavelet: Any = "db6") -> np.ndarray:
    """The inverse of `analyse`."""
    c, filters = options.numbers("coefficients", coefficients), checked(wavelet)
    leaves = _in_order(nodes, c.shape[-1])

    def signal(node: Node) -> np.ndarray:
        low, high = children(node)
        return (
            c[..., span(node, c.shape[-1])] if node in leaves else _merge(signal(low), signal(high), filters)
        )

    return signal(ROOT)


def wavelet_basis(levels: int) -> list[Node]:
    """The nodes of the ordinary wavelet transform."""
    return [(levels, 0)] + [(level, 1) for level in range(levels, 0, -1)]


def energy_shares(coefficients: dict[Node, np.ndarray]) -> dict[Node, np.ndarray]:
    """Each coefficient's share of the energy of its signal, summed over the first axis of a `table`.

    For a centred sample these are the normalised variances.
    """
    energy = {node: np.einsum("i...,i...->...", c, c) for node, c in coefficients.items()}
    whole = np.maximum(energy[ROOT].sum(axis=-1, keepdims=True), 1e-300)
    return {node: e / whole for node, e in energy.items()}


def entropy(shares: np.ndarray) -> float:
    """−Σ p log p: least when few coefficients hold the variance."""
    return entr(shares).sum()


def log_variance(shares: np.ndarray) -> float:
    """Σ log p: least where independent Gaussian coefficients are most likely."""
    return np.log(shares + 1e-14).sum()


def discriminant(shares: np.ndarray) -> float:
    """Minus the symmetric relative entropy between the classes along the first axis, summed over their pairs."""
    logs = np.log(shares + 1e-14)
    return -len(shares) * ((shares - shares.mean(axis=0)) * logs).sum()


COSTS = {"entropy": entropy, "log-variance": log_variance}


class Search(NamedTuple):
    """The outcome of `best_basis`."""

    nodes: list[Node]
    cost: float
    costs: dict[Node, float]  # of each node alone
    gains: dict[Node, float]  # a node's cost less the best that its descendants reach: split where positive


def best_basis(values: dict[Node, np.ndarray], cost: Callable[[np.ndarray], Any] = entropy) -> Search:
    """The basis of least total cost, where `cost` maps a node's entry in `values` to a number, or to its terms."""
    costs = {node: float(np.sum(cost(value))) for node, value in values.items()}
    if not np.isfinite(list(costs.values())).all():
        raise ValueError("the cost function returned NaN or infinity")
    gains = {}

    def best(node: Node) -> tuple[float, list[Node]]:
        if children(node)[0] not in costs:
            return costs[node], [node]
        (low, low_nodes), (high, high_nodes) = map(best, children(node))
        gains[node] = costs[node] - low - high
        return (
            (low + high, low_nodes + high_nodes)
            if gains[node] > 1e-12 * abs(costs[node])
            else (costs[node], [node])
        )

    least, nodes = best(ROOT)
    return Search(nodes, least, costs, gains)


def atom(node: Node, length: int, wavelet: Any = "db6", position: float = 0.5) -> np.ndarray:
    """One of a node's basis signals: the one a fraction `position` of the way through its coefficients."""
    level, index = node
    siblings = [(level - up, (index >> up) ^ 1) for up in range(level)]
    coefficients, place = np.zeros(length), span(node, length)
    coefficients[place.start + int(position % 1 * (place.stop - place.start))] = 1
    return synthesise(coefficients, [node, *siblings], wavelet)
