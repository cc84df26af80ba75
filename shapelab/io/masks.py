"""From a mask to the outlines of its objects.

A mask is an image of flat colours. The background is the colour of its corners or border, and an object is a
connected region of one other colour.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from .._utils import checks
from .._utils.points import as_points
from ..kendall.fourier import signed_area
from ..outline.resampling import correspond, from_furthest
from ..shapes import Shapes
from .images import as_images, image_ids, read_image
from .records import OBJECTS, Record, naming, numbered

SPECK = 0.05  # an object with under this share of the largest one's area is dirt
LEAST_PIXELS = 4  # a smaller object has no shape
LEAST_LABELLED = 30  # pixels; a small object with a colour of its own is no dirt if it has this many
# In a map of labels, flat colours meet each other this many times as often as they meet scattered ones.
CRISP = 4
BLURRED = 4  # pixels across an edge that may hold in-between levels, from anti-aliasing or compression
# Of an object's area: the in-between pixels that a mask may have, a quarter of them off its edges.
STRAY = 0.2
STAIRCASE = 1.2  # the blur, in points of a pixel outline, that removes its steps and keeps its corners


def without_staircase(z: np.ndarray) -> np.ndarray:
    """An outline with a point at each pixel, smoothed. The length of its steps would depend on the object's angle."""
    blur = min(STAIRCASE, len(z) / 100)  # a tiny outline would shrink
    return ndimage.gaussian_filter1d(z, blur, mode="wrap")


def _outer_boundary(region: np.ndarray, box: tuple[slice, slice]) -> np.ndarray:
    """Of one connected region that fills a box of the image, as complex column + i · row."""
    from skimage.measure import find_contours

    filled = np.pad(ndimage.binary_fill_holes(region), 1)
    rows, columns = max(find_contours(filled, 0.5, fully_connected="high"), key=len)[:-1].T
    return without_staircase(columns + box[1].start - 1 + 1j * (rows + box[0].start - 1))


def _colours(mask: Any) -> np.ndarray:
    """(rows, columns, channels), with opacity dealt with."""
    pixels = np.asarray(mask)
    is_image = pixels.ndim in (2, 3) and pixels.shape[2:] <= (4,) and pixels.size > 0
    if not is_image or pixels.dtype.kind not in "biuf":
        raise ValueError(
            f"a mask must be a real array (rows, columns[, channels]); got {pixels.dtype} {pixels.shape}"
        )
    if not np.isfinite(pixels).all():
        raise ValueError("the mask holds NaN or infinity")
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (2, 4):
        pixels, opaque = pixels[..., :-1], pixels[..., -1] > pixels[..., -1].max() / 2
        if not opaque.all():
            return _through_opacity(pixels, opaque)
    return pixels


def _through_opacity(pixels: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """What is transparent is background. So is the colour at its edge, if the opaque part is a whole rectangle."""
    if not opaque.any():
        return opaque[..., None]
    box = ndimage.find_objects(opaque.view(np.uint8))[0]
    if opaque[box].all() and np.ptp(pixels[box], axis=(0, 1)).any():
        return np.where(opaque[..., None], pixels, _background(pixels[box]))
    labels = _labels(np.where(opaque[..., None], pixels + 1.0, 0))
    return opaque[..., None] if labels is None else labels[..., None]


def _background(pixels: np.ndarray) -> np.ndarray:
    """The colour of most of the border. An object may fill that if it is cropped tightly, but not the corners too."""
    corners = pixels[[0, 0, -1, -1], [0, -1, 0, -1]]
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    border = np.quantile(edges.astype(float), 0.5, axis=0, method="lower")
    corner = np.quantile(corners.astype(float), 0.5, axis=0, method="lower")
    agreeing = np.abs(corners - corner).max(axis=1) <= np.ptp(pixels.astype(float)) / 4
    return corner if agreeing.sum() >= 3 else border


def _labels(pixels: np.ndarray) -> np.ndarray | None:
    """A number for each colour, and 0 for the background; or None unless the colours are flat, with crisp edges."""
    keys = pixels.astype(float) @ np.pi ** np.arange(pixels.shape[2])  # distinct colours get distinct keys
    background = _background(pixels) @ np.pi ** np.arange(pixels.shape[2])
    values = np.unique(keys)
    labels = np.searchsorted(values, keys) + 1
    labels[np.isclose(keys, background, rtol=1e-12, atol=0)] = 0
    if len(values) <= 2:
        return labels
    corner = labels[:-1, :-1]  # of each block of 2 × 2 pixels
    solid = (corner == labels[1:, 1:]) & (corner == labels[:-1, 1:]) & (corner == labels[1:, :-1])
    drawn = np.bincount(labels.ravel(), minlength=len(values) + 1)[1:]
    filled = np.bincount(corner[solid], minlength=len(values) + 1)[1:]
    flat = np.append(True, filled >= drawn / 3)[labels]  # a square of 3 × 3 pixels is flat, and a line is not
    crisp = blurred = 0
    for one, other in [(np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])]:
        crisp += int(np.sum((labels[one] != labels[other]) & flat[one] & flat[other]))
        blurred += int(np.sum((labels[one] > 0) & (labels[other] > 0) & ~(flat[one] & flat[other])))
    return labels if crisp > CRISP * blurred else None


def _contrast(pixels: np.ndarray) -> np.ndarray:
    """How far each pixel is from the background, in the channel where it is furthest."""
    contrast = np.zeros(pixels.shape[:2], np.float32)
    for channel, background in zip(np.moveaxis(pixels, 2, 0), _background(pixels)):
        np.maximum(contrast, np.abs(channel - background), out=contrast)
    return contrast


def _is_photograph(pixels: np.ndarray, contrast: np.ndarray, level: float, mask: np.ndarray) -> bool:
    """Whether there is more than `mask` shows. A mask has levels between 0 and `level` only at its edges."""
    margin = level / 4  # half way from each of the two levels to the cut
    between = (contrast > margin) & (np.abs(contrast - level) > margin)
    allowed = STRAY * mask.sum()
    edge_length = np.count_nonzero(mask != ndimage.binary_erosion(mask))
    too_blurred = between.sum() > allowed + BLURRED * edge_length

    off_edges = ndimage.morphological_gradient(contrast, 2 * BLURRED + 1) <= 3 * margin
    shaded = between & off_edges
    faint = (contrast > margin / 2) & ~mask & off_edges  # such an object would be lost in the cut
    inside = pixels[mask & off_edges].astype(np.float32)
    usual = np.median(inside, axis=0) if len(inside) else 0
    coloured = np.abs(inside - usual).max(axis=1) > margin  # such an object would be merged with the others
    return too_blurred or any(stray.sum() > allowed / 4 for stray in (shaded, faint, coloured))


def _thresholded(pixels: np.ndarray) -> np.ndarray:
    """A mask of two levels, blurred or compressed, as 0 and 1: it is cut half way between them."""
    from skimage.filters import threshold_otsu

    if pixels.itemsize > 2:  # the squares of such levels could overflow in single precision
        pixels = pixels / np.abs(pixels, dtype=float).max()
    contrast = _contrast(pixels)
    level = np.median(contrast[contrast > threshold_otsu(contrast)])
    mask = contrast > level / 2
    if _is_photograph(pixels, contrast, level, mask):
        raise ValueError(
            "this looks like a photograph, not a mask of flat colours; threshold it, or use segment"
        )
    return mask.view(np.uint8)


def chosen(outlines: list[np.ndarray], objects: str | None, whose: str) -> list[np.ndarray]:
    """Those of the outlines that `objects` asks for."""
    if objects == "all" or len(outlines) == 1:
        return outlines
    if objects is None:
        raise ValueError(
            f"{whose} holds {len(outlines)} objects; choose with objects='largest' or objects='all'"
        )
    return [max(outlines, key=lambda z: abs(signed_area(z)))]


def _specks(areas: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Which regions are dirt: small beside the largest of all, and either tiny or small for their colour too."""
    largest_alike = np.zeros(colours.max() + 1, int)
    np.maximum.at(largest_alike, colours, areas)
    small = areas < max(SPECK * areas.max(), LEAST_PIXELS)
    return small & (areas < np.maximum(SPECK * largest_alike[colours], LEAST_LABELLED))


def object_outlines(mask: Any, objects: str | None) -> list[np.ndarray]:
    """The outer boundary of each object, in reading order. Specks are left out."""
    from skimage.measure import label

    pixels = _colours(mask)
    labels = _labels(pixels)
    labels = _thresholded(pixels) if labels is None else labels
    regions = label(labels, connectivity=2)  # numbered from 1, since 0 is the background
    areas = np.bincount(regions.ravel())[1:]
    if areas.max(initial=0) < LEAST_PIXELS:
        raise ValueError("the mask is blank")

    colours = np.zeros(len(areas) + 1, int)
    colours[regions] = labels
    specks = _specks(areas, colours[1:])
    if objects == "all" and (dropped := np.count_nonzero(areas[specks] >= LEAST_LABELLED)):
        warnings.warn(
            f"{dropped} specks, each under {SPECK:.0%} of the largest object, are left out", stacklevel=3
        )

    boxes = ndimage.find_objects(regions)
    outlines = [_outer_boundary(regions[boxes[i]] == i + 1, boxes[i]) for i in np.flatnonzero(~specks)]
    return chosen(outlines, objects, "the mask")


def trace(masks: Any, n_points: int = 128, objects: str | None = None) -> Shapes:
    """The outlines of the objects in masks, as `read_outlines` gives them for image files.

    Parameters
    ----------
    masks : sequence of array_like of shape (rows, columns) or (rows, columns, channels)
        Images of flat colours, or their paths; or one such image, or a folder of them.
    n_points : int
        The number of evenly spaced points on each outline.
    objects : {None, "largest", "all"}
        Which objects of a mask to take. None refuses a mask that holds more than one, specks aside.

    Returns
    -------
    Shapes
        With `free_start`, in correspondence, as (column, row). With "all", `meta["mask"]` is the position of each
        outline's mask.

    Notes
    -----
    Chapter 7, "A high Dice can retrieve the wrong cases".

    Examples
    --------
    >>> rows, columns = np.indices((40, 60))
    >>> trace([np.hypot(columns - 30, 2 * (rows - 20)) < 25], 32)
    Shapes(1 free-start outlines of 32 points)
    """
    n_points, masks = checks.count("n_points", n_points, least=3), as_images(masks)
    checks.choice("objects", objects, OBJECTS)
    points, ids, sources = [], [], []
    for i, (mask, name) in enumerate(zip(masks, image_ids(masks))):
        pixels = np.asarray(mask)
        with naming(f"mask {name}"):
            outlines = object_outlines(pixels, objects)
        points += [from_furthest(as_points(z), n_points) for z in outlines]
        ids += numbered(name, len(outlines))
        sources += [i] * len(outlines)
    meta = {"mask": sources} if objects == "all" else None
    return Shapes(correspond(points), ids, meta, free_start=True, y_down=True)


def read_mask(path: Path, objects: str | None) -> list[Record]:
    """The outer boundaries of a mask's objects."""
    outlines = object_outlines(read_image(path), objects)
    names = numbered(path.stem, len(outlines))
    return [Record(name, as_points(z), kind="polygon", y_down=True) for name, z in zip(names, outlines)]
