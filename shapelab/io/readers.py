"""From records to `Shapes`: one unit, one number of points, one numbering."""

import warnings
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import options
from ..outline import correspond, signed_area
from ..outline.resampling import from_furthest
from ..shapes import Shapes
from ..tabular.text import natural
from .files import records_in
from .records import Record
from .tables import TableOptions


def _read(
    path: Any, masks: bool, encoding: str | None, sheet: str | None, settings: TableOptions
) -> list[Record]:
    options.choice("decimal", settings.decimal, (None, ".", ","))
    options.choice("layout", settings.layout, (None, "xy", "xxyy"))
    records = records_in(Path(path).expanduser(), masks, encoding, sheet, settings)
    blank = [record.blank for record in records]
    if all(blank):
        raise ValueError(f"{path}: no specimen has any coordinates")
    if any(blank):
        names = options.listed(r.id for r, b in zip(records, blank) if b)
        warnings.warn(f"not digitised, and kept with every point missing: {names}", stacklevel=3)
    done = [record for record, b in zip(records, blank) if not b]
    unscaled = [record.id for record in done if not (record.scale or 0) > 0]
    if not unscaled:
        with np.errstate(over="ignore"):  # Shapes refuses the infinity, and names the specimen
            for record in done:
                record.points = record.points * record.scale
    elif any(record.scale is not None for record in done):
        message = (
            f"all specimens stay in pixels, because these have no positive SCALE: {options.listed(unscaled)}"
        )
        warnings.warn(message, stacklevel=3)
        for record in done:
            record.meta["scale"] = record.scale
    return records


def _shapes(records: list[Record], points: np.ndarray, path: Any, free_start: bool) -> Shapes:
    meta = pd.DataFrame([record.meta for record in records], index=range(len(records)))
    try:
        return Shapes(
            points,
            [r.id for r in records],
            meta,
            free_start=free_start,
            y_down=all(r.y_down for r in records),
        )
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _match_labels(records: list[Record]) -> None:
    """Put named points in one order. A name that a specimen lacks is a missing point."""
    if not all(len(set(r.labels)) == len(r.points) for r in records) or not any(r.labels for r in records):
        return
    names = list(
        dict.fromkeys(name for r in sorted(records, key=lambda r: -len(r.labels)) for name in r.labels)
    )
    numbered = all(name.isdecimal() for name in names)
    if len(names) > 1.5 * max(len(r.labels) for r in records):  # they name rows, not landmarks
        return
    place = {name: j for j, name in enumerate(sorted(names, key=natural) if numbered else names)}
    for record in records:
        at = [place[name] for name in record.labels]
        # A numbered list that only stops early may have skipped any of its points, so it is left short.
        points = np.full(
            (len(at) if numbered and max(at, default=0) == len(at) - 1 else len(names), 2), np.nan
        )
        points[at] = record.points
        record.points = points


def read_landmarks(
    path: str | PathLike[str],
    *,
    decimal: str | None = None,
    columns: Sequence[str | int] | None = None,
    layout: str | None = None,
    id_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Shapes:
    """Read landmarks from a file, or from every file of a folder and its subfolders, in natural order.

    It reads TPS, NTS, tables (CSV, TSV, Excel, MorphoJ text), XY text, .pts, StereoMorph and ImageJ points.
    The keywords are needed only where a file is ambiguous, and then the error names the one that settles it.

    Parameters
    ----------
    path : str or path-like
        The file or folder.
    decimal : {".", ","}, optional
        The sign that marks decimals.
    columns : list of str or int, optional
        The coordinate columns of a table, by name or position.
    layout : {"xy", "xxyy"}, optional
        Whether those columns run x1, y1, x2, …, or all x come first.
    id_column : str or int, optional
        The column of ids.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        That of the text, if it is none of UTF-8, UTF-16 and Windows-1252.

    Returns
    -------
    Shapes
        (n, m, 2), where a missing point is NaN. A table's other columns are in `meta`.

    Notes
    -----
    Chapter 8 reads a study's files. The rules for each format are in docs/formats.md.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "leaves.csv")
    ...     _ = path.write_text("id,site,x1,y1,x2,y2,x3,y3\\na,hill,0,0,4,0,0,3\\nb,bog,0,0,5,0,1,3")
    ...     read_landmarks(path)
    Shapes(2 configurations of 3 points; meta: site)
    """
    settings = TableOptions(decimal=decimal, columns=columns, layout=layout, id_column=id_column)
    records = _read(path, False, encoding, sheet, settings)
    _match_labels(records)
    done = [i for i, record in enumerate(records) if not record.blank]
    m = Counter(len(records[i].points) for i in done).most_common(1)[0][0]
    if odd := [records[i] for i in done if len(records[i].points) != m]:
        raise ValueError(
            "; ".join(f"{r.source}: specimen {r.id!r} has {len(r.points)} points" for r in odd[:20])
            + f"{' (and more)' * (len(odd) > 20)}, where the others have {m}. Write NA for a missing landmark or, "
            "if these are outlines, use read_outlines"
        )
    options.require_memory(16 * len(records) * m, f"{path}: these specimens")
    points = np.full((len(records), m, 2), np.nan)
    points[done] = [records[i].points for i in done]
    return _shapes(records, points, path, False)


def _even(record: Record, n_points: int) -> np.ndarray:
    """A record's outline, evenly spaced from its most distant vertex, whatever its start and direction."""
    points = record.points[-sum(record.curves) :]
    if len(record.labels) == len(points) and all(name.isdecimal() for name in record.labels):
        points = points[sorted(range(len(points)), key=lambda j: natural(record.labels[j]))]
    if not np.isfinite(points).all():
        raise ValueError("it has missing points; use read_landmarks and impute, then resample")
    z = points @ [1, 1j]
    centred = (z - z[0]) / max(np.abs(z - z[0]).max(), 1e-300)
    if len(z) < 3 or not abs(signed_area(centred)) > 1e-12:
        raise ValueError("its points enclose no area, so they are not a closed outline")
    sides = np.abs(np.roll(centred, -1) - centred)
    if len(record.curves) > 1 and sides[np.cumsum(record.curves) - 1].max() > 3 * np.quantile(sides, 0.9):
        raise ValueError(f"its {len(record.curves)} curves do not join into one outline; use read_landmarks")
    return from_furthest(points, n_points)


def read_outlines(
    path: str | PathLike[str],
    n_points: int = 128,
    *,
    decimal: str | None = None,
    columns: Sequence[str | int] | None = None,
    layout: str | None = None,
    id_column: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Shapes:
    """Read closed outlines, from the formats of `read_landmarks` and from mask images.

    Parameters
    ----------
    path : str or path-like
        A file, or a folder, which is read with its subfolders.
    n_points : int, default 128
        The number of evenly spaced points on each outline.
    decimal, columns, layout, id_column, sheet, encoding : optional
        As for `read_landmarks`.

    Returns
    -------
    Shapes
        (n, n_points, 2), with `free_start` and in correspondence, each in its own position and units.

    Notes
    -----
    Chapter 8 reads a study's files. The rules for each format are in docs/formats.md.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "box.txt").write_text("0 0\\n4 0\\n4 3\\n0 3")
    ...     outlines = read_outlines(folder, n_points=14)
    >>> outlines.ids[0], outlines.shape
    ('box', (1, 14, 2))
    """
    n_points = options.count("n_points", n_points, least=3)
    settings = TableOptions(decimal=decimal, columns=columns, layout=layout, id_column=id_column)
    records = _read(path, True, encoding, sheet, settings)
    options.require_memory(16 * len(records) * n_points, f"{path}: these outlines")
    points = np.full((len(records), n_points, 2), np.nan)
    done = [i for i, record in enumerate(records) if not record.blank]
    failures = []
    for i in done:
        try:
            points[i] = _even(records[i], n_points)
        except ValueError as error:
            failures.append(f"{records[i].source}: specimen {records[i].id!r}: {error}")
    if failures:
        raise ValueError("\n".join(failures))
    points[done] = correspond(points[done])
    return _shapes(records, points, path, True)
