"""Writing shapes and results, in files that other programs read."""

import csv
import io
import re
import warnings
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._utils.points import Points
from ..shapes import Shapes
from .records import without_codes
from .spreadsheets import guarded
from .tps import NEGATED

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


def _blocks(shapes: Shapes) -> list[range]:
    """The landmarks, and then each curve. TPS holds only curves that follow one another at the end."""
    m, curves = shapes.shape[1], shapes.curves or []
    numbers = list(chain(*curves))
    if numbers != list(range(m - len(numbers), m)):
        return [range(m)]
    return [range(m - len(numbers)), *(range(curve[0], curve[-1] + 1) for curve in curves)]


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
    landmarks, *curves = _blocks(shapes)
    lines = []
    for i, shape in enumerate(pixels.tolist()):
        rows = ["NA NA" if x != x else f"{x!r} {y!r}" for x, y in shape]
        lines += [f"LM={len(landmarks)}", *rows[: len(landmarks)]]
        lines += [f"CURVES={len(curves)}"] if curves else []
        for curve in curves:
            lines += [f"POINTS={len(curve)}", *rows[curve.start : curve.stop]]
        for key, values in notes.items():
            value = values[i]
            if re.search(r"[\r\n]", value) or (key == "ID" and (not value or value != value.strip())):
                raise ValueError(
                    f"specimen {shapes.ids[i]!r}: TPS cannot hold an {key} that is empty, padded or has a line break"
                )
            lines += [f"{key}={value}"] if value else []
    Path(path).expanduser().write_text("\n".join(lines) + "\n", encoding="utf-8")


def _cell(value: Any) -> Any:
    """A number, a truth value or text; or None for an empty cell."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    is_number = isinstance(value, int) or (isinstance(value, float) and np.isfinite(value))
    return value if is_number else str(value)


def _csv(rows: list[list[Any]]) -> bytes:
    writer = csv.writer(file := io.StringIO())
    writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes another encoding


def _xlsx(rows: list[list[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(rows) > SHEET_ROWS or len(rows[0]) > SHEET_COLUMNS:
        raise ValueError(
            f"a worksheet holds at most {SHEET_ROWS:,} rows of {SHEET_COLUMNS:,} columns; write a .csv"
        )
    book = Workbook()
    for i, row in enumerate(rows, 1):
        for j, value in enumerate(row, 1):
            if isinstance(value, str) and ILLEGAL_CHARACTERS_RE.search(value):
                raise ValueError(f"a worksheet cannot hold the control character in {value!r}; write a .csv")
            cell = book.active.cell(i, j, value)
            if isinstance(value, str):
                cell.data_type = "s"  # never a formula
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
    rows = [names, *table.itertuples(index=False, name=None)]
    path.write_bytes(encode([[_cell(value) for value in row] for row in rows]))
