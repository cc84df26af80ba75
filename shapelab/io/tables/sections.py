"""The parts of a table: titles and comments, the header, and the rows of data with the breaks between them."""

import re
from collections import Counter
from typing import NamedTuple

from ...tabular.numbers import BLANKS, NUMBER
from ...tabular.rows import Rows
from ..records import NoCoordinates
from .names import pairs_in, pixel_axes, series_in

UNIT = re.compile(r"[(\[]?(|-|px|pixels?|[µumc]?m)[)\]]?", re.IGNORECASE)
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
MOST_TITLES = 100  # rows above the header


class Sections(NamedTuple):
    """A table, taken apart."""

    header: list[str] | None
    body: Rows
    captions: dict[int, str]  # the text of each comment or title, by its line


def _numbers_in(row: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)


def _is_comment(row: list[str], width: int) -> bool:
    """Whether a row begins with #, and is not a row of the table with an id such as #12."""
    first, full = row[0], len(row) == width
    if not first.startswith("#") or SPREADSHEET_ERROR.fullmatch(first):
        return False
    if width <= 2:
        return True
    if re.match(r"#( |$)", first):
        return not (full and _numbers_in(row) >= 2)
    return not (_numbers_in(row) >= 2 or (full and (any(row[1:]) or re.fullmatch(r"#\S*\d", first))))


def _is_title(row: list[str]) -> bool:
    """Whether a row between bare x, y rows is words, such as the name of the next specimen."""
    return row[0][:1].isalpha() and row[0].lower() not in BLANKS and not _numbers_in(row)


def _as_header(row: list[str], width: int) -> list[str] | None:
    """The names in a row, if they name coordinates. NumPy writes them as a comment."""
    if row[0].startswith("#"):
        row = row[1:] if row[0] == "#" and len(row) > width else [row[0].lstrip("# ") or "#", *row[1:]]
        if len(row) != width:
            return None
    called_coordinates = any("coord" in prefix for prefix in series_in(row))
    return row if _numbers_in(row) < 2 and (pairs_in(row) or pixel_axes(row) or called_coordinates) else None


def _numbers_its_columns(rows: Rows) -> bool:
    """Whether the first row is 0, 1, 2, … or 1, 2, 3, … or 1, 1, 2, 2, …, after any names."""
    row = rows[0][1]
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    counts = [
        [str(start + j // repeat) for j in range(len(numbers))] for start in (0, 1) for repeat in (1, 2)
    ]
    if len(numbers) >= 6:
        return numbers in counts
    # A short one could be a point, but hardly where no other number is a single digit.
    digits = any(len(cell) == 1 for _, below in rows[1:] for cell in below[-2:])
    return numbers == counts[0] and (not row[0] or not digits)


def _first_numbers(rows: Rows) -> int:
    """Where the data begin, in a table whose columns have no telling names."""
    last = rows[-1][1] if rows else []

    def is_title(row: list[str]) -> bool:  # such as "Leaf 1 of 2020", above rows of nothing but numbers
        return (
            _numbers_in(last) == len(last) != len(row)
            and row[0][:1].isalpha()
            and 2 * _numbers_in(row) <= len(row)
        )

    start = next((t for t, (_, row) in enumerate(rows) if _numbers_in(row) >= 2 and not is_title(row)), None)
    if start is None:
        raise NoCoordinates("no rows of coordinates were found")
    if start + 1 < len(rows) and _numbers_its_columns(rows[start:]):
        return start + 1
    while start and len(above := rows[start - 1][1]) == len(rows[start][1]):
        if not _numbers_in(above) and not all(cell and cell.lower() in BLANKS for cell in above[-2:]):
            break
        start -= 1  # the first point is missing or damaged, and no title
    for line, row in rows[:start]:
        if NUMBER.fullmatch(row[0]) and row[0] != str(len(rows) - start):
            raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
    return start


def _header_and_rest(rows: Rows, width: int) -> tuple[list[str] | None, list[str], Rows]:
    """The header's names and its row as written, and the rows below it that are no comments.

    The header is the first row that names coordinates, or else a full row of words just above the numbers.
    """
    plain = [(line, row) for line, row in rows if not _is_comment(row, width)]
    for at, row in rows[:MOST_TITLES]:
        if header := _as_header(row, width):
            if not any(
                _numbers_in(above) >= max(2, width) for line, above in plain[:MOST_TITLES] if line < at
            ):
                return header, row, [(line, below) for line, below in plain if line > at]
            break
    start = _first_numbers(plain)
    above, width = plain[start - 1][1] if start else [], len(plain[start][1])
    if sum(map(bool, above)) < max(width - 1, 2) or len(above) > width:
        return None, [], plain[start:]
    return above, above, plain[start:]


def sections(rows: Rows) -> Sections:
    """Titles, comments, repeated headers and a row of units are set aside."""
    widths = Counter(
        len(row) for _, row in rows if not row[0].startswith("#") and _numbers_in(row[:MOST_TITLES])
    )
    width = (widths or Counter(len(row) for _, row in rows) or Counter([0])).most_common(1)[0][0]
    header, written, rest = _header_and_rest(rows, width)
    body = [(line, row) for line, row in rest if row != written and not (width == 2 and _is_title(row))]
    if header and body and all(map(UNIT.fullmatch, body[0][1])):
        if set(body[0][1]) == {"-"}:
            raise ValueError(
                f"line {body[0][0]}: these dashes may be units or missing values; delete them, or write NA"
            )
        body = body[1:]
    if not body:
        raise ValueError(f"line {rows[-1][0]}: the table has a header, but no rows")
    if header and all(len(row) == len(header) + 1 and row[-1] for _, row in body):
        header = ["", *header]  # R writes no name over its row names
    data = {line for line, _ in body}
    captions = {line: " ".join(row).strip("# ") for line, row in rows if line not in data and row != written}
    return Sections(header, body, captions)
