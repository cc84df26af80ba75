"""Finding an object anywhere in an image: chapter 7, "Images to similar cases".

The training images, laid on one another by their outlines, average to a pattern. The object is where the image
correlates best with that pattern. All of this is done in coarse pixels, or cells.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage
from scipy.stats import rankdata

from ..kendall.alignment import laid_on
from .image import region

CELLS = 10  # in the template's radius: enough to show its form, and few enough to be quick
CONTEXT = 1.0  # in radii: how far around the object its surroundings count; by trial
SHADING = 3  # in cells: slower changes of brightness and contrast are taken for uneven exposure; by trial
FAINT = 0.01  # of the range of the ranks: contrast below this is not magnified
# The sizes and angles that are tried. `segment` corrects what is left between them.
POSES = np.outer([0.86, 1, 1.16], np.exp(1j * np.radians([-28, -14, 0, 14, 28]))).ravel()
RIVALS = 4  # the most places that are put forward
NEARLY = 0.75  # of the best correlation: a place with less is not put forward; by trial
APART = 0.4  # in radii: `segment` reaches the same object from places that are nearer than this
OVERHANG = 0.1  # in radii: how far the template may lie beyond the border of the image


class Place(NamedTuple):
    """A template (m,) as it was placed, and the correlation there, from about −1 to 1."""

    outline: np.ndarray
    correlation: float


def _at(image: np.ndarray, z: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(image, [z.imag, z.real], order=1)


def _near(z: np.ndarray, margin: float, half: int) -> np.ndarray:
    """A square of 2 · half + 1 cells about 0, which is 1 within a margin of the region inside an outline."""
    cells = z + half * (1 + 1j)
    inside = region(cells, (2 * half + 1, 2 * half + 1))
    rows, columns = np.rint([cells.imag, cells.real]).astype(int)
    inside[rows, columns] = True  # a thin shape may hold no cell's centre
    return 1.0 * (ndimage.distance_transform_edt(~inside) <= margin)


def _fitting(coordinates: np.ndarray, length: int, overhang: float) -> np.ndarray:
    """The shifts, from 0 to length − 1, that keep some coordinates on an image; or else come nearest to that."""
    shifts = np.arange(length)
    beyond = np.maximum(-shifts - coordinates.min(), shifts + coordinates.max() - (length - 1))
    return beyond <= max(overhang, beyond.min())


class Locator:
    """How the surroundings of a template (m,) look, learnt from images and their corresponding outlines (n, m)."""

    def __init__(self, images: list[np.ndarray], outlines: np.ndarray, template: np.ndarray) -> None:
        self.cell = max(round(template.std() / CELLS), 1)
        self.template = (template - template.mean()) / self.cell
        margin = CONTEXT * self.template.std()
        self.half = int(np.abs(POSES).max() * (np.abs(self.template).max() + margin)) + 1
        steps = np.arange(-self.half, self.half + 1)
        grid = (steps + 1j * steps[:, None]) / POSES[:, None, None]  # (poses, rows, columns)

        laid = laid_on(self._in_cells(outlines), self.template)
        views = zip(map(self._coarse, images), laid.pose, laid.offset)
        mean = sum(_at(image, grid * pose + offset) for image, pose, offset in views) / len(images)
        windows = _at(_near(self.template, margin, self.half), grid + self.half * (1 + 1j))
        level = np.average(mean, axis=(1, 2), weights=windows, keepdims=True)
        spread = np.sqrt(np.average((mean - level) ** 2, axis=(1, 2), weights=windows, keepdims=True))
        shares = windows / windows.sum(axis=(1, 2), keepdims=True)
        self.patterns = (shares * (mean - level) / (spread + FAINT)).astype(np.float32)

    def _in_cells(self, z: np.ndarray) -> np.ndarray:
        return (z + (0.5 + 0.5j)) / self.cell - (0.5 + 0.5j)

    def _in_pixels(self, z: np.ndarray) -> np.ndarray:
        return (z + (0.5 + 0.5j)) * self.cell - (0.5 + 0.5j)

    def _coarse(self, image: np.ndarray) -> np.ndarray:
        """An image's cells, as ranks, which no hot pixel disturbs; with even brightness and contrast."""
        whole = np.pad(image, [(0, -size % self.cell) for size in image.shape[:2]] + [(0, 0)], mode="edge")
        rows = whole.reshape(-1, self.cell, *whole.shape[1:]).sum(axis=1, dtype=float)
        cells = rows.reshape(len(rows), -1, self.cell).sum(axis=2)
        ranks = rankdata(np.nan_to_num(cells, nan=-np.inf)).reshape(cells.shape) / cells.size
        detail = ranks - ndimage.gaussian_filter(ranks, SHADING)
        contrast = np.sqrt(ndimage.gaussian_filter(detail**2, SHADING))
        return (detail / (contrast + FAINT)).astype(np.float32)

    def _correlations(self, cells: np.ndarray) -> np.ndarray:
        """With each pattern, at each place: (poses, rows, columns). Cells and patterns both have a spread near 1."""
        size = [fft.next_fast_len(length + self.half, real=True) for length in cells.shape]
        size = np.maximum(size, self.patterns.shape[1:]).tolist()
        sums = fft.irfft2(fft.rfft2(cells, size) * fft.rfft2(self.patterns[:, ::-1, ::-1], size), size)
        return sums[:, self.half : self.half + cells.shape[0], self.half : self.half + cells.shape[1]]

    def find(self, image: np.ndarray) -> list[Place]:
        """The place, size and angle at which the normalised cross-correlation is greatest, and any close rivals."""
        cells = self._coarse(image)
        correlations = self._correlations(cells)
        overhang = OVERHANG * self.template.std()
        for z, each in zip(POSES[:, None] * self.template, correlations):
            each[~_fitting(z.imag, cells.shape[0], overhang)] = -1
            each[:, ~_fitting(z.real, cells.shape[1], overhang)] = -1

        best, poses = correlations.max(axis=0), correlations.argmax(axis=0)
        peaks = best == ndimage.maximum_filter(best, 2 * int(APART * self.template.std()) + 1)
        rows, columns = np.nonzero(peaks & (best >= min(NEARLY * best.max(), best.max())))
        chosen = np.argsort(-best[rows, columns], kind="stable")[:RIVALS]
        rows, columns = rows[chosen], columns[chosen]
        placed = POSES[poses[rows, columns], None] * self.template + (columns + 1j * rows)[:, None]
        return list(map(Place, self._in_pixels(placed), best[rows, columns]))
