"""From a record to its closed outlines, unless its points are no outline."""

import numpy as np
import shapely

from .._utils.points import as_points, as_z
from ..outline import signed_area
from ..outline.geometry import is_tangled
from .masks import SPECK, chosen, without_staircase
from .records import Record
from .text import natural

# A gap is an opening if it is this many times the longest step, and also this share of the whole way round:
WIDE_GAP, LONG_GAP = 2.5, 0.05
STRAIGHT = 0.95  # a curve whose ends are this share of its length apart is open, however few its points
# A path on a grid with fewer is a figure that was drawn so, and no staircase.
LEAST_TURNS, LEAST_STEPS = (16, 60)
MOST_STEPS = 10**6  # of a path through pixels
FLAT = 1e-12  # an area this small, beside the square of the length, is rounding


def _chained(curves: list[np.ndarray]) -> list[np.ndarray]:
    """Curves in the order and directions in which each begins nearest to where the last one ended."""
    chain, rest = curves[:1], curves[1:]
    while rest:
        gaps = np.abs(np.array([curve[[0, -1]] for curve in rest]) - chain[-1][-1])
        nearest, backwards = divmod(int(gaps.argmin()), 2)
        chain.append(rest.pop(nearest)[:: -1 if backwards else 1])
    return chain


def _is_open(chain: list[np.ndarray]) -> bool:
    steps = np.concatenate([np.abs(np.diff(curve)) for curve in chain])
    gap = max(abs(curve[0] - before[-1]) for before, curve in zip(chain[-1:] + chain, chain))
    length = steps.sum()
    return bool(gap > STRAIGHT * length or gap > max(WIDE_GAP * steps.max(initial=0), LONG_GAP * length))


def _smoothed_if_pixels(z: np.ndarray) -> np.ndarray:
    """A path from pixel to pixel, smoothed as a mask's outline is. Any other outline stays as it is."""
    z = z[z != np.roll(z, 1)]
    sides = np.roll(z, -1) - z
    across, down = np.abs(sides.real), np.abs(sides.imag)
    longer = np.maximum(across, down)
    steps = longer / longer.min()
    straight_or_diagonal = (across * down == 0) | np.isclose(across, down, atol=0)
    on_grid = np.allclose(steps, steps.round()) and straight_or_diagonal.all()
    turns = np.count_nonzero(~np.isclose(np.sign(sides), np.sign(np.roll(sides, 1))))
    if not on_grid or turns < LEAST_TURNS or not LEAST_STEPS <= steps.sum() <= MOST_STEPS:
        return z
    passed = np.append(0, steps.round().cumsum())
    middles = np.interp(np.arange(passed[-1]) + 0.5, passed, np.append(z, z[0]))
    return without_staircase(middles)


def _lies_in(ring: np.ndarray, other: np.ndarray) -> bool:
    """Whether most of a ring's points are in another, or on it."""
    return shapely.intersects_xy(shapely.Polygon(as_points(other)), ring.real, ring.imag).mean() > 0.5


def _outer_rings(rings: list[np.ndarray]) -> list[np.ndarray]:
    """The parts of a region, without its holes and specks."""
    areas = np.array([abs(signed_area(ring)) for ring in rings])
    large = np.flatnonzero(areas >= SPECK * areas.max())
    holes = {i for i in large for j in large if areas[i] < areas[j] and _lies_in(rings[i], rings[j])}
    return [rings[i] for i in large if i not in holes]


def _joined(curves: list[np.ndarray], record: Record, closed: bool) -> np.ndarray:
    """The one outline that curves make, in a file that does not call them a polygon."""
    chain = _chained(curves)
    z = np.concatenate(chain)
    if closed:
        return z
    anyway = "Use read_landmarks or, to join the points as they come, pass closed=True"
    if is_tangled(z):
        raise ValueError(
            f"its path crosses itself widely, so its points are not in order round an outline. {anyway}"
        )
    if _is_open(chain) or (record.kind == "line" and z[0] != z[-1]):
        if len(chain) == 1:
            raise ValueError(f"it is an open curve. {anyway}")
        raise ValueError(f"its {len(chain)} curves do not join, and leave it open. {anyway}")
    return z


def outlines_of(record: Record, objects: str | None, closed: bool) -> list[np.ndarray]:
    """A record's outlines, as complex points: its curves if it has any, and otherwise its points."""
    points = record.points
    if len(record.labels) == len(points) and all(name.isdecimal() for name in record.labels):
        points = points[sorted(range(len(points)), key=lambda j: natural(record.labels[j]))]
    parts = [curve for curve in record.curves.values() if len(curve)] or [points]
    if not all(np.isfinite(part).all() for part in parts):
        raise ValueError("it has missing points; use read_landmarks and impute, then resample")
    size = max(np.abs(part).max() for part in parts) or 1
    unit = np.ldexp(1.0, np.frexp(size)[1] - 1)  # a power of two, which loses nothing; then no area overflows
    curves = [as_z(part / unit) for part in parts]
    if record.kind == "polygon":
        rings = chosen(_outer_rings(curves), objects, "it")
    else:
        rings = [_joined(curves, record, closed)]
    if any(not abs(signed_area(z)) > FLAT * np.abs(z - z[0]).max() ** 2 for z in rings):
        raise ValueError("its points enclose no area, so they are not a closed outline")
    return [unit * _smoothed_if_pixels(z) for z in rings]
