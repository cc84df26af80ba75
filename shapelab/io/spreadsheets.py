"""Delimited text and Excel sheets as rows of text cells, and such a table joined to a list of ids."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._utils.checks import listed
from .._utils.threads import with_progress
from .records import MOST_CELLS, damaged, naming, open_archive
from .text import NUMBER, UNCALCULATED, numbers_in, read_text, typed

Rows = list[tuple[int, list[str]]]  # each with its line number
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# A spreadsheet takes text that begins with one of these signs for a formula. In a CSV file we put `GUARD` before it.
GUARD = "' "
FORMULA = re.compile(rf"(?:{GUARD})*+\s*+[-=+@]")
RAGGED = 50  # a row this many times narrower than its table is refused, before memory is spent on filling it
# From the end of a text, below any titles: enough to tell its separator.
SAMPLE_LINES, SAMPLE_WIDTH = (40, 2000)


def guarded(text: str) -> str:
    """Text that a spreadsheet will show as text, and that `text_rows` reads as it was."""
    return GUARD + text if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def _unguarded(cell: str) -> str:
    return cell.removeprefix(GUARD) if FORMULA.match(cell) else cell


def _cells(text: str, separator: str) -> Rows:
    if separator == " ":
        text = re.sub(r"(?m) $", "", re.sub(r"[^\S\n]+", " ", text))
    reader = csv.reader(
        with_progress(io.StringIO(text), "Reading"), delimiter=separator, skipinitialspace=True
    )
    try:
        rows = [(reader.line_num, cells) for row in reader if any(cells := list(map(str.strip, row)))]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None
    return [(line, list(map(_unguarded, row))) for line, row in rows] if GUARD in text else rows


def text_rows(text: str) -> Rows:
    """The rows of delimited text that are not empty. The separator is the one that best yields numbers."""
    lines = [line for line in text.split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    sample = "\n".join(line[:SAMPLE_WIDTH] for line in lines[-SAMPLE_LINES:])

    def merit(separator: str) -> float:
        rows = [[cell for cell in row if cell] for _, row in _cells(sample, separator)]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return sum(map(numbers_in, rows)) / sum(map(len, rows))

    best = max("\t;|,", key=merit)
    spaces_between_numbers = re.search(r"\d,\d+ +-?\d|\d +-?\d+,\d", sample)
    commas_between_cells = re.search(r", |[^\d],|,[^\d]|,\d+,", sample)
    decimal_commas = best == "," and spaces_between_numbers and not commas_between_cells
    return _cells(text, " " if merit(best) < 0 or decimal_commas else best)


def _sheet_rows(lines: Iterable[Any]) -> Rows:
    rows, scanned, width = [], 0, 0
    for i, line in enumerate(with_progress(lines, "Reading"), 1):
        scanned += len(line) + 1
        if any(cells := ["" if value is None else str(value).strip() for value in line]):
            rows.append((i, cells))
            width = max(width, len(cells))
        if max(scanned, width * len(rows)) > MOST_CELLS:
            raise ValueError(f"a sheet has more than the limit of {MOST_CELLS:,} cells")
    return [(i, cells + [""] * (width - len(cells))) for i, cells in rows]


def _value(stored: Any, written: Any) -> Any:
    """Of a cell, from what the workbook stores for it and from what was written in it, which may be a formula."""
    is_empty = stored.value is None and stored.data_type != "str"  # "str" is a formula that gave empty text
    return UNCALCULATED if is_empty and written.data_type == "f" else stored.value


def _values(stored: Any, written: Any) -> Iterator[list[Any]]:
    """The rows of a sheet, from its stored values and from the same sheet as it was written.

    The stored values are parsed only as far as the last formula.
    """
    for sheet in stored, written:
        sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    stored_rows = enumerate(stored.rows)
    for i, row in enumerate(written.rows):
        has_formula = any(cell.data_type == "f" for cell in row)
        cells = next(cells for j, cells in stored_rows if j == i) if has_formula else row
        yield list(map(_value, cells, row))


def sheets(path: Path) -> dict[str, Rows]:
    """The rows of each sheet of an Excel workbook."""
    from openpyxl import load_workbook

    with damaged("an Excel workbook"), warnings.catch_warnings(action="ignore", category=UserWarning):
        if path.suffix.lower() == ".xls":
            book = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="xlrd")
            return {name: _sheet_rows(frame.to_numpy()) for name, frame in book.items()}
        open_archive(path).close()
        with path.open("rb") as file:
            stored, written = (load_workbook(file, read_only=True, data_only=only) for only in (True, False))
            return {
                sheet.title: _sheet_rows(_values(sheet, written[sheet.title])) for sheet in stored.worksheets
            }


def columns_of(rows: Rows, width: int) -> list[list[str]]:
    """The columns of rows, in which a short row has empty cells. A long row is an error."""
    for line, row in rows:
        if any(row[width:]):
            raise ValueError(
                f"line {line}: {len(row)} cells where {width} are expected; is there a stray separator?"
            )
        if RAGGED * len(row) < width:
            raise ValueError(f"line {line}: {len(row)} cells where {width} are expected")
    columns = zip_longest([""] * width, *(row[:width] for _, row in rows), fillvalue="")
    return [cells for _, *cells in columns]


def unique_names(names: list[str]) -> list[str]:
    """Column names, with the empty and repeated ones numbered."""
    first = {name: i for i, name in reversed(list(enumerate(names)))}
    return [
        name if name and first[name] == i else f"{name or 'column'}_{i + 1}" for i, name in enumerate(names)
    ]


def over_row_names(header: list[str], body: Rows) -> list[str]:
    """The header, with an empty name in front if each row has one more cell: R writes none over its row names.

    A last cell that is empty does not count, since a separator at the end of each row would look the same.
    """
    one_short = all(len(row) == len(header) + 1 and row[-1] for _, row in body)
    return ["", *header] if body and one_short else header


def _row_names(rows: Rows, on: str) -> Rows:
    """Rows in which `on` heads the row names, if they have any. Names that only count are no ids unless `on` is ""."""
    (line, header), body = rows[0], rows[1:]
    header = over_row_names(header, body)
    names = [row[0] for _, row in body]
    counting = any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))
    return [] if header[0] or (counting and on) else [(line, [on, *header[1:]]), *body]


def _frame(path: Path, on: str) -> pd.DataFrame:
    """The table below the first row that names the column `on`; or else, for ids, the table that has row names."""
    is_workbook = path.suffix.lower() in WORKBOOKS
    tables = list(sheets(path).values()) if is_workbook else [text_rows(read_text(path, None))]
    unnamed = [_row_names(rows, on) for rows in tables if rows and on in ("id", "")]
    for rows in tables + unnamed if on else unnamed:
        top = next((t for t, (_, row) in enumerate(rows) if on.lower() in map(str.lower, row)), None)
        if top is None:
            continue
        body = rows[top + 1 :]
        header = over_row_names(rows[top][1], body)
        key = [name.lower() for name in header].index(on.lower())
        with naming(path):
            columns = columns_of(body, len(header))
        names = unique_names(header)
        others = {names[j]: typed(cells) for j, cells in enumerate(columns) if j != key and any(cells)}
        return pd.DataFrame(others | {on: columns[key]})
    raise ValueError(
        f"{path} has no column {on!r}; name the column of ids with on=, or pass on='' for its row names"
    )


def _as_id(key: Any) -> str:
    """As text. pandas turns 7 into 7.0 in a column that has a gap."""
    return str(int(key)) if isinstance(key, float) and key.is_integer() else str(key).strip()


def joined(meta: pd.DataFrame, ids: np.ndarray, table: Any, on: str) -> pd.DataFrame:
    """`meta`, which has a row for each of `ids`, with the columns of `table` beside it.

    `table` is a DataFrame or the path of a spreadsheet, and its column `on` holds ids.
    """
    table = _frame(Path(table), on) if isinstance(table, str | PathLike) else pd.DataFrame(table)
    table = table.reset_index() if on not in table and on in table.index.names else table
    if on == "id" and on not in table and pd.api.types.is_string_dtype(table.index):
        table = table.reset_index(names=on)
    if on not in table:
        raise ValueError(
            f"the table has no column {on!r}, only {listed(table.columns)}; name the ids' with on="
        )
    table = table[table[on].notna() & (table[on] != "")]
    table = table.assign(**{on: list(map(_as_id, table[on]))})
    table = table[~table.astype(str).duplicated()].set_index(on)
    if repeated := list(table.index[table.index.duplicated()].unique()):
        raise ValueError(f"the table has different rows for the repeated ids {listed(repeated)}")
    if clashes := [name for name in table if name in meta]:
        raise ValueError(f"meta already has the columns {listed(clashes)}; rename or drop them in the table")
    absent = ~np.array([i in table.index for i in ids])
    if absent.all():
        raise ValueError(
            f"no id matches: the specimens are {listed(ids, 3)}, and the table has {listed(table.index, 3)}. "
            "Ids are text, so pass the file's path, or read its id column with dtype=str"
        )
    notes = {
        "specimens without a row, whose cells stay empty": ids[absent],
        "rows without a specimen": table.index.difference(ids, sort=False),
        "repeated ids, whose specimens share one row": pd.unique(ids[pd.Index(ids).duplicated()]),
    }
    if said := [f"{what}: {listed(names)}" for what, names in notes.items() if len(names)]:
        warnings.warn("; ".join(said), stacklevel=3)
    return pd.concat([meta, table.reindex(ids).reset_index(drop=True)], axis=1)
