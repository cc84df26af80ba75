"""Tables of coordinates: wide (a row for each specimen) or long (a row for each point)."""

import re
from typing import Any

import numpy as np

from ..._utils.checks import listed
from ...kendall import distance
from ..records import NoCoordinates, Record, Settings, coded_as_missing, three_d
from ..spreadsheets import Rows, columns_of, unique_names
from ..text import NUMBER, parse_numbers, typed
from .columns import IDS, SAY_COLUMNS, by_name, by_series, by_values, is_numeric, named, pairs_in, pixel_axes
from .long import long_records
from .sections import sections, specimen_rows


def _positions(columns: Any, names: list[str]) -> list[int]:
    """Of one column or several, given by name or position."""
    by_lower = {name.lower(): j for j, name in reversed(list(enumerate(names)))}
    positions = []
    for column in [columns] if np.isscalar(columns) else columns:
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            positions.append(int(column))
        elif str(column).lower() in by_lower:
            positions.append(by_lower[str(column).lower()])
        else:
            raise ValueError(f"there is no column {column!r}, only {listed(names)}")
    return positions


def _one_column(rows: Rows, settings: Settings) -> list[Record]:
    """A specimen whose coordinates stand one below another."""
    if settings.layout is None:
        raise NoCoordinates(
            "there is one column of numbers; if they are x and y, pass layout='xy' or layout='xxyy'"
        )
    values = parse_numbers([row[0] for _, row in rows], lambda i: rows[i][0], settings.decimal)
    if len(values) % 2:
        raise ValueError(f"line {rows[-1][0]}: {len(values)} numbers in one column do not pair up")
    return [Record(None, _points(values[None], settings.layout)[0])]


def _points(values: np.ndarray, layout: str) -> np.ndarray:
    """Rows of coordinates as (n, m, 2), with NaN for each missing point."""
    points = (
        values.reshape(len(values), -1, 2) if layout == "xy" else values.reshape(len(values), 2, -1).mT.copy()
    )
    points[np.isnan(points).any(axis=2)] = np.nan
    points[coded_as_missing(points)] = np.nan
    return points


def _require_upright(table: list[list[str]]) -> None:
    if 2 * len(pairs_in(table[0])) == len(table[0]):
        raise ValueError(
            "the rows are named like coordinates; transpose the table, so that x and y head its columns"
        )


def parse_table(rows: Rows, settings: Settings) -> list[Record]:
    """The specimens of a table."""
    if rows and all(len(row) == 1 for _, row in rows) and NUMBER.fullmatch(rows[-1][1][0]):
        return _one_column(rows, settings)
    header, body, captions = sections(rows)
    table = columns_of(body, len(header or body[0][1]))
    names = unique_names(header or [""] * len(table))
    keys = [] if settings.id_column is None else _positions(settings.id_column, names)

    pairs = by_name(header, table) if header and settings.columns is None else []
    paired = [j for pair in pairs for j in (pair.x, pair.y)]
    if not paired:
        _require_upright(table)
    alternating = by_series(header or []) if settings.columns is None else _positions(settings.columns, names)
    found = paired or alternating or by_values(header, table, keys)
    if len(found) % 2:
        raise ValueError(f"{len(found)} coordinate columns do not pair up")
    for line, row in body:
        if len(row) < len(table) and len(row) <= max(found):
            raise ValueError(
                f"line {line}: {len(row)} cells where {len(table)} are expected; write NA for a missing point"
            )
    cells = [row[j] for _, row in body for j in found]
    values = parse_numbers(cells, lambda i: body[i // len(found)][0], settings.decimal).reshape(len(body), -1)

    spare = sorted(set(range(len(table))) - set(found))
    kept = np.flatnonzero(specimen_rows(body, values, [table[j] for j in spare]))
    columns = {j: [table[j][i] for i in kept] for j in spare}
    ids = ["_".join(filter(None, (table[j][i] for j in keys))) for i in kept] if keys else None
    others = {names[j]: cells for j, cells in columns.items() if any(cells) and [j] != keys}
    if len(found) > 2:
        layout = "xy" if paired else settings.layout or guess_layout(values[kept], bool(alternating))
        points = _points(values[kept], layout)
        if pairs and pairs[0].stem:  # and so not a table of our own
            require_one_specimen_a_row(points, captions)
        named = len({pair.family for pair in pairs}) > 1
        return wide_records(points, others, ids, [pair.stem for pair in pairs if named])
    records = long_records(
        _points(values[kept], "xy")[:, 0],
        others,
        ids,
        [body[i][0] for i in kept],
        captions,
        settings.outlines,
    )
    if paired and header and not pairs_in(header) and pixel_axes(header):
        for record in records:
            record.y_down = True
    return records


ROWS = 500  # enough to tell
CENTRED = 1e-3  # of the greatest coordinate: what rounding leaves of a centred specimen's mean
LEAST_3D = 21  # columns; fewer points than 7 fit one another in three dimensions by chance
# A reading is chosen if it leaves under this share of the misfit of every other. The usual one needs less of a lead.
CLEARLY = {"xy": 0.9, "xxyy": 0.4, "xyz": 0.4}


def _misfit(points: np.ndarray) -> float:
    """The squares left by fitting the specimens (n, m, d) to one another, in the table's units."""
    centred = points - points.mean(axis=1, keepdims=True)
    fits = np.linalg.svd(centred.mT @ centred[0], compute_uv=False).sum(axis=1)
    return float((centred**2).sum() - fits @ fits / max((centred[0] ** 2).sum(), 1e-300))


def guess_layout(values: np.ndarray, alternating: bool) -> str:
    """Whether unnamed coordinates run "xy" (x₁, y₁, x₂, …) or "xxyy". `alternating` rules the second out.

    Read rightly, specimens differ mostly in pose, or are already centred.
    """
    rows = values[np.isfinite(values).all(axis=1)][:ROWS]
    rows = rows / max(np.abs(rows).max(initial=0), 1e-300)
    n, p = rows.shape
    readings = {"xy": rows.reshape(n, p // 2, 2)} | (
        {} if alternating else {"xxyy": rows.reshape(n, 2, p // 2).mT}
    )
    readings |= {"xyz": rows.reshape(n, p // 3, 3)} if p % 3 == 0 and p >= LEAST_3D else {}
    winners = [name for name, points in readings.items() if n and np.abs(points.mean(axis=1)).max() < CENTRED]
    if len(winners) != 1 and n > 1:
        misfit = {name: _misfit(points) + 1e-12 for name, points in readings.items()}
        others = {
            name: min([v for key, v in misfit.items() if key != name], default=np.inf) for name in misfit
        }
        winners = [name for name in misfit if misfit[name] < CLEARLY[name] * others[name]]
    if winners == ["xyz"]:
        raise three_d("the columns fit together as x, y and z (if they are 2-D after all, pass layout='xy')")
    if len(winners) != 1 and not alternating:
        raise ValueError(
            "nothing says whether the columns run x1, y1, x2, … or x1, x2, …, y1, …; pass layout='xy' or layout='xxyy'"
        )
    return winners[0] if len(winners) == 1 else "xy"


# Procrustes distances: of points at random, at least; and of one kind of shape, at most.
UNLIKE, ALIKE = (0.5, 0.2)
SAMPLED = 50  # specimens, and points


def _id_column(names: list[str], columns: list[list[str]]) -> int | None:
    """The one that is named like ids, or else the first in which no two rows agree, unless it holds measurements."""
    unique = [
        j
        for j, cells in enumerate(columns)
        if len(set(cells)) == len(cells)
        and (j == 0 or not is_numeric(cells))
        and not re.search(r"\d[.,]\d+$", cells[0])
    ]
    return next(iter(named(IDS, names, range(len(names))) + unique), None)


def _usual_distance(points: np.ndarray) -> float:
    """Between one shape and the next, or NaN if that cannot be told."""
    try:
        return float(np.median(distance(points[1:], points[:-1])))
    except ValueError:
        return np.nan


def require_one_specimen_a_row(points: np.ndarray, captions: dict[int, str]) -> None:
    """Refuse a table (n, m, 2) in which specimens stand side by side."""
    some = points[:SAMPLED, :SAMPLED]
    if _usual_distance(some) > UNLIKE and _usual_distance(some.swapaxes(0, 1)) < ALIKE:
        raise ValueError(
            "the rows have no shape in common, and the pairs of columns have: they look like specimens side by side. "
            f"Put them one below another or, to read the rows as they are, {SAY_COLUMNS}"
        )
    for words in map(str.split, captions.values()):  # DeepLabCut's header
        if words[:1] == ["individuals"] and len(set(words[1:])) > 1:
            raise ValueError(f"each row holds several individuals; for one of them, {SAY_COLUMNS}")


def wide_records(
    points: np.ndarray, others: dict[str, list[str]], ids: list[str] | None, labels: list[str]
) -> list[Record]:
    """For points (n, m, 2). The `others` of the columns go into `meta`, but for one that holds the ids."""
    others = dict(others)
    if ids is None and (key := _id_column(list(others), list(others.values()))) is not None:
        ids = others.pop(list(others)[key])
    meta = {name: typed(cells) for name, cells in others.items()}
    return [
        Record(
            ids[i] or None if ids else None,
            shape,
            {name: cells[i] for name, cells in meta.items()},
            labels=labels,
        )
        for i, shape in enumerate(points)
    ]
