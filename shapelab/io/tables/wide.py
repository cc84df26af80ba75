"""Tables with a row for each specimen."""

import re

import numpy as np

from ...kendall import distance
from ...tabular.numbers import typed
from ..records import Record
from .columns import SAY_COLUMNS, is_numeric
from .names import IDS, named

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
