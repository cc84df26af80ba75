"""Tables of coordinates: wide (a row for each specimen) or long (a row for each point)."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ..options import listed
from ..tabular.numbers import BLANKS, NUMBER, parse_numbers, typed
from ..tabular.rows import Rows, distinct
from .records import NoCoordinates, Record, three_d
from .table_columns import by_name, by_series, by_values, guess_layout, in_runs, is_counter, is_numeric

ID_NAMES = [
    r"id",
    r"(specimen|individual|indiv|ind|sample|shape|outline|object|spec)(id|name|no)?",
    r"name|label|(file|image)(name)?",
]
POINT_NAMES = [r"(point|landmark|lm|pt|vertex|coord)(id|no|num|number|index|name)?"]
UNIT = re.compile(r"[(\[]?(|-|px|pixels?|[µumc]?m)[)\]]?", re.IGNORECASE)
CODES = (9999, -999, -9999)  # a point with one of these in both coordinates is missing


@dataclass(frozen=True)
class TableOptions:
    """What settles an ambiguous table."""

    decimal: str | None = None
    columns: Any = None
    id_column: str | int | None = None
    layout: str | None = None


def _numbers_in(row: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)


def _is_data(row: list[str]) -> bool:
    """Whether a row that begins with # is no comment, but has an id such as #12, or a spreadsheet's error."""
    return _numbers_in(row) >= 2 or bool(re.fullmatch(r"#(N/A|[A-Z/0]+[!?])", row[0]))


def _is_header(row: list[str]) -> bool:
    try:
        return _numbers_in(row) < 2 and bool(by_name(row) or by_series(row))
    except ValueError:  # names of coordinates, with a fault that is reported later
        return True


def _is_numbering(row: list[str], below: list[str]) -> bool:
    """Whether a row is the 0, 1, … that pandas writes over columns without names."""
    cells = row[not row[0] :]
    plainly = not row[0] or len(row) > 2 or not all(map(str.isdecimal, below))
    return cells == [str(j) for j in range(len(cells))] and plainly


def _first_numbers(rows: Rows) -> int:
    """Where the data begin, in a table whose columns have no telling names."""
    last = rows[-1][1] if rows else []

    def is_title(row: list[str]) -> bool:  # such as "Leaf 1 of 2020", above rows of nothing but numbers
        return (
            _numbers_in(last) == len(last) != len(row)
            and row[0][:1].isalpha()
            and 2 * _numbers_in(row) <= len(row)
        )

    start = next((t for t, (_, row) in enumerate(rows) if _numbers_in(row) >= 2 and not is_title(row)), None)
    if start is None:
        raise NoCoordinates("no rows of coordinates were found")
    if start + 1 < len(rows) and _is_numbering(rows[start][1], rows[start + 1][1]):
        return start + 1
    while start and len(above := rows[start - 1][1]) == len(rows[start][1]):
        if not _numbers_in(above) and not all(cell and cell.lower() in BLANKS for cell in above[-2:]):
            break
        start -= 1  # the first point is missing or damaged, and no title
    for line, row in rows[:start]:
        if NUMBER.fullmatch(row[0]) and row[0] != str(len(rows) - start):
            raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
    return start


def _header_and_body(rows: Rows) -> tuple[list[str] | None, Rows]:
    """Titles, comments and a row of units go, and the last row of words above the numbers is the header."""
    rows = [(i, row) for i, row in rows if not row[0].startswith("#") or _is_data(row) or _is_header(row)]
    top = next((t for t, (_, row) in enumerate(rows[:100]) if _is_header(row)), None)
    if top is None:
        start = _first_numbers(rows)
        above, width = rows[start - 1][1] if start else [], len(rows[start][1])
        if sum(map(bool, above)) < max(width - 1, 2) or len(above) > width:
            return None, rows[start:]
        top = start - 1
    header = rows[top][1]
    body = [(i, row) for i, row in rows[top + 1 :] if row != header]
    if body and body[0][1][0] != "-" and all(map(UNIT.fullmatch, body[0][1])):
        body = body[1:]
    if body and all(len(row) == len(header) + 1 and row[-1] for _, row in body):
        header = ["", *header]  # R writes no name over its row names
    return header, body


def _without_summaries(body: Rows, values: np.ndarray) -> int:
    """How many rows come before those at the end that are named, and add up, as totals or means of the rest."""
    n = len(body)
    while n > 2 and any(
        re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", cell.lower()) for cell in body[n - 1][1]
    ):
        n -= 1
    if n == len(body):
        return n
    total, count = np.nansum(values[:n], axis=0), np.isfinite(values[:n]).sum(axis=0).clip(1)
    if not all(any(np.allclose(row, v, 1e-3, 0.01) for v in (total, total / count)) for row in values[n:]):
        return len(body)
    warnings.warn(
        f"line {body[n][0]} on: rows of totals or means are not specimens, and are left out", stacklevel=2
    )
    return n


def _position(column: Any, names: list[str]) -> int:
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return int(column)
    if str(column).lower() not in (lower := [name.lower() for name in names]):
        raise ValueError(f"there is no column {column!r}, only {listed(names)}")
    return lower.index(str(column).lower())


def _named(patterns: list[str], names: list[str], among: list[int]) -> list[int]:
    return [
        j
        for pattern in patterns
        for j in among
        if re.fullmatch(pattern, re.sub(r"[\W_]", "", names[j].lower()))
    ]


def _wide(
    points: np.ndarray, table: list[list[str]], names: list[str], others: list[int], key: int | None
) -> list[Record]:
    if key is None:
        unique = [
            j for j in others if len(set(table[j])) == len(points) and (j == 0 or not is_numeric(table[j]))
        ]
        key = next(
            iter(
                _named(ID_NAMES, names, others)
                + [j for j in unique if not re.search(r"\d[.,]\d+$", table[j][0])]
            ),
            None,
        )
    meta = {names[j]: typed(table[j]) for j in others if j != key}
    return [
        Record(
            None if key is None else table[key][i] or None,
            shape,
            {name: cells[i] for name, cells in meta.items()},
        )
        for i, shape in enumerate(points)
    ]


def _filled_down(cells: list[str]) -> list[str]:
    above = ""
    return [above := cell or above for cell in cells]


def _long(
    points: np.ndarray,
    table: list[list[str]],
    names: list[str],
    others: list[int],
    key: int | None,
    lines: list[int],
) -> list[Record]:
    n, label = len(points), next(iter(_named(POINT_NAMES, names, [j for j in others if j != key])), None)
    filled = {j: _filled_down(table[j]) for j in others if j != label}
    if guessed := key is None:
        runs = sorted((j for j in filled if in_runs(filled[j])), key=lambda j: -len(set(filled[j])))
        named = [j for j in _named(ID_NAMES, names, list(filled)) if len(set(filled[j])) < n]
        key = next(
            (j for j in named + runs if len(set(filled[j])) > 1 or j in named or not is_numeric(filled[j])),
            None,
        )
    if (
        key is None
        and label is None
        and any(len(set(filled[j])) < n / 2 and not is_numeric(filled[j]) for j in filled)
    ):
        raise ValueError("no column plainly holds the specimens' ids; name it with id_column=")
    ids = [""] * n if key is None else filled[key]
    label = next((j for j in others if j != key and is_counter(table[j])), None) if label is None else label
    groups = [list(run) for _, run in groupby(range(n), ids.__getitem__)]
    if min(map(len, groups)) < 3:  # the specimens' rows are interleaved
        collected = defaultdict(list)
        for i, name in enumerate(ids):
            collected[name].append(i)
        groups = list(collected.values())
    for j in filled if guessed and label is None else ():
        if all(in_runs([filled[j][i] for i in g]) for g in groups) and any(
            filled[j][g[0]] != filled[j][g[-1]] for g in groups
        ):
            raise ValueError(
                f"the column {names[j]!r} divides the specimens further; name the ids' column with id_column="
            )
    meta = {
        names[j]: typed([filled[j][g[0]] if table[j][g[0]] else "" for g in groups])
        for j in filled
        if j != key and all(len({filled[j][i] for i in g}) == 1 for g in groups)
    }
    records = []
    for s, rows in enumerate(groups):
        labels = [] if label is None else [table[label][i] for i in rows]
        if len(set(labels)) < len(labels):
            at = next(i for k, i in enumerate(rows) if labels[k] in labels[:k])
            raise ValueError(
                f"line {lines[at]}: point {table[label or 0][at]!r} comes twice in specimen {ids[at]!r}; "
                "if another column holds the ids, name it with id_column="
            )
        records.append(
            Record(
                ids[rows[0]] or None,
                points[rows],
                {name: cells[s] for name, cells in meta.items()},
                labels=labels,
                line=lines[rows[0]],
            )
        )
    return records


def parse_table(rows: Rows, options: TableOptions) -> list[Record]:
    """The specimens of a table."""
    header, body = _header_and_body(rows)
    if not body:
        raise ValueError(f"line {rows[-1][0]}: the table has a header, but no rows")
    width, lines = len(header or body[0][1]), [line for line, _ in body]
    for line, row in body:
        if any(row[width:]):
            raise ValueError(
                f"line {line}: {len(row)} cells where {width} are expected; is there a stray separator?"
            )
    table = [[row[j] if j < len(row) else "" for _, row in body] for j in range(width)]
    names = distinct(header or [""] * width)
    key = None if options.id_column is None else _position(options.id_column, names)
    paired = by_name(header) if header and options.columns is None else None
    series = by_series(header) if header and options.columns is None and not paired else None
    if options.columns is not None:
        found = [_position(column, names) for column in options.columns]
    else:
        reserved = {*_named(ID_NAMES + POINT_NAMES + ["(centroid|c)size"], names, list(range(width))), key}
        found = paired or series or by_values(table, header is not None, reserved)
    if len(found) % 2 or not found:
        raise (
            three_d("MorphoJ coordinates in threes")
            if series and len(found) % 3 == 0
            else ValueError(f"{len(found)} coordinate columns do not pair up")
        )
    for line, row in body:
        if len(row) <= max(found):
            raise ValueError(
                f"line {line}: {len(row)} cells where {width} are expected; write NA for a missing point"
            )
    cells = [row[j] for _, row in body for j in found]
    values = parse_numbers(cells, lambda i: lines[i // len(found)], options.decimal).reshape(len(body), -1)
    n = _without_summaries(body, values)
    values, table, body = values[:n], [column[:n] for column in table], body[:n]
    layout = (
        "xy"
        if paired or len(found) == 2
        else options.layout or guess_layout(values, bool(series or options.columns is not None))
    )
    points = (
        values.reshape(len(body), -1, 2) if layout == "xy" else values.reshape(len(body), 2, -1).mT.copy()
    )
    points[np.isnan(points).any(axis=2)] = np.nan
    for code in (*CODES, -1):
        marked = (points == code).all(axis=2)
        if code == -1 and marked.any():  # only among pixel coordinates is that no real point
            rest = points[~marked]
            marked &= not (rest < 0).any() and (rest > 20).any() and width > 2
        points[marked] = np.nan
    used = set(found)
    others = [j for j in range(width) if j not in used and (any(table[j]) or j == key)]
    if len(found) > 2:
        return _wide(points, table, names, others, key)
    return _long(points[:, 0], table, names, others, key, lines)
