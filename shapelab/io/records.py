"""What all readers and writers share: a record for each specimen, the codes for a missing point, and the limits."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .._utils import checks

OBJECTS = (None, "largest", "all")
NO_POINTS = np.empty((0, 2))

# The limits: far above any real study, and within a laptop's memory.
MOST_BYTES = 2**29  # of a file
MOST_UNPACKED = 2**27  # bytes inside a zip archive or an Excel workbook
MOST_PIXELS = 64_000_000  # of an image
MOST_CELLS = 20_000_000  # of a worksheet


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


def numbered(name: str | None, count: int) -> list[str]:
    """The ids of the objects that one mask, region or file holds: name_0, name_1, …, or the name alone for one."""
    return [str(name)] if count == 1 else [f"{name}_{j}" for j in range(count)]


class NoCoordinates(ValueError):
    """A file that holds something else. In a folder it is passed over."""


def three_d(what: str) -> ValueError:
    """The error for 3-D data."""
    return ValueError(f"{what}: the data are 3-D, and only 2-D shapes are handled. z is never dropped")


CODES = (9999, -999, -9999)  # what digitising programs write for a missing coordinate
PIXELS = 20  # coordinates that go beyond this are taken for pixels, which are negative only by a slip
STRAY = 0.25  # of the points; in centred data, three times as many have a negative coordinate


def coded_as_missing(points: np.ndarray, tps: bool = False) -> np.ndarray:
    """Which points (…, 2) of a file have a code for both coordinates.

    −1 is a code among pixels with few negative points; and in TPS, whose own code it is, wherever there is no other.
    """
    x, y = points[..., 0], points[..., 1]
    twice = x == y
    coded, minus_one = twice & np.isin(x, CODES), twice & (x == -1)
    if not minus_one.any():
        return coded
    others = points[~coded & ~minus_one & ~np.isnan(x)]
    negative = (others < 0).any(axis=1)
    among_pixels = (others > PIXELS).any() and negative.mean() < STRAY
    return coded | minus_one if among_pixels or (tps and not negative.any()) else coded


def without_codes(points: np.ndarray, tps: bool = False) -> np.ndarray:
    """Points to be written. A real one that would read back as missing is moved by one unit in the last place."""
    return np.where(coded_as_missing(points, tps)[..., None], np.nextafter(points, 0), points)


@contextmanager
def naming(place: Any) -> Iterator[None]:
    """Put the name of a file, or of a part of one, before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


@contextmanager
def damaged(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a broken binary file into a ValueError."""
    try:
        yield
    except (ValueError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"cannot be read as {kind}: {error}") from error


def open_archive(path: Path) -> zipfile.ZipFile:
    """A zip archive, unless it unpacks to more than the limit."""
    archive = zipfile.ZipFile(path)
    if (size := sum(entry.file_size for entry in archive.infolist())) > MOST_UNPACKED:
        archive.close()
        raise ValueError(
            f"unpacks to {size / 2**20:,.0f} MiB, above the limit of {MOST_UNPACKED // 2**20} MiB"
        )
    return archive
