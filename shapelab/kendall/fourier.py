"""A closed outline as the Fourier series through its points, whose start can be moved by any amount.

Moving the start by t radians multiplies coefficient k by exp(ikt). So the fit of one outline to another is a
short Fourier series in t, and the best start is that series' highest peak.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from .._utils.threads import PIECE, in_pieces

OVERSAMPLING = 4  # starts tried for each point; between two, even the fastest wave turns by only an eighth
NEWTON_STEPS = 8  # at most; three or four are usual
SETTLED = 1e-9  # radians; the step after a Newton step this small would be lost in rounding
FLAT = 1e-15  # a peak that promises no more than this is not worth the climb, as on a circle


def frequencies(m: int) -> np.ndarray:
    """The frequency k of each Fourier coefficient, in NumPy's order."""
    return np.fft.ifftshift(np.arange(m) - m // 2)


def waves(t: np.ndarray, m: int) -> np.ndarray:
    """exp(ikt) for each frequency, (…, m). Repeated products are five times as fast as exponentials."""
    powers = np.empty((*np.shape(t), m // 2 + 1), complex)
    powers[..., 0] = 1
    powers[..., 1:] = np.exp(1j * t)[..., None]
    np.cumprod(powers, axis=-1, out=powers)
    return np.concatenate([powers[..., : m - m // 2], powers[..., :0:-1].conj()], axis=-1)


def backwards(z: np.ndarray, which: Any = True) -> np.ndarray:
    """Outlines, or their spectra, traced the other way from the same start where `which` is true."""
    if not np.any(which):
        return z
    return np.where(np.asarray(which)[..., None], z.take(-np.arange(z.shape[-1]), axis=-1), z)


def signed_area(z: np.ndarray) -> np.ndarray:
    """The area inside complex outlines: positive if they run anticlockwise with y up."""
    spokes = z - z[..., :1]
    return np.vecdot(spokes[..., :-1], spokes[..., 1:]).imag / 2


def spectrum(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unitary Fourier transform of outlines traced anticlockwise, and which of them were given clockwise.

    With an even number of points the fastest wave could run either way. Fixing the direction settles that alike
    for an outline and its reverse.
    """
    clockwise = signed_area(z) < 0
    return fft.fft(backwards(z, clockwise), norm="ortho"), clockwise


def renumber(z: np.ndarray, shift: Any, reverse: Any = False) -> np.ndarray:
    """Outlines that start at point `shift`, whole or not, and run the other way where `reverse` is true."""
    m, origin = z.shape[-1], z[..., :1]
    scale = np.abs(z - origin).max(axis=-1, keepdims=True)  # at any size, the area must not overflow
    c, clockwise = spectrum((z - origin) / scale)
    t = np.where(clockwise, -1, 1) * np.asarray(shift) * 2 * np.pi / m
    moved = fft.ifft(c * waves(t, m), norm="ortho")
    return backwards(moved, clockwise ^ reverse) * scale + origin


def on_grid(series: np.ndarray, least: int = 0) -> tuple[np.ndarray, float]:
    """f(t) = Σ seriesₖ exp(ikt) at evenly spaced t, by one inverse transform padded with zeros; and the spacing."""
    n, m = series.shape
    padded = np.zeros((n, fft.next_fast_len(max(OVERSAMPLING * m, least))), complex)
    padded[:, : m - m // 2] = series[:, : m - m // 2]
    padded[:, -(m // 2) :] = series[:, m - m // 2 :]
    return fft.ifft(padded, norm="forward", overwrite_x=True), 2 * np.pi / padded.shape[1]


def climb(series: np.ndarray, t: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for the peak of |f|² within `reach` of t. Returns the peak's place, and |f| there."""
    m = series.shape[1]
    derivatives = (1j * frequencies(m)) ** np.arange(3)[:, None]
    low, high = t - reach, t + reach
    t, height, moving = t.copy(), np.empty(len(t)), np.arange(len(t))
    for _ in range(NEWTON_STEPS):
        terms = series[moving] * waves(t[moving], m)
        f, slope, bend = np.vecdot(derivatives.conj()[:, None], terms)
        rise = (f.conj() * slope).real
        fall = -(f.conj() * bend).real - np.abs(slope) ** 2
        step = np.divide(rise, fall, out=np.copysign(reach, rise), where=fall > 0)
        step = np.clip(t[moving] + step, low[moving], high[moving]) - t[moving]
        t[moving] += step
        height[moving] = np.abs(f)
        moving = moving[np.abs(step) > SETTLED]
        if not moving.size:
            break
    return t, height


def _most_rise(series: np.ndarray, spacing: float) -> np.ndarray:
    """How far a peak of |f| can stand above the nearest point of a grid: curvature · (spacing / 2)² / 2."""
    k, sizes = frequencies(series.shape[1]), np.abs(series)
    total, first, second = (sizes @ k[:, None] ** np.arange(3.0)).T
    curvature = second - first**2 / np.maximum(total, np.finfo(float).tiny)  # Σ size · (k − the mean k)²
    return np.maximum(curvature, 0) * (spacing / 2) ** 2 / 2


def may_reach(series: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Whether |f| might reach `floor`: a quick test for short series (n, m) of size at most 1, in single precision."""
    m = series.shape[1]
    floor = floor - 2 * m * np.finfo(np.float32).eps
    spacing = 2 * np.pi / (OVERSAMPLING * m)
    grid = waves(spacing * np.arange(OVERSAMPLING * m), m).astype(np.complex64)
    hopeful = np.abs(series).sum(axis=1) >= floor
    series = series[hopeful]
    hopeful[hopeful] = np.abs(grid @ series.T).max(axis=0) + _most_rise(series, spacing) >= floor[hopeful]
    return hopeful


def highest_peak(series: np.ndarray, floor: Any = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """For series (n, m), the t at which |f| is greatest, and that height. A peak below `floor` may be missed.

    Only the cells of a grid that come near enough to its highest value can hold the peak. Each of those is climbed.
    """
    f, spacing = on_grid(series)
    heights = np.abs(f)
    best = heights.argmax(axis=1)
    place, height = best * spacing, heights[np.arange(len(f)), best]
    needed = np.maximum(height, floor) + FLAT - _most_rise(series, spacing)
    row, cell = np.divmod(np.flatnonzero(heights > needed[:, None]), f.shape[1])
    places, peaks = climb(series[row], cell * spacing, spacing)
    order = np.argsort(peaks, kind="stable")  # of several in a row, the highest is written last
    place[row[order]], height[row[order]] = places[order], peaks[order]
    return place, height


def best_start(a: np.ndarray, b: np.ndarray, floor: Any = 0.0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For unit spectra (n, m): the t to move b's start by, whether to reverse b then, and the fit |B*A| that gives.

    A fit below `floor` may be reported lower still.
    """
    t, opposed, fit = np.zeros(len(b)), np.zeros(len(b), bool), np.zeros(len(b))
    for reverse in (False, True):
        series = backwards(a, reverse).conj() * b
        # No start fits better than if all the terms were in phase. That rules out most reversals.
        needed = np.maximum(floor, fit)
        rows = np.flatnonzero(np.abs(series).sum(axis=1) > needed)
        if rows.size:
            place, height = highest_peak(series[rows], needed[rows])
            better = height > fit[rows]
            rows = rows[better]
            t[rows], opposed[rows], fit[rows] = place[better], reverse, height[better]
    return t, opposed, fit


class Matching(NamedTuple):
    """How each outline is renumbered to correspond to a reference."""

    shift: np.ndarray
    reverse: np.ndarray

    def apply(self, z: np.ndarray) -> np.ndarray:
        """Outlines (n, m) in the reference's numbering."""
        matched = np.empty_like(z)

        def work(rows: slice) -> None:
            matched[rows] = renumber(z[rows], self.shift[rows], self.reverse[rows])

        in_pieces(work, len(z), PIECE // z.shape[1])
        return matched

    def undo(self, z: np.ndarray) -> np.ndarray:
        """Outlines in the reference's numbering, back in their own."""
        return self._replace(shift=np.where(self.reverse, self.shift, -self.shift)).apply(z)


def match_starts(Z: np.ndarray, reference: np.ndarray, rule: Callable = best_start) -> Matching:
    """Match pre-shapes (n, m) to one reference pre-shape, or each to its own. By default the best fit decides."""
    n, m = Z.shape
    target, target_clockwise = spectrum(reference)
    target, target_clockwise = np.broadcast_to(target, (n, m)), np.broadcast_to(target_clockwise, n)
    matching = Matching(np.empty(n), np.empty(n, bool))

    def work(rows: slice) -> None:
        b, clockwise = spectrum(Z[rows])
        t, opposed, _ = rule(target[rows], b)
        matching.shift[rows] = np.where(clockwise, -t, t) * m / (2 * np.pi) % m
        matching.reverse[rows] = clockwise ^ opposed ^ target_clockwise[rows]

    in_pieces(work, n, PIECE // m)
    return matching
