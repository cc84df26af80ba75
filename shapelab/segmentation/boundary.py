"""`BoundaryModel`: the cost of a boundary, learnt from images with masks."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .. import options
from ..outline import mask_outline, resample
from .curves import STEPS, first_crossing, trace, usual_reach
from .image import Patch, checked_image

WINDOW = 12  # steps that a place sees on each side


def _features(patch: Patch, curves: np.ndarray) -> np.ndarray:
    """For each place, the grey levels along its curve and on either side of it, and the way out: (m, places, …)."""
    first, last = curves[:, 1:2] - curves[:, :1], curves[:, -1:] - curves[:, -2:-1]
    more = np.arange(1, WINDOW + 1)
    line = np.hstack([curves[:, :1] - first * more[::-1], curves, curves[:, -1:] + last * more])
    way = np.gradient(line, axis=1)
    grey = patch.at(line + 1j * way * np.array([0, -3, 3, -8, 8])[:, None, None])[..., :3].mean(axis=-1)
    level = np.median(grey[0, :, WINDOW : WINDOW + STEPS // 2])
    grey = np.arcsinh(2 * (grey - level) / (np.mean(np.abs(grey[0] - level)) + 1e-9)) / 2
    windows = sliding_window_view(grey, 2 * WINDOW + 1, axis=2)
    way = way[:, WINDOW:-WINDOW, None] / np.abs(way[:, WINDOW:-WINDOW, None])
    parts = [windows[0], *windows[1:3, ..., ::2], *windows[3:, ..., ::3], way.real, way.imag]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _rough_template(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An outline smoothed and misplaced, as a user's template would be."""
    k = np.fft.fftfreq(len(z), 1 / len(z))
    smooth = np.fft.ifft(np.fft.fft(z) * np.exp(-0.5 * (k / rng.uniform(8, 20)) ** 2))
    smooth = z if first_crossing(smooth)[0] >= 0 else smooth
    pose = np.exp(rng.normal(0, 0.05) + 1j * rng.normal(0, 0.05))
    return (smooth - z.mean()) * pose + z.mean() + complex(*rng.normal(0, 0.15 * usual_reach(z), 2))


class BoundaryModel(BaseEstimator):
    """A cost for `segment`, learnt from a few images with masks.

    Rough templates are laid over each mask, and a small neural network learns from the grey levels around each
    place of their search curves whether the boundary lies there. It sees which way is out, so use it on
    images that lie like those it learnt from, and with the default `reach`.
    """

    def __init__(self, random_state: Any = 0) -> None:
        self.random_state = random_state

    def fit(self, images: Any, masks: Any) -> Self:
        """Learn from a list of images and, for each, a mask that is non-zero on the object."""
        from scipy.ndimage import map_coordinates
        from sklearn.neural_network import MLPClassifier

        if not len(images) or len(images) != len(masks):
            raise ValueError(
                f"there must be a mask for each image, and at least one; got {len(images)} and {len(masks)}"
            )
        rng, features, labels = options.generator(self.random_state), [], []
        for i, (image, mask) in enumerate(zip(images, masks)):
            image, mask = checked_image(image, f"image {i}"), np.asarray(mask)
            if mask.shape != image.shape[:2] or not np.isfinite(mask).all() or mask.all() or not mask.any():
                raise ValueError(
                    f"mask {i} must have its image's shape {image.shape[:2]}, with object and background"
                )
            truth = resample(mask_outline(mask != 0), 64).view(complex)[:, 0]
            try:
                patch = Patch(image, truth, usual_reach(truth))
            except ValueError as error:
                raise ValueError(f"image {i}: {error}") from None
            for _ in range(max(300 // len(images), 1)):
                z = _rough_template(truth, rng)
                curves, valid = trace(z, usual_reach(z))
                inside = map_coordinates((mask != 0) * 1.0, [curves.imag, curves.real], order=1) > 0.5
                edge = np.pad(inside[:, :-2] & ~inside[:, 2:], ((0, 0), (1, 1)))
                chosen = valid & (edge | (rng.random(edge.shape) < 0.2))
                features.append(_features(patch, curves)[chosen])
                labels.append(edge[chosen])
        network = MLPClassifier(
            (64,),
            alpha=0.1,
            batch_size=512,
            learning_rate_init=0.003,
            max_iter=10,
            random_state=int(rng.integers(2**31)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is meant
            self.network_ = network.fit(np.concatenate(features), np.concatenate(labels))
        return self

    def costs(self, patch: Patch, curves: np.ndarray) -> np.ndarray:
        """The cost of each place: minus the logarithm of the probability of a boundary, scaled."""
        check_is_fitted(self)
        features = _features(patch, curves)
        probability = self.network_.predict_proba(features.reshape(curves.size, -1))[:, 1]
        return -0.5 * np.log(probability + 0.02).reshape(curves.shape)
