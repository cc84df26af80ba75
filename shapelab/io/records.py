"""What a parser is told, and what it gives back: a record for each specimen, or an error that names the cause."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._utils import checks
from ..outline.masks import OBJECTS

NO_POINTS = np.empty((0, 2))


@dataclass(frozen=True)
class Settings:
    """The keywords of a reader, which settle what a file leaves open."""

    outlines: bool  # whether outlines are wanted, or landmarks
    decimal: str | None
    columns: Sequence[str | int] | None
    layout: str | None
    id_column: Any
    sheet: str | None
    encoding: str | None
    y_down: bool | None
    objects: str | None = None

    def __post_init__(self) -> None:
        checks.choice("decimal", self.decimal, (None, ".", ","))
        checks.choice("layout", self.layout, (None, "xy", "xxyy"))
        checks.choice("y_down", self.y_down, (None, False, True))
        checks.choice("objects", self.objects, OBJECTS)


@dataclass(slots=True)
class Record:
    """One specimen, as its file has it."""

    id: str | None
    points: np.ndarray  # (k, 2), where a missing point is NaN
    meta: dict[str, Any] = field(default_factory=dict)
    scale: float | None = None
    # Further points, by their curve's name or number.
    curves: dict[Any, np.ndarray] = field(default_factory=dict)
    kind: str = ""  # if the file says: "points", an open "line", a closed "polygon", or what else it is
    y_down: bool | None = None  # if the format says
    labels: Sequence[str] = ()  # the names of the points, where the file gives them
    source: str = ""  # for messages: where it is in its file, to which the file's name is then added

    @property
    def blank(self) -> bool:
        """Whether it has no coordinate at all."""
        if self.points.size and not math.isnan(self.points.item(0)):
            return False
        return all(np.isnan(part).all() for part in [self.points, *self.curves.values()])

    def multiply(self, factor: Any) -> None:
        """Multiply all its coordinates by a number, or x and y by a pair."""
        self.points = self.points * factor
        self.curves = {name: curve * factor for name, curve in self.curves.items()}

    def __str__(self) -> str:
        return f"{self.source}: specimen {self.id!r}"


class NoCoordinates(ValueError):
    """A file that holds something else. In a folder it is passed over."""


def three_d(what: str) -> ValueError:
    """The error for 3-D data."""
    return ValueError(f"{what}: the data are 3-D, and only 2-D shapes are handled. z is never dropped")
