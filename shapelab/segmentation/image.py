"""Reading an image between its pixels. A position is the complex number column + i · row."""

from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from ..outline.geometry import outward_normals
from .curves import OFFSETS, STEPS

BLUR = 0.9  # in steps: about one, so that no edge can hide between two places
BLUR_RADIUS = 4  # in standard deviations: where SciPy cuts its Gaussian off
MARGIN = 3  # in reaches: each of the three searches may move a point by one
BORDER = 2  # pixels more, for interpolation and for rounding to whole pixels
USUAL = (0.1, 0.9)  # the quantiles of the levels along the template that span its usual range
WILD = 2  # in usual ranges: a level further outside that range is a hot pixel or a no-data value, and is cut back
NEEDED = 1.1  # in reaches: the pixels that the first search reads, and a little for the blur


def checked_image(image: Any, name: str = "image") -> np.ndarray:
    """An image as (rows, columns, channels), neither copied nor converted."""
    array = np.asarray(image)
    if array.dtype.kind not in "biuf" or array.ndim not in (2, 3) or min(array.shape[:2]) < 2:
        raise ValueError(
            f"{name} must be a real array (rows, columns[, channels]); got {array.dtype} {array.shape}"
        )
    if array.ndim == 3 and not 1 <= array.shape[2] <= 4:
        raise ValueError(f"{name} has shape {array.shape}, which looks like a 3-D volume: pass one slice")
    return np.atleast_3d(array)


def grey_image(image: Any, name: str = "image") -> np.ndarray:
    """An image as (rows, columns, 1): the mean of its colours, without any opacity."""
    array = checked_image(image, name)
    return array[..., :1] if array.shape[2] < 3 else array[..., :3] @ np.full((3, 1), 1 / 3)


def overhang(image: np.ndarray, z: np.ndarray) -> np.ndarray:
    """How far positions lie beyond the border, in pixels: 0 on the image."""
    rows, columns = image.shape[:2]
    sideways = np.abs(z.real - (columns - 1) / 2) - columns / 2
    upright = np.abs(z.imag - (rows - 1) / 2) - rows / 2
    return np.maximum(np.maximum(sideways, upright), 0)


def region(z: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of an image of that shape are inside an outline: (rows, columns)."""
    from skimage.draw import polygon2mask

    return polygon2mask(shape[:2], np.column_stack([z.imag, z.real]))


def _around(coordinates: np.ndarray, margin: float) -> slice:
    """The rows, or the columns, that are within a margin of some coordinates."""
    return slice(int(max(coordinates.min() - margin, 0)), int(coordinates.max() + margin) + BORDER)


class Patch:
    """The part of an image around a template z, scaled from 0 to 1 and blurred to suit the step between places."""

    def __init__(self, image: np.ndarray, z: np.ndarray, reach: float) -> None:
        blur = BLUR * reach / STEPS
        margin = MARGIN * reach + BLUR_RADIUS * blur + BORDER
        rows = _around(z.imag, margin)
        columns = _around(z.real, margin)
        self.corner = complex(columns.start, rows.start)

        pixels = self._mended(image[rows, columns].astype(float), z, reach)
        pixels = self._tamed(pixels, z, reach)
        pixels -= pixels.min()
        if pixels.max() > 0:
            pixels /= pixels.max()
        self.pixels = gaussian_filter(pixels, blur, mode="nearest", axes=(0, 1))

    def _mended(self, pixels: np.ndarray, z: np.ndarray, reach: float) -> np.ndarray:
        """Refuse unusable pixels under the template or within its reach, and replace those further out."""
        bad = ~np.isfinite(pixels).all(axis=2)
        if not bad.any():
            return pixels
        inside = region(z - self.corner, bad.shape)
        needed = distance_transform_edt(~inside) <= NEEDED * reach + 1
        if (bad & needed).any():
            row, column = np.argwhere(bad & needed)[0]
            raise ValueError(
                f"the image is NaN or infinite under the template, at column {column + self.corner.real:.0f}, "
                f"row {row + self.corner.imag:.0f}"
            )
        nearest_good = distance_transform_edt(bad, return_distances=False, return_indices=True)
        return pixels[tuple(nearest_good)]

    def _tamed(self, pixels: np.ndarray, z: np.ndarray, reach: float) -> np.ndarray:
        """Clip levels that are far outside those within reach of the template, since they would drown its edges."""
        band = z[:, None] - self.corner + outward_normals(z)[:, None] * OFFSETS * reach / STEPS
        rows = band.imag.round().astype(int).clip(0, pixels.shape[0] - 1)
        columns = band.real.round().astype(int).clip(0, pixels.shape[1] - 1)
        low, high = np.quantile(pixels[rows, columns], USUAL, axis=(0, 1))
        margin = np.where(high > low, WILD * (high - low), np.inf)
        return pixels.clip(low - margin, high + margin)

    def at(self, z: np.ndarray) -> np.ndarray:
        """The channels at complex positions, (*z.shape, channels). The border pixels go on for ever."""
        local = z - self.corner
        coordinates = np.array([local.imag, local.real])
        channels = np.moveaxis(self.pixels, 2, 0)
        values = [map_coordinates(channel, coordinates, order=1, mode="nearest") for channel in channels]
        return np.stack(values, axis=-1)

    def grey_at(self, z: np.ndarray) -> np.ndarray:
        """The mean of the colours at complex positions. A fourth channel is opacity."""
        return self.at(z)[..., :3].mean(axis=-1, dtype=np.float32)
