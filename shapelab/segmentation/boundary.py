"""`BoundaryModel`: the cost of a boundary, learnt from images with masks."""

import warnings
from typing import Any, Self

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._utils import checks
from .._utils.estimators import atomic_fit
from .._utils.points import as_points, as_z
from ..io.images import ImageFile, as_images, image_ids
from ..io.masks import object_outlines
from ..kendall.fourier import backwards, signed_area
from ..outline import resample
from ..outline.geometry import first_crossing, outward_normals
from .curves import OFFSETS, STEPS, field_lines, usual_reach
from .image import Patch, checked_image

# What the network sees of a place. Chosen by trial.
WINDOW = 12  # steps inwards and outwards: enough to see a rim, and what lies beyond it
TRACKS = {0: 1, -2: 2, 2: 2, -5: 2, 5: 2, -11: 3, 11: 3}  # steps to the side: steps between readings
# Grey levels beyond about 1 / SQUEEZE of the usual contrast are compressed, so that none dominates:
SQUEEZE = 2
GRID = 24  # places across an outline: a few hundred then give the level of its inside, free of noise
BLANK = 1e-9  # added to the contrast, which is 0 on a blank image

# The examples that it learns from. Chosen by trial, to be about as wrong as a template placed by eye.
N_TEMPLATES = 400  # over all the images, so that a fit takes about as long for 5 of them as for 50
N_POINTS = 64  # on each template, as in the course
HARMONICS = (8, 20)  # the range of the number that a template keeps: the outline's form without its detail
POSE_ERROR = 0.05  # the standard deviation of a template's log size, and of its angle in radians
SHIFT_ERROR = 0.15  # the standard deviation of its position, in reaches
NEAR_KEPT = 0.66  # of the places within two steps of the boundary
FAR_KEPT = 0.15  # of the others, which far outnumber them
# The standard deviation of a curve's log contrast, as between scanners; half that of its level:
EXPOSURE_ERROR = 0.2

# The network. Chosen by trial: small, well regularised and stopped early, since there are few images.
NETWORK = {
    "hidden_layer_sizes": (96, 32),
    "alpha": 0.1,
    "batch_size": 512,
    "learning_rate_init": 0.003,
    "max_iter": 12,
}

# From its probabilities to costs. Chosen by trial: they span about 2, like the default's, so one smoothness suits both.
EDGE_WEIGHT = 0.5  # of minus the log probability of the boundary
SIDE_WEIGHT = 0.2  # of the log odds against each place that an outline would enclose
LEAST_EDGE = 0.02  # added to that probability, so that the network's doubt cannot forbid a place
LEAST_SIDE = 0.05  # added to both sides of those odds, for the same reason


def _extended(curves: np.ndarray) -> np.ndarray:
    """Curves that go straight on for WINDOW more steps at each end."""
    more = np.arange(1, WINDOW + 1)
    innermost = curves[:, :1]
    outermost = curves[:, -1:]
    before = innermost + (innermost - curves[:, 1:2]) * more[::-1]
    after = outermost + (outermost - curves[:, -2:-1]) * more
    return np.hstack([before, curves, after])


def _places_inside(z: np.ndarray) -> np.ndarray:
    """Places spread evenly over all that an outline encloses.

    A band along the outline would not do. If the outline is too large, that band is background, and the network would
    then take the background for the object.
    """
    polygon = shapely.Polygon(as_points(z))
    xs, ys = (np.linspace(v.min(), v.max(), GRID) for v in (z.real, z.imag))
    grid = xs + 1j * ys[:, None]
    surely_inside = complex(*polygon.point_on_surface().coords[0])  # a sliver may miss the whole grid
    return np.append(grid[shapely.contains_xy(polygon, grid.real, grid.imag)], surely_inside)


def _levels(patch: Patch, curves: np.ndarray) -> np.ndarray:
    """The grey levels along and beside extended curves, relative to the inside's: (tracks, m, places + 2 WINDOW)."""
    lines = _extended(curves)
    tracks = lines + 1j * np.gradient(lines, axis=1) * np.array(list(TRACKS))[:, None, None]
    grey = patch.grey_at(tracks)
    inside_level = np.median(patch.grey_at(_places_inside(curves[:, STEPS])))
    contrast = np.abs(grey[0] - inside_level).mean() + BLANK
    return np.arcsinh(SQUEEZE * (grey - inside_level) / contrast) / SQUEEZE


def _features(levels: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """For each place, the levels in a window about it, and the way out: (m, places, features)."""
    windows = sliding_window_view(levels, 2 * WINDOW + 1, axis=2)
    readings = [window[..., ::stride] for window, stride in zip(windows, TRACKS.values())]
    way_out = np.sign(np.gradient(curves, axis=1))[..., None]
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
    patch: Patch, truth: shapely.Polygon, template: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The features of some places on a template's search curves; and whether each is on the boundary, and inside."""
    curves, valid = field_lines(template, usual_reach(template))
    inside = shapely.contains_xy(truth, curves.real, curves.imag)
    on_boundary, near = np.zeros((2, *curves.shape), bool)
    on_boundary[:, 1:-1] = inside[:, :-2] & ~inside[:, 2:]
    near[:, 2:-2] = inside[:, :-4] != inside[:, 4:]
    chosen = valid & (rng.random(curves.shape) < np.where(near, NEAR_KEPT, FAR_KEPT))

    log_contrast, level = rng.normal(0, EXPOSURE_ERROR, (2, len(curves), 1))
    levels = _levels(patch, curves) * np.exp(log_contrast) + level / 2
    return _features(levels, curves)[chosen], np.stack([on_boundary, inside], axis=-1)[chosen]


class BoundaryModel(BaseEstimator):
    """A cost for `segment`, learnt from a few images with masks.

    Rough templates are laid over each mask, and a small neural network learns from the grey levels around each
    place of their search curves whether it is inside the object, and whether the boundary lies there. It sees which
    way is out, so use it on images that lie like those it learnt from, and with the default `reach`.

    Parameters
    ----------
    random_state : int, RandomState, Generator or None, default 0
        Draws the rough templates, and the network's first weights.

    Attributes
    ----------
    network_ : sklearn.neural_network.MLPClassifier
        Gives the probabilities that a place is on the boundary, and that it is inside.

    Notes
    -----
    Chapter 7 compares this cost with the default one, under "A learnt boundary".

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

    def __init__(self, random_state: checks.Seed = 0) -> None:
        self.random_state = random_state

    @atomic_fit
    def fit(self, images: Any, masks: Any) -> Self:
        """Learn what the boundary of the masks looks like in the images.

        Parameters
        ----------
        images : sequence of arrays or paths, or a folder
            Each (rows, columns) or (rows, columns, channels). They may differ in size.
        masks : sequence of arrays or paths, or a folder
            One for each image, as `trace` reads them. The largest object counts.

        Returns
        -------
        BoundaryModel
            This model, fitted.

        Notes
        -----
        Chapter 7 fits a model to 20 images.

        Examples
        --------
        >>> square = np.pad(np.ones((20, 20)), 15)
        >>> BoundaryModel().fit([100 * square], [square])
        BoundaryModel()
        """
        images, masks = as_images(images), as_images(masks)
        check_pairs(images, masks, least=1)
        pixels = [checked_image(image, f"image {name}") for image, name in zip(images, image_ids(images))]
        return self.learn(pixels, [mask_outline(*each) for each in zip(masks, pixels, image_ids(masks))])

    def learn(self, images: list[np.ndarray], outlines: list[np.ndarray]) -> Self:
        """`fit`, for checked images and the complex outline that was traced in each."""
        from sklearn.neural_network import MLPClassifier

        rng = checks.generator(self.random_state)
        templates_each = max(N_TEMPLATES // len(images), 1)
        examples = []
        for i, (image, outline) in enumerate(zip(images, outlines)):
            truth, even = shapely.Polygon(as_points(outline)), as_z(resample(outline, N_POINTS))
            try:
                patch = Patch(image, even, usual_reach(even))
            except ValueError as error:
                raise ValueError(f"image {i}: {error}") from None
            for _ in range(templates_each):
                examples.append(_examples(patch, truth, _rough_template(even, rng), rng))

        features, labels = map(np.concatenate, zip(*examples))
        network = MLPClassifier(**NETWORK, random_state=int(rng.integers(2**31)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopping early is meant
            self.network_ = network.fit(features, labels)
        return self

    def _probabilities(self, features: np.ndarray) -> np.ndarray:
        """That each place is on the boundary, and that it is inside: (2, ...) for features (..., features)."""
        check_is_fitted(self)
        table = self.network_.predict_proba(features.reshape(-1, features.shape[-1]))
        return table.T.reshape(2, *features.shape[:-1])

    def costs(self, patch: Patch, curves: np.ndarray) -> np.ndarray:
        """A place is cheap if it looks like the boundary, and those before it on its curve look like the inside."""
        edge, inside = self._probabilities(_features(_levels(patch, curves), curves))
        against = np.log((1 - inside + LEAST_SIDE) / (inside + LEAST_SIDE))
        enclosed = np.cumsum(against, axis=1) - against / 2  # a point stops in the middle of its own place
        return SIDE_WEIGHT * enclosed - EDGE_WEIGHT * np.log(edge + LEAST_EDGE)

    def agreement(self, patch: Patch, z: np.ndarray, reach: float) -> np.ndarray:
        """The probability (m,) that each point of an outline is on the boundary."""
        lines = z[:, None] + outward_normals(z)[:, None] * OFFSETS * reach / STEPS
        edge, _ = self._probabilities(_features(_levels(patch, lines), lines)[:, STEPS])
        return edge


def check_pairs(images: list[Any], masks: list[Any], least: int) -> None:
    """Masks go with images in order. Refuse them if their number or their names say otherwise."""
    if len(images) < least or len(images) != len(masks):
        raise ValueError(
            f"there must be a mask for each of {least} or more images; got {len(masks)} for {len(images)}"
        )
    if not all(isinstance(each, ImageFile) for each in images + masks):
        return
    names = [mask.path.stem for mask in masks]
    for image, name in zip(images, names):
        if image.path.stem != name and image.path.stem in names:
            raise ValueError(f"in order, image {image.path.stem} would get mask {name}: is a file missing?")


def mask_outline(mask: Any, image: np.ndarray, name: str) -> np.ndarray:
    """The outline of a mask's largest object, with a point at each pixel, running clockwise on the screen."""
    pixels = np.asarray(mask)
    try:
        if pixels.shape[:2] != image.shape[:2]:
            raise ValueError(f"its shape is {pixels.shape[:2]}, but its image's is {image.shape[:2]}")
        (z,) = object_outlines(pixels, "largest")
    except ValueError as error:
        raise ValueError(f"mask {name}: {error}") from None
    return z if signed_area(z) > 0 else backwards(z)
