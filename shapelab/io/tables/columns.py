"""Which columns of a table are coordinates: from their names or, failing that, from their values."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import groupby, pairwise
from typing import NamedTuple

from ..._utils.checks import listed
from ..._utils.points import coordinate_names
from ..records import NoCoordinates, three_d
from ..text import BLANKS, natural, numbers_in

SPECIMEN = [
    r"(specimen|individual|indiv|ind|sample|shape|outline|object|spec)(id|name|no)?",
    r"(file|image)(name)?",
]
#: Names for a column of ids, the likeliest first. Those not in `SPECIMEN` may as well name the points.
IDS = ["id", SPECIMEN[0], "name|label", SPECIMEN[1]]
POINT = [r"(point|landmark|lm|pt|vertex|coord|keypoint|bodypart|node)s?(id|no|num|number|index|name)?"]
SIZE = "(centroid|c)size"  # which morphometric programs write beside the coordinates
#: Names for x and y that count pixels from the top left of an image. napari's first axis is the row.
PIXEL_AXES = [("axis1", "axis0"), ("col", "row"), ("column", "row")]
AXIS = re.compile(r"(?<![a-z])[xyz]|[xyz](?![a-z])")  # at either end of a word
SAY_COLUMNS = "list the coordinate columns, by name or position, with columns="
#: A pair whose name has only such words describes the specimen or its image, and is no landmark.
NO_LANDMARK = re.compile(
    r"(centroid|cent(er|re)|min|max|mean|scale|size|offset|origin"
    r"|resolution|spacing|pixel|image|img|bbox|gps|utm|[* ])+"
)
IMAGEJ = {"XM", "BX", "FeretX"}  # measurements, in its table of results
LONE_AXIS = re.compile(r"(?<![A-Za-z])[xyXY](?![A-Za-z])|(?<=[a-z])[XY](?![a-z])")  # as in tip_x, x3 or tipX
FEWEST_WIDE = 6  # columns: three points
SAMPLED = 200  # cells, to tell a column of numbers

Table = list[list[str]]  # by columns
Columns = dict[str, list[str]]  # by their names


class Pair(NamedTuple):
    """Two columns whose names differ only in an x and a y."""

    stem: str  # their name, with * for that letter
    x: int
    y: int
    has_z: bool

    @property
    def family(self) -> str:
        """The stem, with # for each number."""
        return re.sub(r"\d+", "#", self.stem)


# What the names in a header say


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def named(patterns: list[str], names: Collection[str]) -> list[str]:
    """Those names that match, whatever their case and punctuation, in the order of the patterns."""
    return [name for pattern in patterns for name in names if re.fullmatch(pattern, _plain(name))]


def pixel_axes(header: list[str]) -> Pair | None:
    """The columns that hold the column and the row of a pixel, unless a series beside them holds the points."""
    plain = [_plain(name) for name in header]
    for x, y in PIXEL_AXES:
        if x in plain and y in plain and not series_in(header):
            return Pair("*", plain.index(x), plain.index(y), "axis2" in plain)
    return None


def pairs_in(header: list[str]) -> list[Pair]:
    """The pairs of coordinates' names, in the order of the table. Case and punctuation do not count."""
    columns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for j, name in enumerate(map(str.lower, header)):
        for letter in AXIS.finditer(name):
            sides = name[: letter.start()], name[letter.end() :]
            stem = "*".join(" ".join(re.findall(r"[^\W_]+", side)) for side in sides)
            columns[stem][letter[0]].append(j)
    pairs = [
        Pair(stem, x, y, bool(axes["z"]))
        for stem, axes in columns.items()
        for x, y in zip(axes["x"][::-1], axes["y"][::-1])  # from the right, since R calls its row numbers X
    ]
    return sorted(pairs, key=lambda pair: pair.x)


def series_in(header: list[str]) -> dict[str, list[int]]:
    """The columns of each numbered series that is long enough for three points, such as V1, V2, … or 1, 2, …"""
    series = defaultdict(list)
    for j, name in enumerate(header):
        if match := re.fullmatch(r"(\D*)\d+", name.lower()):
            series[match[1]].append(j)
    return {prefix: columns for prefix, columns in series.items() if len(columns) >= FEWEST_WIDE}


# What the cells of a column look like


def is_numeric(cells: list[str]) -> bool:
    """Whether a column is mostly numbers. One bad cell is then an error, not a reason to ignore the column."""
    filled = [cell for cell in cells[:SAMPLED] if cell.lower() not in BLANKS]
    return 2 * numbers_in(filled) > len(filled) if filled else any(cells)


def in_runs(cells: list[str]) -> bool:
    """Whether a column repeats each value on at least three rows running, as the ids of a long table do."""
    return all(len(list(run)) >= 3 for _, run in groupby(cells))


def is_counter(cells: list[str]) -> bool:
    """Whether a column counts up from 0 or 1, perhaps again and again. NumPy writes 1 as 1.000e+00."""
    if not all(re.fullmatch(r"[0-9]{1,9}(\.[0-9]+e\+0[0-9]|\.0+)?", cell) for cell in cells):
        return False
    values = [float(cell) for cell in cells]
    steps = [b == a + 1 or (b == values[0] and a >= 2) for a, b in pairwise(values)]
    return values[0] in (0, 1) and len(steps) >= 2 and all(steps)


# Coordinates by their names


def _is_landmark(pair: Pair, header: list[str], table: Table) -> bool:
    cells = table[pair.x][:SAMPLED] + table[pair.y][:SAMPLED]
    words = any(cell[:1].isalpha() and cell.lower() not in BLANKS for cell in cells)
    is_text = words and not numbers_in(cells)
    describes = pair.stem != "*" and (NO_LANDMARK.fullmatch(pair.stem) or header[pair.x] in IMAGEJ)
    return not is_text and not describes


def _require_partners(header: list[str], table: Table, chosen: list[Pair], paired: list[Pair]) -> None:
    """Refuse a column of numbers that is named like a coordinate, lies among coordinates, and has no partner."""
    used = {j for pair in paired for j in (pair.x, pair.y)}
    spare = {j for j in range(len(header)) if j not in used and is_numeric(table[j])}
    first, last = chosen[0].x, max(pair.y for pair in chosen)
    families = {re.sub(r"\d+", "#", header[j].lower()) for j in used}
    glued = not LONE_AXIS.search(header[first])
    for j in sorted(spare):
        letter = AXIS.search(header[j].lower()) if glued else LONE_AXIS.search(header[j])
        if not letter or len(header[j]) == 1:
            continue
        misspelt_partner = j + (1 if letter[0] in "xX" else -1) in spare
        if misspelt_partner or first < j < last or re.sub(r"\d+", "#", header[j].lower()) in families:
            raise ValueError(
                f"the column {header[j]!r} has no partner with the other coordinate; mend it, or {SAY_COLUMNS}"
            )


def _of_our_own_table(header: list[str], table: Table, pairs: list[Pair]) -> list[Pair]:
    """In a table laid out as `to_frame` does it, the last pairs. Any others were `meta`."""
    last = re.fullmatch(r"y([0-9]{1,9})", header[-1])
    m = int(last[1]) if last else 0
    if header[0] != "id" or not 3 <= m <= len(pairs) or header[-2 * m :] != coordinate_names(m):
        return []
    start = len(header) - 2 * m
    if others := [header[pair.x] for pair in pairs if pair.x < start and _is_landmark(pair, header, table)]:
        message = (
            f"the columns before x1 go into meta, {listed(others)} too; if those are landmarks, {SAY_COLUMNS}"
        )
        warnings.warn(message, stacklevel=2)
    return [Pair("", j, j + 1, False) for j in range(start, len(header), 2)]


def _require_one_set(pairs: list[Pair]) -> None:
    """Refuse pairs that may be the same points twice, such as raw and aligned ones."""
    families = Counter(pair.family for pair in pairs if "#" in pair.family)
    sizes = {family: size for family, size in families.items() if size >= 3}
    if len(set(sizes.values())) < len(sizes):
        raise ValueError(f"there may be several sets of coordinates ({listed(sizes)}); {SAY_COLUMNS}")
    numbered = [pair.stem for pair in pairs if pair.family in families]
    if len(set(numbered)) < len(numbered):
        raise ValueError(f"a coordinate's name is repeated; {SAY_COLUMNS}")
    if len(pairs) in (0, 2):
        raise ValueError(f"several pairs of columns look like coordinates; {SAY_COLUMNS}")


def _landmark_pairs(header: list[str], table: Table, pairs: list[Pair]) -> list[Pair]:
    """All the pairs, by number if they are one family. A plain x and y are the only ones, or else none of them."""
    chosen = pairs if len(pairs) == 1 else [pair for pair in pairs if _is_landmark(pair, header, table)]
    plain = [pair for pair in pairs if pair.stem == "*"]
    # pandas and R write a second x as x.1.
    if len(plain) == 1 and f"{header[plain[0].x]}.1" not in header:
        chosen = [pair for pair in chosen if pair not in plain]
        if len(chosen) < 3:
            return plain
        warnings.warn(f"the plain x and y go into meta; if they are a landmark, {SAY_COLUMNS}", stacklevel=2)
    _require_one_set(chosen)
    _require_partners(header, table, chosen, pairs)
    one_family = len({pair.family for pair in chosen}) == 1
    return sorted(chosen, key=lambda pair: natural(pair.stem)) if one_family else chosen


def by_name(header: list[str], table: Table) -> list[Pair]:
    """The pair of columns of each point, if their names tell x from y."""
    if pairs := pairs_in(header):
        chosen = _of_our_own_table(header, table, pairs) or _landmark_pairs(header, table, pairs)
    else:
        chosen = [axes] if (axes := pixel_axes(header)) else []
    if any(pair.has_z for pair in chosen):
        raise three_d("the table has z columns")
    return chosen


def by_series(header: list[str]) -> list[int]:
    """A series that is called coordinates, such as MorphoJ's RawCoord1, RawCoord2, …, in which x and y alternate."""
    series = {prefix: columns for prefix, columns in series_in(header).items() if "coord" in prefix}
    raw = [columns for prefix, columns in series.items() if "raw" in prefix] or list(series.values())
    if len(raw) > 1:
        raise ValueError(f"there are several sets of coordinates ({listed(series)}); {SAY_COLUMNS}")
    if raw and len(raw[0]) % 6 == 3:
        raise three_d("MorphoJ coordinates in threes")
    return sorted(raw[0], key=lambda j: natural(header[j])) if raw else []


# Coordinates by their values


def _unnamed(header: list[str], numeric: list[int]) -> list[int]:
    """Those columns of a wide table that are only numbered, or have no name. A column with a name is a covariate."""
    series = list(series_in(header).values())
    if len(series) > 1:
        raise ValueError(f"there are several numbered series of columns; {SAY_COLUMNS}")
    numbered = set(series[0] if series else [])
    found = [j for j in numeric if j in numbered or (j and not header[j])]
    if len(found) < FEWEST_WIDE or (not numbered and any(header[found[0] - 1 :])):
        raise NoCoordinates(f"the names of the columns do not say which are coordinates; {SAY_COLUMNS}")
    return found


def _unpaired(count: int) -> ValueError:
    hint = " (or the data are 3-D, which is not handled)" if count % 3 == 0 else ""
    return ValueError(f"{count} columns of numbers do not plainly pair up{hint}; {SAY_COLUMNS}")


def _of_wide_table(table: Table, numeric: list[int]) -> list[int]:
    """The columns of numbers, less an odd one in front that holds ids: 1, 2, … or 007, or the only whole numbers."""
    first = table[numeric[0]]
    plainly_ids = is_counter(first) or any(re.match(r"0\d", cell) for cell in first)
    whole = [all(re.fullmatch(r"[0-9]+", cell) for cell in table[j]) for j in numeric]
    odd = len(numeric) % 2
    if odd and (plainly_ids or (whole[0] and not all(whole))):
        return numeric[1:]
    if odd or plainly_ids:
        raise _unpaired(len(numeric))
    return numeric


def _numbers_rows(cells: list[str]) -> bool:
    """Whether a column of a long table numbers its points or its specimens."""
    return is_counter(cells) or (in_runs(cells) and len(set(cells)) > 1)


def _of_long_table(header: list[str], table: Table, numeric: list[int]) -> list[int]:
    """The last two columns of numbers. Before them may stand a specimen's number, a point's, or both."""
    found = numeric
    while len(found) in (3, 4) and _numbers_rows(table[found[0]]):
        found = found[1:]
    # Under names that do not say x and y, numbers beside ids or words are a table of measurements.
    if len(found) < 2 or (header and (len(numeric) < len(table) or is_counter(table[found[0]]))):
        raise NoCoordinates(f"no columns of coordinates were found; {SAY_COLUMNS}")
    if len(found) > 2:
        raise three_d("the table has three columns of numbers") if len(found) == 3 else _unpaired(len(found))
    return found


def by_values(header: list[str], table: Table, keys: list[int]) -> list[int]:
    """The coordinates of a table whose header says nothing, or is empty. `keys` are the columns of ids."""
    reserved = keys + [j for j, name in enumerate(header) if named([*IDS, *POINT, SIZE], [name])]
    numeric = [j for j, cells in enumerate(table) if j not in reserved and is_numeric(cells)]
    if len(numeric) < FEWEST_WIDE:
        return _of_long_table(header, table, numeric)
    return _of_wide_table(table, _unnamed(header, numeric) if header else numeric)
