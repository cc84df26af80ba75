"""The cost of a node, and the Coifman–Wickerhauser search for the basis of least cost."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr

from .transform import ROOT, Node, children

LEAST_SHARE = 1e-14  # shares below this are rounding, and their logarithms must not decide a basis
TIED = 1e-12  # a split that gains less than this share of the cost gains only rounding


def energy_shares(coefficients: dict[Node, np.ndarray]) -> dict[Node, np.ndarray]:
    """Each coefficient's share p of the energy. For a centred sample these are the normalised variances.

    Parameters
    ----------
    coefficients : dict
        A `table` of signals (n, ..., length). Their energies are summed over the first axis.

    Returns
    -------
    dict
        For each node, an array of shape (..., length / 2**level).

    Notes
    -----
    Chapter 5, "The best basis of a sample".

    Examples
    --------
    >>> from shapelab.packets import table
    >>> energy_shares(table([[1.0, 3.0]], "haar"))[1, 0].round(9).tolist()
    [0.8]
    """
    if coefficients[ROOT].ndim < 2:
        raise ValueError("the table must be of a sample of signals; for one signal, make it of [signal]")
    energy = {node: np.einsum("i...,i...->...", c, c) for node, c in coefficients.items()}
    whole = energy[ROOT].sum(axis=-1, keepdims=True)
    whole += LEAST_SHARE * whole.max() + np.finfo(float).tiny  # a signal that is only rounding gets no share
    return {node: e / whole for node, e in energy.items()}


def entropy(shares: np.ndarray) -> float:
    """−Σ p log p: least when few coefficients hold the variance.

    Parameters
    ----------
    shares : ndarray
        One node's shares p of the energy.

    Returns
    -------
    float

    Notes
    -----
    Chapter 5, "Which is best?".

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, section 3.

    Examples
    --------
    >>> round(float(entropy(np.array([0.5, 0.5]))), 3)
    0.693
    """
    return entr(shares).sum()


def log_variance(shares: np.ndarray) -> float:
    """Σ log p: least where independent Gaussian coefficients are most likely.

    Parameters
    ----------
    shares : ndarray
        One node's shares p of the energy.

    Returns
    -------
    float

    Notes
    -----
    Chapter 5, "Exercises".

    Examples
    --------
    >>> round(float(log_variance(np.array([0.5, 0.5]))), 3)
    -1.386
    """
    return np.log(shares + LEAST_SHARE).sum()


def discriminant(shares: np.ndarray) -> float:
    """Minus the symmetric relative entropy between classes, summed over their pairs: least where they differ most.

    Parameters
    ----------
    shares : ndarray of shape (classes, ...)
        One node's shares p of the energy, for each class.

    Returns
    -------
    float

    Notes
    -----
    An additive cost, as in chapter 5. `ShapeClassifier` can choose its basis by it.

    Examples
    --------
    >>> round(float(discriminant(np.array([[0.2], [0.4]]))), 3)
    -0.139
    """
    # Over all pairs of K classes, Σ (p − q)(log p − log q) is K Σ (p − the mean p) log p.
    logs = np.log(shares + LEAST_SHARE)
    return -len(shares) * ((shares - shares.mean(axis=0)) * logs).sum()


COSTS = {"entropy": entropy, "log-variance": log_variance}


class Search(NamedTuple):
    """The outcome of `best_basis`.

    Attributes
    ----------
    nodes : list of (int, int)
        The best basis.
    cost : float
        Its cost.
    costs : dict
        The cost of each node alone.
    gains : dict
        A node's cost less the best that its descendants reach. It is split where that is positive.

    Notes
    -----
    Chapter 5, "Which is best?".

    Examples
    --------
    >>> from shapelab.packets import table
    >>> round(best_basis(energy_shares(table([[1.0, 1.0]], "haar"))).gains[0, 0], 3)
    0.693
    """

    nodes: list[Node]
    cost: float
    costs: dict[Node, float]
    gains: dict[Node, float]


def best_basis(values: dict[Node, np.ndarray], cost: Callable[[np.ndarray], Any] = entropy) -> Search:
    """The basis of least total cost, by the search of Coifman and Wickerhauser.

    Parameters
    ----------
    values : dict
        For each node, what its cost depends on, such as its `energy_shares`.
    cost : callable
        It maps a node's entry in `values` to a number, or to the terms of one.

    Returns
    -------
    Search

    Notes
    -----
    Chapter 5, "Which is best?".

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, section 3.

    Examples
    --------
    >>> from shapelab.packets import table
    >>> best_basis(energy_shares(table([[1.0, 1.0, 1.0, 1.0]], "haar"))).nodes
    [(2, 0), (2, 1), (1, 1)]
    """
    costs = {node: float(np.sum(cost(value))) for node, value in values.items()}
    if not np.isfinite(list(costs.values())).all():
        raise ValueError("the cost function returned NaN or infinity")
    gains = {}

    def best(node: Node) -> tuple[float, list[Node]]:
        if children(node)[0] not in costs:
            return costs[node], [node]
        (low, low_nodes), (high, high_nodes) = map(best, children(node))
        gains[node] = costs[node] - low - high
        if gains[node] > TIED * abs(costs[node]):
            return low + high, low_nodes + high_nodes
        return costs[node], [node]

    least, nodes = best(ROOT)
    return Search(nodes, least, costs, gains)
