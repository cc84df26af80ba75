"""Wavelet packets of batches of signals.

Node (level, index) has the children (level + 1, 2 · index), low-pass, and (level + 1, 2 · index + 1). A basis
is a list of nodes that covers the root. Signals lie along the last axis, and may have any length: a node of
odd length transforms all but its last sample, and appends that one to its low-pass child.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pywt

from .._utils import checks

Node = tuple[int, int]
ROOT: Node = (0, 0)
LEVELS = 5  # the paper's depth
# True filters miss orthogonality by at most 1e-11, and the approximate Meyer wavelet by 1e-3:
ORTHOGONAL = 1e-9


def children(node: Node) -> tuple[Node, Node]:
    """The two halves of a node.

    Parameters
    ----------
    node : (int, int)
        Its level and index.

    Returns
    -------
    low, high : (int, int)

    Notes
    -----
    Chapter 5, "A library of bases".

    Examples
    --------
    >>> children((1, 1))
    ((2, 2), (2, 3))
    """
    return (node[0] + 1, 2 * node[1]), (node[0] + 1, 2 * node[1] + 1)


def depth(length: int, levels: int | None) -> int:
    """`levels`, checked against the length of the signal. None means as many as fit, up to 5."""
    most = length.bit_length() - 1
    if levels is not None and checks.count("levels", levels, least=0) > most:
        raise ValueError(f"levels={levels} is too deep for {length} samples: at most {most} fit")
    return min(LEVELS, most) if levels is None else levels


@lru_cache(maxsize=32)
def _orthogonal(wavelet: Any) -> pywt.Wavelet:
    if not isinstance(wavelet, pywt.Wavelet) and wavelet not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet must be the name of an orthogonal wavelet, such as 'db6'; got {wavelet!r}")
    filters = wavelet if isinstance(wavelet, pywt.Wavelet) else pywt.Wavelet(wavelet)
    identity = np.eye(2 * filters.dec_len)
    matrix = np.hstack(pywt.dwt(identity, filters, "periodization"))
    if (error := np.abs(matrix @ matrix.T - identity).max()) > ORTHOGONAL:
        raise ValueError(
            f"wavelet {filters.name!r} is not orthogonal (off by {error:.0e}); use haar, db, sym or coif"
        )
    return filters


def checked(wavelet: Any) -> pywt.Wavelet:
    """The wavelet, if its filters prove orthogonal: the flag in PyWavelets is not enough."""
    return _orthogonal(wavelet if isinstance(wavelet, pywt.Wavelet) else str(wavelet))


def split(x: np.ndarray, wavelet: pywt.Wavelet) -> tuple[np.ndarray, np.ndarray]:
    """The low-pass and high-pass halves. For Haar's wavelet they are the sums and differences of pairs, over √2."""
    even = x.shape[-1] - x.shape[-1] % 2
    low, high = pywt.dwt(x[..., :even], wavelet, "periodization")
    return np.concatenate([low, x[..., even:]], axis=-1), high


def merge(low: np.ndarray, high: np.ndarray, wavelet: pywt.Wavelet) -> np.ndarray:
    """The inverse of `split`."""
    half = high.shape[-1]
    x = pywt.idwt(low[..., :half], high, wavelet, "periodization")
    return np.concatenate([x, low[..., half:]], axis=-1)


def count_bases(levels: int) -> int:
    """The size of the library: a basis is the root alone, or any basis of one child with any of the other."""
    return 1 if levels == 0 else count_bases(levels - 1) ** 2 + 1


def _descend(signals: Any, wavelet: Any, is_leaf: Callable[[Node], bool]) -> dict[Node, np.ndarray]:
    filters, found, waiting = checked(wavelet), {ROOT: checks.numbers("signals", signals)}, [ROOT]
    for node in waiting:
        if not is_leaf(node):
            found.update(zip(children(node), split(found[node], filters)))
            waiting += children(node)
    return found


def table(signals: Any, wavelet: Any = "db6", levels: int | None = None) -> dict[Node, np.ndarray]:
    """The coefficients of every node of the tree.

    Parameters
    ----------
    signals : array_like of shape (..., length)
        The signals.
    wavelet : str or pywt.Wavelet
        Any orthogonal wavelet of PyWavelets.
    levels : int, optional
        The depth of the tree; by default as many levels as fit, up to 5.

    Returns
    -------
    dict
        For each node, an array of shape (..., length / 2**level).

    Notes
    -----
    Chapter 5, "A library of bases".

    Examples
    --------
    >>> table([1.0, 1.0, 3.0, 3.0], "haar")[2, 0].round(9).tolist()
    [4.0]
    """
    if not np.ndim(signals) or not np.size(signals):
        raise ValueError("signals must be an array with samples along its last axis")
    levels = depth(np.shape(signals)[-1], levels)
    return _descend(signals, wavelet, lambda node: node[0] == levels)


def span(node: Node, length: int) -> slice:
    """Where a node's coefficients lie among those of any basis that holds it.

    Parameters
    ----------
    node : (int, int)
        Its level and index.
    length : int
        The number of samples in a signal.

    Returns
    -------
    slice

    Notes
    -----
    Chapter 5, "An outline, scale by scale".

    Examples
    --------
    >>> span((2, 1), 16)
    slice(4, 8, None)
    """
    start = 0
    for bit in reversed(range(node[0])):
        low = length - length // 2
        start, length = (start + low, length // 2) if node[1] >> bit & 1 else (start, low)
    return slice(start, start + length)


def _checked_basis(nodes: Iterable[Node], length: int) -> list[Node]:
    ordered = sorted(nodes, key=lambda node: span(node, length).start)
    edges = [edge for node in ordered for edge in (span(node, length).start, span(node, length).stop)]
    exist = all(0 <= index < 2**level <= length for level, index in ordered)
    if not exist or [0, *edges[1::2]] != [*edges[::2], length]:
        raise ValueError(f"the nodes {ordered} are not a basis for {length} samples")
    return ordered


def analyse(signals: Any, nodes: Iterable[Node], wavelet: Any = "db6") -> np.ndarray:
    """The coefficients of signals in a basis.

    Parameters
    ----------
    signals : array_like of shape (..., length)
        The signals.
    nodes : iterable of (int, int)
        A basis, in any order.
    wavelet : str or pywt.Wavelet
        Any orthogonal wavelet of PyWavelets.

    Returns
    -------
    ndarray of shape (..., length)
        Each node's coefficients lie at its `span`.

    Notes
    -----
    Chapter 5, "An outline, scale by scale".

    Examples
    --------
    >>> analyse([1.0, 1.0, 3.0, 3.0], wavelet_basis(2), "haar").round(9).tolist()
    [4.0, -2.0, 0.0, 0.0]
    """
    nodes = _checked_basis(nodes, np.shape(signals)[-1])
    found = _descend(signals, wavelet, nodes.__contains__)
    return np.concatenate([found[node] for node in nodes], axis=-1)


def synthesise(coefficients: Any, nodes: Iterable[Node], wavelet: Any = "db6") -> np.ndarray:
    """The inverse of `analyse`.

    Parameters
    ----------
    coefficients : array_like of shape (..., length)
        Each node's at its `span`.
    nodes : iterable of (int, int)
        A basis, in any order.
    wavelet : str or pywt.Wavelet
        Any orthogonal wavelet of PyWavelets.

    Returns
    -------
    ndarray of shape (..., length)

    Notes
    -----
    Chapter 5, "An outline, scale by scale".

    Examples
    --------
    >>> synthesise([4.0, -2.0, 0.0, 0.0], wavelet_basis(2), "haar").round(9).tolist()
    [1.0, 1.0, 3.0, 3.0]
    """
    c, filters = checks.numbers("coefficients", coefficients), checked(wavelet)
    leaves = _checked_basis(nodes, c.shape[-1])

    def signal(node: Node) -> np.ndarray:
        if node in leaves:
            return c[..., span(node, c.shape[-1])]
        low, high = children(node)
        return merge(signal(low), signal(high), filters)

    return signal(ROOT)


def wavelet_basis(levels: int) -> list[Node]:
    """The nodes of the ordinary wavelet transform, which splits only the low half.

    Parameters
    ----------
    levels : int
        The number of splits.

    Returns
    -------
    list of (int, int)

    Notes
    -----
    Chapter 5, "An outline, scale by scale".

    Examples
    --------
    >>> wavelet_basis(2)
    [(2, 0), (2, 1), (1, 1)]
    """
    return [(levels, 0)] + [(level, 1) for level in range(levels, 0, -1)]


def atom(node: Node, length: int, wavelet: Any = "db6", position: float = 0.5) -> np.ndarray:
    """One of a node's basis signals.

    Parameters
    ----------
    node : (int, int)
        Its level and index.
    length : int
        The number of samples in a signal.
    wavelet : str or pywt.Wavelet
        Any orthogonal wavelet of PyWavelets.
    position : float
        Which of them, as a fraction of the way through the node's coefficients.

    Returns
    -------
    ndarray of shape (length,)

    Notes
    -----
    Chapter 5, "A library of bases".

    Examples
    --------
    >>> atom((2, 0), 4, "haar").round(9).tolist()
    [0.5, 0.5, 0.5, 0.5]
    """
    level, index = node
    siblings = [(level - up, (index >> up) ^ 1) for up in range(level)]
    coefficients, place = np.zeros(length), span(node, length)
    coefficients[place.start + int(position % 1 * (place.stop - place.start))] = 1
    return synthesise(coefficients, [node, *siblings], wavelet)
