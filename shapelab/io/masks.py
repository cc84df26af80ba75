"""From a mask to the outlines of its objects.

A mask is an image of flat colours. The background is the colour of most of its border, and an object is a connected
region of one other colour.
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
from .records import OBJECTS, Record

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
    if (
        pixels.dtype.kind not in "biuf"
        or pixels.ndim not in (2, 3)
        or pixels.shape[2:] > (4,)
        or not pixels.size
    ):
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


def _thresholded(pixels: np.ndarray) -> np.ndarray:
    """A mask of two levels, blurred or compressed, as 0 and 1: it is cut half way between them."""
    from skimage.filters import threshold_otsu

    if pixels.itemsize > 2:  # the squares of such levels could overflow in single precision
        pixels = pixels / np.abs(pixels, dtype=float).max()
    contrast = np.zeros(pixels.shape[:2], np.float32)
    for channel, background in zip(np.moveaxis(pixels, 2, 0), _background(pixels)):
        np.maximum(contrast, np.abs(channel - background), out=contrast)
    level = np.median(contrast[contrast > threshold_otsu(contrast)])
    mask = contrast > level / 2

    # A mask has levels in between only at its edges, and a photograph has them everywhere. The margin is a quarter
    # of the level: half way from each of the two to the cut.
    margin = level / 4
    between = (contrast > margin) & (np.abs(contrast - level) > margin)
    size = 2 * BLURRED + 1
    local_range = ndimage.maximum_filter(contrast, size) - ndimage.minimum_filter(contrast, size)
    near_edge = local_range > 3 * margin
    edge_length = np.count_nonzero(mask != ndimage.binary_erosion(mask))
    allowed = STRAY * mask.sum()
    shaded = np.count_nonzero(between & ~near_edge) > allowed / 4
    too_blurred = between.sum() > allowed + BLURRED * edge_length
    # An object that is fainter than the others, or has another colour, would be lost in the cut or merged with them.
    faint = np.count_nonzero((contrast > margin / 2) & ~mask & ~near_edge) > allowed / 4
    inside = pixels[mask & ~near_edge].astype(np.float32)
    coloured = (
        len(inside) and np.sum(np.abs(inside - np.median(inside, axis=0)).max(axis=1) > margin) > allowed / 4
    )
    if shaded or too_blurred or faint or coloured:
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


def object_outlines(mask: Any, objects: str | None) -> list[np.ndarray]:
    """The outer boundary of each object, in reading order. Specks are left out."""
    from skimage.measure import label

    pixels = _colours(mask)
    labels = _labels(pixels)
    labels = _thresholded(pixels) if labels is None else labels
    regions = label(labels, connectivity=2)
    areas, boxes = np.bincount(regions.ravel())[1:], ndimage.find_objects(regions)
    if areas.max(initial=0) < LEAST_PIXELS:
        raise ValueError("the mask is blank")
    colours = np.zeros(len(areas) + 1, int)
    colours[regions] = labels
    largest_alike = np.zeros(labels.max() + 1, int)
    np.maximum.at(largest_alike, colours[1:], areas)
    large = areas >= max(SPECK * areas.max(), LEAST_PIXELS)
    labelled = areas >= np.maximum(SPECK * largest_alike[colours[1:]], LEAST_LABELLED)
    if objects == "all" and (dropped := np.count_nonzero(~large & ~labelled & (areas >= LEAST_LABELLED))):
        warnings.warn(
            f"{dropped} specks, each under {SPECK:.0%} of the largest object, are left out", stacklevel=3
        )
    outlines = [
        _outer_boundary(regions[boxes[i]] == i + 1, boxes[i]) for i in np.flatnonzero(large | labelled)
    ]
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
        try:
            outlines = object_outlines(pixels, objects)
        except ValueError as error:
            raise ValueError(f"mask {name}: {error}") from None
        points += [from_furthest(as_points(z), n_points) for z in outlines]
        ids += [name] if len(outlines) == 1 else [f"{name}_{j}" for j in range(len(outlines))]
        sources += [i] * len(outlines)
    meta = {"mask": sources} if objects == "all" else None
    return Shapes(correspond(points), ids, meta, free_start=True, y_down=True)


def read_mask(path: Path, objects: str | None) -> list[Record]:
    """The outer boundaries of a mask's objects."""
    outlines = object_outlines(read_image(path), objects)
    names = [path.stem] if len(outlines) == 1 else [f"{path.stem}_{j}" for j in range(len(outlines))]
    return [Record(name, as_points(z), kind="polygon", y_down=True) for name, z in zip(names, outlines)]
