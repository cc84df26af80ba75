"""Tables with a row for each specimen."""

import re

import numpy as np

from ...tabular.numbers import typed
from ..records import Record
from .columns import is_numeric
from .names import IDS, named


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


def wide_records(points: np.ndarray, others: dict[str, list[str]], ids: list[str] | None) -> list[Record]:
    """For points (n, m, 2). The `others` of the columns go into `meta`, but for one that holds the ids."""
    others = dict(others)
    if ids is None and (key := _id_column(list(others), list(others.values()))) is not None:
        ids = others.pop(list(others)[key])
    meta = {name: typed(cells) for name, cells in others.items()}
    return [
        Record(ids[i] or None if ids else None, shape, {name: cells[i] for name, cells in meta.items()})
        for i, shape in enumerate(points)
    ]
