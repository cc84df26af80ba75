"""The TPS format of tpsDig."""

import re
from os import PathLike
from pathlib import Path, PureWindowsPath

import numpy as np

from ..shapes import Points, Shapes
from .common import NUMBER, Record, line_at, parse_numbers, parse_rows, three_d

KEY = re.compile(r"^[^\S\n]*+([A-Za-z]\w*+)[^\S\n]*+=(.*)", re.MULTILINE)
COUNTS = {"lm", "points", "curves", "outlines"}


def _records(text: str) -> list[list[tuple[str, str, int, int]]]:
    """For each record, its keys with their values and the extent of the text below them."""
    keys, records = list(KEY.finditer(text)), []
    for key, end in zip(keys, [key.start() for key in keys[1:]] + [len(text)]):
        name = key[1].lower()
        if name == "lm3":
            raise three_d(f"line {line_at(text, key.start())}: a TPS record with LM3=")
        if name == "lm":
            records.append([])
        if records:
            records[-1].append((name, key[2].strip(), key.end(), end))
        elif name in COUNTS | {"id", "image", "scale"}:
            raise ValueError(f"line {line_at(text, key.start())}: {key[1]}= comes before the first LM=")
    if not records:
        raise ValueError("line 1: no LM= line, so this is not a TPS file")
    for i, row in enumerate(text[: records[0][0][2]].split("\n"), 1):
        if len(row.split()) > 1 and all(map(NUMBER.fullmatch, row.split())):
            raise ValueError(f"line {i}: coordinates come before the first LM=")
    return records


def _record(text: str, keys: list[tuple[str, str, int, int]], decimal: str | None) -> Record:
    blocks, meta, declared = [], {}, 0
    for name, value, start, end in keys:
        if name in COUNTS:
            count, *rest = value.split(maxsplit=1) or [""]
            if not re.fullmatch(r"[0-9]{1,12}", count):
                raise ValueError(
                    f"line {line_at(text, start)}: {name.upper()}= needs a count; got {value[:40]!r}"
                )
            if name in ("lm", "points"):
                blocks.append(
                    parse_rows(text, start, end, int(count), f"the TPS block {name.upper()}={count}", decimal)
                )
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
    if declared and declared != len(blocks) - 1:
        raise ValueError(
            f"line {line_at(text, keys[0][2])}: {declared} curves are declared, but {len(blocks) - 1} follow"
        )
    scale = None
    if "scale" in meta:
        at = next(start for name, _, start, _ in keys if name == "scale")
        scale = parse_numbers([meta.pop("scale")], lambda _: line_at(text, at), decimal)[0]
    name = meta.pop("id", "") or meta.pop("name", "") or PureWindowsPath(meta.get("image", "")).stem
    points = np.concatenate(blocks) if len(blocks) > 1 else blocks[0]
    return Record(name or None, points, meta, scale, [len(block) for block in blocks[1:]])


def parse_tps(text: str, decimal: str | None) -> list[Record]:
    """The records of a TPS file: landmarks first, then the points of any curves."""
    records, line, position = [], 1, 0
    for keys in _records(text):
        records.append(_record(text, keys, decimal))
        line, position = line + text.count("\n", position, keys[0][2]), keys[0][2]
        records[-1].line = line
    points = np.concatenate([record.points for record in records])
    if _marks_missing(points).any():
        for record in records:
            record.points[(record.points == -1).all(axis=1)] = np.nan
    for record in records:
        if not record.points.any():
            record.points[:] = np.nan
    return records


def _marks_missing(points: np.ndarray) -> np.ndarray:
    """Which points are −1 −1, in a file with no other negative coordinate."""
    marked = (points == -1).all(axis=-1)
    return marked & ~(points[~marked] < 0).any()


def write_tps(shapes: Points, path: str | PathLike[str]) -> None:
    """Write a TPS file that `read_landmarks` reads back: points in full precision, missing ones as NA, ids,
    and the `image` and `comment` columns of `meta`. TPS has no place for other columns: see `Shapes.to_frame`.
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
