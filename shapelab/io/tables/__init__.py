"""Tables of coordinates: wide (a row for each specimen) or long (a row for each point).

`parse_table` comes first, then its steps in their order, and last what only a wide table needs.
"""

import re
from typing import Any

import numpy as np

from ..._utils.checks import listed
from ...kendall import distance
from ..records import NoCoordinates, Record, Settings, coded_as_missing, three_d
from ..spreadsheets import Rows, columns_of, unique_names
from ..text import NUMBER, parse_numbers, typed
from . import columns
from .columns import IDS, SAY_COLUMNS, Columns, Pair
from .long import long_records
from .sections import sections, specimen_rows


def parse_table(rows: Rows, settings: Settings) -> list[Record]:
    """The specimens of a table."""
    if rows and all(len(row) == 1 for _, row in rows) and NUMBER.fullmatch(rows[-1][1][0]):
        return _one_column(rows, settings)
    header, body, captions = sections(rows)
    table = columns_of(body, len(header or body[0][1]))
    names = unique_names(header or [""] * len(table))
    keys, given = _positions(settings.id_column, names), _positions(settings.columns, names)

    # The coordinates are those given; or else pairs of names, a series of names, or what the values suggest.
    pairs = [] if given else columns.by_name(header, table)
    if not pairs and 2 * len(columns.pairs_in(table[0])) == len(table[0]):
        raise ValueError(
            "the rows are named like coordinates; transpose the table, so that x and y head its columns"
        )
    alternating = [j for pair in pairs for j in (pair.x, pair.y)] or given or columns.by_series(header)
    used = alternating or columns.by_values(header, table, keys)
    values = _numbers(body, len(table), used, settings.decimal)

    spare = sorted(set(range(len(table))) - set(used))
    kept = np.flatnonzero(specimen_rows(body, values, [table[j] for j in spare])).tolist()
    ids = ["_".join(filter(None, (table[j][i] for j in keys))) for i in kept] if keys else None
    cells = {j: [table[j][i] for i in kept] for j in spare}
    others = {names[j]: cells[j] for j in spare if any(cells[j]) and [j] != keys}
    if len(used) > 2:
        layout = "xy" if pairs else settings.layout or _guess_layout(values[kept], bool(alternating))
        return _wide_records(_points(values[kept], layout), pairs, ids, others, captions)

    points, lines = _points(values[kept], "xy")[:, 0], [body[i][0] for i in kept]
    records = long_records(points, lines, ids, others, captions, settings.outlines)
    if pairs and not columns.pairs_in(header):  # so they are the row and the column of a pixel
        for record in records:
            record.y_down = True
    return records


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


def _positions(wanted: Any, names: list[str]) -> list[int]:
    """Of one column, several or None, given by name or position."""
    if wanted is None:
        return []
    lower = [name.lower() for name in names]
    positions = []
    for column in [wanted] if np.isscalar(wanted) else wanted:
        if isinstance(column, int | np.integer) and 0 <= column < len(names):
            positions.append(int(column))
        elif str(column).lower() in lower:
            positions.append(lower.index(str(column).lower()))
        else:
            raise ValueError(f"there is no column {column!r}, only {listed(names)}")
    return positions


def _numbers(body: Rows, width: int, positions: list[int], decimal: str | None) -> np.ndarray:
    """The numbers in some columns, as (rows, columns). A row may stop early, but not before the last of them."""
    if len(positions) % 2:
        raise ValueError(f"{len(positions)} coordinate columns do not pair up")
    for line, row in body:
        if len(row) < width and len(row) <= max(positions):
            raise ValueError(
                f"line {line}: {len(row)} cells where {width} are expected; write NA for a missing point"
            )
    cells = [row[j] for _, row in body for j in positions]
    return parse_numbers(cells, lambda i: body[i // len(positions)][0], decimal).reshape(len(body), -1)


def _points(values: np.ndarray, layout: str) -> np.ndarray:
    """Rows of coordinates as (n, m, 2), with NaN for each missing point."""
    n = len(values)
    points = values.reshape(n, -1, 2) if layout == "xy" else values.reshape(n, 2, -1).mT.copy()
    points[np.isnan(points).any(axis=2)] = np.nan
    points[coded_as_missing(points)] = np.nan
    return points


def _wide_records(
    points: np.ndarray, pairs: list[Pair], ids: list[str] | None, others: Columns, captions: dict[int, str]
) -> list[Record]:
    """A record for each row. The other columns go into `meta`, but for one that holds the ids."""
    if pairs and pairs[0].stem:  # and so not a table of our own
        _require_one_specimen_a_row(points, captions)
    points_have_names = len({pair.family for pair in pairs}) > 1
    labels = [pair.stem for pair in pairs if points_have_names]

    key = None if ids else _id_column(others)
    ids = others[key] if key else ids or [""] * len(points)
    meta = {name: typed(cells) for name, cells in others.items() if name != key}
    rows = [{name: cells[i] for name, cells in meta.items()} for i in range(len(points))]
    return [Record(name or None, shape, row, labels=labels) for name, shape, row in zip(ids, points, rows)]


def _id_column(others: Columns) -> str | None:
    """The one that is named like ids, or else the first in which no two rows agree, unless it holds measurements."""
    candidates = columns.named(IDS, others)
    for j, (name, cells) in enumerate(others.items()):
        measured = (j > 0 and columns.is_numeric(cells)) or re.search(r"\d[.,]\d+$", cells[0])
        if len(set(cells)) == len(cells) and not measured:
            candidates.append(name)
    return next(iter(candidates), None)


ROWS = 500  # enough to tell the layout
CENTRED = 1e-3  # of the greatest coordinate: what rounding leaves of a centred specimen's mean
LEAST_3D = 21  # columns; fewer points than 7 fit one another in three dimensions by chance
# A reading is chosen if it leaves under this share of the misfit of every other. The usual one needs less of a lead.
CLEARLY = {"xy": 0.9, "xxyy": 0.4, "xyz": 0.4}


def _misfit(points: np.ndarray) -> float:
    """The squares left by fitting the specimens (n, m, d) to one another, in the table's units."""
    centred = points - points.mean(axis=1, keepdims=True)
    fits = np.linalg.svd(centred.mT @ centred[0], compute_uv=False).sum(axis=1)
    return float((centred**2).sum() - fits @ fits / max((centred[0] ** 2).sum(), 1e-300))


def _guess_layout(values: np.ndarray, alternating: bool) -> str:
    """Whether unnamed coordinates run "xy" (x₁, y₁, x₂, …) or "xxyy". `alternating` rules the second out.

    Read rightly, specimens differ mostly in pose, or are already centred.
    """
    rows = values[np.isfinite(values).all(axis=1)][:ROWS]
    rows = rows / max(np.abs(rows).max(initial=0), 1e-300)
    n, p = rows.shape
    readings = {"xy": rows.reshape(n, p // 2, 2)}
    if not alternating:
        readings["xxyy"] = rows.reshape(n, 2, p // 2).mT
    if p % 3 == 0 and p >= LEAST_3D:
        readings["xyz"] = rows.reshape(n, p // 3, 3)
    winners = [name for name, points in readings.items() if n and np.abs(points.mean(axis=1)).max() < CENTRED]
    if len(winners) != 1 and n > 1:
        misfit = {name: _misfit(points) + 1e-12 for name, points in readings.items()}
        best, *rivals = sorted(misfit, key=misfit.__getitem__)
        winners = [best] if all(misfit[best] < CLEARLY[best] * misfit[rival] for rival in rivals) else []
    if winners == ["xyz"]:
        raise three_d("the columns fit together as x, y and z (if they are 2-D after all, pass layout='xy')")
    if len(winners) != 1 and not alternating:
        raise ValueError(
            "nothing says whether the columns run x1, y1, x2, … or x1, x2, …, y1, …; pass layout='xy' or layout='xxyy'"
        )
    return winners[0] if len(winners) == 1 else "xy"


UNLIKE = 0.5  # the Procrustes distance between sets of points at random, at least
ALIKE = 0.2  # that between shapes of one kind, at most
SAMPLED = 50  # specimens, and points: enough for a median


def _usual_distance(points: np.ndarray) -> float:
    """Between one shape and the next, or NaN if that cannot be told."""
    try:
        return float(np.median(distance(points[1:], points[:-1])))
    except ValueError:
        return np.nan


def _require_one_specimen_a_row(points: np.ndarray, captions: dict[int, str]) -> None:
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
