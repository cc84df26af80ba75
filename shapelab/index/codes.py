"""Vectors as 16-bit whole numbers, of which a processor compares four times as many at once as of doubles.

A vector is centred, drawn into a ball, turned onto the principal axes, and rounded. Only the rounding can lengthen
a distance, and by at most a `margin`: the sum of two codes' errors. So the distance between two codes still
gives a lower bound.
"""

import numpy as np

RADIUS = 16_000  # of the ball, in steps: a difference then fits in 16 bits, and a squared distance in 31
GROUP = 32  # codes are padded with zeros to a multiple of this many coordinates, one line of the cache
MOST_AXES = 256  # further principal axes hold too little variance to tighten a bound
BULK = 0.995  # the ball holds this share of the vectors, so that outliers do not coarsen the steps
ROOM = 1.25  # and is this much wider, so that few queries lie outside it
SINGLE = 0.5  # steps; more than the rounding of single precision adds to a code's error
LEAST_RADIUS = 1e-9  # with finer steps, the rounding of the vectors themselves would show


class Encoder:
    """The map to codes that suits a sample of vectors (n, d). Without `pca`, the axes are the coordinates."""

    def __init__(self, sample: np.ndarray, pca: bool) -> None:
        self.centre = sample.mean(axis=0)
        centred = sample - self.centre
        self.radius = max(ROOM * np.quantile(np.linalg.norm(centred, axis=1), BULK), LEAST_RADIUS)
        axes = _principal_axes(centred) if pca else _coordinate_axes(centred)
        self.axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % GROUP))).astype(np.float32)
        self.steps = RADIUS / self.radius  # in one unit of distance

    def encode(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The codes (n, axes) of vectors, and how many steps each was moved by rounding."""
        centred = np.subtract(vectors, self.centre, out=np.empty(vectors.shape, np.float32))
        length = np.sqrt(np.vecdot(centred, centred))
        centred *= (RADIUS / np.maximum(length, np.float32(self.radius)))[:, None]
        turned = centred @ self.axes
        codes = np.rint(turned)
        turned -= codes
        return codes.astype(np.int16), np.sqrt(np.vecdot(turned, turned)) + SINGLE

    def greatest_square(self, distance: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """The most that the squared distance between two codes can be, if their vectors are `distance` apart."""
        return np.ceil((np.minimum(distance * self.steps, 2 * RADIUS) + margin) ** 2)

    def least_distance(self, square: np.ndarray, margin: np.ndarray) -> np.ndarray:
        """The least that two vectors can be apart, given the squared distance between their codes."""
        return (np.sqrt(square) - margin) / self.steps


def _principal_axes(centred: np.ndarray) -> np.ndarray:
    """The leading principal axes, as columns."""
    if centred.shape[1] <= MOST_AXES:
        return np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    # Any orthonormal axes give a true bound, so rough ones will do: one step of power iteration from some rows.
    span = np.linalg.qr(centred.T @ (centred @ centred[:MOST_AXES].T)).Q
    return span @ _principal_axes(centred @ span)


def _coordinate_axes(centred: np.ndarray) -> np.ndarray:
    """The coordinates that vary most, as columns."""
    chosen = np.argsort(-centred.var(axis=0), kind="stable")[:MOST_AXES]
    return (np.arange(centred.shape[1])[:, None] == chosen).astype(float)
