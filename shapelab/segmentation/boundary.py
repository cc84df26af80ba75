"""`BoundaryModel`: the cost of a boundary, learnt from images with masks."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import map_coordinates
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .. import options
from ..estimator import atomic_fit
from ..outline import mask_outline, resample
from ..shapes import as_single
from .crossing import first_crossing
from .curves import STEPS, field_lines, kept_apart
from .image import Patch, checked_image
from .template import usual_reach

# What the network sees of a place. Chosen by trial.
WINDOW = 12  # steps inwards and outwards: enough to see a rim, and what lies beyond it
TRACKS = {0: 1, -3: 2, 3: 2, -8: 3, 8: 3}  # steps to the side: steps between readings, sparser further off
SQUEEZE = (
    2  # grey levels beyond about 1 / SQUEEZE of the usual contrast are compressed, so that none dominates
)
BLANK = 1e-9  # added to the contrast, which is 0 on a blank image

# The examples that it learns from. Chosen by trial, to be about as wrong as a template placed by eye.
N_TEMPLATES = 300  # over all the images, so that a fit takes about as long for 5 of them as for 50
N_POINTS = 64  # on each template, as in the course
HARMONICS = (8, 20)  # the range of the number that a template keeps: the outline's form without its detail
POSE_ERROR = 0.05  # the standard deviation of a template's log size, and of its angle in radians
SHIFT_ERROR = 0.15  # the standard deviation of its position, in reaches
OTHERS_KEPT = 0.2  # of the places off the boundary, which far outnumber those on it

# The network. Chosen by trial: small, well regularised and stopped early, since there are few images.
NETWORK = {
    "hidden_layer_sizes": (64,),
    "alpha": 0.1,
    "batch_size": 512,
    "learning_rate_init": 0.003,
    "max_iter": 10,
}
LEAST_PROBABILITY = 0.02  # added to each, so that the network's doubt cannot forbid a place; by trial
COST_SCALE = 0.5  # by trial: costs then span about 2, like the default's, and one smoothness suits both


def _extended(curves: np.ndarray) -> np.ndarray:
    """Curves that go straight on for WINDOW more steps at each end."""
    more = np.arange(1, WINDOW + 1)
    innermost = curves[:, :1]
    outermost = curves[:, -1:]
    before = innermost + (innermost - curves[:, 1:2]) * more[::-1]
    after = outermost + (outermost - curves[:, -2:-1]) * more
    return np.hstack([before, curves, after])


def _features(patch: Patch, curves: np.ndarray) -> np.ndarray:
    """For each place, the grey levels along its curve and beside it, and the way out: (m, places, features)."""
    lines = _extended(curves)
    step = np.gradient(lines, axis=1)
    tracks = np.array([lines + 1j * step * aside for aside in TRACKS])
    grey = patch.at(tracks)[..., :3].mean(axis=-1)  # a fourth channel is opacity

    on_curves = grey[0]
    inside_level = np.median(on_curves[:, WINDOW : WINDOW + STEPS // 2])
    contrast = np.mean(np.abs(on_curves - inside_level)) + BLANK
    grey = np.arcsinh(SQUEEZE * (grey - inside_level) / contrast) / SQUEEZE

    windows = sliding_window_view(grey, 2 * WINDOW + 1, axis=2)
    readings = [window[..., ::stride] for window, stride in zip(windows, TRACKS.values())]
    way_out = np.sign(step[:, WINDOW:-WINDOW, None])
    return np.concatenate([*readings, way_out.real, way_out.imag], axis=-1, dtype=np.float32)


def _rough_template(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An outline smoothed and misplaced, as a user's template would be."""
    harmonics = np.fft.fftfreq(len(truth), 1 / len(truth))
    low_pass = np.exp(-0.5 * (harmonics / rng.uniform(*HARMONICS)) ** 2)
    smooth = np.fft.ifft(np.fft.fft(truth) * low_pass)
    if first_crossing(smooth) is not None:
        smooth = truth
    log_size, angle = rng.normal(0, POSE_ERROR, 2)
    shift = complex(*rng.normal(0, SHIFT_ERROR * usual_reach(truth), 2))
    centre = truth.mean()
    return (smooth - centre) * np.exp(log_size + 1j * angle) + centre + shift


def _examples(
    patch: Patch, mask: np.ndarray, template: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The features of some places on a template's search curves, and whether each is on the mask's boundary."""
    curves, valid = field_lines(template, usual_reach(template))
    inside = map_coordinates(mask, [curves.imag, curves.real], output=float, order=1) > 0.5
    on_boundary = np.zeros(curves.shape, bool)
    on_boundary[:, 1:-1] = inside[:, :-2] & ~inside[:, 2:]
    drawn = rng.random(curves.shape) < OTHERS_KEPT
    chosen = kept_apart(curves, valid) & (on_boundary | drawn)
    return _features(patch, curves)[chosen], on_boundary[chosen]


def _checked_mask(mask: Any, image: np.ndarray, name: str) -> np.ndarray:
    """A mask as booleans, if it suits its image."""
    mask = np.asarray(mask)
    if mask.shape != image.shape[:2] or not np.isfinite(mask).all() or mask.all() or not mask.any():
        raise ValueError(f"{name} must have its image's shape {image.shape[:2]}, with object and background")
    return mask != 0


class BoundaryModel(BaseEstimator):
    """A cost for `segment`, learnt from a few images with masks.

    Rough templates are laid over each mask, and a small neural network learns from the grey levels around each
    place of their search curves whether the boundary lies there. It sees which way is out, so use it on
    images that lie like those it learnt from, and with the default `reach`.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default 0
        Draws the rough templates, and the network's first weights.

    Attributes
    ----------
    network_ : sklearn.neural_network.MLPClassifier
        Gives the probability that a place is on the boundary.

    Notes
    -----
    Chapter 7 compares this cost with the default one, under "The whole pipeline".

    Examples
    --------
    >>> from shapelab import segment
    >>> rows, columns = np.indices((60, 60))
    >>> disc = np.hypot(columns - 30, rows - 30) < 16
    >>> boundary = BoundaryModel().fit([100 * disc], [disc])
    >>> angles = np.radians(np.arange(0, 360, 10))
    >>> template = 31 + 14 * np.column_stack([np.cos(angles), np.sin(angles)])
    >>> outline = segment(100 * disc, template, boundary)
    >>> round(np.linalg.norm(outline - 30, axis=1).mean())
    16
    """

    def __init__(self, random_state: options.Seed = 0) -> None:
        self.random_state = random_state

    @atomic_fit
    def fit(self, images: Any, masks: Any) -> Self:
        """Learn what the boundary of the masks looks like in the images.

        Parameters
        ----------
        images : sequence of n arrays of shape (rows, columns) or (rows, columns, channels)
            They may differ in size.
        masks : sequence of n arrays of shape (rows, columns)
            Each is non-zero on the object in its image.

        Returns
        -------
        BoundaryModel
            This model, fitted.

        Notes
        -----
        Chapter 7 fits one to ten images.

        Examples
        --------
        >>> square = np.pad(np.ones((20, 20)), 15)
        >>> BoundaryModel().fit([100 * square], [square])
        BoundaryModel()
        """
        from sklearn.neural_network import MLPClassifier

        if not len(images) or len(images) != len(masks):
            raise ValueError(
                f"there must be a mask for each image, and at least one; got {len(images)} and {len(masks)}"
            )
        rng = options.generator(self.random_state)
        templates_each = max(N_TEMPLATES // len(images), 1)
        examples = []
        for i, (image, mask) in enumerate(zip(images, masks)):
            image = checked_image(image, f"image {i}")
            mask = _checked_mask(mask, image, f"mask {i}")
            truth = as_single(resample(mask_outline(mask), N_POINTS), f"the outline of mask {i}")
            try:
                patch = Patch(image, truth, usual_reach(truth))
            except ValueError as error:
                raise ValueError(f"image {i}: {error}") from None
            for _ in range(templates_each):
                examples.append(_examples(patch, mask, _rough_template(truth, rng), rng))

        features, labels = map(np.concatenate, zip(*examples))
        network = MLPClassifier(**NETWORK, random_state=int(rng.integers(2**31)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is meant
            self.network_ = network.fit(features, labels)
        return self

    def costs(self, patch: Patch, curves: np.ndarray) -> np.ndarray:
        """The cost of complex places (m, places): minus the logarithm of the probability of a boundary, scaled."""
        check_is_fitted(self)
        features = _features(patch, curves).reshape(curves.size, -1)
        probability = self.network_.predict_proba(features)[:, 1].reshape(curves.shape)
        return -COST_SCALE * np.log(probability + LEAST_PROBABILITY)
