"""Simulated vertebral bodies, seen from the side with the front to the left; and simulated radiographs of them."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from .._utils import checks
from ..shapes import Shapes

#: The upper back, upper front, lower front and lower back corners of a simulated vertebra.
CORNERS = (0, 9, 18, 27)
#: The points at the lower front corner that an osteophyte moves.
OSTEOPHYTE = (15, 16, 17, 18, 19, 20, 21)

SHARES = (0.40, 0.25, 0.17, 0.11, 0.045, 0.025)  # of grades 0 to 5
DISC = 0.3  # the height of the disc, in heights of the body
N_POINTS = 34  # on an outline, as in the indexing paper
GRADE_SCATTER = 0.4  # of severity about the grade: neighbouring grades overlap, and distant ones do not
TRACING_NOISE = 0.004  # in heights of the body: far below the smallest osteophyte


def _bodies(n: int, rng: np.random.Generator) -> np.ndarray:
    """Healthy bodies of height about 1, as complex (n, 34)."""

    def vary(mean: float, sd: float) -> np.ndarray:
        return rng.normal(mean, sd, (n, 1))

    width = vary(0.66, 0.055)  # half of it
    wedge = vary(0.015, 0.025)  # taller at the back
    lean = vary(0, 0.03)
    flare = vary(0.015, 0.015)  # wider below
    signs = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    corners = [x * (width - y * flare) + y * lean + 1j * y * (0.5 + x * wedge) for x, y in signs]
    hollows = vary(0.035, 0.022), vary(0.075, 0.025), vary(0.055, 0.025), vary(0.04, 0.018)
    sides = []
    for side, steps in enumerate(np.diff([*CORNERS, N_POINTS])):
        start = corners[side]
        run = corners[(side + 1) % 4] - start
        t = np.arange(steps) / steps
        dip = hollows[side] * np.sin(np.pi * t) ** 1.5 + vary(0, 0.008) * np.sin(2 * np.pi * t)
        sides.append(start + run * t + 1j * run / abs(run) * dip)
    z = np.hstack(sides)
    at = np.array(CORNERS)
    z[:, at] += rng.uniform(0.15, 0.45, (n, 4)) * ((z[:, at - 1] + z[:, at + 1]) / 2 - z[:, at])
    return z


def _osteophytes(grade: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How far each of the points in OSTEOPHYTE moves. Severity scatters about the grade, so grades overlap."""
    severity = (grade + rng.normal(0, GRADE_SCATTER, len(grade)))[:, None]

    def graded(*values: float) -> np.ndarray:
        return np.interp(severity, range(7), values)

    length = DISC * graded(0, 0.15, 0.36, 0.65, 1.0, 1.1, 1.2)
    thickness = graded(0.6, 0.6, 0.8, 1, 1.15, 1.25, 1.3)
    share = np.exp(-0.5 * (np.arange(-3, 4) / thickness) ** 2)
    bend = graded(0, 0, 0, 0, 0.1, 0.9, 1.1) * (share**2 - 0.45)
    return length * share * np.exp(1j * (rng.normal(np.radians(215), 0.15, severity.shape) + bend))


def upright_vertebrae(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Complex outlines with y down, before tracing noise and pose; and their grades."""
    grade = rng.choice(len(SHARES), n, p=SHARES)
    z = _bodies(n, rng)
    z[:, OSTEOPHYTE] += _osteophytes(grade, rng)
    return z.conj(), grade


def simulate_vertebrae(n: int = 2812, random_state: Any = 0) -> Shapes:
    """Simulated vertebral bodies, with an osteophyte at the lower front corner.

    Proportions, wedging, end plates, tracing noise and pose vary. Grade 0 has no osteophyte; 1 a barely visible
    point; 2 and 3 one shorter and longer than half the disc; 4 and 5 a bridging one, straight and bent.

    Parameters
    ----------
    n : int, default 2812
        The number of outlines.
    random_state : int, numpy.random.Generator or None, default 0
        The seed.

    Returns
    -------
    Shapes
        (n, 34, 2), closed and with y down, with their `grade`. See `CORNERS` and `OSTEOPHYTE`.

    Notes
    -----
    In chapters 3 and 4 they stand in for the paper's data, which are not public.

    References
    ----------
    Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical image databases*,
    Medical Image Analysis 14(3), 2010.

    Examples
    --------
    >>> simulate_vertebrae(50)
    Shapes(50 outlines of 34 points; meta: grade)
    """
    checks.require_memory(16 * checks.count("n", n) * N_POINTS, f"{n:,} simulated vertebrae")
    rng = checks.generator(random_state)
    z, grade = upright_vertebrae(n, rng)
    z += rng.normal(0, TRACING_NOISE, (n, 2 * N_POINTS)).view(complex)
    z *= 100 * np.exp(rng.normal(0, 0.12, (n, 1)) + 1j * rng.normal(0, 0.2, (n, 1)))
    z += rng.uniform(200, 800, (n, 2)).view(complex)
    return Shapes(z, [f"simulated{i}" for i in range(n)], {"grade": grade}, closed=True, y_down=True)


FINE = 4  # bones are drawn on a grid this much finer than the pixels
SMALLEST = 32  # pixels across; a disc is then only three pixels high
BODY_HEIGHT = 0.34  # in heights of the image, so that part of each neighbour shows
# Grey levels, from 0 to 1. Together they set how hard an edge is to find.
BACKGROUND = 0.3  # soft tissue
BONE = 0.22  # added inside a body
CORTEX = 0.15  # added along its dense rim
NOISE = 0.035  # the standard deviation of a pixel


def _bone(z: np.ndarray, size: int) -> np.ndarray:
    """The share of each pixel that an outline covers."""
    canvas = Image.new("F", (FINE * size, FINE * size))
    ImageDraw.Draw(canvas).polygon((FINE * (z + 0.5 + 0.5j)).view(float).tolist(), fill=1)
    return np.asarray(canvas.reduce(FINE))


def simulate_radiographs(n: int = 30, size: int = 128, random_state: Any = 0) -> Shapes:
    """Simulated vertebrae, with an image each.

    Each lies near the middle of its image, between two neighbours, under blur, noise and uneven exposure.

    Parameters
    ----------
    n : int, default 30
        The number of images.
    size : int, default 128
        Their side in pixels, at least 32.
    random_state : int, numpy.random.Generator or None, default 0
        The seed.

    Returns
    -------
    Shapes
        (n, 34, 2): the true outlines as (column, row), with their `grade`. `images` holds an 8-bit (size, size)
        array for each.

    Notes
    -----
    Chapter 3 shows one, and chapter 7 segments them.

    Examples
    --------
    >>> films = simulate_radiographs(2, size=64)
    >>> films.shape, films.images[0].shape
    ((2, 34, 2), (64, 64))
    """
    n, size = checks.count("n", n), checks.count("size", size, least=SMALLEST)
    checks.require_memory(n * size**2, "these images")
    rng = checks.generator(random_state)
    bodies, grades = upright_vertebrae(3 * n, rng)
    y, x = np.mgrid[:size, :size] / size - 0.5
    outlines, images = [], []
    for three in bodies.reshape(n, 3, -1):
        pose = BODY_HEIGHT * size * np.exp(rng.normal(0, 0.04) + 1j * rng.normal(0, 0.06))
        centre = size * (0.5 + 0.5j + rng.normal(0, 0.015) + 1j * rng.normal(0, 0.015))
        spine = (three + 1j * (1 + DISC) * np.array([[0], [-1], [1]])) * pose + centre
        bone = np.maximum.reduce([_bone(z, size) for z in spine])
        cortex = bone * (1 - gaussian_filter(bone, size / 80))
        tissue = gaussian_filter(rng.normal(0, 0.002 * size, (size, size)), size / 25)
        exposure = 1 + rng.normal(0, 0.3) * x + rng.normal(0, 0.3) * y
        image = exposure * (BACKGROUND + tissue + gaussian_filter(BONE * bone + CORTEX * cortex, size / 110))
        images.append((255 * np.clip(image + rng.normal(0, NOISE, image.shape), 0, 1)).astype(np.uint8))
        outlines.append(spine[0])
    ids = [f"simulated{i}" for i in range(n)]
    return Shapes(outlines, ids, {"grade": grades[::3]}, closed=True, y_down=True, images=images)
