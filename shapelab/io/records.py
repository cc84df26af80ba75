"""What a parser gives back: a record for each specimen, or an error that says what else the file holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(slots=True)
class Record:
    """One specimen, as its file has it."""

    id: str | None
    points: np.ndarray  # (k, 2), where a missing point is NaN
    meta: dict[str, Any] = field(default_factory=dict)
    scale: float | None = None
    curves: Sequence[int] = ()  # the lengths of the curves that `points` ends with
    y_down: bool = False
    labels: Sequence[str] = ()  # the names of the points, where the file gives them
    line: int | None = None
    source: str = ""  # the file and line, for messages

    @property
    def blank(self) -> bool:
        """Whether it has no coordinate at all."""
        return not self.points.size or (math.isnan(self.points.item(0)) and bool(np.isnan(self.points).all()))


class NoCoordinates(ValueError):
    """A file that holds something else. In a folder it is passed over."""


def three_d(what: str) -> ValueError:
    """The error for 3-D data."""
    return ValueError(f"{what}: the data are 3-D, and only 2-D shapes are handled. z is never dropped")
