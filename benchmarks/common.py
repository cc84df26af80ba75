"""The clock, and the samples."""

import os
import time

import numpy as np

import shapelab as sl


def seconds(call, patience=0.6, runs=4):
    """The median time of a call. The first run only warms up, unless it is long."""
    time.sleep(0.15)  # the threads of whatever ran before keep spinning for a while
    times = []
    while sum(times) < patience or (len(times) < runs and sum(times) < 5):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))


def in_turns(*calls):
    """The median times of calls that take three turns each, so that a busy spell does not fall on one alone."""
    return np.median([[seconds(call, 0.2, runs=2) for call in calls] for _ in range(3)], axis=0)


def ms(value):
    return f"{1e3 * value:,.0f}" if value >= 0.01 else f"{1e3 * value:.2g}"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2g}×"


def extra(folder, key="points"):
    """The further data sets that hold an array of this name."""
    sets = (
        {path.stem.replace("_", " "): dict(np.load(path)) for path in sorted(folder.glob("*.npz"))}
        if folder
        else {}
    )
    return {name: arrays for name, arrays in sets.items() if key in arrays}


def nhanes(folder):
    """The vertebrae, from the folder if it has them; or else from the cache, or the network."""
    if folder and (folder / "nhanes").is_dir():
        os.environ["SHAPELAB_DATA"] = str(folder)
    return sl.datasets.fetch_nhanes()


def grown(points, n, rng):
    """Aligned shapes drawn with replacement, plus Gaussian noise with a quarter of their covariance."""
    rows = sl.align(np.asarray(points)).reshape(len(points), -1)
    _, values, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    noise = rng.standard_normal((n, len(values))) @ (axes * values[:, None] / (2 * np.sqrt(len(rows) - 1)))
    return (rows[rng.integers(len(rows), size=n)] + noise).reshape(n, -1, 2)
