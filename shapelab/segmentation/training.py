"""From training masks to outlines that correspond, and their mean."""

from typing import Any

import numpy as np
from scipy import fft

from .._utils.points import as_points, as_sample
from ..io.images import ImageFile
from ..io.masks import object_outlines
from ..kendall.alignment import laid_on
from ..kendall.fourier import backwards, signed_area
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import phase, preshape
from ..outline import resample, slide

ROUNDS = 3  # of choosing starts and taking the mean again; the second seldom changes any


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


def corresponding(outlines: list[np.ndarray], m: int) -> np.ndarray:
    """Outlines as (n, m) points that correspond.

    The images lie alike, so starts are matched without turning. With turning, as in `correspond`, a nearly
    symmetric object could be matched upside down.
    """
    z = as_sample([resample(as_points(one), m) for one in outlines])
    mean = preshape(z[0])
    for _ in range(ROUNDS):
        fits = fft.ifft(fft.fft(preshape(z)) * fft.fft(mean).conj()).real  # for every start at once
        z = np.take_along_axis(z, (np.arange(m) + fits.argmax(axis=1)[:, None]) % m, axis=1)
        mean = preshape(z).mean(axis=0)
    return as_sample(slide(z))


def mean_in_place(z: np.ndarray) -> np.ndarray:
    """The mean shape of outlines (n, m), at their mean position, size and angle."""
    mean = procrustes_mean(preshape(z))
    laid = laid_on(z, mean)
    return mean * np.abs(laid.pose).mean() * phase(phase(laid.pose).sum()) + laid.offset.mean()
