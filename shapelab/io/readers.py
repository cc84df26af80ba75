"""The two readers: from the records of a file or a folder to `Shapes`, in one unit and with one direction of y."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._utils import checks
from .._utils.checks import listed
from .._utils.points import as_points, as_sample, is_complete
from ..kendall.alignment import CLEARLY_NEARER, both_distances, majority_mean
from ..outline import correspond
from ..outline.resampling import from_furthest
from ..shapes import Shapes
from .files import records_in
from .landmarks import landmarks_of
from .outlines import outlines_of
from .records import Record, Settings, naming, numbered


def apply_scales(records: list[Record]) -> None:
    """Scale all the records or, unless each has a positive scale, none."""
    unscaled = [record.id for record in records if not (record.scale or 0) > 0]
    if not unscaled:
        with np.errstate(over="ignore"):  # Shapes refuses the infinity, and names the specimen
            for record in records:
                record.multiply(record.scale)
                record.meta["applied_scale"] = record.scale
    elif any(record.scale is not None for record in records):
        message = f"all specimens stay in pixels, because these have no positive SCALE: {listed(unscaled)}"
        warnings.warn(message, stacklevel=4)
        for record in records:
            record.meta["scale"] = record.scale


def one_direction(records: list[Record], y_down: bool | None) -> bool:
    """Whether y points down, once any mixture has been turned y up. `y_down` speaks for files that do not say."""
    for record in records:
        record.y_down = y_down if record.y_down is None else record.y_down
    stated = {record.y_down for record in records} - {None}
    if len(stated) > 1:
        for record in records:
            record.multiply([1, -1] if record.y_down else 1)
    return stated == {True}


def require_same_side(records: list[Record], points: np.ndarray, free_start: bool) -> None:
    """Refuse files that do not say which way y points, if most are mirror images of those that do."""
    whole, silent = is_complete(points), np.array([record.y_down is None for record in records])
    if not (whole & silent).any() or not (whole & ~silent).any():
        return
    mean = majority_mean(as_sample(points[whole & ~silent]), free_start)
    plain, mirror = both_distances(as_sample(points[whole & silent]), mean, free_start)
    if np.mean(mirror < CLEARLY_NEARER * plain) > 0.5:
        names = listed(dict.fromkeys(record.meta["file"] for record in records if record.y_down is None), 5)
        raise ValueError(
            f"the shapes in {names} are mirror images of the others, and tables do not say which way y points; "
            "say it for them with y_down=True or y_down=False"
        )


def _read(path: Any, settings: Settings) -> tuple[list[Record], bool]:
    """The records in one frame, and whether its y points down."""
    records = records_in(Path(path).expanduser(), settings)
    done = [record for record in records if not record.blank]
    if not done:
        raise ValueError(f"{path}: no specimen has any coordinates")
    if len(done) < len(records):
        names = listed(record.id for record in records if record.blank)
        warnings.warn(f"not digitised, and kept with every point missing: {names}", stacklevel=3)
    apply_scales(done)
    return records, one_direction(done, settings.y_down)


def _shapes(path: Any, records: list[Record], found: np.ndarray, **flags: Any) -> Shapes:
    """`found` are the points of the records that are not blank."""
    checks.require_memory(len(records) * found[0].nbytes, f"{path}: these specimens")
    points = np.full((len(records), *found.shape[1:]), np.nan)
    points[[not record.blank for record in records]] = found
    meta = pd.DataFrame([record.meta for record in records], index=range(len(records)))
    with naming(path):
        shapes = Shapes(points, [record.id for record in records], meta, **flags)
        require_same_side(records, points, shapes.free_start)
    return shapes


def read_landmarks(
    path: str | PathLike[str],
    *,
    decimal: str | None = None,
    columns: Sequence[str | int] | None = None,
    layout: str | None = None,
    id_column: str | int | Sequence[str | int] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    y_down: bool | None = None,
    curve_points: int | None = None,
) -> Shapes:
    """Read landmarks from a file, or from every file of a folder and its subfolders, in natural order.

    It reads TPS, NTS, tables (CSV, TSV, Excel, MorphoJ text), XY text, .pts, StereoMorph, ImageJ, and the files
    of LabelMe, COCO, VIA, GeoJSON, CVAT and dlib. The keywords are needed only where a file is ambiguous, and then
    the error names the one that settles it.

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
    id_column : str, int or list of them, optional
        The column of ids, or the columns that make an id together.
    sheet : str, optional
        The sheet of a workbook.
    encoding : str, optional
        That of the text, if it is none of UTF-8, UTF-16 and Windows-1252.
    y_down : bool, optional
        Whether y points down in tables and XY text, which do not say.
    curve_points : int, optional
        The number of evenly spaced points to put on each curve. 0 leaves the curves out. By default they are as
        stored, but StereoMorph's get 20 if their counts differ.

    Returns
    -------
    Shapes
        (n, m, 2), where a missing point is NaN. The points of any `curves` follow the landmarks. A table's other
        columns are in `meta`.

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
    if curve_points not in (None, 0):
        checks.count("curve_points", curve_points, least=2)
    settings = Settings(False, decimal, columns, layout, id_column, sheet, encoding, y_down)
    records, y_down = _read(path, settings)
    points, curves = landmarks_of([record for record in records if not record.blank], curve_points)
    return _shapes(path, records, points, y_down=y_down, curves=curves)


def read_outlines(
    path: str | PathLike[str],
    n_points: int = 128,
    *,
    decimal: str | None = None,
    columns: Sequence[str | int] | None = None,
    layout: str | None = None,
    id_column: str | int | Sequence[str | int] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    y_down: bool | None = None,
    objects: str | None = None,
    closed: bool = False,
) -> Shapes:
    """Read closed outlines, from the formats of `read_landmarks` and from mask images.

    Parameters
    ----------
    path : str or path-like
        A file, or a folder, which is read with its subfolders.
    n_points : int, default 128
        The number of evenly spaced points on each outline.
    decimal, columns, layout, id_column, sheet, encoding, y_down : optional
        As for `read_landmarks`.
    objects : {None, "largest", "all"}
        Which objects to take from a mask, or from a region in several parts. None refuses one that holds more than
        one, specks aside.
    closed : bool
        True joins the points in the order in which they come, even where they look like an open curve or a scribble.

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
    n_points, closed = checks.count("n_points", n_points, least=3), checks.flag("closed", closed)
    settings = Settings(True, decimal, columns, layout, id_column, sheet, encoding, y_down, objects)
    records, y_down = _read(path, settings)
    checks.require_memory(16 * len(records) * n_points, f"{path}: these outlines")
    specimens, points, failures = [], [], []
    for record in records:
        try:
            outlines = [] if record.blank else outlines_of(record, objects, closed)
            points += [from_furthest(as_points(z), n_points) for z in outlines]
        except ValueError as error:
            failures.append(f"{record}: {error}")
            continue
        specimens += [replace(record, id=name) for name in numbered(record.id, len(outlines))] or [record]
    if failures:
        raise ValueError("\n".join(failures))
    return _shapes(path, specimens, correspond(points), y_down=y_down, free_start=True)
