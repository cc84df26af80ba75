"""Writing shapes and results, in files that other programs read."""

import csv
import io
import math
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._utils.points import Points
from .._utils.threads import with_progress
from ..shapes import Shapes
from .records import without_codes
from .spreadsheets import guarded
from .text_formats import NEGATED

PIXEL_DECIMALS = 5  # as tpsDig writes
SHEET_ROWS, SHEET_COLUMNS = 2**20, 2**14  # Excel's limits


def _scales(shapes: Shapes, column: str) -> np.ndarray:
    """The positive numbers in a column of `meta`, and NaN for all else."""
    values = pd.to_numeric(shapes.meta.get(column, pd.Series([np.nan] * len(shapes))), errors="coerce")
    scales = values.to_numpy(float, na_value=np.nan)
    return np.where((scales > 0) & np.isfinite(scales), scales, np.nan)


def _pixels_and_scales(shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """The points as TPS has them, and the SCALE that goes with each specimen."""
    applied, waiting = _scales(shapes, "applied_scale"), _scales(shapes, "scale")
    if np.isnan(applied).any():
        if not np.isnan(waiting).any():
            warnings.warn(
                "each specimen has a `scale` in meta, which readers will multiply it by", stacklevel=3
            )
        return shapes.points, waiting
    scales = applied[:, None, None]
    pixels = shapes.points / scales
    as_digitised = pixels.round(PIXEL_DECIMALS)
    return np.where(as_digitised * scales == shapes.points, as_digitised, pixels), applied


def _blocks(shapes: Shapes) -> str:
    """The landmarks and then each curve, with %r for each number. TPS holds only curves that follow on at the end."""
    m, curves, row = shapes.shape[1], shapes.curves or [], "%r %r\n"
    first = m - sum(map(len, curves))
    if not curves or list(chain(*curves)) != list(range(first, m)):
        return f"LM={m}\n{row * m}"
    blocks = "".join(f"POINTS={len(curve)}\n{row * len(curve)}" for curve in curves)
    return f"LM={first}\n{row * first}CURVES={len(curves)}\n{blocks}"


def write_tps(shapes: Points, path: str | PathLike[str]) -> None:
    """Write a TPS file that `read_landmarks` reads back: points in full precision, and missing ones as NA.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        The ids and scales are written, the `image` and `comment` columns of `meta`, and curves that come after the
        landmarks. TPS has no place for other columns: see `write_table`. Its y points up, so that of `y_down`
        shapes is negated, and a comment says so.
    path : str or path-like
        The file, which is replaced if it exists.

    Notes
    -----
    Chapter 8 saves a study's results.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "triangle.tps")
    ...     write_tps([(0, 0), (4, 0), (0, 3)], path)
    ...     path.read_text().splitlines()
    ['LM=3', '0.0 0.0', '4.0 0.0', '0.0 3.0', 'ID=0']
    """
    shapes = shapes if isinstance(shapes, Shapes) else Shapes(shapes)
    pixels, scales = _pixels_and_scales(shapes)
    pixels = without_codes(pixels * [1, -1 if shapes.y_down else 1], tps=True)
    text = shapes.meta.reindex(columns=["image", "comment"]).astype(object).fillna("").map(str)
    notes = {
        "ID": list(shapes.ids),
        "IMAGE": list(text["image"]),
        "SCALE": ["" if np.isnan(scale) else repr(scale) for scale in scales.tolist()],
        "COMMENT": list((text["comment"] + f" {NEGATED}").str.strip() if shapes.y_down else text["comment"]),
    }
    blocks, lines = _blocks(shapes), []
    for i, shape in enumerate(with_progress(pixels, "Writing")):
        lines.append((blocks % tuple(shape.ravel().tolist())).replace("nan", "NA"))
        for key, values in notes.items():
            value = values[i]
            if re.search(r"[\r\n]", value) or (key == "ID" and (not value or value != value.strip())):
                raise ValueError(
                    f"specimen {shapes.ids[i]!r}: TPS cannot hold an {key} that is empty, padded or has a line break"
                )
            lines += [f"{key}={value}\n"] if value else []
    Path(path).expanduser().write_text("".join(lines), encoding="utf-8")


def _cell(value: Any, as_text: Callable[[str], Any]) -> Any:
    """A number, a truth value, or what `as_text` makes of anything else; or None for an empty cell."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None if pd.api.types.is_scalar(value) and pd.isna(value) else as_text(str(value))


def _cells(rows: list[Any], as_text: Callable[[str], Any]) -> Iterator[list[Any]]:
    """Each row, as `_cell`s. Nearly all are finite floats, which are spared the call."""
    for row in with_progress(rows, "Writing"):
        yield [v if type(v) is float and math.isfinite(v) else _cell(v, as_text) for v in row]


def _csv(rows: list[Any]) -> bytes:
    csv.writer(file := io.StringIO()).writerows(_cells(rows, guarded))
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes another encoding


def _xlsx(rows: list[Any]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def as_text(text: str) -> Any:
        if ILLEGAL_CHARACTERS_RE.search(text):
            raise ValueError(f"a worksheet cannot hold the control character in {text!r}; write a .csv")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # never a formula
        return cell

    if len(rows) > SHEET_ROWS or len(rows[0]) > SHEET_COLUMNS:
        raise ValueError(
            f"a worksheet holds at most {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns; write a .csv"
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    # A streamed sheet does not declare its size otherwise, and readers then go through it twice.
    sheet.calculate_dimension = lambda: f"A1:{get_column_letter(len(rows[0]) or 1)}{len(rows)}"
    try:
        for row in _cells(rows, as_text):
            sheet.append(row)
    finally:  # saving is what removes the sheet's temporary file
        book.save(file := io.BytesIO())
    return file.getvalue()


def write_table(table: Any, path: str | PathLike[str]) -> None:
    """Write shapes or a table of results as a spreadsheet. Text stays text, even an id such as =1+1.

    Parameters
    ----------
    table : Shapes, array of shape (n, m, 2), DataFrame or Series
        Shapes are written as `Shapes.to_frame` gives them, and `read_landmarks` reads them back. The index of a
        DataFrame is written too, unless it is 0, 1, 2, ….
    path : str or path-like
        A .csv or .xlsx file, which is replaced if it exists.

    Notes
    -----
    Chapter 8 saves a study's results.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "triangle.csv")
    ...     write_table(Shapes([(0, 0), (4, 0), (0, 3)], ["a"]), path)
    ...     path.read_text("utf-8-sig").splitlines()
    ['id,x1,y1,x2,y2,x3,y3', 'a,0.0,0.0,4.0,0.0,0.0,3.0']
    """
    path = Path(path).expanduser()
    encode = {".csv": _csv, ".xlsx": _xlsx}.get(path.suffix.lower())
    if encode is None:
        raise ValueError(f"the name of a table must end in .csv or .xlsx; got {path.name!r}")
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if not isinstance(table, pd.DataFrame):
        shapes = Shapes(table)
        table = shapes.replace(points=without_codes(shapes.points)).to_frame()
    elif any(table.index.names) or not table.index.equals(pd.RangeIndex(len(table))):
        table = table.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else name for name in table.columns]
    path.write_bytes(encode([names, *table.itertuples(index=False, name=None)]))
