"""Single points that lie far from where the others put them.

Under a Gaussian with precision P, a shape's residuals r put point j off its expected place by Pⱼⱼ⁻¹ (P r)ⱼ, where Pⱼⱼ
is the point's own 2 × 2 block. So one product tests every point. Real variation takes other points along, and a slip
of the hand does not.
"""

import numpy as np

from ..embedding import poses
from ..kendall.alignment import laid_on
from ..outline.geometry import length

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
        return offsets @ [1, 1j], np.sqrt(np.abs(np.vecdot(offsets, pull)) / self.ridge)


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
    usual = (
        np.maximum(np.nanmedian(np.where(present, deviations, np.nan), axis=0), np.median(deviations)) + TINY
    )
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
