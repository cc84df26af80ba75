"""Exact search."""

import tracemalloc
from functools import partial

import faiss
import numpy as np
import scipy.fft
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree

import shapelab as sl

from . import rivals
from .common import extra, grown, ms, seconds, times


def _best_peer(points, n, weights):
    """The time and name of the fastest peer, which is handed ready principal coordinates."""
    rows = sl.ShapeEmbedding(weights).fit(points[:20_000]).transform(points)
    rows -= rows.mean(axis=0)
    rows = rows @ np.linalg.eigh(rows[:20_000].T @ rows[:20_000])[1][:, :3:-1][:, :127]
    single, flat = rows.astype(np.float32), faiss.IndexFlatL2(rows.shape[1])
    flat.add(single[:n])
    calls = {
        "cKDTree": partial(cKDTree(rows[:n]).query, rows[n:], 10, workers=-1),
        "pykdtree": partial(KDTree(single[:n]).query, single[n:], 10),
        "faiss": partial(flat.search, single[n:], 10),
    }
    return min((seconds(call, 0.3), name) for name, call in calls.items())


def search(folder):
    makers = {"simulated vertebrae": lambda n, rng: sl.datasets.simulate_vertebrae(n, rng).points}
    sets = {"mice": sl.datasets.mouse_vertebrae(), "wings": sl.datasets.mosquito_wings()}
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items()}
    makers |= {f"grown from {name}": partial(grown, points) for name, points in sets.items()}
    for name, make in makers.items():
        for n in (2812, 200_000, 1_000_000):
            points = make(n + 1000, np.random.default_rng(n))
            m, row = points.shape[1], {"Sample": name, "Shapes": f"{n:,}"}
            for kind, weights in {"Whole": None, "Weighted": np.where(np.arange(m) < m / 5, 1, 0.1)}.items():
                index = sl.ShapeIndex(weights=weights).fit(points[:n])
                truth = np.sort(sl.pairwise_distances(points[n::100], points[:n], weights=weights))[:, :10]
                assert np.allclose(index.query(points[n:]).distances[::100], truth, rtol=0, atol=1e-10)
                ours, (theirs, peer) = (
                    seconds(partial(index.query, points[n:])),
                    _best_peer(points, n, weights),
                )
                row |= {f"{kind}, ms": ms(ours), f"{kind}: speed-up": f"{times(theirs / ours)} {peer}"}
            yield row


def building(folder):
    points = sl.datasets.simulate_vertebrae(1_000_000).points
    theirs = seconds(lambda: cKDTree(rivals.flat(rivals.aligned(points))))
    for kind, weights in {"whole": None, "weighted": np.where(np.arange(34) < 7, 1, 0.1)}.items():
        fit = partial(sl.ShapeIndex(weights=weights).fit, points)
        ours = seconds(fit)
        tracemalloc.start()
        fit()
        peak = tracemalloc.get_traced_memory()[1] / points.nbytes
        tracemalloc.stop()
        yield {
            "Index": kind,
            "ms": ms(ours),
            "NumPy and cKDTree, ms": ms(theirs),
            "Speed-up": times(theirs / ours),
            "Peak memory / input": f"{peak:.1f}",
        }


def _fft_search(spectra, queries):
    for query in np.fft.fft(rivals.preshapes(queries)):
        np.argpartition(-np.abs(scipy.fft.ifft(spectra * query.conj(), workers=-1)).max(axis=1), 10)


def free_start(folder):
    sets = {"silhouettes": sl.correspond(sl.datasets.silhouettes())}
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items() if "outlines" in name}
    for name, points in sets.items():
        rng = np.random.default_rng(0)
        sample = grown(points, 100_020, rng)
        sample = sl.outline.renumber(sample, rng.uniform(0, sample.shape[1], len(sample)))
        ours = seconds(partial(sl.ShapeIndex(free_start=True).fit(sample[20:]).query, sample[:20])) / 20
        theirs = seconds(partial(_fft_search, np.fft.fft(rivals.preshapes(sample[20:])), sample[:20])) / 20
        yield {
            "Grown from": name,
            "ms a query": ms(ours),
            "FFT brute force, ms": ms(theirs),
            "Speed-up": times(theirs / ours),
        }
