"""Simulated radiographs of the simulated vertebrae."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from .._utils import checks
from ..shapes import Shapes
from .vertebrae import DISC, upright_vertebrae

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
    checks.require_memory(
        checks.count("n", n) * checks.count("size", size, least=SMALLEST) ** 2, "these images"
    )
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
