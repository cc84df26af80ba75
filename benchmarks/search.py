"""Exact search."""

import time
from functools import partial

import faiss
import numpy as np
import scipy.fft
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_info

import shapelab as sl

from . import rivals
from .common import extra, grown, in_turns, ms, nhanes, seconds, times


def _principal(points, weights=None):
    """What the peers are handed ready: the embedding's principal coordinates."""
    rows = sl.ShapeEmbedding(weights).fit(points[:20_000]).transform(points)
    rows -= rows.mean(axis=0)
    return rows @ np.linalg.eigh(rows[:20_000].T @ rows[:20_000])[1][:, :3:-1][:, :127]


def _best_peer(points, n, weights):
    """The name and the call of the fastest exact peer."""
    rows = _principal(points, weights)
    single, flat = rows.astype(np.float32), faiss.IndexFlatL2(rows.shape[1])
    flat.add(single[:n])
    calls = {
        "cKDTree": partial(cKDTree(rows[:n]).query, rows[n:], 10, workers=-1),
        "pykdtree": partial(KDTree(single[:n]).query, single[n:], 10),
        "faiss": partial(flat.search, single[n:], 10),
    }
    return min(calls.items(), key=lambda item: seconds(item[1], 0.3, runs=1))


def _samples(folder):
    makers = {"simulated vertebrae": lambda n, rng: sl.datasets.simulate_vertebrae(n, rng).points}
    sets = {"mice": sl.datasets.mouse_vertebrae(), "wings": sl.datasets.mosquito_wings()}
    sets |= {name: arrays["points"] for name, arrays in extra(folder).items()}
    return makers | {f"grown from {name}": partial(grown, points) for name, points in sets.items()}


def _part(m):
    return np.where(np.arange(m) < m / 5, 1, 0.1)


def search(folder):
    for name, make in _samples(folder).items():
        for n in (2812, 200_000):
            points = make(n + 1000, np.random.default_rng(n))
            row = {"Sample": name, "Shapes": f"{n:,}"}
            for kind, weights in {"Whole": None, "Weighted": _part(points.shape[1])}.items():
                ours = partial(
                    sl.ShapeIndex(weights=weights, algorithm="tree").fit(points[:n]).query, points[n:]
                )
                truth = np.sort(sl.pairwise_distances(points[n::100], points[:n], weights=weights))[:, :10]
                assert np.allclose(ours().distances[::100], truth, rtol=0, atol=1e-10)
                peer, theirs = _best_peer(points, n, weights)
                ours, theirs = in_turns(ours, theirs)
                row |= {f"{kind}, ms": ms(ours), f"{kind}: speed-up": f"{times(theirs / ours)} {peer}"}
            yield row


def _hnsw(rows, n, links):
    """The seconds to build faiss's graph, and its search at the least effort that finds 99% of the neighbours.

    Those are the nearest of its own rows, so that it is not blamed for the flattening of shape space.
    """
    _, truth = faiss.knn(rows[n:], rows[:n], 10)
    graph, start = faiss.IndexHNSWFlat(rows.shape[1], links), time.perf_counter()
    graph.add(rows[:n])
    built = time.perf_counter() - start
    for graph.hnsw.efSearch in range(10, 200, 2):
        if np.mean((graph.search(rows[n:], 10)[1][:, None] == truth[..., None]).any(axis=2)) >= 0.99:
            return (
                built,
                partial(graph.search, rows[n:], 10),
                f"M = {links}, efSearch = {graph.hnsw.efSearch}",
            )
    raise RuntimeError("the graph never finds 99% of the neighbours")


def approximate(folder):
    for name, make in _samples(folder).items():
        n, points = 200_000, make(201_000, np.random.default_rng(1))
        index, rows = sl.ShapeIndex(), _principal(points).astype(np.float32)
        fitting = seconds(partial(index.fit, points[:n]))
        graphs = [_hnsw(rows, n, links) for links in (16, 32)]
        built, theirs, setting = min(graphs, key=lambda graph: seconds(graph[1]))
        ours, theirs = in_turns(partial(index.query, points[n:]), theirs)
        yield {
            "Sample": name,
            "Points": points.shape[1],
            "ms": ms(ours),
            "HNSW, ms": ms(theirs),
            "Speed-up": times(theirs / ours),
            "Its setting": setting,
            "Build, s": f"{fitting:.1f}",
            "HNSW's build, s": f"{built:.1f}",
        }


def _faiss_kernel():
    """faiss brings a BLAS of its own, which may not know a new processor, and then runs at half the speed."""
    found = [each for each in threadpool_info() if each["user_api"] == "blas" and "faiss" in each["filepath"]]
    return ", ".join(str(each.get("architecture")) for each in found) or "NumPy's"


def real_search(folder):
    vertebrae = nhanes(folder)
    people = np.random.default_rng(0).permutation(vertebrae.meta["subject"].unique())
    asked = vertebrae.meta["subject"].isin(people[:80]).to_numpy()
    points, n = np.concatenate([vertebrae.points[~asked], vertebrae.points[asked][:1000]]), np.sum(~asked)
    kinds = {
        "Whole": ("full", None),
        "Weighted": ("full", _part(52)),
        "Weighted as in the paper": ("embedding", _part(52)),
    }
    for kind, (metric, weights) in kinds.items():
        ours = partial(sl.ShapeIndex(metric, weights).fit(points[:n]).query, points[n:])
        assert (
            ours().indices
            == sl.ShapeIndex(metric, weights, algorithm="scan").fit(points[:n]).query(points[n:]).indices
        ).all()
        # The peers get the embedding that stands for the same distance.
        given = (
            (sl.preshape(points, weights) if metric == "full" else points),
            (None if metric == "full" else weights),
        )
        peer, exact = _best_peer(given[0], n, given[1])
        rows = _principal(*given).astype(np.float32)
        _, approximate, setting = min(
            (_hnsw(rows, n, links) for links in (16, 32)), key=lambda graph: seconds(graph[1])
        )
        ours, exact, approximate = in_turns(ours, exact, approximate)
        yield {
            "Search": kind,
            "ms": ms(ours),
            "Over the best exact peer": f"{times(exact / ours)} {peer}",
            "Over HNSW": times(approximate / ours),
            "Its setting": setting,
            "faiss's BLAS kernel": _faiss_kernel(),
        }


def filters(folder):
    vertebrae = nhanes(folder)
    index, queries, meta = sl.ShapeIndex().fit(vertebrae), vertebrae[::42][:1000], vertebrae.meta
    options = {
        '`exclude="subject"`': {"exclude": "subject"},
        "`where=` the men": {"where": meta["sex"] == "male"},
        "`where=` the 396 fractured": {"where": meta["grade"] > 0},
    }
    for name, option in options.items():
        row = {"Filter": name}
        for title, asked in {"One query": queries[:1], "1,000 queries": queries}.items():
            ours, plain = in_turns(partial(index.query, asked, **option), partial(index.query, asked))
            row |= {f"{title}, ms": ms(ours), f"{title}: over a plain search": times(ours / plain)}
        yield row


def own_weights(folder):
    points = sl.datasets.simulate_vertebrae(1_000_001).points
    query, z = (
        partial(sl.ShapeIndex().fit(points[1:]).query, points[0], 10, _part(34)),
        rivals.preshapes(points),
    )
    ours, theirs = in_turns(query, partial(np.matmul, z[1:], z[0]))
    yield {
        "Simulated vertebrae": "1,000,000",
        "One query, ms": ms(ours),
        "One matrix-vector product, ms": ms(theirs),
        "Ratio": f"{ours / theirs:.1f}",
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
        index = sl.ShapeIndex(free_start=True).fit(sample[20:])
        ours = seconds(partial(index.query, sample[:20])) / 20
        paint = partial(index.query, sample[0], 10, _part(sample.shape[1]))
        theirs = seconds(partial(_fft_search, np.fft.fft(rivals.preshapes(sample[20:])), sample[:20])) / 20
        yield {
            "Grown from": name,
            "ms a query": ms(ours),
            "FFT brute force, ms": ms(theirs),
            "Speed-up": times(theirs / ours),
            "With weights, ms": ms(seconds(paint)),
        }
