"""A shape model as a prior for segmentation."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from ..kendall import distance
from ..kendall.preshapes import centroid_size, phase, preshape
from ..kendall.starts import whole_order
from ..model import ShapeModel
from ..model.completion import unit_steps
from .curves import outward_normals


class Prior:
    """A fitted `ShapeModel`, in the numbering of a template."""

    def __init__(self, model: Any, template: np.ndarray) -> None:
        if not isinstance(model, ShapeModel):
            raise ValueError("prior must be a fitted ShapeModel")
        check_is_fitted(model)
        mean, m = model.mean_.view(complex)[:, 0], len(template)
        if len(mean) != m:
            raise ValueError(f"the prior was fitted to {len(mean)} points, but the template has {m}")
        place = np.argsort(whole_order(template, mean))
        if distance(template, mean) < 2 * distance(template, mean[place]):
            place = np.arange(m)
        if (apart := distance(template, mean[place])) > 0.3:
            raise ValueError(
                f"the template is {apart:.2f} from the prior's mean shape. Fit the prior to outlines of the same "
                "kind, as (column, row) with y down"
            )
        effect = model.standardise(unit_steps(m, place))
        self.mean, self.precision, self.doubt = mean[place], effect @ effect.T, np.zeros(m)

    def likeliest(self, template: np.ndarray, z: np.ndarray, support: np.ndarray, reach: float) -> np.ndarray:
        """The most probable outline given points z, which say where its sides pass but not where along them.

        Points with little support count for little. An arc may also have followed the edge of something else:
        each such hypothesis is weighed by its likelihood. `doubt` records, from 0 to 1, what was discounted.
        """
        m, unit, size = len(z), preshape(template), centroid_size(template)
        pose, origin, scale = size * phase(np.vdot(self.mean, unit)), template.mean(), reach / size
        normal = outward_normals(template) / phase(pose)
        frame = unit_steps(m, np.arange(m)).T * normal.conj()[:, None]
        across, along, crowding = frame.real, frame.imag, m / 64
        # Points stay near the template along the outline, and loosely across it, which also fixes the pose.
        hold = (4 * along.T @ along + np.eye(2 * m) / 100) / (scale**2 * crowding)
        covariance = np.linalg.inv(self.precision + hold)
        expected = covariance @ hold @ (unit / phase(pose) - self.mean).view(float)
        surprise = across @ (((z - origin) / pose - self.mean).view(float) - expected)
        support = np.minimum.reduce([np.roll(support, by) for by in (-1, 0, 1)]) ** 8 + 1e-3
        usual = across @ covariance @ across.T + np.diag(crowding * (0.1 * scale) ** 2 / support)
        place = np.arange(m) / m
        stray = scale**2 * (0.5 + 0.05 * np.exp(-np.abs(np.sin(np.pi * (place[:, None] - place))) / 0.15))
        arcs = [np.zeros(m, bool)] + [
            (place - start / 32) % 1 < share for share in (0.12, 0.2, 0.28, 0.36) for start in range(32)
        ]
        scores, weights = [], []
        for arc in arcs:
            factor = cho_factor(usual + stray * np.outer(arc, arc), check_finite=False)
            weights.append(cho_solve(factor, surprise, check_finite=False))
            scores.append(-surprise @ weights[-1] / 2 - np.log(factor[0].diagonal()).sum())
        belief = softmax(scores)
        self.doubt = np.maximum(belief @ arcs, (1 - support).clip(0) ** 2)
        return (
            self.mean + (expected + covariance @ across.T @ (belief @ weights)).view(complex)
        ) * pose + origin
