"""The closed path of least cost through a table, by dynamic programming.

Row i of the table holds the cost cᵢ(p) of putting point i at each place p. The least cost of getting there is

    Tᵢ(p) = cᵢ(p) + min over q of [Tᵢ₋₁(q) + λ (p − q)²].
"""

from typing import Any

import numpy as np

from .._utils import checks


def round_from(start: int | None, costs: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The totals T, (m + 1, places), of the paths that leave the first point at `start`, or anywhere if None.

    The last row is the first point again. `stiffness[i]` is the λ between point i and the next.
    """
    places = np.arange(costs.shape[1], dtype=float)
    jump = (places[:, None] - places) ** 2
    totals = [np.zeros(len(places)) if start is None else np.where(places == start, 0, np.inf)]
    for row, weight in zip(np.roll(costs, -1, axis=0), stiffness):
        arrivals = totals[-1][:, None] + weight * jump  # from each place q, down, to each place p, across
        totals.append(row + arrivals.min(axis=0))
    return np.array(totals)


def way_back(end: int, totals: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The places (m,) of the path that gave `totals[-1, end]`, found by asking where each total came from."""
    places = np.arange(totals.shape[1], dtype=float)
    jump = (places[:, None] - places) ** 2
    path = np.empty(len(stiffness), int)
    place = end
    for i in reversed(range(len(path))):
        arrivals = totals[i] + stiffness[i] * jump[place]
        place = arrivals.argmin()
        path[i] = place
    return path


def optimal_path(costs: Any, stiffness: Any) -> tuple[np.ndarray, float]:
    """The closed path of least energy through a table of costs.

    The energy of the places p is ``Σ costs[i, p[i]] + stiffness[i] · (p[i + 1] − p[i])²``, where the first
    point follows the last. The optimum is exact.

    Parameters
    ----------
    costs : array of shape (m, places)
        The cost of putting each point at each place. An infinite cost forbids the place.
    stiffness : float or array of shape (m,)
        The price of a jump of one place, between each point and the next.

    Returns
    -------
    path : ndarray of int, shape (m,)
        The place of each point.
    energy : float
        The energy of that path.

    Notes
    -----
    Chapter 7 derives the recursion, and goes round once from every start. Here a first round that may start
    anywhere gives a lower bound for each start, which spares most of them.

    References
    ----------
    H. D. Tagare, IEEE Transactions on Medical Imaging 16(1), 1997.

    Examples
    --------
    >>> toy = [[0, 2, 5], [1, 4, 0], [0, 1, 4], [3, 0, 2]]
    >>> path, energy = optimal_path(toy, 1)
    >>> path.tolist(), energy
    ([0, 0, 0, 1], 3.0)
    """
    costs = np.asarray(costs, float)
    is_table = costs.ndim == 2 and costs.size > 0
    if not is_table or not (costs > -np.inf).all() or not np.isfinite(costs).any(axis=1).all():
        raise ValueError("costs must be a table without NaN, with a finite cost in every row")
    stiffness = checks.numbers("stiffness", stiffness)
    if stiffness.shape not in [(), (1,), (len(costs),)]:
        raise ValueError(
            f"stiffness must be a number, or one for each of the {len(costs)} rows; got shape {stiffness.shape}"
        )
    stiffness = np.broadcast_to(stiffness, len(costs))

    # A path that must start where it ends cannot be cheaper than one that may start anywhere.
    bounds = round_from(None, costs, stiffness)[-1]
    path = np.zeros(len(costs), int)
    least = np.inf
    for start in np.argsort(bounds, kind="stable"):
        if bounds[start] >= least:
            break
        totals = round_from(start, costs, stiffness)
        if totals[-1, start] < least:
            least = totals[-1, start]
            path = way_back(start, totals, stiffness)
    return path, float(least)


def between_places(costs: np.ndarray, stiffness: np.ndarray, path: np.ndarray) -> np.ndarray:
    """How far from its place, from −½ to ½, each point's energy is least: by a parabola through three places."""
    places = path + np.array([[-1], [0], [1]])
    own = np.pad(costs, ((0, 0), (1, 1)), constant_values=np.inf)[np.arange(len(path)), places + 1]
    free = np.isfinite(own).all(axis=0)  # a point that has a forbidden place beside it stays
    ahead = stiffness * (np.roll(path, -1) - places) ** 2
    behind = np.roll(stiffness, 1) * (np.roll(path, 1) - places) ** 2
    inner, middle, outer = np.where(free, own + ahead + behind, 0)
    curvature = inner + outer - 2 * middle
    least = np.divide(inner - outer, 2 * curvature, out=np.zeros(len(path)), where=curvature > 0)
    return least.clip(-0.5, 0.5)
