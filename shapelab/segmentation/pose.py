"""Correcting a template's position, size and angle from the points that a search found."""

import numpy as np

from .curves import outward_normals

LEAST_WEIGHT = 0.05  # added to each point's support, so that doubtful points still count a little; by trial
RIDGE = 0.01  # holds still any move that the points leave open, such as the turning of a circle; by trial


def posed(template: np.ndarray, found: np.ndarray, support: np.ndarray) -> np.ndarray:
    """The template scaled, turned and moved so that its sides pass through the points found.

    A search says nothing of where a point lies along the outline. So this is a least-squares fit of the
    distances across it alone, weighted by each point's support.
    """
    m = len(template)
    centred = template - template.mean()
    radial = centred / centred.std()
    moves = np.column_stack([radial, 1j * radial, np.full(m, 1), np.full(m, 1j)])  # grow, turn, right, down

    normals = outward_normals(template)
    effects = (moves * normals.conj()[:, None]).real
    gaps = ((found - template) * normals.conj()).real
    weighted = effects.T * (support + LEAST_WEIGHT) / m
    amounts = np.linalg.solve(weighted @ effects + RIDGE * np.eye(4), weighted @ gaps)
    return template + moves @ amounts
