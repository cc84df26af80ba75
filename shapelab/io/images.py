"""Image files as arrays, read only when they are needed."""

import warnings
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .records import MOST_PIXELS, damaged, naming
from .text import natural

IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".pbm", ".pgm", ".webp")
FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "GIF", "PPM", "WEBP"]
TOO_LARGE = f"the image has more than the limit of {MOST_PIXELS:,} pixels"
STACK = "the image is a stack of frames: the data are 3-D, and only 2-D shapes are handled"


def _wide_tiff(stream: BinaryIO) -> np.ndarray:
    """The pixels of a TIFF with 64 bits to each, the only image that is read although Pillow does not know it."""
    import tifffile

    stream.seek(0)
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(stream) as file:
        page = file.pages.first
        if page.imagewidth * page.imagelength > MOST_PIXELS:
            raise ValueError(TOO_LARGE)
        if len(file.pages) > 1 or page.axes not in ("YX", "YXS") or page.samplesperpixel > 4:
            raise ValueError(STACK)
        if page.tags.valueof("Orientation", 1) != 1:
            raise ValueError("a 64-bit TIFF with an orientation tag is not read; save it upright")
        if page.bitspersample == 64:
            return page.asarray()
    raise ValueError(f"cannot be read as an image: it is damaged, or none of {', '.join(FORMATS)}")


def decoded(stream: BinaryIO) -> np.ndarray:
    """The pixels, the right way up: (rows, columns), or with red, green, blue and any opacity on a third axis."""
    from PIL import Image, ImageOps

    with (
        damaged("an image"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        try:
            file = Image.open(stream, formats=FORMATS)
        except Image.UnidentifiedImageError:
            return _wide_tiff(stream)
        except Image.DecompressionBombError:
            raise ValueError(TOO_LARGE) from None
        if file.width * file.height > MOST_PIXELS:
            raise ValueError(TOO_LARGE)
        if file.format != "MPO" and getattr(file, "is_animated", False):
            raise ValueError(STACK)
        image = ImageOps.exif_transpose(file)
        if image.has_transparency_data:
            return np.asarray(image.convert("RGBA"))
        grey = image.mode != "P" and len(image.getbands()) == 1
        return np.asarray(image if grey else image.convert("RGB"))


def read_image(path: Path) -> np.ndarray:
    """An image file, `decoded`."""
    # Given a path, Pillow maps a TIFF to memory, and scrambles one that is turned.
    with path.open("rb") as stream:
        return decoded(stream)


@dataclass(frozen=True)
class ImageFile:
    """An image that stays on disk. `np.asarray` reads it."""

    path: Path

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        with naming(self.path):
            return np.array(read_image(self.path), dtype)


def as_images(images: Any) -> list[Any]:
    """A list of arrays and `ImageFile`s, from arrays or paths, or from one array (rows, columns), file or folder."""
    if isinstance(images, str | PathLike) and (folder := Path(images).expanduser()).is_dir():
        files = [path for path in folder.iterdir() if path.suffix.lower() in IMAGES and path.name[0] != "."]
        images = sorted(files, key=lambda path: natural(path.name))
    elif not isinstance(images, Iterable) or isinstance(images, str) or _is_one_image(images):
        images = [images]
    listed = [
        ImageFile(Path(i).expanduser().absolute()) if isinstance(i, str | PathLike) else i for i in images
    ]
    for image in listed:
        if isinstance(image, ImageFile) and not image.path.is_file():
            raise FileNotFoundError(f"there is no file {str(image.path)!r}")
    if not listed:
        raise ValueError("there are no images")
    return listed


def _is_one_image(images: Any) -> bool:
    """An array whose last axis is as short as colours are is one image, and not a stack of very narrow ones."""
    return isinstance(images, np.ndarray) and images.ndim in (2, 3) and images.shape[2:] <= (4,)


def image_ids(images: list[Any]) -> list[str]:
    """Each image's file name without its ending, after its folder's name if that is needed; or else its position."""
    stems = Counter(image.path.stem for image in images if isinstance(image, ImageFile))

    def name(path: Path) -> str:
        return path.stem if stems[path.stem] == 1 else f"{path.parent.name}/{path.stem}"

    return [name(image.path) if isinstance(image, ImageFile) else str(i) for i, image in enumerate(images)]
