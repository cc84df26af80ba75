"""Independent answers, written the obvious way."""

import numpy as np
from hypothesis import strategies

seeds = strategies.integers(0, 2**32 - 1)


def complex_of(points):
    points = np.asarray(points)
    return points[..., 0] + 1j * points[..., 1]


def real_of(z):
    return np.stack([z.real, z.imag], axis=-1)


def preshape(points, weights=None):
    z = complex_of(points)
    w = np.ones(z.shape[-1]) if weights is None else weights
    z = w * (z - (z @ w**2 / (w @ w))[..., None])
    return z / np.linalg.norm(z, axis=-1, keepdims=True)


def full_distances(a, b, weights=None):
    """The residual of the least-squares fit of each of b to each of a."""
    u, v = preshape(a, weights), preshape(b, weights)
    return np.linalg.norm(u[:, None] - (u @ v.conj().T)[..., None] * v, axis=-1)


def mean(points):
    z = preshape(points)
    return np.linalg.eigh(z.T @ z.conj())[1][:, -1]


def posed(points, rng):
    z = complex_of(points)
    shape = (*z.shape[:-1], 1)
    return real_of(
        z * np.exp(rng.normal(size=shape) + 1j * rng.uniform(0, 7, shape)) + 9 * rng.normal(size=shape)
    )


def retraced(points, rng):
    """Each outline from another start, in either direction."""
    return np.array([np.roll(p, rng.integers(len(p)), axis=0)[:: rng.choice([1, -1])] for p in points])


def free_start_distances(a, b, fine=256):
    """The least full distance over both directions, and `fine` starts between each two samples."""

    def anticlockwise(points):
        z = preshape(points)
        area = (z.conj() * np.roll(z, -1, axis=1)).imag.sum(axis=1, keepdims=True)
        return np.where(area < 0, z[:, ::-1], z)

    u, v, m = anticlockwise(a), np.fft.fft(anticlockwise(b), norm="ortho"), np.shape(a)[1]
    waves = np.exp(2j * np.pi * np.outer(np.fft.fftfreq(m, 1 / m), np.arange(m * fine) / (m * fine)))
    fits = [
        [np.abs((one.conj() * v) @ waves).max(axis=1) for one in np.fft.fft(way, norm="ortho")]
        for way in (u, u[:, ::-1])
    ]
    return np.sqrt(np.maximum(1 - np.max(fits, axis=0) ** 2, 0))


def spline_of_mean(mean, shape):
    from scipy.interpolate import RBFInterpolator

    present = ~np.isnan(shape[:, 0])
    return RBFInterpolator(mean[present], shape[present])(mean)


WORDS = [
    "",
    *'\n,; \t"=-0x²\0<{#',
    "9" * 30,
    "1e308",
    "1e-320",
    "NA",
    "inf",
    "LM=0\n",
    "POINTS=2\n",
    "SCALE=1e308\n",
]


def mangled(text, rng):
    """A file's text, with up to three stretches replaced by something that a parser might stumble on."""
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(text) + 1)
        text = text[:at] + WORDS[rng.integers(len(WORDS))] + text[at + rng.choice([0, 1, 3, 12, 999]) :]
    return text
