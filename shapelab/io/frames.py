"""Bringing records into one frame: one unit, and one direction of y."""

import warnings

import numpy as np

from .._utils.checks import listed
from .._utils.points import as_sample
from ..kendall.majority import CLEARLY_NEARER, both_distances, majority_mean
from ..scene import is_complete
from .records import Record


def apply_scales(records: list[Record]) -> None:
    """Scale all the records or, unless each has a positive scale, none."""
    unscaled = [record.id for record in records if not (record.scale or 0) > 0]
    if not unscaled:
        with np.errstate(over="ignore"):  # Shapes refuses the infinity, and names the specimen
            for record in records:
                record.multiply(record.scale)
                record.meta["applied_scale"] = record.scale
    elif any(record.scale is not None for record in records):
        message = f"all specimens stay in pixels, because these have no positive SCALE: {listed(unscaled)}"
        warnings.warn(message, stacklevel=4)
        for record in records:
            record.meta["scale"] = record.scale


def one_direction(records: list[Record], y_down: bool | None) -> bool:
    """Whether y points down, once any mixture has been turned y up. `y_down` speaks for files that do not say."""
    for record in records:
        record.y_down = y_down if record.y_down is None else record.y_down
    stated = {record.y_down for record in records} - {None}
    if len(stated) > 1:
        for record in records:
            record.multiply([1, -1] if record.y_down else 1)
    return stated == {True}


def require_same_side(records: list[Record], points: np.ndarray, free_start: bool) -> None:
    """Refuse files that do not say which way y points, if most are mirror images of those that do."""
    whole, silent = is_complete(points), np.array([record.y_down is None for record in records])
    if not (whole & silent).any() or not (whole & ~silent).any():
        return
    mean = majority_mean(as_sample(points[whole & ~silent]), free_start)
    plain, mirror = both_distances(as_sample(points[whole & silent]), mean, free_start)
    if np.mean(mirror < CLEARLY_NEARER * plain) > 0.5:
        names = listed(dict.fromkeys(record.meta["file"] for record in records if record.y_down is None), 5)
        raise ValueError(
            f"the shapes in {names} are mirror images of the others, and tables do not say which way y points; "
            "say it for them with y_down=True or y_down=False"
        )
