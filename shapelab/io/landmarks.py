"""From records to landmarks: the same points, and the same curves, in one order."""

import re
import unicodedata
from collections import Counter

import numpy as np

from .._utils import checks
from ..outline.resampling import resample
from .records import Record
from .text import natural

# With more names in all than this many times one specimen's, they name rows and not landmarks.
SHARED_NAMES = 1.5
# For a curve that is stored pixel by pixel: enough for its bends, and few beside the landmarks.
CURVE_POINTS = 20
SAY_CURVES = "Respace the curves with curve_points="


def _plain(name: str) -> str:
    """A point's name, whatever its case, its spacing and any full stop."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).rstrip(".")


def _require_one_spelling(records: list[Record], labels: list[list[str]]) -> None:
    """Refuse a specimen that alone has one name, and alone lacks another."""
    counts = Counter(name for own in labels for name in own)
    nearly_all = {name for name, count in counts.items() if count == len(records) - 1}
    for record, own in zip(records, labels):
        odd = [name for name in own if counts[name] == 1]
        if odd and (lacking := sorted(nearly_all - set(own))):
            raise ValueError(
                f"{record} has a point {odd[0]!r}, where the others have {lacking[0]!r}. Spell them alike or, "
                "if they are two points, write NA for the missing ones"
            )


def _match_labels(records: list[Record]) -> None:
    """Put named points in one order. A name that a specimen lacks is a missing point."""
    if not any(record.labels for record in records):
        return
    if all(record.labels == records[0].labels for record in records) and not records[0].labels[0].isdecimal():
        return
    plain = {name: _plain(name) for name in {name for record in records for name in record.labels}}
    labels = [[plain[name] for name in record.labels] for record in records]
    names = list(dict.fromkeys(name for own in sorted(labels, key=len, reverse=True) for name in own))
    all_named = all(len(set(own)) == len(record.points) for own, record in zip(labels, records))
    if not all_named or len(names) > SHARED_NAMES * max(map(len, labels)):
        return
    numbered = all(name.isdecimal() for name in names)
    if not numbered:
        _require_one_spelling(records, labels)
    place = {name: j for j, name in enumerate(sorted(names, key=natural) if numbered else names)}
    for record, own in zip(records, labels):
        at = [place[name] for name in own]
        # A numbered list that only stops early may have skipped any of its points, so it is left short.
        stops_early = numbered and max(at, default=0) == len(at) - 1
        points = np.full((len(at) if stops_early else len(names), 2), np.nan)
        points[at] = record.points
        record.points = points


def _respaced(curve: np.ndarray, count: int) -> np.ndarray:
    """`count` points at even steps from one end of a curve to the other. If it has a gap, all are missing."""
    if not curve.size or not np.isfinite(curve).all():
        return np.full((count, 2), np.nan)
    if min(count, len(curve)) < 3 or (curve == curve[0]).all():  # no shape to resample: only the ends matter
        return np.linspace(curve[0], curve[-1], count)
    return resample(curve, count, closed=False)


def _match_curves(records: list[Record], curve_points: int | None) -> None:
    """Give each curve `curve_points`. Curves with names are put in one order, and get one count in any case."""
    names = list(dict.fromkeys(name for record in records for name in record.curves))
    named = any(isinstance(name, str) for name in names)
    if curve_points is None and not named:
        return
    sizes = {name: {len(r.curves[name]) for r in records if name in r.curves} for name in names}
    as_stored = curve_points is None and all(len(found) == 1 for found in sizes.values())
    count = CURVE_POINTS if curve_points is None else curve_points
    checks.require_memory(16 * len(records) * len(names) * count, "these curves")
    for record in records:
        curves = {}
        for name in names if named else record.curves:
            curve = record.curves.get(name, np.full((min(sizes[name]), 2), np.nan))
            curves[name] = curve if as_stored else _respaced(curve, count)
        record.curves = curves


def _count(record: Record) -> int:
    return len(record.points) + sum(map(len, record.curves.values()))


def _curve_numbers(records: list[Record]) -> list[list[int]] | None:
    """The point numbers of each curve, which all the records that have curves must share."""
    layouts = {(len(r.points), tuple(map(len, r.curves.values()))): r for r in records if r.curves}
    if len(layouts) > 1:
        found = [f"{r} has {m} landmarks and curves of {k} points" for (m, k), r in layouts.items()]
        raise ValueError(f"{'; '.join(found)}. {SAY_CURVES}")
    if not layouts:
        return None
    (landmarks, sizes), record = layouts.popitem()
    ends = np.cumsum([landmarks, *sizes])
    curves = [list(range(first, last)) for first, last in zip(ends, ends[1:]) if last - first > 1]
    return [curve + curve[:1] for curve in curves] if record.kind == "polygon" else curves


def landmarks_of(
    records: list[Record], curve_points: int | None
) -> tuple[np.ndarray, list[list[int]] | None]:
    """The points (n, m, 2) of records that are not blank, landmarks first; and the numbers of their curves."""
    _match_labels(records)
    _match_curves(records, curve_points)
    m = Counter(map(_count, records)).most_common(1)[0][0]
    if odd := [record for record in records if _count(record) != m]:
        shown = "; ".join(f"{record} has {_count(record)} points" for record in odd[:20])
        advice = SAY_CURVES if odd[0].curves else "Write NA for a missing landmark"
        raise ValueError(
            f"{shown}{' (and more)' * (len(odd) > 20)}, where the others have {m}. "
            f"{advice} or, if these are outlines, use read_outlines"
        )
    parts = [part for record in records for part in (record.points, *record.curves.values())]
    return np.concatenate(parts).reshape(len(records), m, 2), _curve_numbers(records)
