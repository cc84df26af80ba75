"""Delimited text and Excel sheets as rows of text cells."""

import csv
import io
import re
import warnings
from pathlib import Path
from typing import Any

from .limits import MOST_CELLS, damaged, open_archive
from .numbers import NUMBER

Rows = list[tuple[int, list[str]]]  # each with its line number
WORKBOOKS = (".xlsx", ".xlsm", ".xls")


def _cells(text: str, separator: str) -> Rows:
    if separator == " ":
        text = re.sub(r"(?m) $", "", re.sub(r"[^\S\n]+", " ", text))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def text_rows(text: str) -> Rows:
    """The rows of delimited text that are not empty. The separator is the one that best yields numbers."""
    sample = "\n".join([line for line in text[-200_000:].split("\n") if line.strip()][-40:]) or " "

    def merit(separator: str) -> float:
        rows = [[cell for cell in row if cell] for _, row in _cells(sample, separator)]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return sum(bool(NUMBER.fullmatch(cell)) for row in rows for cell in row) / sum(map(len, rows))

    best = max("\t;|,", key=merit)
    spaced = re.search(r"\d,\d+ +-?\d|\d +-?\d+,\d", sample) and not re.search(
        r", |[^\d],|,[^\d]|,\d+,", sample
    )
    return _cells(text, " " if merit(best) < 0 or (best == "," and spaced) else best)


def sheets(path: Path) -> dict[str, Rows]:
    """The rows of each sheet of an Excel workbook."""
    import pandas as pd
    from openpyxl import load_workbook

    def rows_of(lines: Any) -> Rows:
        rows, count = [], 0
        for i, line in enumerate(lines, 1):
            if (count := count + len(line) + 1) > MOST_CELLS:
                raise ValueError(f"a sheet has more than the limit of {MOST_CELLS:,} cells")
            if any(cells := ["" if value is None else str(value).strip() for value in line]):
                rows.append((i, cells))
        width = max((len(cells) for _, cells in rows), default=0)
        if width * len(rows) > MOST_CELLS:
            raise ValueError(f"a sheet has more than the limit of {MOST_CELLS:,} cells")
        return [(i, cells + [""] * (width - len(cells))) for i, cells in rows]

    with damaged("an Excel workbook"), warnings.catch_warnings(action="ignore", category=UserWarning):
        if path.suffix.lower() == ".xls":
            book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="xlrd")
            return {name: rows_of(frame.to_numpy()) for name, frame in book.items()}
        open_archive(path).close()
        with path.open("rb") as file:
            found = {}
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # the size that a sheet declares is often wrong
                found[sheet.title] = rows_of(sheet.values)
            return found


def distinct(names: list[str]) -> list[str]:
    """Column names, with the empty and repeated ones numbered."""
    return [
        name if name and name not in names[:i] else f"{name or 'column'}_{i + 1}"
        for i, name in enumerate(names)
    ]
