"""Rows that sum up a table's other rows, and are no specimens."""

import re
import warnings
from bisect import bisect
from collections.abc import Callable

import numpy as np

from ..._utils.checks import listed
from ...tabular.rows import Rows

AGREES = 1e-3  # relative, besides the rounding of the row as written
MOST_COLUMNS = 0.75  # must agree: a few cells may have been changed since the summary was made
MOST_DECIMALS = 12


def _sd(values: np.ndarray) -> np.ndarray:
    """Of the population and of the sample: programs differ."""
    return np.array([np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)])


def _count(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values).sum(axis=0)


MEAN, SUM = "means?|average|avg|mittelwert|moyenne|promedio|m[eé]dia", "totals?|sum|summe|gesamt|somme|suma"
SD = r"sd|s\.d|st\.? ?dev|std\.? ?dev|std|deviation"
SURE = f"{MEAN}|{SUM}|{SD}"
#: The names of each statistic, and its value in each column.
STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    MEAN: lambda v: np.nanmean(v, axis=0),
    SUM: lambda v: np.array(
        [np.nansum(v, axis=0), np.nanmean(v, axis=0)]
    ),  # a pivot table's total may be a mean
    SD: _sd,
    "var|variance": lambda v: _sd(v) ** 2,
    r"se|sem|s\.e|stderr|error": lambda v: _sd(v) / np.sqrt(_count(v)),
    "cv": lambda v: np.vstack([_sd(v), 100 * _sd(v)]) / np.nanmean(v, axis=0),
    "n|count": _count,
    "min|minimum": lambda v: np.nanmin(v, axis=0),
    "max|maximum": lambda v: np.nanmax(v, axis=0),
    "range": lambda v: np.nanmax(v, axis=0) - np.nanmin(v, axis=0),
    "median|25%|50%|75%|q1|q3": lambda v: np.nanquantile(v, [0.25, 0.5, 0.75], axis=0),
}
WORD = r"(?i)(?:^|\s)(?:{})(?:$|[\s:.])"
ANY_STATISTIC = re.compile(WORD.format("|".join(STATISTICS)))


def _sums_up(row: np.ndarray, name: str, others: np.ndarray) -> bool:
    """Whether a row holds, to its own rounding, the statistic of other rows that it is named after."""
    given = ~np.isnan(row)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may be empty
        decimals = next(
            (d for d in range(MOST_DECIMALS) if (row.round(d) == row)[given].all()), MOST_DECIMALS
        )
        rounding = 0.51 * 10.0**-decimals
        named = [f(others) for names, f in STATISTICS.items() if re.search(WORD.format(names), name)]
        agree = np.isclose(row, np.vstack(named), AGREES, rounding)
    return bool(given.any() and agree[:, given].mean(axis=1).max() >= MOST_COLUMNS)


def _named_rows(labels: list[list[str]], n: int) -> dict[int, str]:
    """The rows that are named after a statistic, in runs that end the table or that have a mean, a sum or an SD.

    Elsewhere such a name is an id: a dog can be called Max.
    """
    names: dict[int, str] = {}
    for column in labels:
        cells = {cell for cell in set(column) if ANY_STATISTIC.search(cell)}
        rows = [i for i, cell in enumerate(column) if cell in cells]
        if len(rows) == len(cells) or 2 * len(rows) <= n:  # and not a value that most specimens have
            for run in _runs(np.array(rows, int)) if rows else ():
                if run[-1] == n - 1 or any(re.search(WORD.format(SURE), column[i]) for i in run):
                    names = {i: column[i] for i in run.tolist()} | names
    return names


def _runs(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)


def specimen_rows(body: Rows, values: np.ndarray, labels: list[list[str]]) -> np.ndarray:
    """Which rows to keep. A summary has a statistic's name in one of the columns `labels`, and that statistic's values.

    It may sum up all the other rows, or those since the last summary.
    """
    names = _named_rows(labels, len(body))
    keep, plain = np.ones(len(body), bool), np.setdiff1d(np.arange(len(body)), list(names))
    if not names or len(plain) < 2:
        return keep
    runs = _runs(plain)
    starts = [run[0] for run in runs]
    for i, name in names.items():
        above = runs[max(bisect(starts, i) - 1, 0)]
        everything = [] if plain[0] < i < plain[-1] else [plain, np.arange(max(i, 1))]
        keep[i] = not any(_sums_up(values[i], name, values[rows]) for rows in [above, *everything])
    if not keep.all():
        lines = listed(body[i][0] for i in np.flatnonzero(~keep)).replace("'", "")
        warnings.warn(
            f"line {lines}: totals, means and the like are no specimens, and are left out", stacklevel=2
        )
    if doubtful := [name for i, name in names.items() if keep[i] and re.fullmatch(SURE, name.lower())]:
        warnings.warn(
            f"{listed(doubtful)}: kept as specimens, since they do not sum up the other rows", stacklevel=2
        )
    return keep
