"""What the parsers share: the record that they return, the limits, text and numbers."""

import math
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

MOST_BYTES = 2**29  # of a file
MOST_UNPACKED = 2**27  # bytes inside a zip archive or an Excel workbook
MOST_PIXELS = 64_000_000
MOST_CELLS = 20_000_000  # of a worksheet

BLANKS = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?", ".", "-"}
NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*+|[.,]\d++)(?:[eE][-+−]?\d++)?")


Block = tuple[int, int, int, str]  # its start and end in a text, the points that it declares, and its name


class NoCoordinates(ValueError):
    """A file that holds something else. In a folder it is passed over."""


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


def three_d(what: str) -> ValueError:
    """The error for 3-D data."""
    return ValueError(f"{what}: the data are 3-D, and only 2-D shapes are handled. z is never dropped")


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


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with plain line ends."""
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100)
    if not matches:
        raise ValueError(f"is not text in {' or '.join(encodings)}; name its encoding with encoding=")
    match = min(
        matches, key=lambda match: match.encoding == "cp1252"
    )  # nearly any bytes are valid in that one
    return str(match).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def line_at(text: str, position: int) -> int:
    """The number of the line that holds a position."""
    return text.count("\n", 0, position) + 1


def parse_numbers(
    cells: Sequence[str], line_of: Callable[[int], int], decimal: str | None = None
) -> np.ndarray:
    """Numbers written with a decimal point or comma. Blanks such as NA become NaN."""
    try:
        if decimal != "," and np.isfinite(values := np.array(cells, float)).all():
            return values
    except ValueError:
        pass
    commas = [i for i, cell in enumerate(cells) if "," in cell and NUMBER.fullmatch(cell)]
    if commas and decimal is None:
        points = any("." in cell and cell != "." for cell in cells)
        grouped = all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", cells[i]) for i in commas)
        if points or (grouped and any(re.fullmatch(r"-?[1-9]\d{0,2}", cell) for cell in cells)):
            raise ValueError(
                f"line {line_of(commas[0])}: the comma in {cells[commas[0]]!r} may mark decimals or thousands; "
                "say which sign marks decimals with decimal=',' or decimal='.'"
            )
    signs = {",": "", "−": "-"} if decimal == "." else {",": ".", "−": "-"} | ({".": ""} if decimal else {})
    table, values = str.maketrans(signs), np.full(len(cells), np.nan)
    for i, cell in enumerate(cells):
        if cell.lower() not in BLANKS:
            try:
                values[i] = float(cell.translate(table))
            except ValueError:
                values[i] = np.inf
            if not np.isfinite(values[i]):
                raise ValueError(f"line {line_of(i)}: {cell[:40]!r} is not a finite number")
    return values


def parse_rows(text: str, start: int, end: int, count: int, what: str, decimal: str | None) -> np.ndarray:
    """`count` rows of x and y between two positions of a text."""
    body = text[start:end]
    cells = body.split()

    def rows() -> list[tuple[int, list[str]]]:
        return [
            (i, row.split()) for i, row in enumerate(body.split("\n"), line_at(text, start)) if row.strip()
        ]

    if len(cells) != 2 * count or not re.fullmatch(r"(?:\s*+\S++[^\S\n]++\S++[^\S\n]*+(?:\n|$))*+\s*+", body):
        found = rows()
        if found and all(len(row) == 3 for _, row in found):
            raise three_d(f"line {found[0][0]}: {what} has three coordinates in each row")
        for line, row in found:
            if len(row) != 2:
                raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
        raise ValueError(
            f"line {line_at(text, start)}: {what} declares {count} points, but {len(found)} rows follow"
        )
    return parse_numbers(cells, lambda i: rows()[i // 2][0], decimal).reshape(-1, 2)


def parse_blocks(text: str, blocks: list[Block], decimal: str | None) -> np.ndarray:
    """`parse_rows` of many blocks, end to end. Plain ones are read in one call, and the rest block by block."""
    bodies = [text[start:end].strip() for start, end, _, _ in blocks]
    counts = [count for _, _, count, _ in blocks]
    if decimal != "," and any(counts) and [body.count("\n") + bool(body) for body in bodies] == counts:
        with suppress(ValueError):
            points = np.loadtxt((row for body in bodies for row in body.split("\n")), comments=None, ndmin=2)
            if points.shape == (sum(counts), 2) and np.isfinite(points).all():
                return points
    return np.concatenate([parse_rows(text, *block, decimal) for block in blocks])


def natural(name: Any) -> list[Any]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,99})", str(name).lower()))]
