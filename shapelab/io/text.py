"""Text files, and the numbers in them, whichever sign marks their decimals."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np

BLANKS = {"", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?", ".", "-"}
NUMBER = re.compile(r"[-+−]?(?:\d[\d.,]*+|[.,]\d++)(?:[eE][-+−]?\d++)?")
UNCALCULATED = "#FORMULA?"  # stands for a formula whose value its workbook does not hold
NO_VALUE = "a formula has no stored value; open the workbook, and save it"
THOUSANDS = r"-?[1-9]\d{0,2}(,\d{3})+"  # a number whose commas may group its digits
GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")  # one whose point may
OUT_OF_PLACE = 10  # times smaller than the whole numbers around it
SAY_DECIMAL = "may mark decimals or thousands; say which sign marks decimals with decimal=',' or decimal='.'"


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with plain line ends."""
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100)
    if not matches:
        raise ValueError(f"is not text in {' or '.join(encodings)}; name its encoding with encoding=")
    # Nearly any bytes are valid in that one.
    match = min(matches, key=lambda match: match.encoding == "cp1252")
    return str(match).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def line_at(text: str, position: int) -> int:
    """The number of the line that holds a position."""
    return text.count("\n", 0, position) + 1


def natural(name: Any) -> list[Any]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,99})", str(name).lower()))]


def numbers_in(cells: Sequence[str]) -> int:
    """How many of the cells are numbers."""
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _require_no_thousands(cells: Sequence[str], line_of: Callable[[int], int]) -> None:
    """Refuse numbers such as 1.220 that would be tiny fractions among whole numbers, and fit in as thousands."""
    if not all(GROUPED.fullmatch(cell) for cell in cells if "." in cell and cell != "."):
        return
    dotted = [i for i, cell in enumerate(cells) if "." in cell and cell != "."]
    whole = [float(cell) for cell in cells if re.fullmatch(r"[0-9]{1,3}", cell)] if dotted else []
    if whole and OUT_OF_PLACE * max(abs(float(cells[i])) for i in dotted) < np.median(whole):
        raise ValueError(f"line {line_of(dotted[0])}: the point in {cells[dotted[0]]!r} {SAY_DECIMAL}")


def parse_numbers(
    cells: Sequence[str], line_of: Callable[[int], int], decimal: str | None = None
) -> np.ndarray:
    """Numbers written with a decimal point or comma. Blanks such as NA become NaN."""
    if decimal is None:
        _require_no_thousands(cells, line_of)
    with suppress(
        ValueError
    ):  # plain numbers and empty cells are read in one call, and any others one by one
        values = np.array([cell or "nan" for cell in cells], float)
        if decimal != "," and not any(cells[i] for i in np.flatnonzero(~np.isfinite(values)).tolist()):
            return values
    commas = [i for i, cell in enumerate(cells) if "," in cell and NUMBER.fullmatch(cell)]
    if commas and decimal is None:
        points = any("." in cell and cell != "." for cell in cells)
        grouped = all(re.fullmatch(THOUSANDS, cells[i]) for i in commas)
        if points or (grouped and any(re.fullmatch(r"-?[1-9]\d{0,2}", cell) for cell in cells)):
            raise ValueError(f"line {line_of(commas[0])}: the comma in {cells[commas[0]]!r} {SAY_DECIMAL}")
    signs = {",": "", "−": "-"} if decimal == "." else {",": ".", "−": "-"} | ({".": ""} if decimal else {})
    table, values = str.maketrans(signs), np.full(len(cells), np.nan)
    for i, cell in enumerate(cells):
        with suppress(ValueError):
            values[i] = float(cell.translate(table))
        if not math.isfinite(values[i]) and cell.lower() not in BLANKS:
            fault = NO_VALUE if cell == UNCALCULATED else f"{cell[:40]!r} is not a finite number"
            raise ValueError(f"line {line_of(i)}: {fault}")
    return values


def typed(cells: list[str]) -> list[Any]:
    """A column as numbers if it holds nothing else; but as text if it has leading zeros, or only commas as in 1,250."""
    filled = [cell for cell in cells if cell.lower() not in BLANKS]
    commas = [cell for cell in filled if "," in cell]
    ambiguous = commas and all(re.fullmatch(THOUSANDS, cell) for cell in commas)
    numeric = all(NUMBER.fullmatch(cell) and not re.match(r"0\d|\d{16}", cell) for cell in filled)
    if filled and numeric and not ambiguous:
        whole = all(re.fullmatch(r"-?\d+", cell) for cell in cells)
        with suppress(ValueError):
            return parse_numbers(cells, lambda _: 0).astype(int if whole else float).tolist()
    return [cell or None for cell in cells]
