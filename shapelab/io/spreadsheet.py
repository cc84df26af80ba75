"""Delimited text and Excel sheets as rows of text cells, and joining one to a sample."""

import csv
import io
import re
import warnings
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..options import listed
from ..shapes import Shapes
from .common import BLANKS, MOST_CELLS, NUMBER, damaged, open_archive, parse_numbers, read_text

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


def typed(cells: list[str]) -> list[Any]:
    """A column as numbers if it holds nothing else and none has a leading zero, and otherwise as text."""
    filled = [cell for cell in cells if cell.lower() not in BLANKS]
    if filled and all(NUMBER.fullmatch(cell) and not re.match(r"0\d|\d{16}", cell) for cell in filled):
        try:
            values = parse_numbers(cells, int)
            return (
                values.astype(int) if all(re.fullmatch(r"-?\d+", cell) for cell in cells) else values
            ).tolist()
        except ValueError:
            pass
    return [cell or None for cell in cells]


def distinct(names: list[str]) -> list[str]:
    """Column names, with the empty and repeated ones numbered."""
    return [
        name if name and name not in names[:i] else f"{name or 'column'}_{i + 1}"
        for i, name in enumerate(names)
    ]


def _frame(path: Path, on: str) -> pd.DataFrame:
    """The table below the first row that names the column `on`."""
    for rows in (
        sheets(path).values() if path.suffix.lower() in WORKBOOKS else [text_rows(read_text(path, None))]
    ):
        for top, (_, header) in enumerate(rows):
            if on.lower() in map(str.lower, header):
                names, body = (
                    distinct([on if name.lower() == on.lower() else name for name in header]),
                    rows[top + 1 :],
                )
                for line, row in body:
                    if any(row[len(names) :]):
                        raise ValueError(f"{path}: line {line} has more cells than the header")
                columns = {
                    name: [row[j] if j < len(row) else "" for _, row in body] for j, name in enumerate(names)
                }
                return pd.DataFrame(
                    {
                        name: c if name == on else typed(c)
                        for name, c in columns.items()
                        if any(c) or name == on
                    }
                )
    raise ValueError(f"{path} has no column {on!r}; name the column of ids with on=")


def joined(shapes: Shapes, table: Any, on: str) -> pd.DataFrame:
    """The `meta` of `Shapes.join`."""
    table = _frame(Path(table), on) if isinstance(table, str | PathLike) else pd.DataFrame(table)
    table = table.reset_index() if on not in table and on in table.index.names else table
    if on not in table:
        raise ValueError(
            f"the table has no column {on!r}, only {listed(table.columns)}; name the ids' with on="
        )
    table = table[table[on].notna() & (table[on] != "")]
    keys = [
        str(int(key)) if isinstance(key, float) and key.is_integer() else str(key).strip()
        for key in table[on]
    ]
    table = table.assign(**{on: keys})
    table = table[~table.astype(str).duplicated()].set_index(on)
    ids = list(shapes.ids)
    if repeated := [key for key, n in Counter(table.index).items() if n > 1]:
        raise ValueError(f"the table has different rows for the repeated ids {listed(repeated)}")
    if clashes := [name for name in table if name in shapes.meta]:
        raise ValueError(f"meta already has the columns {listed(clashes)}; rename or drop them in the table")
    absent = ~np.array([i in table.index for i in ids])
    if absent.all():
        raise ValueError(
            f"no id matches: the specimens are {listed(ids, 3)}, and the table has {listed(table.index, 3)}. "
            "Ids are text, so pass the file's path, or read its id column with dtype=str"
        )
    notes = {
        "specimens without a row, whose cells stay empty": shapes.ids[absent],
        "rows without a specimen": table.index.difference(ids, sort=False),
        "repeated ids, whose specimens share one row": [i for i, n in Counter(ids).items() if n > 1],
    }
    if said := [f"{what}: {listed(names)}" for what, names in notes.items() if len(names)]:
        warnings.warn("; ".join(said), stacklevel=3)
    return pd.concat([shapes.meta, table.reindex(ids).reset_index(drop=True)], axis=1)
