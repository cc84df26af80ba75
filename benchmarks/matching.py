"""Matching starts, and sliding."""

import warnings

import numpy as np
import shapely

import shapelab as sl

from .common import extra, ms, nhanes, seconds

POSES = {
    "Upright": lambda n, rng: np.zeros(n),
    "Half turned by 90°": lambda n, rng: 90 * (np.arange(n) % 2),
    "By 180°": lambda n, rng: 180 * (np.arange(n) % 2),
    "All at random": lambda n, rng: rng.uniform(0, 360, n),
}


def _misnumbered(points, pose, rng):
    z = rng.permutation(points)[:300] @ [1, 1j]
    n, m = z.shape
    z = z * np.exp(1j * np.radians(pose(n, rng)))[:, None]
    with warnings.catch_warnings(action="ignore"):
        matched = sl.correspond(sl.outline.renumber(z, rng.uniform(0, m, n), rng.random(n) < 0.5)) @ [1, 1j]
    starts = np.abs(z - matched[:, :1]).argmin(axis=1)
    return np.mean(np.abs((starts - starts[:, None] + m // 2) % m - m // 2) > m / 8, axis=1).min()


def starts(folder):
    sets = {"cortical": sl.datasets.cortical_outlines().points, "NHANES": nhanes(folder).points}
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items() if name != "leaves"}
    for name, points in sets.items():
        rng, points = np.random.default_rng(100), sl.resample(points, 64)
        shares = {
            title: [_misnumbered(points, pose, rng) for _ in range(10)] for title, pose in POSES.items()
        }
        ambiguous = sl.screen(sl.Shapes(points[:1000], free_start=True))["ambiguous"].mean()
        yield (
            {"Outlines": name}
            | {t: f"{np.mean(s):.1%}" for t, s in shares.items()}
            | {"Ambiguous": f"{ambiguous:.0%}"}
        )


def sliding(folder):
    silhouettes = sl.datasets.silhouettes()
    sets = {
        "1,300 silhouettes": [silhouettes[first : first + 20] for first in range(0, 1300, 20)],
        "76 mice": [sl.datasets.mouse_vertebrae()],
        "4 cortical outlines of 1,280 points": [sl.resample(sl.datasets.cortical_outlines()[:4], 1280)],
    }
    for name, samples in sets.items():
        with warnings.catch_warnings(action="ignore"):
            slid, taken = (
                np.concatenate([sl.slide(x).points for x in samples]),
                seconds(lambda x=samples[0]: sl.slide(x)),
            )
        given = np.concatenate([x.points for x in samples])
        apart = shapely.distance(shapely.points(given), shapely.linearrings(slid)[:, None]).max(axis=1)
        lost = apart / np.sqrt(given.var(axis=1).sum(axis=1))
        yield {
            "Outlines": name,
            "Median": f"{np.median(lost):.3f}",
            "Worst": f"{lost.max():.3f}",
            "ms a sample": ms(taken),
        }
