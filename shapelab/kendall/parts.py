"""The weighted distance between outlines with free starts: chapter 8, "Parts of outlines".

The weights w belong to the points of the query Q, and the other outline z is slipped round beneath them. At each start
s, its fit, its weighted centroid and its weighted size are sums over j of something at j times something at j + s.
Those are circular correlations, which the Fourier transform gives for every start at once.
"""

import numpy as np
from scipy import fft

from .fourier import OVERSAMPLING, Matching, backwards, frequencies, spectrum, waves
from .preshapes import centroid, norm

NEWTON_STEPS = 4  # from within an eighth of a point; each doubles the digits
NUDGE = 1e-4  # of a point: the step of the differences that give Newton's slope and curvature
SLACK = 1e-12  # in a squared size: more than the rounding of its correlations


def correlations(fixed: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Σⱼ conj(fixed[j]) z[s + j], and then the same with z[s − j], for every start s: (2, …, m), from z's spectra."""
    fixed = fixed[(None,) * (spectra.ndim - fixed.ndim)]
    both_ways = np.stack([fixed, backwards(fixed)])
    return fft.ifft(fft.fft(both_ways).conj() * spectra, norm="ortho", overwrite_x=True)


def squared(z: np.ndarray) -> np.ndarray:
    """|z|², without the root."""
    return z.real**2 + z.imag**2


def sines(b: np.ndarray, Q: np.ndarray, w: np.ndarray, finer: int) -> tuple[np.ndarray, np.ndarray]:
    """For unit spectra (n, m): sin ρ at `finer` starts for each point, and a lower bound from each start to the next.

    Each is (2, n, finer · m). Between two starts, x is nearly on the chord that joins them, along which its squared
    residual is a parabola. It strays from the chord by at most an eighth of its second derivative. No weight
    may be over 1.
    """
    (n, m), spacing = b.shape, 2 * np.pi / (b.shape[1] * finer)
    moved = b[:, None] * waves(spacing * np.arange(finer + 1), m)
    z = fft.ifft(moved, norm="ortho")
    # One complex transform serves for two real ones.
    lengths = fft.fft(squared(z[:, :-1]) + 1j * squared(np.diff(z, axis=1)), norm="ortho")
    pairs = (w * Q[:, None], moved[:, :-1]), (w**2 / norm(w), moved[:, :-1]), (w**2, lengths)
    fits, centroids, sums = (correlations(*pair).mT.reshape(2, n, -1) for pair in pairs)

    squares = np.maximum(sums.real - squared(centroids), SLACK)  # ‖x‖², for x = w · (z − c)
    here = np.maximum(squares - squared(fits), SLACK)  # its residual from Q
    step = sums.imag - sum(squared(np.roll(each, -1, axis=2) - each) for each in (centroids, fits))
    step = np.maximum(step, SLACK)  # the same for the chord to the next start
    fall = here - np.roll(here, -1, axis=2) + step
    along = np.clip(fall / (2 * step), 0, 1)
    on_chord = np.sqrt(np.maximum(here - along * (fall - along * step) - 2 * SLACK, 0))
    stray = norm(b * (spacing * frequencies(m)) ** 2)[:, None] / 8
    largest = np.sqrt(np.maximum(squares, np.roll(squares, -1, axis=2)))
    return np.sqrt(here / squares), (on_chord - stray) / (largest + stray)


def _squared_sines(b: np.ndarray, t: np.ndarray, Q: np.ndarray, w: np.ndarray) -> np.ndarray:
    """sin² ρ for spectra (n, m) whose start is moved by t (…, n) points, against each one's own Q and w (n, m)."""
    m = b.shape[1]
    z = fft.ifft(b * waves(2 * np.pi * t / m, m), norm="ortho")
    x = w * (z - centroid(w**2 * z) / centroid(w**2))
    residuals = x - np.vecdot(Q, x)[..., None] * Q
    squares = np.vecdot(x, x).real  # a part that has collapsed to a point fits nothing
    return np.divide(np.vecdot(residuals, residuals).real, squares, np.ones(t.shape), where=squares > SLACK)


def match_parts(
    Z: np.ndarray, Q: np.ndarray, w: np.ndarray, limit: np.ndarray | float = np.inf
) -> tuple[Matching, np.ndarray]:
    """The start and direction that best fit pre-shapes (n, m) to weighted ones, and the least gap that gives.

    A gap beyond its `limit` may be infinite.
    """
    (n, m), w, Q = Z.shape, w / w.max(), np.atleast_2d(Q)
    b, clockwise = spectrum(Z)
    at_starts, bounds = sines(b, Q, w, OVERSAMPLING)
    opposed, row, start = np.nonzero(bounds <= np.minimum(at_starts.min(axis=(0, 2)), limit)[:, None])

    b, Q = b[row], backwards(Q[row % len(Q)], opposed)
    w = backwards(np.broadcast_to(w, b.shape), opposed)
    t = (start + 0.5) / OVERSAMPLING
    for _ in range(NEWTON_STEPS):
        before, here, after = _squared_sines(b, t + NUDGE * np.array([[-1], [0], [1]]), Q, w)
        # Where the curve is too flat for Newton, go downhill by one step of the grid.
        fall = NUDGE * (before - after) / 2
        curvature = np.maximum(before - 2 * here + after, OVERSAMPLING * np.abs(fall))
        t = t + fall / (curvature + np.finfo(float).tiny)
    least = 2 * np.sin(np.arcsin(np.sqrt(_squared_sines(b, t, Q, w).clip(0, 1))) / 2)

    shift, reverse, gaps = np.zeros(n), np.zeros(n, bool), np.full(n, np.inf)
    order = np.argsort(-least, kind="stable")  # of several in a row, the least is written last
    shift[row[order]], reverse[row[order]], gaps[row[order]] = t[order], opposed[order], least[order]
    return Matching(np.where(clockwise, -shift, shift) % m, reverse ^ clockwise), gaps
