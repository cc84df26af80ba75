"""Points that are out of place: exchanged, in a run that goes backwards, or astray on their own."""

from typing import NamedTuple

import numpy as np

from .._utils.points import as_z
from ..kendall import preshape
from ..kendall.alignment import laid_on
from ..kendall.preshapes import poses
from ..outline.geometry import length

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
    """The squared distance of each point (…, m) from its place."""
    return np.abs(laid_on(np.atleast_2d(z), mean).points.reshape(z.shape) - mean) ** 2


def _best_swap(z: np.ndarray, mean: np.ndarray, misfits: np.ndarray) -> Change:
    present = np.flatnonzero(~np.isnan(z))
    Z, target = preshape(z[present]), preshape(mean[present])
    worst = np.sort(np.argsort(misfits[present])[-SUSPECTS:])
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
        before = _misfits(z, mean) / variances
        swap, mending = _best_swap(z, mean, before), {}
        possible = [*curves, swap, *_runs_about(swap, z, mean)]
        changed = np.array([change.applied(z) for change in possible])
        for change, after in zip(possible, _misfits(changed, mean) / variances):
            was, now = np.nan_to_num(before[change.places]), np.nansum(after[change.places])
            if np.sum(was > EACH_OUT) >= 2 and was.sum() > max(BOTH_OUT, MENDS * now):
                mending[change] = np.nansum(after) - BOTH_OUT * (change in curves)
        if not mending:
            break
        changes.append(min(mending, key=mending.__getitem__))
        z = changes[-1].applied(z)
    return changes, z


# Single points that lie far from where the others put them.
#
# Under a Gaussian with precision P, a shape's residuals r put point j off its expected place by Pⱼⱼ⁻¹ (P r)ⱼ, where Pⱼⱼ
# is the point's own 2 × 2 block. So one product tests every point. Real variation takes other points along, and a slip
# of the hand does not.

# A specimen is judged by the covariance of the other three quarters, which its own slip has no part in.
FOLDS = 4
# Specimens in that covariance: enough for the main ways of varying, at a cost that does not grow.
MOST_LEARNT = 150
RIDGE = 0.05  # of the mean variance, added to each coordinate's: no shape is ruled out
POSE = 1.0  # the spread of a change of pose: so wide that it is free
FAR = 0.1  # of the shape's length: a smaller slip is not told from variation
UNUSUAL = 5.5  # times the median for that point. A Gaussian would allow less, but real shapes have long tails
MOST_STRAYS = 5  # in one specimen; one with more is an outlier
LEAST_POINTS = 5  # with fewer, any point could be the one
TINY = 1e-12  # a variance that lets identical shapes be judged too


class _Precision:
    """The inverse of the covariance ridge · I + FᵀF, by Woodbury's identity: (I − UᵀU) / ridge."""

    def __init__(self, residuals: np.ndarray, mean: np.ndarray) -> None:
        rows = residuals[:: len(residuals) // MOST_LEARNT + 1].view(float)
        self.ridge = RIDGE * np.median(np.mean(rows**2, axis=1)) + TINY
        F = np.vstack([rows / np.sqrt(len(rows)), POSE * poses(mean).view(float)])
        self.U = np.linalg.solve(np.linalg.cholesky(F @ F.T + self.ridge * np.eye(len(F))), F)
        by_point = self.U.reshape(len(F), -1, 2)
        self.inverse_blocks = np.linalg.inv(np.eye(2) - np.einsum("kja,kjb->jab", by_point, by_point))

    def surprises(self, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far off each point (n, m) is: as a complex displacement, and in standard deviations."""
        rows = residuals.view(float)
        pull = (rows - rows @ self.U.T @ self.U).reshape(len(rows), -1, 2)
        offsets = np.einsum("jab,njb->nja", self.inverse_blocks, pull)
        return as_z(offsets), np.sqrt(np.abs(np.vecdot(offsets, pull)) / self.ridge)


def strays(z: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Which points of shapes (n, m) are misplaced. The worst of each is put back before the next is looked for."""
    n, present = len(z), ~np.isnan(z)
    residuals = np.nan_to_num(laid_on(z, mean).points - mean)
    folds = [np.arange(n) % FOLDS == fold for fold in range(FOLDS)]
    models = [_Precision(residuals[~own], mean) for own in folds]
    offsets, deviations = np.empty(z.shape, complex), np.empty(z.shape)

    def judge(rows: np.ndarray) -> None:
        for model, own in zip(models, folds):
            if (own := own & rows).any():
                offsets[own], deviations[own] = model.surprises(residuals[own])

    judge(np.ones(n, bool))
    by_point = np.nanmedian(np.where(present, deviations, np.nan), axis=0)
    usual = np.maximum(by_point, np.median(deviations)) + TINY
    found, specimens = np.zeros(z.shape, bool), np.arange(n)
    suspects = present.sum(axis=1) >= LEAST_POINTS
    least_slip = FAR * length(mean)
    for _ in range(MOST_STRAYS):
        worst = specimens, np.where(present, deviations, 0).argmax(axis=1)
        far = np.minimum(np.abs(offsets[worst]), np.abs(residuals[worst])) > least_slip
        suspects &= far & (deviations[worst] > UNUSUAL * usual[worst[1]])
        found[worst] |= suspects
        residuals[worst] -= suspects * offsets[worst]
        judge(suspects)
    return found
