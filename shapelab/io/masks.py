"""Mask images."""

from pathlib import Path

from ..outline.masks import object_outlines
from ..pictures import read_image
from ..shapes import as_points
from .records import Record


def read_mask(path: Path) -> list[Record]:
    """The outer boundary of a mask's largest object."""
    return [Record(None, as_points(z), y_down=True) for z in object_outlines(read_image(path), "largest")]
