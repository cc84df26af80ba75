"""Text that holds matrices of points: those of NTSYS, and StereoMorph's shape files, which only look like XML."""

import re

import numpy as np

from .records import Record, coded_as_missing, three_d
from .text import line_at, parse_numbers

NTS_HEADER = re.compile(
    r"1 ([0-9]{1,12})([lbe]?) ([0-9]{1,12})(l?)(?: ([01]))?(?: (?!dim)(\S+))?(?: dim ?= ?([0-9])(?: (\S+))?)?"
)
TOUCHING = re.compile(r"(?<=[0-9.])(?=-)")  # in columns of a fixed width, a minus sign may take up the space
RUN = re.compile(r"-?[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?(?:-[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?)++")


def _words(row: str) -> list[str]:
    """A line's labels and numbers, with any numbers that touch set apart."""
    pieces = [TOUCHING.split(word) if RUN.fullmatch(word) else [word] for word in row.split()]
    return [part for parts in pieces for part in parts]


def parse_nts(text: str, decimal: str | None) -> list[Record]:
    """The rows of the matrix, or with two columns the one specimen that it is."""
    rows_of_text = enumerate(text.split("\n"), 1)
    lines = [(i, _words(row)) for i, row in rows_of_text if row.strip()[:1] not in ("", '"', "'")]
    first, words = lines[0] if lines else (1, [])
    if not (header := NTS_HEADER.fullmatch(" ".join(words).lower())):
        raise ValueError(
            f"line {first}: expected an NTS header such as '1 20L 24 0 DIM=2'; got {' '.join(words)[:60]!r}"
        )
    rows, style, columns, dimension = int(header[1]), header[2], int(header[3]), header[7]
    if dimension == "3" or (dimension is None and columns % 6 == 3):
        raise three_d(f"line {first}: an NTS matrix with three coordinates for each point")
    if columns % 2 or not rows * columns or dimension not in (None, "2"):
        raise ValueError(f"line {first}: an NTS matrix of {rows} × {columns} does not hold x, y pairs")
    cells = [cell for _, row in lines[1:] for cell in row]
    numbers = np.repeat([i for i, _ in lines[1:]], [len(row) for _, row in lines[1:]])
    above, width = rows * (style == "l") + columns * (header[4] == "l"), columns + (style in ("b", "e"))
    if len(cells) != above + rows * width:
        raise ValueError(
            f"line {first}: the NTS header promises {above + rows * width} labels and numbers, but {len(cells)} follow"
        )
    grid = above + np.arange(rows * width).reshape(rows, width)
    labels = {"l": np.arange(rows), "b": grid[:, 0], "e": grid[:, -1]}.get(style)
    places = grid[:, style == "b" :][:, :columns].ravel()
    values = parse_numbers([cells[i] for i in places], lambda i: numbers[places[i]], decimal)
    if header[5] != "0" and (code := header[6] or header[8]):
        values[values == parse_numbers([code], lambda _: first, decimal)[0]] = np.nan
    points = values.reshape(-1, 2)
    points[coded_as_missing(points)] = np.nan
    if columns == 2:
        return [Record(None, points, y_down=False)]
    return [
        Record(None if labels is None else cells[labels[i]], row, y_down=False)
        for i, row in enumerate(values.reshape(rows, -1, 2))
    ]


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
    numbers = [cell for parts in cells for cell in parts[-2:]]
    values = parse_numbers(numbers, lambda i: rows[i // 2][0], decimal)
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
