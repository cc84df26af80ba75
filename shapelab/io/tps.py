"""Text with an x and a y on each line: the TPS format of tpsDig, and the .pts files of face models."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from pathlib import PureWindowsPath

import numpy as np

from .records import NO_POINTS, Record, coded_as_missing, three_d
from .text import NUMBER, line_at, parse_numbers

#: In TPS, y points up. The comment of a shape from an image ends with this, and it is turned back when it is read.
NEGATED = "[y is minus the image row]"
KEY = re.compile(r"\n[^\S\n]*+([A-Za-z]\w*+)[^\S\n]*+=(.*)")
COUNTS = {"lm", "points", "curves", "outlines"}  # the keys whose value says how much follows
PTS_HEADER = re.compile(r"^[^\S\n]*+n_points\s*+:\s*+([0-9]{1,12})", re.IGNORECASE | re.MULTILINE)

Key = tuple[str, str, int, int]  # its name, its value, and the extent of the text below it
Block = tuple[int, int, int, str]  # its start and end in a text, the points that it declares, and its name


def _rows_of_xy(text: str, start: int, end: int, count: int, what: str, decimal: str | None) -> np.ndarray:
    """`count` rows of x and y between two positions of a text."""
    body = text[start:end]
    cells = body.split()

    def rows() -> list[tuple[int, list[str]]]:
        lines = enumerate(body.split("\n"), line_at(text, start))
        return [(i, row.split()) for i, row in lines if row.strip()]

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


def _blocks_of_xy(text: str, blocks: list[Block], decimal: str | None) -> np.ndarray:
    """`_rows_of_xy` of many blocks, end to end. Plain ones are read in one call, and the rest block by block."""
    bodies = [text[start:end].strip() for start, end, _, _ in blocks]
    counts = [count for _, _, count, _ in blocks]
    if decimal != "," and any(counts) and [body.count("\n") + bool(body) for body in bodies] == counts:
        with suppress(ValueError):
            points = np.loadtxt((row for body in bodies for row in body.split("\n")), comments=None, ndmin=2)
            if points.shape == (sum(counts), 2) and np.isfinite(points).all():
                return points
    return np.concatenate([_rows_of_xy(text, *block, decimal) for block in blocks])


def _records(text: str) -> Iterator[list[Key]]:
    """The keys of each record."""
    record: list[Key] = []
    # The pattern starts at a line end, which is fast to find; with one put in front, positions are 1 too high.
    for key, after in pairwise(chain(KEY.finditer("\n" + text), [None])):
        assert key is not None
        name = key[1].lower()
        if name == "lm3":
            raise three_d(f"line {line_at(text, key.start())}: a TPS record with LM3=")
        if name == "lm" and record:
            yield record
            record = []
        elif name == "lm":
            for i, row in enumerate(text[: key.start()].split("\n"), 1):
                if len(row.split()) > 1 and all(map(NUMBER.fullmatch, row.split())):
                    raise ValueError(f"line {i}: coordinates come before the first LM=")
        if record or name == "lm":
            record.append((name, key[2].strip(), key.end() - 1, after.start() if after else len(text)))
        elif name in COUNTS | {"id", "image", "scale"}:
            raise ValueError(f"line {line_at(text, key.start())}: {key[1]}= comes before the first LM=")
    if not record:
        raise ValueError("line 1: no LM= line, so this is not a TPS file")
    yield record


def _record(text: str, keys: list[Key], decimal: str | None, blocks: list[Block]) -> tuple[Record, list[int]]:
    """A record whose points are still to be read, and the sizes of its blocks. Where they lie is added to `blocks`."""
    sizes, meta, declared, kind = [], {}, 0, ""
    for name, value, start, end in keys:
        if name in COUNTS:
            count, *rest = value.split(maxsplit=1) or [""]
            if not (count.isdecimal() and len(count) <= 12):
                raise ValueError(
                    f"line {line_at(text, start)}: {name.upper()}= needs a count; got {value[:40]!r}"
                )
            if name in ("lm", "points"):
                sizes.append(int(count))
                blocks.append((start, end, sizes[-1], f"the TPS block {name.upper()}={count}"))
                meta.update({"name": rest[0]} if rest else {})
                continue
            declared += int(count)
            kind = "polygon" if name == "outlines" and declared == int(count) > 0 else ""
        elif name in meta and name != "comment":
            raise ValueError(
                f"line {line_at(text, start)}: a second {name.upper()}= in one record; is an LM= lost?"
            )
        else:
            meta[name] = f"{meta[name]} {value}" if name in meta else value
        if stray := text[start:end].strip():
            line = line_at(text, text.index(stray, start))
            raise ValueError(
                f"line {line}: {stray.splitlines()[0][:40]!r} follows {name.upper()}=, outside any block"
            )
    if declared and declared != len(sizes) - 1:
        raise ValueError(
            f"line {line_at(text, keys[0][2])}: {declared} curves are declared, but {len(sizes) - 1} follow"
        )
    scale = None
    if "scale" in meta:
        at = next(start for name, _, start, _ in keys if name == "scale")
        scale = parse_numbers([meta.pop("scale")], lambda _: line_at(text, at), decimal)[0]
    name = meta.pop("id", "") or meta.pop("name", "") or PureWindowsPath(meta.get("image", "")).stem
    y_down = meta.get("comment", "").endswith(NEGATED)
    if y_down and (comment := meta.pop("comment").removesuffix(NEGATED).strip()):
        meta["comment"] = comment
    return Record(name or None, NO_POINTS, meta, scale, kind=kind, y_down=y_down), sizes


def parse_tps(text: str, decimal: str | None) -> list[Record]:
    """The records of a TPS file."""
    records, blocks, line, position = [], list[Block](), 1, 0
    for keys in _records(text):
        record, sizes = _record(text, keys, decimal, blocks)
        line, position = line + text.count("\n", position, keys[0][2]), keys[0][2]
        record.source = f"line {line}"
        records.append((record, sizes))
    points, end = _blocks_of_xy(text, blocks, decimal), 0
    points[coded_as_missing(points, tps=True)] = np.nan
    for record, sizes in records:
        own = points[end : (end := end + sum(sizes))]
        if not np.count_nonzero(own):
            own[:] = np.nan
        if record.y_down:
            own[:, 1] *= -1
        record.points, *curves = np.split(own, np.cumsum(sizes[:-1])) if sizes[1:] else [own]
        record.curves = dict(enumerate(curves))
    return [record for record, _ in records]


def parse_pts(text: str, decimal: str | None) -> list[Record]:
    """The points between the braces, as stored."""
    header, start, end = PTS_HEADER.search(text), text.find("{"), text.rfind("}")
    if not header or not 0 <= start < end or text[end + 1 :].strip():
        raise ValueError("line 1: a .pts file needs 'n_points:' and then its points between { and }")
    points = _rows_of_xy(text, start + 1, end, int(header[1]), "the .pts header", decimal)
    return [Record(None, points, y_down=True)]
