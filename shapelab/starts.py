"""The start point of a closed outline, as a continuous quantity.

An outline is read as the Fourier series through its points. Moving the start by t radians multiplies
coefficient k by exp(ikt). Spectra here are always those of the anticlockwise tracing, so the direction in
which an outline was traced changes nothing.
"""

import cmath
import math
from functools import lru_cache
from typing import Any

import numpy as np

from .compiled import in_pieces, inlined, kernel
from .preshapes import inner, square, squared_chord

COARSE = 4  # the search first tries 2**COARSE evenly spaced starts


def frequencies(m: int) -> np.ndarray:
    """The frequency of each Fourier coefficient, in NumPy's order."""
    return np.fft.ifftshift(np.arange(m) - m // 2)


def backwards(z: np.ndarray, which: Any = True) -> np.ndarray:
    """Outlines, or their spectra, traced the other way from the same start where `which` is true."""
    return np.where(np.asarray(which)[..., None], np.roll(z[..., ::-1], 1, axis=-1), z)


def spectra(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The unitary spectra of outlines traced anticlockwise, and which of them were given clockwise."""
    c, m = np.fft.fft(z, norm="ortho"), z.shape[-1]
    clockwise = (c.real**2 + c.imag**2)[..., 1:] @ np.sin(2 * np.pi * np.arange(1, m) / m) < 0
    if clockwise.any():
        c = backwards(c, clockwise)
    return np.ascontiguousarray(c), clockwise


def renumber(z: np.ndarray, shift: Any, reverse: Any = False) -> np.ndarray:
    """Outlines that start at point `shift`, whole or not, and run the other way where `reverse` is true."""
    m, origin = z.shape[-1], z[..., :1]
    scale = np.abs(z - origin).max(axis=-1, keepdims=True)
    c, clockwise = spectra((z - origin) / scale)
    turns = np.where(clockwise, -1, 1) * np.asarray(shift) * (2j * np.pi / m)
    moved = np.fft.ifft(c * np.exp(turns[..., None] * frequencies(m)), norm="ortho")
    return backwards(moved, clockwise ^ reverse) * scale + origin


@lru_cache(maxsize=8)
def step_table(m: int) -> np.ndarray:
    """Multipliers that move a spectrum's start backwards.

    Row 0 holds the frequencies instead. Row `level` moves by 2π / 2**level, and the last rows move to the
    centres of the coarse intervals.
    """
    levels = np.arange(max(COARSE, math.ceil(math.log2(m)) + 3) + 2)
    moves = np.concatenate([0.5**levels, (np.arange(1 << COARSE) + 0.5) / (1 << COARSE)])
    table = np.exp(-2j * np.pi * moves[:, None] * frequencies(m))
    table[0] = frequencies(m)
    return table


def workspace(m: int) -> np.ndarray:
    """Scratch memory for one thread's calls of `best_start`."""
    return np.empty((len(step_table(m)), m), complex)


@inlined
def _times_conjugate(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = a[j] * b[j].conjugate()


@inlined
def _move(c: np.ndarray, t: float, out: np.ndarray) -> None:
    """Write the spectrum c with its start moved by t."""
    m, step, power = len(c), cmath.rect(1.0, t), 1 + 0j
    out[0] = c[0]
    for k in range(1, m // 2 + 1):
        power *= step
        out[k] = c[k] * power
        out[m - k] = c[m - k] * power.conjugate()


@kernel
def _climb(c: np.ndarray, t: float, reach: float, rotate: bool, k: np.ndarray, moved: np.ndarray) -> tuple:
    """Newton's method for the peak within `reach` of t. Returns its height and its place."""
    low, high, height = t - reach, t + reach, 0.0
    for _ in range(8):
        _move(c, t, moved)
        f = slope = bend = 0j
        for j in range(len(c)):
            f, slope, bend = f + moved[j], slope + k[j].real * moved[j], bend + k[j].real ** 2 * moved[j]
        if rotate:
            height, rise, fall = (
                abs(f),
                -(f.conjugate() * slope).imag,
                (f.conjugate() * bend).real - square(slope),
            )
        else:
            height, rise, fall = f.real, -slope.imag, bend.real
        target = min(max(t + (rise / fall if fall > 0 else math.copysign(reach, rise)), low), high)
        if abs(target - t) < 1e-13:
            break
        t = target
    return height, t


@inlined
def _fit(f: complex, rotate: bool) -> float:
    return math.sqrt(square(f)) if rotate else f.real


@kernel
def best_start(
    a: np.ndarray, b: np.ndarray, worst: float, rotate: bool, steps: np.ndarray, work: Any
) -> tuple:
    """The least squared chord between unit spectra over all starts t of b, and that t; inf if above `worst`.

    The fit at t is f(t) = Σ conj(a_k) b_k exp(ikt): its modulus if b may `rotate`, else its real part. At a
    distance r from its peak the fit is at most curvature · r² / 2 lower, so an interval whose centre is lower
    than that cannot hold the peak. The others are halved, down to an eighth of a sample, and then climbed.
    """
    coarse, product, moved = steps[-(1 << COARSE) :], work[0], work[1]
    finest, curvature = len(steps) - len(coarse) - 2, 0.0
    _times_conjugate(b, a, product)
    for j in range(len(a)):  # |Re| + |Im| is at least the modulus, and needs no root
        curvature += (abs(product[j].real) + abs(product[j].imag)) * (steps[0, j].real - rotate) ** 2
    for j in range(len(a)):
        work[2, j] = 1
    floor, best, place = 1 - worst / 2 - 1e-12, -np.inf, 0.0
    for top in range(len(coarse) if worst >= 2 else 0):  # with no floor yet, the best coarse start gives one
        floor = max(floor, _fit(inner(coarse[top], product), rotate) - 1e-12)
    for top in range(len(coarse)):
        level, cell, f = COARSE, top, inner(coarse[top], product)
        while True:
            radius, fit = math.pi / (1 << level), _fit(f, rotate)
            floor, promise = max(floor, fit - 1e-12), fit + curvature * radius**2 / 2
            hopeful = promise >= floor and promise > best + 1e-16
            if hopeful and level < finest:  # work[level] is the product, moved to the centre of this interval
                if level == COARSE:
                    _times_conjugate(product, coarse[top], work[level])
                for j in range(len(a)):
                    work[level + 1, j] = work[level, j] * steps[level + 2, j]
                level, cell = level + 1, 2 * cell
            else:
                if hopeful:
                    height, t = _climb(product, (2 * cell + 1) * radius, 2 * radius, rotate, steps[0], moved)
                    if height > best:
                        best, place, floor = height, t, max(floor, height - 1e-12)
                while level > COARSE and cell & 1:
                    level, cell = level - 1, cell >> 1
                if level == COARSE:
                    break
                cell += 1
                _times_conjugate(work[level - 1], steps[level + 1], work[level])
            f = inner(work[2], work[level])
    if best < floor:
        return np.inf, 0.0
    _move(b, place, moved)
    return (squared_chord(a, moved) if rotate else max(2 - 2 * best, 0.0)), place


@kernel
def _match(a: Any, b: Any, upright: bool, steps: Any, work: Any, chords: Any, places: Any) -> None:
    for i in range(len(chords)):
        chords[i], places[i] = best_start(a[i % len(a)], b[i % len(b)], np.inf, not upright, steps, work)
        if upright:  # from the best start without rotation, climb to the nearest peak with it
            reach, product = math.pi / (2 * work.shape[1]), work[0]
            for _ in range(2 * work.shape[1]):
                before = places[i]
                height, places[i] = _climb(product, before, reach, True, steps[0], work[1])
                chords[i] = max(2 - 2 * height, 0.0)
                if abs(places[i] - before) < 0.99 * reach:
                    break


def match(a: np.ndarray, b: np.ndarray, upright: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Squared chords and best starts, in samples, for unit spectra (n, m). Either may be a single (1, m).

    With `upright`, the start is the best one near that which fits b as it lies.
    """
    n, m = max(len(a), len(b)), a.shape[1]
    chords, places = np.empty(n), np.empty(n)

    def work(s: slice) -> None:
        u, v = (np.ascontiguousarray(c if len(c) == 1 else c[s]) for c in (a, b))
        _match(u, v, upright, step_table(m), workspace(m), chords[s], places[s])

    in_pieces(work, n, 2**14 // m)
    return chords, places * (m / (2 * np.pi))
