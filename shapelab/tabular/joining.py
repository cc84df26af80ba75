"""Joining a table to a list of ids."""

from __future__ import annotations

import warnings
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._utils.checks import listed
from .numbers import typed
from .rows import WORKBOOKS, Rows, columns_of, distinct, sheets, text_rows
from .text import read_text

if TYPE_CHECKING:  # pandas is slow to import, and work on bare arrays never needs it
    import pandas as pd


def _row_names(rows: Rows, on: str) -> Rows:
    """Rows in which `on` heads the row names, if they have any. R and pandas write no name over those."""
    (line, header), body = rows[0], rows[1:]
    if body and all(len(row) == len(header) + 1 for _, row in body):
        header = ["", *header]
    names = [row[0] for _, row in body]
    counting = any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))
    return [(line, [on, *header[1:]]), *body] if not header[0] and (not counting or not on) else []


def _frame(path: Path, on: str) -> pd.DataFrame:
    """The table below the first row that names the column `on`; or else, for ids, the table that has row names."""
    import pandas as pd

    tables = (
        list(sheets(path).values())
        if path.suffix.lower() in WORKBOOKS
        else [text_rows(read_text(path, None))]
    )
    unnamed = [_row_names(rows, on) for rows in tables if rows and on in ("id", "")]
    for rows in tables + unnamed if on else unnamed:
        top = next((t for t, (_, row) in enumerate(rows) if on.lower() in map(str.lower, row)), None)
        if top is None:
            continue
        header, body = rows[top][1], rows[top + 1 :]
        if body and all(len(row) == len(header) + 1 and row[-1] for _, row in body):
            header = ["", *header]
        key = [name.lower() for name in header].index(on.lower())
        try:
            columns = columns_of(body, len(header))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        others = {
            name: typed(c)
            for j, (name, c) in enumerate(zip(distinct(header), columns))
            if j != key and any(c)
        }
        return pd.DataFrame(others | {on: columns[key]})
    raise ValueError(
        f"{path} has no column {on!r}; name the column of ids with on=, or pass on='' for its row names"
    )


def joined(meta: pd.DataFrame, ids: np.ndarray, table: Any, on: str) -> pd.DataFrame:
    """`meta`, which has a row for each of `ids`, with the columns of `table` beside it.

    `table` is a DataFrame or the path of a spreadsheet, and its column `on` holds ids.
    """
    import pandas as pd

    table = _frame(Path(table), on) if isinstance(table, str | PathLike) else pd.DataFrame(table)
    table = table.reset_index() if on not in table and on in table.index.names else table
    if on == "id" and on not in table and pd.api.types.is_string_dtype(table.index):
        table = table.reset_index(names=on)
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
    if repeated := [key for key, n in Counter(table.index).items() if n > 1]:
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
        "repeated ids, whose specimens share one row": [i for i, n in Counter(ids).items() if n > 1],
    }
    if said := [f"{what}: {listed(names)}" for what, names in notes.items() if len(names)]:
        warnings.warn("; ".join(said), stacklevel=3)
    return pd.concat([meta, table.reindex(ids).reset_index(drop=True)], axis=1)
