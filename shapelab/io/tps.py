"""The TPS format of tpsDig."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path, PureWindowsPath

import numpy as np

from ..shapes import Points, Shapes
from ..tabular.numbers import NUMBER, parse_numbers
from ..tabular.text import line_at
from .point_blocks import Block, parse_blocks
from .records import Record, three_d

KEY = re.compile(r"\n[^\S\n]*+([A-Za-z]\w*+)[^\S\n]*+=(.*)")
COUNTS = {"lm", "points", "curves", "outlines"}
UNREAD = np.empty((0, 2))
Key = tuple[str, str, int, int]  # its name, its value, and the extent of the text below it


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


def _record(text: str, keys: list[Key], decimal: str | None, blocks: list[Block]) -> Record:
    """A record whose points are still to be read: where they lie is added to `blocks`."""
    sizes, meta, declared = [], {}, 0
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
    return Record(name or None, UNREAD, meta, scale, tuple(sizes))


def parse_tps(text: str, decimal: str | None) -> list[Record]:
    """The records of a TPS file: landmarks first, then the points of any curves."""
    records, blocks, line, position = [], list[Block](), 1, 0
    for keys in _records(text):
        records.append(_record(text, keys, decimal, blocks))
        line, position = line + text.count("\n", position, keys[0][2]), keys[0][2]
        records[-1].line = line
    points, start = parse_blocks(text, blocks, decimal), 0
    points[_marks_missing(points)] = np.nan
    for record in records:
        end = start + sum(record.curves)
        record.points, record.curves, start = points[start:end], record.curves[1:], end
        if not np.count_nonzero(record.points):
            record.points[:] = np.nan
    return records


def _marks_missing(points: np.ndarray) -> np.ndarray:
    """Which points are −1 −1, in a file with no other negative coordinate."""
    marked = (points[..., 0] == -1) & (points[..., 1] == -1)
    return marked & (np.count_nonzero(points < 0) == 2 * np.count_nonzero(marked))


def write_tps(shapes: Points, path: str | PathLike[str]) -> None:
    """Write a TPS file that `read_landmarks` reads back: points in full precision, and missing ones as NA.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2)
        The ids are written, and so are the `image` and `comment` columns of `meta`. TPS has no place for
        other columns: see `Shapes.to_frame`.
    path : str or path-like
        The file, which is replaced if it exists.

    Notes
    -----
    Chapter 8 saves a study's results.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "triangle.tps")
    ...     write_tps([(0, 0), (4, 0), (0, 3)], path)
    ...     path.read_text().splitlines()
    ['LM=3', '0.0 0.0', '4.0 0.0', '0.0 3.0', 'ID=0']
    """
    shapes = shapes if isinstance(shapes, Shapes) else Shapes(shapes)
    points = shapes.points.copy()
    points[_marks_missing(points)] = np.nextafter(-1, 0)  # a real −1 −1 must not read back as missing
    notes = {"ID": list(shapes.ids)}
    notes |= {
        key.upper(): shapes.meta[key].fillna("").tolist()
        for key in ("image", "comment")
        if key in shapes.meta
    }
    lines = []
    for i, shape in enumerate(points.tolist()):
        lines += [f"LM={len(shape)}", *("NA NA" if x != x else f"{x!r} {y!r}" for x, y in shape)]
        for key, values in notes.items():
            value = str(values[i])
            if re.search(r"[\r\n]", value) or (key == "ID" and (not value or value != value.strip())):
                raise ValueError(
                    f"specimen {shapes.ids[i]!r}: TPS cannot hold an {key} that is empty, padded or has a line break"
                )
            lines += [f"{key}={value}"] if value else []
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")
