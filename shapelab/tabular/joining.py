"""Joining a table to a list of ids."""

from __future__ import annotations

import warnings
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..options import listed
from .numbers import typed
from .rows import WORKBOOKS, distinct, sheets, text_rows
from .text import read_text

if TYPE_CHECKING:  # pandas is slow to import, and work on bare arrays never needs it
    import pandas as pd


def _frame(path: Path, on: str) -> pd.DataFrame:
    """The table below the first row that names the column `on`."""
    import pandas as pd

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


def joined(meta: pd.DataFrame, ids: np.ndarray, table: Any, on: str) -> pd.DataFrame:
    """`meta`, which has a row for each of `ids`, with the columns of `table` beside it.

    `table` is a DataFrame or the path of a spreadsheet, and its column `on` holds ids.
    """
    import pandas as pd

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
