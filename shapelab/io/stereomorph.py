"""StereoMorph's shape files, which look like XML but are not."""

import re

import numpy as np

from ..tabular.numbers import parse_numbers
from ..tabular.text import line_at
from .records import Record, three_d


def _element(text: str, name: str) -> list[tuple[int, str]] | None:
    """The numbered lines inside the first element of this name."""
    if not (tag := re.search(rf"<{re.escape(name)}(?:\s[^<>]*+)?>", text, re.IGNORECASE)):
        return None
    if not (end := re.compile(rf"</{re.escape(name)}>", re.IGNORECASE).search(text, tag.end())):
        raise ValueError(f"line {line_at(text, tag.start())}: StereoMorph's <{name}> is never closed")
    rows = enumerate(text[tag.end() : end.start()].split("\n"), line_at(text, tag.end()))
    return [(i, row.strip()) for i, row in rows if row.strip()]


def parse_stereomorph(text: str, decimal: str | None) -> list[Record]:
    """`landmarks.pixel`, with the `scaling` if there is one."""
    rows = _element(text, "landmarks.pixel")
    if re.search(r"<landmarks\s[^<>]*ncol=3", text):
        raise three_d("a StereoMorph reconstruction")
    if not rows:
        raise ValueError("line 1: this StereoMorph file has no <landmarks.pixel>")
    cells = [row.rsplit(maxsplit=2) for _, row in rows]
    for (line, row), parts in zip(rows, cells):
        if len(parts) < 2 or row.count("\t") > 2:
            raise ValueError(f"line {line}: expected a name, an x and a y, but found {row[:60]!r}")
    points = parse_numbers(
        [cell for parts in cells for cell in parts[-2:]], lambda i: rows[i // 2][0], decimal
    )
    scaling = _element(text, "scaling")
    scale = parse_numbers([scaling[0][1]], lambda _: scaling[0][0], decimal)[0] if scaling else None
    names = [parts[0] for parts in cells if len(parts) == 3]
    return [Record(None, np.reshape(points, (-1, 2)), scale=scale, y_down=True, labels=names)]
