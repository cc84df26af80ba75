"""What the names of a table's columns say."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

SPECIMEN = [
    r"(specimen|individual|indiv|ind|sample|shape|outline|object|spec)(id|name|no)?",
    r"(file|image)(name)?",
]
#: Names for a column of ids, the likeliest first. Those not in `SPECIMEN` may as well name the points.
IDS = ["id", SPECIMEN[0], "name|label", SPECIMEN[1]]
POINT = [r"(point|landmark|lm|pt|vertex|coord|keypoint|bodypart|node)s?(id|no|num|number|index|name)?"]
#: Names for x and y that count pixels from the top left of an image. napari's first axis is the row.
PIXEL_AXES = [("axis1", "axis0"), ("col", "row"), ("column", "row")]
AXIS = re.compile(r"(?<![a-z])[xyz]|[xyz](?![a-z])")  # at either end of a word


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


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def named(patterns: list[str], names: list[str], among: Iterable[int]) -> list[int]:
    """Those columns whose names match, whatever their case and punctuation, in the order of the patterns."""
    plain = {j: _plain(names[j]) for j in among}
    return [j for pattern in patterns for j, name in plain.items() if re.fullmatch(pattern, name)]


def pixel_axes(header: list[str]) -> Pair | None:
    """The columns that hold the column and the row of a pixel, unless a series beside them holds the points."""
    plain = [_plain(name) for name in header]
    found = (
        Pair("*", plain.index(x), plain.index(y), "axis2" in plain)
        for x, y in PIXEL_AXES
        if {x, y} <= {*plain}
    )
    return None if series_in(header) else next(found, None)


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
    return {prefix: columns for prefix, columns in series.items() if len(columns) >= 6}
