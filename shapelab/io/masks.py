"""Mask images."""

from pathlib import Path

from .._utils.points import as_points
from ..outline.masks import object_outlines
from ..pictures import read_image
from .records import Record


def read_mask(path: Path, objects: str | None) -> list[Record]:
    """The outer boundaries of a mask's objects."""
    outlines = object_outlines(read_image(path), objects)
    names = [path.stem] if len(outlines) == 1 else [f"{path.stem}_{j}" for j in range(len(outlines))]
    return [Record(name, as_points(z), kind="polygon", y_down=True) for name, z in zip(names, outlines)]
