"""Mask images."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter1d
from skimage.filters import threshold_otsu

from ..outline import mask_outline
from ..shapes import as_points
from ..tabular.limits import MOST_PIXELS, damaged
from .records import Record, three_d


def _pixels(path: Path) -> np.ndarray:
    """(rows, columns, channels). Where the background is transparent, the one channel is the opacity."""
    too_large = ValueError(f"the image has more than the limit of {MOST_PIXELS:,} pixels")
    with (
        damaged("an image"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        try:
            file = Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP"])
        except Image.DecompressionBombError:
            raise too_large from None
        with file:
            if file.width * file.height > MOST_PIXELS:
                raise too_large
            if file.format != "MPO" and getattr(file, "is_animated", False):
                raise three_d("the image is a stack of frames")
            image = ImageOps.exif_transpose(file)
            if image.has_transparency_data:
                opacity = np.asarray(image.convert("RGBA").getchannel("A"))
                if opacity.min() < 128 <= opacity.max():
                    return opacity[..., None]
            grey = image.mode != "P" and len(image.getbands()) == 1
            return np.atleast_3d(np.asarray(image if grey else image.convert("RGB")))


def read_mask(path: Path) -> list[Record]:
    """The outer boundary of the largest object. The background is whatever most of the border shows."""
    pixels = _pixels(path)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(np.float32)
    contrast = np.zeros(pixels.shape[:2], np.float32)
    for channel, background in zip(
        np.moveaxis(pixels, 2, 0), np.quantile(border, 0.5, axis=0, method="lower")
    ):
        np.maximum(contrast, np.abs(channel - background), out=contrast)
    if not 0 < contrast.max() < np.inf:
        raise ValueError("the mask is blank, or holds NaN")
    level = np.median(contrast[contrast > threshold_otsu(contrast)])
    mask = contrast > level / 2
    z = mask_outline(mask)
    if np.count_nonzero(
        (contrast > level / 4) & (np.abs(contrast - level) > level / 4)
    ) > 0.2 * mask.sum() + 4 * len(z):
        raise ValueError(
            "this looks like a photograph, not a mask of two levels; threshold it, or use segment"
        )

    # Smoothing removes the pixels' staircase, whose length depends on the object's angle.
    return [
        Record(
            None, gaussian_filter1d(as_points(z), min(1.2, len(z) / 100), axis=0, mode="wrap"), y_down=True
        )
    ]
