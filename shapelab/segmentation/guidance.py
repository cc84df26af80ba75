"""A shape model as a prior for segmentation: chapter 7, "Where the edge is missing".

The model is a Gaussian over the points' displacements from its mean. A search measures each of them *across* the
outline only. Conditioning on those measurements gives the most probable outline, which the next search starts from.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from .._utils.points import as_z
from ..kendall import distance, starts
from ..kendall.preshapes import centroid_size, phase, preshape
from ..model import ShapeModel
from ..model.covariance import unit_steps
from ..outline.geometry import outward_normals

FURTHEST = 0.3  # a template this far from the prior's mean is a shape of another kind
# A point's weight is in inverse proportion to their number, since close neighbours share their errors:
USUAL_POINTS = 64

# Standard deviations, in reaches. Chosen by trial.
ALONG = 0.5  # of a point from the template's, along the outline, where the image says nothing
ANYWHERE = 10  # of a point from the template's, in any direction: it only keeps the pose finite
MEASURED = 0.07  # of a clear edge from the true outline
ASTRAY = 0.7  # of a whole arc that has followed the edge of something else
WANDER = 0.2  # of the points of such an arc, about its common error

# What is trusted. Chosen by trial.
SHARPNESS = 4  # a point's weight is its clarity to this power: an edge half as steep counts a sixteenth
LEAST_WEIGHT = 0.003  # added to each, so that no variance is infinite
CLEAR = 0.9  # the clarity from which a point is never doubted, however improbable the shape
NO_EDGE = 0.4  # the clarity below which a point is doubted, whatever its neighbours did
ARC_SHARES = (0.2, 0.28, 0.36)  # of the way round: a shorter arc that strays may well be a real spur
ARC_STARTS = 32  # evenly spaced
WANDER_SHARE = 0.05  # of the way round: over this, a straying arc's errors are alike
EVEN_ODDS = 0.8  # the clarity at which an arc is as likely to have gone astray as not
ODDS_SLOPE = 15  # of the log odds against clarity: a clear arc is given 1 to 20, and a faint one the reverse


class Guess(NamedTuple):
    """The most probable outline (m,), and how far each found point was doubted, from 0 to 1."""

    outline: np.ndarray
    doubt: np.ndarray


def _numbering(template: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Which of the mean's points each of the template's is. They are renumbered only if that fits far better."""
    m = len(template)
    if len(mean) != m:
        raise ValueError(f"the prior was fitted to {len(mean)} points, but the template has {m}")
    order = np.argsort(starts.template(mean).whole_order(template))
    if distance(template, mean) < 2 * distance(template, mean[order]):
        order = np.arange(m)
    if (apart := distance(template, mean[order])) > FURTHEST:
        raise ValueError(
            f"the template is {apart:.2f} from the prior's mean shape. Fit the prior to outlines of the same "
            "kind, as (column, row) with y down"
        )
    return order


def _explained(
    surprise: np.ndarray, covariance: np.ndarray, clarity: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """covariance⁻¹ · surprise, allowing that one arc may have gone astray; and the probability that each point did.

    Each arc is a hypothesis, under which its points have a further error. They are averaged by their probabilities.
    With P the precision, E that error's covariance and s the surprise, the arc's likeliest error is
    (I + E P)⁻¹ E (P s), where P and P s are cut down to the arc. The answer is then P (s − that error).
    """
    m = len(surprise)
    precision = np.linalg.inv(covariance)
    trusting = precision @ surprise
    # The first of these is that none strayed.
    log_odds, answers, members = [np.zeros(1)], [trusting[None]], [np.zeros((1, m))]
    for share in ARC_SHARES:
        steps = np.arange(max(round(share * m), 1))
        arcs = (np.arange(ARC_STARTS)[:, None] * m // ARC_STARTS + steps) % m
        apart = np.abs(steps[:, None] - steps) / m
        error = reach**2 * (ASTRAY**2 + WANDER**2 * np.exp(-apart / WANDER_SHARE))

        # By Woodbury's identity, each hypothesis needs a system of its arc's size only.
        system = np.eye(len(steps)) + error @ precision[arcs[:, :, None], arcs[:, None]]
        strayed = np.linalg.solve(system, error @ trusting[arcs, None])[..., 0]
        evidence = (np.vecdot(strayed, trusting[arcs]) - np.linalg.slogdet(system).logabsdet) / 2
        log_odds.append(evidence + ODDS_SLOPE * (EVEN_ODDS - clarity[arcs].mean(axis=1)))
        answers.append(trusting - np.einsum("ap,apm->am", strayed, precision[arcs]))
        members.append(np.where((np.arange(m) - arcs[:, :1]) % m < len(steps), 1.0, 0.0))
    belief = softmax(np.concatenate(log_odds))
    return belief @ np.vstack(answers), belief @ np.vstack(members)


class Guide:
    """A fitted `ShapeModel`, in the numbering of a template."""

    def __init__(self, model: Any, template: np.ndarray) -> None:
        if not isinstance(model, ShapeModel):
            raise ValueError("prior must be a fitted ShapeModel")
        check_is_fitted(model)
        mean = as_z(model.mean_)
        order = _numbering(template, mean)
        effects = model.standardise(unit_steps(len(mean), order))
        self.mean, self.precision = mean[order], effects @ effects.T

    def likeliest(self, template: np.ndarray, found: np.ndarray, clarity: np.ndarray, reach: float) -> Guess:
        """The most probable outline, given the points that were found from a template, and their `clarity`."""
        m, crowding = len(template), len(template) / USUAL_POINTS
        pose = centroid_size(template) * phase(np.vdot(self.mean, preshape(template)))
        reach = reach / abs(pose)

        def displacement(z: np.ndarray) -> np.ndarray:
            return ((z - template.mean()) / pose - self.mean).view(float)

        normals = outward_normals(template) / phase(pose)
        frame = unit_steps(m, np.arange(m)).T * normals.conj()[:, None]
        across, along = frame.real, frame.imag  # each takes displacements (2 m,) to distances (m,)

        near_template = (along.T @ along / ALONG**2 + np.eye(2 * m) / ANYWHERE**2) / (reach**2 * crowding)
        covariance = np.linalg.inv(self.precision + near_template)
        expected = covariance @ near_template @ displacement(template)

        noise = crowding * (MEASURED * reach) ** 2 / (clarity**SHARPNESS + LEAST_WEIGHT)
        surprise = across @ (displacement(found) - expected)
        expected_spread = across @ covariance @ across.T + np.diag(noise)
        explained, astray = _explained(surprise, expected_spread, clarity, reach)
        likeliest = expected + covariance @ across.T @ explained
        doubt = np.maximum(astray, 1 - clarity / NO_EDGE) * (clarity < CLEAR)
        return Guess((self.mean + likeliest.view(complex)) * pose + template.mean(), doubt)
