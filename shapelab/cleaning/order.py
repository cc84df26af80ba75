"""Points that were digitised in the wrong order: two that are exchanged, or a run that goes backwards."""

from typing import NamedTuple

import numpy as np

from ..kendall import preshape
from ..kendall.alignment import laid_on

SUSPECTS = 12  # points: only those furthest from their places are tried in pairs
MOST_FAULTS = 5  # in one specimen; one with more is an outlier
# In units of their variances: each of two points is this far from its place, and both together this far, squared.
EACH_OUT, BOTH_OUT = 4, 16
MENDS = 4  # putting them in order must divide their squared misfit by this
OFF_CENTRE = 2  # points; the best pair to exchange in a backward run lies this near to being its mirror pair


class Change(NamedTuple):
    """Exchange two points, or reverse the run from one to the other."""

    first: int
    last: int
    whole_run: bool

    @property
    def places(self) -> np.ndarray:
        """The points that it moves, or turns about."""
        return np.arange(self.first, self.last + 1) if self.whole_run else np.array([self.first, self.last])

    def applied(self, z: np.ndarray) -> np.ndarray:
        """A shape (m,) with the change made."""
        changed = z.copy()
        changed[self.places] = z[self.places[::-1]]
        return changed


def _misfits(z: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The squared distance of each point from its place."""
    return np.abs(laid_on(z[None], mean).points[0] - mean) ** 2


def _best_swap(z: np.ndarray, mean: np.ndarray, variances: np.ndarray) -> Change:
    present = np.flatnonzero(~np.isnan(z))
    Z, target = preshape(z[present]), preshape(mean[present])
    worst = np.sort(np.argsort((_misfits(z, mean) / variances)[present])[-SUSPECTS:])
    # Exchanging i and j changes the inner product by one term.
    fits = np.vdot(Z, target) - (Z[worst, None] - Z[worst]).conj() * (target[worst, None] - target[worst])
    i, j = divmod(int(np.abs(fits).argmax()), len(worst))
    first, last = sorted(present[worst[[i, j]]].tolist())
    return Change(first, last, whole_run=False)


def _runs_about(swap: Change, z: np.ndarray, mean: np.ndarray) -> list[Change]:
    """For each middle near that of a swap, the run that gains most by being reversed, if it has four points or more."""
    laid, runs, middle = laid_on(z[None], mean).points[0], [], swap.first + swap.last
    for total in range(middle - OFF_CENTRE, middle + OFF_CENTRE + 1):
        left = np.arange((total - 1) // 2, max(total - len(z), -1), -1)  # outwards from the middle
        right = total - left
        gains = np.nancumsum(((laid[right] - laid[left]).conj() * (mean[left] - mean[right])).real)
        if len(gains) and (reach := gains.argmax()):
            runs.append(Change(int(left[reach]), int(right[reach]), whole_run=True))
    return runs


def disorder(
    z: np.ndarray, mean: np.ndarray, variances: np.ndarray, curves: list[Change]
) -> tuple[list[Change], np.ndarray]:
    """The changes that put one shape's points in their places, and the shape that they give.

    `curves` are runs that are known to have been traced in one go. They win over any change that is about as good.
    """
    changes: list[Change] = []
    for _ in range(min(MOST_FAULTS, int(np.sum(~np.isnan(z))) - 3)):
        swap, before = _best_swap(z, mean, variances), _misfits(z, mean) / variances
        mending = {}
        for change in [*curves, swap, *_runs_about(swap, z, mean)]:
            after = _misfits(change.applied(z), mean) / variances
            was, now = np.nan_to_num(before[change.places]), np.nansum(after[change.places])
            if np.sum(was > EACH_OUT) >= 2 and was.sum() > max(BOTH_OUT, MENDS * now):
                mending[change] = np.nansum(after) - BOTH_OUT * (change in curves)
        if not mending:
            break
        changes.append(min(mending, key=mending.__getitem__))
        z = changes[-1].applied(z)
    return changes, z
