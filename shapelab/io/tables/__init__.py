"""Tables of coordinates: wide (a row for each specimen) or long (a row for each point)."""

from typing import Any

import numpy as np

from ..._utils.checks import listed
from ...tabular.numbers import NUMBER, parse_numbers
from ...tabular.rows import Rows, columns_of, distinct
from ..missing import coded_as_missing
from ..records import NoCoordinates, Record, Settings
from .columns import by_name, by_series, by_values
from .layout import guess_layout
from .long import long_records
from .names import pairs_in, pixel_axes
from .sections import sections
from .summaries import specimen_rows
from .wide import require_one_specimen_a_row, wide_records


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
    names = distinct(header or [""] * len(table))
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
