"""`Segmenter`: from images to outlines that correspond, with nothing placed by hand."""

from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils import checks
from .._utils.estimators import atomic_fit
from .._utils.points import as_points, as_sample
from .._utils.threads import one_blas_thread, with_progress
from ..io.images import as_images, image_ids
from ..kendall.alignment import laid_on
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import phase, preshape
from ..kendall.starts import like_the_first
from ..model import ShapeModel
from ..outline import resample, slide
from ..outline.geometry import first_crossing
from ..shapes import Shapes
from .boundary import BoundaryModel, check_pairs, mask_outline
from .curves import usual_reach
from .deform import improved_start
from .guidance import Guide
from .image import grey_image, overhang, region
from .locator import Locator
from .search import BoundarySearch

COARSE = 64  # points, for the searches that the prior guides
GUIDED_SEARCHES = 3  # one fewer than in `segment`, since a fine search follows
FINE = 2 * COARSE  # points, for the last search, which follows the detail
FINE_BLUR = 0.7  # in those points: rounds the corners of the coarse outline, where search curves would crowd
FINE_SMOOTHNESS = 0.5  # half the usual, since the outline is all but found; by trial
# The cost of moving a whole reach: that search is for detail, and must not jump to another edge:
FINE_HOLD = 8


class Segmenter(BaseEstimator):
    """Learn an object from a few images with masks, then find and outline it in others.

    The object may lie anywhere in a new image, and is sought at sizes within about 15% of the training
    objects' mean, and at angles within 28°. The outlines correspond, so they go straight into a `ShapeIndex`.

    Parameters
    ----------
    n_points : int, default 64
        The number of points on each outline.
    random_state : int, RandomState, Generator or None, default 0
        For the `BoundaryModel`.
    progress : bool, default True
        Whether to show a progress bar when `predict` takes more than a second.

    Attributes
    ----------
    template_ : ndarray of shape (n_points, 2)
        The mean outline, where the training objects lie on average, as (column, row).
    boundary_ : BoundaryModel
        What the object's edge looks like.
    prior_ : ShapeModel
        Which outlines of 64 points are probable.

    Notes
    -----
    Chapter 7, "Images to similar cases". Colour is averaged to grey.

    Examples
    --------
    >>> from skimage.draw import polygon2mask
    >>> from shapelab.datasets import simulate_radiographs
    >>> films = simulate_radiographs(8)
    >>> masks = [polygon2mask((128, 128), points[:, ::-1]) for points in films]
    >>> found = Segmenter().fit(films.images[:6], masks[:6]).predict(films.images[6:])
    >>> found.shape, list(found.meta)
    ((2, 64, 2), ['confidence'])
    """

    def __init__(self, n_points: int = 64, random_state: checks.Seed = 0, progress: bool = True) -> None:
        self.n_points = n_points
        self.random_state = random_state
        self.progress = progress

    @atomic_fit
    def fit(self, images: Any, masks: Any) -> Self:
        """Learn the template, the boundary and the prior. About 25 images are enough.

        Parameters
        ----------
        images : sequence of arrays or paths, or a folder
            Two or more, each (rows, columns) or (rows, columns, channels), with the object lying much the same way.
        masks : sequence of arrays or paths, or a folder
            One for each image, in the same order: in folders, that of the file names. The largest object counts.

        Returns
        -------
        Segmenter
            This segmenter, fitted.

        Notes
        -----
        Chapter 7 fits a segmenter to 20 images.

        Examples
        --------
        >>> masks = [np.pad(np.ones((rows, 30)), 15) for rows in (18, 20, 22)]
        >>> Segmenter(32).fit(masks, masks).template_.shape
        (32, 2)
        """
        n_points = checks.count("n_points", self.n_points, least=3)
        images, masks = as_images(images), as_images(masks)
        check_pairs(images, masks, least=2)
        greys = [grey_image(image, f"image {name}") for image, name in zip(images, image_ids(images))]
        traced = [mask_outline(*each) for each in zip(masks, greys, image_ids(masks))]

        outlines = corresponding(traced, FINE)
        mean = mean_in_place(outlines)
        self.template_ = resample(as_points(mean), n_points)
        self.prior_ = ShapeModel().fit(outlines[:, ::2])
        self.locator_ = Locator(greys, outlines[:, ::2], mean[::2])
        self.boundary_ = BoundaryModel(self.random_state).learn(greys, traced)
        return self

    @one_blas_thread()
    def predict(self, images: Any) -> Shapes:
        """Find and outline the object in each image. Files are read one at a time.

        Parameters
        ----------
        images : sequence of arrays or paths, or a folder, or one image
            At about the resolution of the training images.

        Returns
        -------
        Shapes
            Slid to `template_`, as (column, row), with their images, and with the names of any files as ids.
            `meta["confidence"]` runs from 0 to 1. It ranks the results, and is not a probability: look at the
            lowest. An image that lacks the object still gets an outline, with a confidence near 0.

        Notes
        -----
        Chapter 7, "Which results to look at". To compare outlines from masks with these, `slide` them to `template_`.

        Examples
        --------
        >>> masks = [np.pad(np.ones((rows, 30)), 15) for rows in (18, 20, 22)]
        >>> found = Segmenter().fit(masks, masks).predict([np.pad(masks[1], 20), np.zeros((60, 60))])
        >>> (found.meta["confidence"] > 0.3).tolist()
        [True, False]
        """
        check_is_fitted(self)
        images = as_images(images)
        ids, prior = image_ids(images), Guide(self.prior_, self.locator_.template)
        outlines, confidences = np.empty((len(images), FINE), complex), np.empty(len(images))
        for i in with_progress(range(len(images)), "segmenting", self.progress):
            grey = grey_image(images[i], f"image {ids[i]}")
            try:
                outlines[i], confidences[i] = self._outline(grey, prior)
            except ValueError as error:
                raise ValueError(f"image {ids[i]}: {error}") from None
        found = Shapes(outlines, ids, {"confidence": confidences}, closed=True, y_down=True, images=images)
        return slide(found, to=self.template_)

    def score(self, images: Any, masks: Any) -> float:
        """The mean Dice score of `predict`: twice the area shared with a mask, over the sum of the two areas.

        Parameters
        ----------
        images, masks : sequence of arrays or paths, or a folder
            As for `fit`.

        Returns
        -------
        float
            From 0 to 1.

        Notes
        -----
        Chapter 7 shows why a high score does not promise good retrieval.

        Examples
        --------
        >>> masks = [np.pad(np.ones((rows, 30)), 15) for rows in (18, 20, 22)]
        >>> Segmenter().fit(masks, masks).score(masks, masks) > 0.95
        True
        """
        images, masks = as_images(images), as_images(masks)
        check_pairs(images, masks, least=1)
        found = self.predict(images)
        scores = []
        for z, image, mask, name in zip(as_sample(found), images, masks, image_ids(masks)):
            grey = grey_image(image)
            ours = region(z, grey.shape)
            theirs = region(mask_outline(mask, grey, name), grey.shape)
            scores.append(2 * np.sum(ours & theirs) / (ours.sum() + theirs.sum()))
        return float(np.mean(scores))

    def _outline(self, grey: np.ndarray, prior: Guide) -> tuple[np.ndarray, float]:
        """The object's outline (FINE,) in one image, and the confidence in it."""
        places = self.locator_.find(grey)
        fitting = [at for at in places if overhang(grey, at.outline).max() < usual_reach(at.outline)]
        if not fitting:  # the image is too small to hold the object
            return _doubled(places[0].outline), 0.0
        searches = [BoundarySearch(grey, place.outline, self.boundary_, None) for place in fitting]
        best = 0
        if len(fitting) > 1:  # the learnt boundary decides between rivals
            merits = [place.correlation * self._promise(search) for place, search in zip(fitting, searches)]
            best = int(np.argmax(merits))
        correlation, search = fitting[best].correlation, searches[best]

        start, hold = improved_start(search, prior, {}, smoothness=1, searches=GUIDED_SEARCHES)
        coarse = search.best_outline(start, smoothness=1, hold=hold, rough=True)
        finer = gaussian_filter1d(_doubled(coarse), FINE_BLUR, mode="wrap")
        if first_crossing(finer) is not None:
            finer = _doubled(start)
        outline = search.best_outline(finer, FINE_SMOOTHNESS, hold=FINE_HOLD)
        agreement = self.boundary_.agreement(search.patch, outline, search.reach)
        return outline, agreement.mean() * np.sqrt(np.clip(correlation, 0, 1))

    def _promise(self, search: BoundarySearch) -> float:
        """How like the boundary the outline is that one quick search finds."""
        found = search.best_outline(search.template, smoothness=1, rough=True)
        return self.boundary_.agreement(search.patch, found, search.reach).mean()


def _doubled(z: np.ndarray) -> np.ndarray:
    """An outline with a new point in the middle of each side."""
    return np.column_stack([z, (z + np.roll(z, -1)) / 2]).ravel()


def corresponding(outlines: list[np.ndarray], m: int) -> np.ndarray:
    """Outlines as (n, m) points that correspond."""
    z = as_sample([resample(as_points(one), m) for one in outlines])
    matched = like_the_first(z, True).match(preshape(z)).apply(z)
    return as_sample(slide(matched))


def mean_in_place(z: np.ndarray) -> np.ndarray:
    """The mean shape of outlines (n, m), at their mean position, size and angle."""
    mean = procrustes_mean(preshape(z))
    laid = laid_on(z, mean)
    return mean * np.abs(laid.pose).mean() * phase(phase(laid.pose).sum()) + laid.offset.mean()
