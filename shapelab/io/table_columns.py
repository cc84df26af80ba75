"""Which columns of a table are coordinates: from their names or, failing that, from their values."""

import re
from collections import Counter, defaultdict
from itertools import groupby

import numpy as np

from ..options import listed
from ..tabular.numbers import BLANKS, NUMBER
from ..tabular.text import natural
from .records import NoCoordinates, three_d

SAY_COLUMNS = "list the coordinate columns, by name or position, with columns="


def by_name(header: list[str]) -> list[int] | None:
    """The columns x₁, y₁, x₂, …, where names differ only in an x and a y."""
    places, seen = {}, Counter[str]()
    for j, name in enumerate(map(str.lower, header)):
        places[name, seen[name]] = j
        seen[name] += 1
    families = defaultdict(list)
    for (name, repeat), j in places.items():
        for letter in re.finditer(r"(?<![a-z])x|x(?![a-z])", name):
            y, z = (name[: letter.start()] + axis + name[letter.end() :] for axis in "yz")
            if (y, repeat) in places:
                families[re.sub(r"\d+", "#", name)].append((name, j, places[y, repeat], z in seen))
                break
    if not families:
        return None
    numbered = [key for key, pairs in families.items() if "#" in key and len(pairs) > 1]
    if len(numbered) == 1 and len(families[numbered[0]]) >= 3:
        chosen = sorted(families[numbered[0]], key=lambda pair: natural(pair[0]))
        used = {j for pair in chosen for j in pair[1:3]}
        family = numbered[0].replace("y", "x")
        for j, name in enumerate(header):
            if j not in used and re.sub(r"\d+", "#", name.lower()).replace("y", "x") == family:
                raise ValueError(f"the column {name!r} has no partner with the other coordinate")
        if any(seen[pair[0]] > 1 for pair in chosen):
            raise ValueError(f"a coordinate's name is repeated; {SAY_COLUMNS}")
    elif sum(len(families[key]) >= 3 for key in numbered) > 1:
        raise ValueError(f"there are several sets of coordinates ({listed(numbered)}); {SAY_COLUMNS}")
    else:
        chosen = families.get("x") or sorted(
            (pair for pairs in families.values() for pair in pairs), key=lambda p: p[1]
        )
    if any(pair[3] for pair in chosen):
        raise three_d("the table has z columns")
    if len(chosen) == 2:
        raise ValueError(f"two pairs of columns look like coordinates; {SAY_COLUMNS}")
    return [j for pair in chosen for j in pair[1:3]]


def by_series(header: list[str]) -> list[int] | None:
    """A numbered series such as MorphoJ's RawCoord1, RawCoord2, …"""
    families = defaultdict(list)
    for j, name in enumerate(header):
        if match := re.fullmatch(r"(\D+)\d+", name.lower()):
            families[match[1]].append(j)
    series = {name: js for name, js in families.items() if len(js) >= 6 and "coord" in name}
    raw = [js for name, js in series.items() if "raw" in name] or list(series.values())
    if len(raw) > 1:
        raise ValueError(f"there are several sets of coordinates ({listed(series)}); {SAY_COLUMNS}")
    return sorted(raw[0], key=lambda j: natural(header[j])) if raw else None


def is_numeric(cells: list[str]) -> bool:
    """Whether a column is mostly numbers. One bad cell is then an error, not a reason to ignore the column."""
    filled = [cell for cell in cells[:200] if cell.lower() not in BLANKS]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) > len(filled) or (
        not filled and any(cells)
    )


def in_runs(cells: list[str]) -> bool:
    """Whether a column repeats each value on at least three rows running, as the ids of a long table do."""
    return all(len(list(run)) >= 3 for _, run in groupby(cells))


def is_counter(cells: list[str]) -> bool:
    """Whether a column counts up from 0 or 1, perhaps again and again."""
    if cells[0] not in ("0", "1") or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells):
        return False
    steps = [int(b) == int(a) + 1 or (b == cells[0] and int(a) >= 2) for a, b in zip(cells, cells[1:])]
    return len(steps) >= 2 and all(steps)


def by_values(table: list[list[str]], named: bool, reserved: set) -> list[int]:
    """The coordinates of a table, given as columns, whose header says nothing or is absent."""
    found = [j for j, cells in enumerate(table) if j not in reserved and is_numeric(cells)]
    unexplained = len(table) - len(found)
    if len(found) in (3, 4):  # a long table, with an id or a point number first
        while len(found) > 2 and (
            is_counter(first := table[found[0]]) or (in_runs(first) and len(set(first)) > 1)
        ):
            found.pop(0)
    if len(found) < 2 or (named and len(found) < 6 and unexplained):
        raise NoCoordinates(f"no columns of coordinates were found; {SAY_COLUMNS}")
    if len(found) == 3:
        raise three_d("the table has three columns of numbers")
    whole = [all(re.fullmatch(r"[0-9]+", cell) for cell in table[j]) for j in found]
    first = table[found[0]]
    plainly_ids = is_counter(first) or any(re.match(r"0\d", cell) for cell in first)
    if len(found) > 6 and len(found) % 2 and (plainly_ids or (whole[0] and not all(whole[1:]))):
        found.pop(0)
    elif len(found) > 2 and (len(found) < 6 or len(found) % 2 or plainly_ids):
        hint = " (or the data are 3-D, which is not handled)" * (len(found) % 3 == 0)
        raise ValueError(f"{len(found)} columns of numbers do not plainly pair up{hint}; {SAY_COLUMNS}")
    return found


def _misfit(points: np.ndarray) -> float:
    """The squares left by fitting the specimens (n, m, d) to one another, in the table's units."""
    centred = points - points.mean(axis=1, keepdims=True)
    fits = np.linalg.svd(centred.mT @ centred[0], compute_uv=False).sum(axis=1)
    return float((centred**2).sum() - fits @ fits / max((centred[0] ** 2).sum(), 1e-300))


def guess_layout(values: np.ndarray, alternating: bool) -> str:
    """Whether unnamed coordinates run "xy" (x₁, y₁, x₂, …) or "xxyy". `alternating` rules the second out.

    Read rightly, specimens differ mostly in pose, or are already centred.
    """
    rows = values[np.isfinite(values).all(axis=1)][:500]
    rows = rows / max(np.abs(rows).max(initial=0), 1e-300)
    n, p = rows.shape
    readings = {"xy": rows.reshape(n, p // 2, 2)} | (
        {} if alternating else {"xxyy": rows.reshape(n, 2, p // 2).mT}
    )
    readings |= {"xyz": rows.reshape(n, p // 3, 3)} if p % 3 == 0 and p > 18 else {}
    winners = [name for name, points in readings.items() if n and np.abs(points.mean(axis=1)).max() < 1e-3]
    if len(winners) != 1 and n > 1:
        misfit = {name: _misfit(points) + 1e-12 for name, points in readings.items()}
        others = {
            name: min([v for key, v in misfit.items() if key != name], default=np.inf) for name in misfit
        }
        winners = [name for name in misfit if misfit[name] < (0.4 if name != "xy" else 0.9) * others[name]]
    if winners == ["xyz"]:
        raise three_d("the columns fit together as x, y and z (if they are 2-D after all, pass layout='xy')")
    if len(winners) != 1 and not alternating:
        raise ValueError(
            "nothing says whether the columns run x1, y1, x2, … or x1, x2, …, y1, …; pass layout='xy' or layout='xxyy'"
        )
    return winners[0] if len(winners) == 1 else "xy"
