"""The default cost of a place: cheap where the grey level changes, and dear beyond another edge.

Tables are (m, places), from inside to outside. The numbers below were all chosen by trial.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .curves import STEPS

VOTE_BLUR = 1 / 64  # of the way round the outline: neighbouring curves share out their noise before voting
LARGE_CHANGE = 0.4  # of a typical curve's greatest change: less is taken for texture
COST_BLUR = 0.7 / 64  # of the way round the outline: less than for the vote, to keep the corners
LEAST_TYPICAL = 0.1  # of the steepest fall: if most curves meet no edge, their noise must not count as one
HALF_EDGE = 0.5  # of a typical fall: it earns half of the greatest reward
RIM_INSIDE = 2  # steps from a place back to the fall into a thin dark rim, such as a vertebra's cortex
RIM_OUTSIDE = 5  # steps from that place on to the rise out of the rim
RIM_REWARD = 0.6  # less than an edge's, which is up to 1
FAINT_EDGE = 0.3  # the strength of edge that may be passed for nothing
EDGE_TOLL = 0.15  # for each step across a stronger edge
# Steps past an edge before its toll is due, so that it does not push a point off that very edge:
TOLL_DELAY = 2
BACKGROUND = 3  # in typical falls below the inside's level: from there on, a place looks like background
BACKGROUND_TOLL = 0.2  # for each step across background
BLANK = 1e-9  # a fall below this, on a patch scaled from 0 to 1, is only rounding


def _blurred_round(grey: np.ndarray, share: float) -> np.ndarray:
    """A table blurred from curve to curve, over a share of the way round the outline."""
    return gaussian_filter1d(grey, share * len(grey), axis=0, mode="wrap")


def falling_colour(channels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Weights for the channels (m, places, channels) that give a grey level which falls on the way out.

    The colour is the one that changes most along the curves. For its sign, each curve votes with its first
    large change from the inside. The strongest change would not do: a vertebra is brighter than its rim, and
    darker than what lies beyond.
    """
    changes = np.diff(channels, axis=1).reshape(-1, channels.shape[-1])
    colour = np.linalg.eigh(changes.T @ changes).eigenvectors[:, -1]
    grey = _blurred_round(channels @ colour, VOTE_BLUR)

    points = np.arange(len(grey))
    innermost = grey[points, valid.argmax(axis=1)]
    drop = np.where(valid, innermost[:, None] - grey, 0)
    large = np.abs(drop) > LARGE_CHANGE * np.median(np.abs(drop).max(axis=1))
    first_drop = drop[points, large.argmax(axis=1)]
    votes = np.sign(first_drop[large.any(axis=1)])
    return colour if votes.sum() >= 0 else -colour


def _rim(edge: np.ndarray) -> np.ndarray:
    """How clearly each place has a fall just inside it, and a rise a little further out."""
    width = RIM_INSIDE + RIM_OUTSIDE
    fall = edge[:, :-width]
    rise = -edge[:, width:]
    rim = np.zeros(edge.shape)
    rim[:, RIM_INSIDE:-RIM_OUTSIDE] = np.maximum(np.minimum(fall, rise), 0)
    return rim


def edge_costs(grey: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The cost of each place, from grey levels that fall on the way out of the object.

    A place is cheap where the level falls. That reward saturates, so that a neighbour's strong edge cannot
    outbid the object's own. It is cheaper at the start of a thin rim, and dearer the more edge or background
    lies between it and the inside.
    """
    grey = _blurred_round(grey, COST_BLUR)
    fall = np.where(valid, -np.gradient(grey, axis=1), 0)
    steepest = np.abs(fall).max(axis=1)
    typical = max(np.median(steepest), LEAST_TYPICAL * steepest.max(), BLANK)
    edge = fall / (HALF_EDGE * typical + np.abs(fall))
    reward = edge + RIM_REWARD * _rim(edge)

    inner = slice(STEPS + 1)
    inside_level = np.median(grey[:, inner][valid[:, inner]])
    darkness = (inside_level - grey) / typical
    background = np.where(valid, np.clip(darkness - BACKGROUND, 0, 1), 0)
    toll = EDGE_TOLL * np.maximum(edge - FAINT_EDGE, 0) + BACKGROUND_TOLL * background
    paid = np.pad(np.cumsum(toll, axis=1) - toll / 2, ((0, 0), (TOLL_DELAY, 0)))[:, :-TOLL_DELAY]
    return paid - reward
