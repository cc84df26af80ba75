"""The rows of a table: titles and comments, the header, the data, and any totals or means among them."""

import re
import warnings
from bisect import bisect
from collections import Counter
from collections.abc import Callable

import numpy as np

from ..._utils.checks import listed
from ..records import NoCoordinates
from ..spreadsheets import Rows, over_row_names
from ..text import BLANKS, NUMBER, numbers_in
from .columns import pairs_in, pixel_axes, series_in

UNIT = re.compile(r"[(\[]?(|-|px|pixels?|[µumc]?m)[)\]]?", re.IGNORECASE)
SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
MOST_TITLES = 100  # rows above the header


def _is_comment(row: list[str], width: int) -> bool:
    """Whether a row begins with #, and is not a row of the table with an id such as #12."""
    first, full = row[0], len(row) == width
    if not first.startswith("#") or SPREADSHEET_ERROR.fullmatch(first):
        return False
    if width <= 2:
        return True
    if re.match(r"#( |$)", first):
        return not (full and numbers_in(row) >= 2)
    return not (numbers_in(row) >= 2 or (full and (any(row[1:]) or re.fullmatch(r"#\S*\d", first))))


def _is_title(row: list[str]) -> bool:
    """Whether a row between bare x, y rows is words, such as the name of the next specimen."""
    return row[0][:1].isalpha() and row[0].lower() not in BLANKS and not numbers_in(row)


def _as_header(row: list[str], width: int) -> list[str] | None:
    """The names in a row, if they name coordinates. NumPy writes them as a comment."""
    if row[0].startswith("#"):
        row = row[1:] if row[0] == "#" and len(row) > width else [row[0].lstrip("# ") or "#", *row[1:]]
        if len(row) != width:
            return None
    called_coordinates = any("coord" in prefix for prefix in series_in(row))
    return row if numbers_in(row) < 2 and (pairs_in(row) or pixel_axes(row) or called_coordinates) else None


def _numbers_its_columns(rows: Rows) -> bool:
    """Whether the first row is 0, 1, 2, … or 1, 2, 3, … or 1, 1, 2, 2, …, after any names."""
    row = rows[0][1]
    numbers = [cell for cell in row if NUMBER.fullmatch(cell)]
    counts = [
        [str(start + j // repeat) for j in range(len(numbers))] for start in (0, 1) for repeat in (1, 2)
    ]
    if len(numbers) >= 6:
        return numbers in counts
    # A short one could be a point, but hardly where no other number is a single digit.
    digits = any(len(cell) == 1 for _, below in rows[1:] for cell in below[-2:])
    return numbers == counts[0] and (not row[0] or not digits)


def _first_numbers(rows: Rows) -> int:
    """Where the data begin, in a table whose columns have no telling names."""
    last = rows[-1][1] if rows else []

    def is_title(row: list[str]) -> bool:  # such as "Leaf 1 of 2020", above rows of nothing but numbers
        unlike_the_data = numbers_in(last) == len(last) != len(row)
        return unlike_the_data and row[0][:1].isalpha() and 2 * numbers_in(row) <= len(row)

    start = next((t for t, (_, row) in enumerate(rows) if numbers_in(row) >= 2 and not is_title(row)), None)
    if start is None:
        raise NoCoordinates("no rows of coordinates were found")
    if start + 1 < len(rows) and _numbers_its_columns(rows[start:]):
        return start + 1
    while start and len(above := rows[start - 1][1]) == len(rows[start][1]):
        if not numbers_in(above) and not all(cell and cell.lower() in BLANKS for cell in above[-2:]):
            break
        start -= 1  # the first point is missing or damaged, and no title
    for line, row in rows[:start]:
        if NUMBER.fullmatch(row[0]) and row[0] != str(len(rows) - start):
            raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
    return start


def _header_and_rest(rows: Rows, width: int) -> tuple[list[str], list[str], Rows]:
    """The header's names and its row as written, and the rows below it that are no comments.

    The header is the first row that names coordinates, or else a full row of words just above the numbers.
    """
    plain = [(line, row) for line, row in rows if not _is_comment(row, width)]
    for at, row in rows[:MOST_TITLES]:
        if header := _as_header(row, width):
            above_it = [above for line, above in plain[:MOST_TITLES] if line < at]
            if all(numbers_in(above) < max(2, width) for above in above_it):
                return header, row, [(line, below) for line, below in plain if line > at]
            break
    start = _first_numbers(plain)
    above, width = plain[start - 1][1] if start else [], len(plain[start][1])
    if sum(map(bool, above)) < max(width - 1, 2) or len(above) > width:
        return [], [], plain[start:]
    return above, above, plain[start:]


def sections(rows: Rows) -> tuple[list[str], Rows, dict[int, str]]:
    """The header, which may be empty; the data; and the text of each comment or title, by its line.

    Repeated headers and a row of units are set aside.
    """
    with_numbers = [
        row for _, row in rows if not row[0].startswith("#") and any(map(NUMBER.fullmatch, row[:MOST_TITLES]))
    ]
    widths = Counter(map(len, with_numbers or [row for _, row in rows]))
    width = max(widths, key=widths.__getitem__, default=0)
    header, written, rest = _header_and_rest(rows, width)
    body = [(line, row) for line, row in rest if row != written and not (width == 2 and _is_title(row))]
    if header and body and all(map(UNIT.fullmatch, body[0][1])):
        if set(body[0][1]) == {"-"}:
            raise ValueError(
                f"line {body[0][0]}: these dashes may be units or missing values; delete them, or write NA"
            )
        body = body[1:]
    if not body:
        raise ValueError(f"line {rows[-1][0]}: the table has a header, but no rows")
    data = {line for line, _ in body}
    captions = {line: " ".join(row).strip("# ") for line, row in rows if line not in data and row != written}
    return over_row_names(header, body) if header else [], body, captions


# Totals, means and the like

AGREES = 1e-3  # relative, besides the rounding of the row as written
MOST_COLUMNS = 0.75  # must agree: a few cells may have been changed since the summary was made
MOST_DECIMALS = 12  # beyond these, a number is taken not to have been rounded


def _sd(values: np.ndarray) -> np.ndarray:
    """Of the population and of the sample: programs differ."""
    return np.array([np.nanstd(values, axis=0, ddof=ddof) for ddof in (0, 1)])


MEAN, SUM = "means?|average|avg|mittelwert|moyenne|promedio|m[eé]dia", "totals?|sum|summe|gesamt|somme|suma"
SD = r"sd|s\.d|st\.? ?dev|std\.? ?dev|std|deviation"
SURE = f"{MEAN}|{SUM}|{SD}"  # no specimen is called so
#: The names of each statistic, and its value in each column.
STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    MEAN: lambda v: np.nanmean(v, axis=0),
    # A pivot table's total may be a mean.
    SUM: lambda v: np.array([np.nansum(v, axis=0), np.nanmean(v, axis=0)]),
    SD: _sd,
    "var|variance": lambda v: _sd(v) ** 2,
    r"se|sem|s\.e|stderr|error": lambda v: _sd(v) / np.sqrt(np.isfinite(v).sum(axis=0)),
    "cv": lambda v: np.vstack([_sd(v), 100 * _sd(v)]) / np.nanmean(v, axis=0),
    "n|count": lambda v: np.isfinite(v).sum(axis=0),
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
        exact = (d for d in range(MOST_DECIMALS) if (row.round(d) == row)[given].all())
        rounding = 0.51 * 10.0 ** -next(exact, MOST_DECIMALS)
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
