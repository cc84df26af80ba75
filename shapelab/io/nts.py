"""The rectangular matrices of NTSYS."""

import re

import numpy as np

from ..tabular.numbers import parse_numbers
from .missing import coded_as_missing
from .records import Record, three_d

HEADER = re.compile(
    r"1 ([0-9]{1,12})([lbe]?) ([0-9]{1,12})(l?)(?: ([01]))?(?: (?!dim)(\S+))?(?: dim ?= ?([0-9])(?: (\S+))?)?"
)
TOUCHING = re.compile(r"(?<=[0-9.])(?=-)")  # in columns of a fixed width, a minus sign may take up the space
RUN = re.compile(r"-?[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?(?:-[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?)++")


def _words(row: str) -> list[str]:
    """A line's labels and numbers, with any numbers that touch set apart."""
    return [
        part for word in row.split() for part in (TOUCHING.split(word) if RUN.fullmatch(word) else [word])
    ]


def parse_nts(text: str, decimal: str | None) -> list[Record]:
    """The rows of the matrix, or with two columns the one specimen that it is."""
    lines = [
        (i, _words(row)) for i, row in enumerate(text.split("\n"), 1) if row.strip()[:1] not in ("", '"', "'")
    ]
    first, words = lines[0] if lines else (1, [])
    if not (header := HEADER.fullmatch(" ".join(words).lower())):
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
