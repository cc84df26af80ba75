"""Blocks of text with an x and a y on each line, as in TPS and .pts files."""

import re
from contextlib import suppress

import numpy as np

from ..tabular.numbers import parse_numbers
from ..tabular.text import line_at
from .records import three_d

Block = tuple[int, int, int, str]  # its start and end in a text, the points that it declares, and its name


def parse_rows(text: str, start: int, end: int, count: int, what: str, decimal: str | None) -> np.ndarray:
    """`count` rows of x and y between two positions of a text."""
    body = text[start:end]
    cells = body.split()

    def rows() -> list[tuple[int, list[str]]]:
        return [
            (i, row.split()) for i, row in enumerate(body.split("\n"), line_at(text, start)) if row.strip()
        ]

    if len(cells) != 2 * count or not re.fullmatch(r"(?:\s*+\S++[^\S\n]++\S++[^\S\n]*+(?:\n|$))*+\s*+", body):
        found = rows()
        if found and all(len(row) == 3 for _, row in found):
            raise three_d(f"line {found[0][0]}: {what} has three coordinates in each row")
        for line, row in found:
            if len(row) != 2:
                raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
        raise ValueError(
            f"line {line_at(text, start)}: {what} declares {count} points, but {len(found)} rows follow"
        )
    return parse_numbers(cells, lambda i: rows()[i // 2][0], decimal).reshape(-1, 2)


def parse_blocks(text: str, blocks: list[Block], decimal: str | None) -> np.ndarray:
    """`parse_rows` of many blocks, end to end. Plain ones are read in one call, and the rest block by block."""
    bodies = [text[start:end].strip() for start, end, _, _ in blocks]
    counts = [count for _, _, count, _ in blocks]
    if decimal != "," and any(counts) and [body.count("\n") + bool(body) for body in bodies] == counts:
        with suppress(ValueError):
            points = np.loadtxt((row for body in bodies for row in body.split("\n")), comments=None, ndmin=2)
            if points.shape == (sum(counts), 2) and np.isfinite(points).all():
                return points
    return np.concatenate([parse_rows(text, *block, decimal) for block in blocks])
