"""Reading an image along search curves, and the default cost of an edge."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from ..compiled import kernel
from .curves import STEPS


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


def overhang(image: np.ndarray, z: np.ndarray) -> np.ndarray:
    """How far points lie beyond the border, in pixels."""
    rows, columns = image.shape[:2]
    return np.maximum(
        abs(z.real - (columns - 1) / 2) - columns / 2, abs(z.imag - (rows - 1) / 2) - rows / 2
    ).clip(0)


def quantile(values: np.ndarray, share: float = 0.5) -> float:
    """The nearest value to a quantile. NumPy's own would take a tenth of a whole segmentation."""
    return np.sort(values)[int(share * len(values))]


@kernel
def _bilinear(pixels: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
    """As `map_coordinates` with order 1, which is ten times slower. The border pixels go on for ever."""
    rows, columns, channels = pixels.shape
    for i in range(len(z)):
        x, y = z[i].real, z[i].imag
        x, y = min(x, columns - 1) if x > 0 else 0.0, min(y, rows - 1) if y > 0 else 0.0
        left, top = int(x), int(y)
        right, bottom, x, y = min(left + 1, columns - 1), min(top + 1, rows - 1), x - left, y - top
        for c in range(channels):
            upper = pixels[top, left, c] * (1 - x) + pixels[top, right, c] * x
            out[i, c] = upper + (pixels[bottom, left, c] * (1 - x) + pixels[bottom, right, c] * x - upper) * y


class Patch:
    """The part of an image around a template, smoothed to suit the step between places."""

    def __init__(self, image: np.ndarray, z: np.ndarray, reach: float) -> None:
        blur = 0.9 * reach / STEPS
        margin = 3 * reach + 4 * blur + 2
        top, left = (int(max(v.min() - margin, 0)) for v in (z.imag, z.real))
        pixels = image[top : int(z.imag.max() + margin) + 2, left : int(z.real.max() + margin) + 2].astype(
            float
        )
        self.image, self.corner, bad = image, complex(left, top), ~np.isfinite(pixels).all(axis=2)
        if bad.any():
            self._mend(pixels, bad, z - self.corner, 1.1 * reach + 1)
        pixels -= pixels.min()
        self.pixels = gaussian_filter(pixels / (pixels.max() or 1), (blur, blur, 0), mode="nearest")

    def _mend(self, pixels: np.ndarray, bad: np.ndarray, z: np.ndarray, reach: float) -> None:
        """Refuse unusable pixels under the template or within its reach, and replace those further out."""
        from scipy.ndimage import distance_transform_edt
        from skimage.draw import polygon2mask

        inside = polygon2mask(bad.shape, np.column_stack([z.imag, z.real]))
        for row, column in np.argwhere(bad & (distance_transform_edt(~inside) <= reach)):
            raise ValueError(
                f"the image is NaN or infinite under the template, at column {column + self.corner.real:.0f}, "
                f"row {row + self.corner.imag:.0f}"
            )
        pixels[...] = pixels[tuple(distance_transform_edt(bad, return_distances=False, return_indices=True))]

    def at(self, z: np.ndarray) -> np.ndarray:
        """The channels at complex positions: (*z.shape, channels)."""
        out = np.empty((*z.shape, self.pixels.shape[2]))
        _bilinear(self.pixels, (z - self.corner).ravel(), out.reshape(z.size, -1))
        return out


def outward_fall(patch: Patch, curves: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Weights for the channels that give a grey level which falls on the way out of the object.

    Each curve votes with its first large change from the inside. The strongest change would not do: a vertebra
    is brighter than its rim, and darker than what lies beyond.
    """
    channels, rows = patch.at(curves), np.arange(len(curves))
    changes = np.diff(channels, axis=1).reshape(-1, channels.shape[-1])
    colour = np.linalg.eigh(changes.T @ changes)[1][:, -1]
    grey = gaussian_filter1d(channels @ colour, len(curves) / 64, axis=0, mode="wrap")
    fall = (grey[rows, valid.argmax(axis=1), None] - grey) * valid
    large = np.abs(fall) > 0.4 * quantile(np.abs(fall).max(axis=1))
    return colour if np.sign(fall[rows, large.argmax(axis=1)]) @ large.any(axis=1) >= 0 else -colour


def edge_costs(grey: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """The cost of each place, from grey levels (m, places) that fall on the way out of the object.

    A place is cheap where the level falls. That reward saturates, so that a neighbour's strong edge cannot
    outbid the object's own. It is cheaper at the start of a thin rim, and dearer the more edge or background
    lies between it and the inside.
    """
    grey = gaussian_filter1d(grey, 0.7 * len(grey) / 64, axis=0, mode="wrap")
    fall = -np.gradient(grey, axis=1) * valid
    typical = max(quantile(np.abs(fall).max(axis=1)), 0.1 * np.abs(fall).max(), 1e-9)
    edge = fall / (typical / 2 + np.abs(fall))
    rim = np.zeros(edge.shape)  # a fall just inside, and a rise a little further out
    rim[:, 2:-5] = np.minimum(edge[:, :-7], -edge[:, 7:]).clip(0)
    inside = quantile(grey[:, : STEPS + 1][valid[:, : STEPS + 1]])
    passed = 0.15 * (edge - 0.3).clip(0) + 0.2 * ((inside - grey) / typical - 3).clip(0, 1) * valid
    return np.cumsum(passed, axis=1) - passed / 2 - edge - 0.6 * rim
