"""What all annotation tools share: things drawn on images."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from ..records import NO_POINTS, NoCoordinates, Record, three_d


class Mark(NamedTuple):
    """One thing that was drawn."""

    kind: str  # a "polygon", a "line", a set of "points", one "point", or the tool's word for anything else
    parts: list[Any]  # lists of (x, y)
    image: str | None
    label: Any
    group: Any = None  # single points of one image and group are one specimen
    names: Sequence[str] = ()  # of the points in a set
    attributes: dict[str, Any] | None = None


def _points(part: Any) -> np.ndarray:
    points = np.array(part, float)
    if points.ndim == 2 and points.shape[1] == 3:
        raise three_d("a point has three coordinates")
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise ValueError(f"expected points with an x and a y, but found {str(part)[:60]}")
    return points.reshape(-1, 2)


def _telling_names(points: list[Mark]) -> list[str]:
    """Their labels or, if those do not tell them apart, the first attribute whose text does."""
    described = [{"": mark.label} | (mark.attributes or {}) for mark in points]
    for key in described[0]:
        names = [own.get(key) for own in described]
        if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
            return list(map(str, names))
    return []


def _gathered(marks: Iterable[Mark]) -> list[Mark]:
    """Marks in which the single points of each image and group have become a set."""
    kept, singles = [], defaultdict(list)
    for mark in marks:
        if mark.kind == "point":
            singles[mark.image, mark.group].append(mark)
        else:
            kept.append(mark)
    for (image, _), own in singles.items():
        names = _telling_names(own)
        labels = Counter(str(mark.label) for mark in own)
        if not names and len(labels) > 1:
            twice = labels.most_common(1)[0][0]
            raise ValueError(
                f"the point {twice!r} comes twice in image {image!r}; give each specimen a group"
            )
        points = [point for mark in own for point in mark.parts[0]]
        kept.append(Mark("points", [points], image, own[0].label if len(labels) == 1 else None, names=names))
    return kept


def records_of(marks: Iterable[Mark], tool: str) -> list[Record]:
    """A record for each specimen, named after its image, and numbered where that has several of a kind."""
    marks = _gathered(marks)
    if not marks:
        raise NoCoordinates(f"nothing is drawn in this {tool} file")
    totals, seen, records = Counter((mark.image, mark.kind) for mark in marks), Counter[Any](), []
    for mark in marks:
        place = mark.image, mark.kind
        name = PureWindowsPath(mark.image or "").stem
        name += f"_{seen[place]}" if name and totals[place] > 1 else ""
        seen[place] += 1
        described = (mark.attributes or {}) | {"image": mark.image, "label": mark.label}
        meta = {key: value for key, value in described.items() if isinstance(value, str | int | float)}
        meta |= {
            key: str(value) for key, value in meta.items() if isinstance(value, int) and abs(value) >= 2**63
        }
        record = Record(name or None, NO_POINTS, meta, kind=mark.kind, y_down=True, labels=mark.names)
        if mark.kind == "points":
            record.points = _points(mark.parts[0])
        elif mark.kind in ("polygon", "line"):
            record.curves = dict(enumerate(map(_points, mark.parts)))
        records.append(record)
    return records
