"""How many planted faults `screen` finds in real samples, and how many unaltered specimens it flags."""

import numpy as np
from scipy.spatial.distance import pdist

import shapelab as sl

from .common import extra, ms, seconds

FAULTS = ["mirrored", "outlier", "duplicate", "ambiguous", "swapped", "reversed", "misplaced"]
TRIALS = 60
LEAST = 60  # specimens of a species
TUNED = 4  # the commonest species, on which the thresholds were chosen


def named(points, rng):
    """Whether one point, moved by a quarter of its specimen's length, is named."""
    moved, i, j = points.copy(), rng.integers(len(points)), rng.integers(points.shape[1])
    angle = rng.uniform(0, 2 * np.pi)
    moved[i, j] += pdist(moved[i]).max() / 4 * np.array([np.cos(angle), np.sin(angle)])
    return j in sl.screen(moved)["misplaced"][i]


def screening(folder):
    bundled = {"mice": sl.datasets.mouse_vertebrae(), "cortical": sl.datasets.cortical_outlines()}
    sets = {name: [shapes.points] for name, shapes in bundled.items()}
    for name, arrays in extra(folder).items():
        if "species" not in arrays:
            sets[name] = [arrays["points"]]
            continue
        species, counts = np.unique(arrays["species"], return_counts=True)
        others = [species[k] for k in np.argsort(-counts)[TUNED:] if counts[k] >= LEAST]
        samples = [arrays["points"][arrays["species"] == one] for one in others]
        sets[f"{name}, {len(others)} species, one at a time"] = samples
    for name, samples in sets.items():
        rng = np.random.default_rng(1)
        found = [named(points, rng) for points in samples for _ in range(TRIALS if len(samples) == 1 else 15)]
        flagged = np.concatenate([sl.screen(points)[FAULTS].map(bool).any(axis=1) for points in samples])
        yield {
            "Sample": name,
            "Misplaced points named": f"{sum(found)} of {len(found)}",
            "Unaltered specimens flagged": f"{flagged.sum()} of {len(flagged):,}",
        }


def screening_cost(folder):
    for n, m in [(2_000, 64), (8_000, 64), (32_000, 64), (2_000, 256), (2_000, 1024)]:
        shapes = sl.datasets.simulate_callosa(n, m)
        yield {
            "Specimens": f"{n:,}",
            "Points": f"{m:,}",
            "ms": ms(seconds(lambda x=shapes: sl.screen(x), runs=2)),
        }
