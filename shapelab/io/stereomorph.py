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


def _matrix(rows: list[tuple[int, str]], decimal: str | None) -> tuple[np.ndarray, list[str]]:
    """The points (k, 2) on these lines, and any names before them."""
    cells = [row.rsplit(maxsplit=2) for _, row in rows]
    for (line, row), parts in zip(rows, cells):
        if len(parts) < 2 or row.count("\t") > 2:
            raise ValueError(f"line {line}: expected a name, an x and a y, but found {row[:60]!r}")
    values = parse_numbers(
        [cell for parts in cells for cell in parts[-2:]], lambda i: rows[i // 2][0], decimal
    )
    return values.reshape(-1, 2), [parts[0] for parts in cells if len(parts) == 3]


def _curves(rows: list[tuple[int, str]], decimal: str | None) -> dict[str, np.ndarray]:
    """Each matrix among these lines, by the name in its tag."""
    curves: dict[str, list[tuple[int, str]]] = {}
    own = None
    for line, row in rows:
        if row.startswith("<"):
            name = re.split(r"\s+type=|>", row[1:], maxsplit=1, flags=re.IGNORECASE)[0]
            own = None if name.startswith("/") else curves.setdefault(name, [])
        elif own is None:
            raise ValueError(f"line {line}: {row[:60]!r} lies outside any curve")
        else:
            own.append((line, row))
    return {name: _matrix(own, decimal)[0] for name, own in curves.items() if own}


def parse_stereomorph(text: str, decimal: str | None) -> list[Record]:
    """`landmarks.pixel` and `curves.pixel`, with the `scaling` if there is one. With neither, it is not digitised."""
    if re.search(r"<landmarks\s[^<>]*ncol=3", text):
        raise three_d("a StereoMorph reconstruction")
    if _element(text, "shapes") is None:
        raise ValueError("line 1: this StereoMorph file has no <shapes>")
    points, names = _matrix(_element(text, "landmarks.pixel") or [], decimal)
    curves = _curves(_element(text, "curves.pixel") or [], decimal)
    scaling = _element(text, "scaling")
    scale = parse_numbers([scaling[0][1]], lambda _: scaling[0][0], decimal)[0] if scaling else None
    return [Record(None, points, scale=scale, curves=curves, y_down=True, labels=names)]
