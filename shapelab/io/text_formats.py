"""The text formats of digitising programs: TPS, .pts, NTS, and StereoMorph's, which only looks like XML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

import numpy as np

from .._utils.threads import with_progress
from .records import NO_POINTS, Record, coded_as_missing, three_d
from .text import NUMBER, line_at, numbers_in, parse_numbers

#: In TPS, y points up. The comment of a shape from an image ends with this, and it is turned back when it is read.
NEGATED = "[y is minus the image row]"
KEY = re.compile(r"\n[^\S\n]*+([A-Za-z]\w*+)[^\S\n]*+=(.*)")
LM = re.compile(r"^[^\S\n]*+lm3?[^\S\n]*+=", re.IGNORECASE | re.MULTILINE)
COUNTS = {"lm", "points", "curves", "outlines"}  # the keys whose value says how much follows
PTS_HEADER = re.compile(r"^[^\S\n]*+n_points\s*+:\s*+([0-9]{1,12})", re.IGNORECASE | re.MULTILINE)

Key = tuple[int, str, str, str]  # its line, its name, its value, and the text below it
Block = tuple[int, str, int, str]  # its first line, its text, the points that it declares, and its name


def _lines(text: str, first: int = 1) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    return [(i, row) for i, row in enumerate(map(str.strip, text.split("\n")), first) if row]


def _rows_of_xy(block: Block, decimal: str | None) -> np.ndarray:
    """The points of a block, which has an x and a y in each row."""
    first, body, count, what = block
    rows = [(line, row.split()) for line, row in _lines(body, first)]
    if rows and all(len(row) == 3 for _, row in rows):
        raise three_d(f"line {rows[0][0]}: {what} has three coordinates in each row")
    for line, row in rows:
        if len(row) != 2:
            raise ValueError(f"line {line}: expected an x and a y, but found {' '.join(row)[:60]!r}")
    if len(rows) != count:
        raise ValueError(f"line {first}: {what} declares {count} points, but {len(rows)} rows follow")
    cells = [cell for _, row in rows for cell in row]
    return parse_numbers(cells, lambda i: rows[i // 2][0], decimal).reshape(-1, 2)


def _blocks_of_xy(blocks: list[Block], decimal: str | None) -> np.ndarray:
    """`_rows_of_xy` of many blocks, end to end. Plain ones are read in one call, and the rest block by block."""
    bodies = [body.strip() for _, body, _, _ in blocks]
    counts = [count for _, _, count, _ in blocks]
    if decimal != "," and any(counts) and [body.count("\n") + bool(body) for body in bodies] == counts:
        with suppress(ValueError):
            points = np.loadtxt((row for body in bodies for row in body.split("\n")), comments=None, ndmin=2)
            if points.shape == (sum(counts), 2) and np.isfinite(points).all():
                return points
    return np.concatenate([_rows_of_xy(block, decimal) for block in with_progress(blocks, "Reading")])


def _records(text: str) -> Iterator[list[Key]]:
    """The keys of each record."""
    if not (first := LM.search(text)):
        raise ValueError("line 1: no LM= line, so this is not a TPS file")
    for line, row in _lines(text[: first.start()]):
        is_key = "=" in row and row.partition("=")[0].strip().lower() in COUNTS | {"id", "image", "scale"}
        if is_key or numbers_in(row.split()) == len(row.split()) > 1:
            raise ValueError(f"line {line}: {row[:40]!r} comes before the first LM=")
    parts = KEY.split("\n" + text[first.start() :])  # the pattern starts at a line end, which is fast to find
    keys, line = list[Key](), line_at(text, first.start())
    for name, value, body in zip(map(str.lower, parts[1::3]), parts[2::3], parts[3::3]):
        if name == "lm3":
            raise three_d(f"line {line}: a TPS record with LM3=")
        if name == "lm" and keys:
            yield keys
            keys = []
        keys.append((line, name, value.strip(), body))
        line += body.count("\n") + 1
    yield keys


def _record(keys: list[Key], decimal: str | None) -> tuple[Record, list[Block]]:
    """A record, and the blocks from which its points are still to be read."""
    blocks, meta, declared, kind, scale = list[Block](), dict[str, str](), 0, "", None
    for line, name, value, body in keys:
        if name in COUNTS:
            count, *rest = value.split(maxsplit=1) or [""]
            if not (count.isdecimal() and len(count) <= 12):
                raise ValueError(f"line {line}: {name.upper()}= needs a count; got {value[:40]!r}")
            if name in ("lm", "points"):
                blocks.append((line, body, int(count), f"the TPS block {name.upper()}={count}"))
                meta.update({"name": rest[0]} if rest else {})
                continue
            declared += int(count)
            kind = "polygon" if name == "outlines" and declared == int(count) > 0 else ""
        elif name in meta and name != "comment":
            raise ValueError(f"line {line}: a second {name.upper()}= in one record; is an LM= lost?")
        else:
            meta[name] = f"{meta[name]} {value}" if name in meta else value
        if body.strip():
            line, stray = _lines(body, line)[0]
            raise ValueError(f"line {line}: {stray[:40]!r} follows {name.upper()}=, outside any block")
    source = f"line {keys[0][0]}"
    if declared and declared != len(blocks) - 1:
        raise ValueError(f"{source}: {declared} curves are declared, but {len(blocks) - 1} follow")
    if "scale" in meta:
        at = next(line for line, name, _, _ in keys if name == "scale")
        scale = parse_numbers([meta.pop("scale")], lambda _: at, decimal)[0]
    name = meta.pop("id", "") or meta.pop("name", "") or PureWindowsPath(meta.get("image", "")).stem
    y_down = meta.get("comment", "").endswith(NEGATED)
    if y_down and (comment := meta.pop("comment").removesuffix(NEGATED).strip()):
        meta["comment"] = comment
    return Record(name or None, NO_POINTS, meta, scale, kind=kind, y_down=y_down, source=source), blocks


def parse_tps(text: str, decimal: str | None) -> list[Record]:
    """The records of a TPS file."""
    records = [_record(keys, decimal) for keys in _records(text)]
    points, end = _blocks_of_xy([block for _, blocks in records for block in blocks], decimal), 0
    points[coded_as_missing(points, tps=True)] = np.nan
    for record, blocks in records:
        sizes = [count for _, _, count, _ in blocks]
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
    block = line_at(text, start), text[start + 1 : end], int(header[1]), "the .pts header"
    return [Record(None, _rows_of_xy(block, decimal), y_down=True)]


# NTS

NTS_HEADER = re.compile(
    r"1 ([0-9]{1,12})([lbe]?) ([0-9]{1,12})(l?)(?: ([01]))?(?: (?!dim)(\S+))?(?: dim ?= ?([0-9])(?: (\S+))?)?"
)
# In columns of a fixed width, a minus sign may take up the space between two numbers.
RUN = re.compile(r"-?[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?(?:-[0-9]*\.[0-9]++(?:[eE][-+]?[0-9]++)?)++")


def _words(row: str) -> list[str]:
    """A line's labels and numbers, with any numbers that touch set apart."""
    return [
        part for word in row.split() for part in (NUMBER.findall(word) if RUN.fullmatch(word) else [word])
    ]


def parse_nts(text: str, decimal: str | None) -> list[Record]:
    """The rows of the matrix, or with two columns the one specimen that it is."""
    lines = [(i, _words(row)) for i, row in _lines(text) if row[0] not in "\"'"]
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
    points = values.reshape(1 if columns == 2 else rows, -1, 2)
    points[coded_as_missing(points)] = np.nan
    ids = [None] * len(points) if labels is None or columns == 2 else [cells[i] for i in labels]
    return [Record(name, shape, y_down=False) for name, shape in zip(ids, points)]


# StereoMorph


def _element(text: str, name: str) -> list[tuple[int, str]] | None:
    """The numbered lines inside the first element of this name."""
    if not (tag := re.search(rf"<{re.escape(name)}(?:\s[^<>]*+)?>", text, re.IGNORECASE)):
        return None
    if not (end := re.compile(rf"</{re.escape(name)}>", re.IGNORECASE).search(text, tag.end())):
        raise ValueError(f"line {line_at(text, tag.start())}: StereoMorph's <{name}> is never closed")
    return _lines(text[tag.end() : end.start()], line_at(text, tag.end()))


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
