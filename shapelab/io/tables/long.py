"""Tables with a row for each point."""

from collections import defaultdict
from itertools import chain, groupby, pairwise

import numpy as np

from ..._utils.points import as_z
from ..records import Record
from ..text import typed
from .columns import IDS, POINT, SPECIMEN, Columns, in_runs, is_counter, is_numeric, named

SAY_IDS = "name the column of the specimens' ids, or a list of columns, with id_column="
NAPARI_KINDS = {"rectangle": "polygon", "path": "line", "polyline": ""}  # the others have our names

Groups = list[list[int]]  # the rows of each specimen


def _filled_down(cells: list[str]) -> list[str]:
    """A value may stand on the first of its rows only."""
    above = ""
    return [above := cell or above for cell in cells]


def _id_column(columns: Columns, points_are_named: bool) -> str | None:
    """A specimen's rows stand together, unless names say that the column which cycles holds the specimens."""
    repeating = {name: cells for name, cells in columns.items() if len(set(cells)) < len(cells)}
    runs = [name for name, cells in repeating.items() if in_runs(cells)]
    runs.sort(key=lambda name: -len(set(columns[name])))
    varying = [name for name in runs if len(set(columns[name])) > 1]
    like_ids = named(IDS, repeating)
    likeliest_first = [
        [name for name in named(SPECIMEN, repeating) if name not in runs and not points_are_named],
        [name for name in like_ids if name in runs or points_are_named or not varying],
        varying,  # whatever its name, and the finest first
        [name for name in runs if not is_numeric(columns[name])],  # one word for the whole table
    ]
    key = next(chain(*likeliest_first), None)
    few_values = [cells for cells in repeating.values() if 2 * len(set(cells)) < len(cells)]
    if key is None and not points_are_named and not all(map(is_numeric, few_values)):
        raise ValueError(f"no column plainly holds the specimens' ids; {SAY_IDS}")
    return key


def _by_id(ids: list[str]) -> Groups:
    groups = [list(run) for _, run in groupby(range(len(ids)), ids.__getitem__)]
    if min(map(len, groups)) >= 3:
        return groups
    collected = defaultdict(list)  # the specimens' rows are interleaved
    for i, name in enumerate(ids):
        collected[name].append(i)
    return list(collected.values())


def _goes_on(points: np.ndarray, one: np.ndarray, other: np.ndarray) -> bool:
    """Whether a block carries on where another stops, well short of closing an outline."""
    a, b = as_z(points[one]), as_z(points[other])
    step, opening = abs(b[0] - a[-1]), max(abs(a[-1] - a[0]), abs(b[-1] - b[0]))
    longest = np.abs(np.concatenate([np.diff(a), np.diff(b)])).max(initial=0)
    return bool(step <= longest < opening / 2)


def _blocks(points: np.ndarray, lines: list[int], outlines: bool) -> Groups:
    """The runs of rows with no blank line, comment or header inside. Double spacing and a stray line are no breaks."""
    steps, rows = np.diff(lines), np.arange(len(lines))
    spacing = np.quantile(steps, 0.5, method="lower") if len(steps) else 1
    blocks = np.split(rows, np.flatnonzero(steps > spacing) + 1)
    if sum(len(block) >= 3 for block in blocks) <= 1:
        return [rows.tolist()]
    breaks = [other[0] for one, other in pairwise(blocks) if not (outlines and _goes_on(points, one, other))]
    return [block.tolist() for block in np.split(rows, breaks)]


def _label_column(columns: Columns, groups: Groups) -> str | None:
    """One that counts the points, or that has another word for each point of a specimen."""
    for name, cells in columns.items():
        unique = all(cells) and all(len({cells[i] for i in rows}) == len(rows) for rows in groups)
        if is_counter(cells) or (unique and (not is_numeric(cells) or named(IDS, [name]))):
            return name
    return None


def _spread(points: np.ndarray, groups: Groups) -> float:
    return float(sum(np.nansum((points[rows] - np.nanmean(points[rows], axis=0)) ** 2) for rows in groups))


def _require_plain_ids(
    points: np.ndarray, columns: Columns, groups: Groups, key: str, label: str | None
) -> None:
    """Refuse a guess at the ids where another column divides the specimens, or might as well be the specimens."""
    if label is None or len(set(columns[label])) == len(points):  # row numbers say nothing of specimens
        for name, cells in columns.items():
            own = [[cells[i] for i in rows] for rows in groups]
            if all(map(in_runs, own)) and any(values[0] != values[-1] for values in own):
                raise ValueError(f"the column {name!r} divides the specimens further; {SAY_IDS}")
    elif not named(POINT + SPECIMEN, [key, label]) and len(groups) > 1:
        cells, whole = columns[label], ~np.isnan(points).any()
        plainly_ids = key.lower() == "id" and not is_numeric(columns[key])
        could_be_ids = named(IDS, [label]) or not (is_numeric(cells) or plainly_ids)
        if could_be_ids and whole and _spread(points, groups) < _spread(points, _by_id(cells)):
            raise ValueError(
                f"either {key!r} or {label!r} may name the specimens, and the other the points; {SAY_IDS}"
            )


def _block_names(groups: Groups, lines: list[int], captions: dict[int, str]) -> list[str]:
    """The comment or title above each block, if each has one of its own."""
    ends = [0, *(lines[rows[-1]] for rows in groups)]
    above = [range(lines[rows[0]] - 1, end, -1) for rows, end in zip(groups, ends)]
    names = [next((captions[line] for line in between if line in captions), "") for between in above]
    return names if len(names) > 1 and all(names) and len(set(names)) == len(names) else [""] * len(names)


def long_records(
    points: np.ndarray,
    lines: list[int],
    ids: list[str] | None,
    others: Columns,
    captions: dict[int, str],
    outlines: bool,
) -> list[Record]:
    """For points (n, 2). Other columns that are constant within each specimen go into `meta`."""
    label = next(iter(named(POINT, others)), None)
    filled = {name: _filled_down(cells) for name, cells in others.items() if name != label}
    if "Label" in filled:  # ImageJ's is the image, a colon, and the region or slice
        images = [cell.partition(":")[0] for cell in filled["Label"]]
        filled["Label"] = images if len(set(filled["Label"])) == len(images) else filled["Label"]
    key = _id_column(filled, label is not None) if ids is None else None
    ids = filled.pop(key) if key is not None else _filled_down(ids or [""] * len(lines))
    groups = _by_id(ids)
    names = [ids[rows[0]] for rows in groups]
    place = "line"
    if len(groups) == 1 and len(blocks := _blocks(points, lines, outlines)) > 1:
        groups, names = blocks, [name or ids[0] for name in _block_names(blocks, lines, captions)]
        place = "the block between blank lines or comments at line"
    label = label or _label_column({name: others[name] for name in filled}, groups)
    if key is not None:
        _require_plain_ids(points, others | filled, groups, key, label)

    constant = [
        name for name, cells in filled.items() if all(len({cells[i] for i in rows}) == 1 for rows in groups)
    ]
    meta = {name: typed([others[name][rows[0]] for rows in groups]) for name in constant}
    records = []
    for s, (name, rows) in enumerate(zip(names, groups)):
        labels = [] if label is None else [others[label][i] for i in rows]
        if len(set(labels)) < len(labels):
            at = next(k for k in range(len(rows)) if labels[k] in labels[:k])
            raise ValueError(
                f"line {lines[rows[at]]}: point {labels[at]!r} comes twice in specimen {name!r}; {SAY_IDS}"
            )
        own = {column: cells[s] for column, cells in meta.items()}
        kind = NAPARI_KINDS.get(drawn := str(own.get("shape-type") or ""), drawn)
        source = f"{place} {lines[rows[0]]}"
        records.append(Record(name or None, points[rows], own, kind=kind, labels=labels, source=source))
    return records
