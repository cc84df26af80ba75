"""From records to `Shapes`: one unit, one number of points, one numbering."""

import warnings
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import options
from ..outline import correspond, resample, signed_area
from ..shapes import Shapes
from ..tabular.text import natural
from .files import records_in
from .records import Record
from .tables import TableOptions


def _read(
    path: Any, masks: bool, encoding: str | None = None, sheet: str | None = None, **table: Any
) -> list[Record]:
    settings = TableOptions(**table)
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


def read_landmarks(path: str | PathLike[str], **settings: Any) -> Shapes:
    """Read landmarks from a file, or from every file of a folder and its subfolders, in natural order.

    It reads TPS, NTS, tables (CSV, TSV, Excel, MorphoJ text), XY text, .pts, StereoMorph and ImageJ points.
    A missing point is NaN. Where a file is ambiguous, the error names the setting that settles it:

    Keyword Args:
        decimal: "." or ",", the sign that marks decimals.
        columns: the coordinate columns of a table, by name or position.
        layout: "xy" if those run x1, y1, x2, …, or "xxyy" if all x come first.
        id_column: the column of ids.
        sheet: the sheet of a workbook.
        encoding: that of the text, if it is none of UTF-8, UTF-16 and Windows-1252.
    """
    records = _read(path, False, **settings)
    _match_labels(records)
    done = [i for i, record in enumerate(records) if not record.blank]
    m = Counter(len(records[i].points) for i in done).most_common(1)[0][0]
    if odd := [records[i] for i in done if len(records[i].points) != m]:
        raise ValueError(
            "; ".join(f"{r.source}: specimen {r.id!r} has {len(r.points)} points" for r in odd[:20])
            + f"{' (and more)' * (len(odd) > 20)}, where the others have {m}. Write NA for a missing landmark or, "
            "if these are outlines, use read_outlines"
        )
    options.require_memory(32 * len(records) * m, f"{path}: these specimens")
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
    centre = np.average((np.roll(centred, -1) + centred) / 2, weights=sides)
    return resample(z, n_points, [np.abs(centred - centre).argmax()])


def read_outlines(path: str | PathLike[str], n_points: int = 128, **settings: Any) -> Shapes:
    """Read closed outlines, from the formats of `read_landmarks` (with its settings) and from mask images.

    They come back with `free_start`, at `n_points` evenly spaced points and in correspondence, each in its own
    position and units.
    """
    n_points = options.count("n_points", n_points, least=3)
    records, failures = _read(path, True, **settings), []
    options.require_memory(128 * len(records) * n_points, f"{path}: these outlines")
    points = np.full((len(records), n_points, 2), np.nan)
    done = [i for i, record in enumerate(records) if not record.blank]
    for i in done:
        try:
            points[i] = _even(records[i], n_points)
        except ValueError as error:
            failures.append(f"{records[i].source}: specimen {records[i].id!r}: {error}")
    if failures:
        raise ValueError("\n".join(failures))
    points[done] = correspond(points[done])
    return _shapes(records, points, path, True)
