"""Every public call at three sizes, beside a peer where there is one."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import shapelab as sl
from shapelab.embedding import Morphospace

from . import rivals
from .common import ms, seconds, times

R_TIMER = """suppressMessages(library(shapes)); x <- array(scan(commandArgs(TRUE), quiet = TRUE), c(2, 34, N))
cat(system.time(procGPA(aperm(x, c(2, 1, 3)), eigen2d = TRUE, pcaoutput = FALSE, distances = FALSE))[[3]])"""


def _r_seconds(x):
    """R's own timing of procGPA, or None without R and its package."""
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, x.ravel())
        command = ["Rscript", "-e", R_TIMER.replace("N)", f"{len(x)})").replace("\n", ";"), file.name]
        done = shutil.which("Rscript") and subprocess.run(
            command, capture_output=True, env=os.environ | {"RGL_USE_NULL": "TRUE"}
        )
    return float(done.stdout) if done and not done.returncode else None


def _jobs(n):
    """(call, peer) → (ours, theirs). Both sides start from raw points, but for what `fit` has stored."""
    rng, sample = np.random.default_rng(n), sl.datasets.simulate_vertebrae(n, n)
    x, grade, some = sample.points, sample.meta["grade"] > 1, sample.points[:2812]
    queries, holed = (
        sl.datasets.simulate_vertebrae(min(n, 1000), 1).points,
        np.where(rng.random((n, 34, 1)) < 0.02, np.nan, x),
    )
    ktch = GeneralizedProcrustesAnalysis()

    def rows(points):
        return rivals.flat(rivals.aligned(points))

    def search(stored, asked, k=10, weights=None):
        z, w = rivals.preshapes(stored), 1 if weights is None else weights[:, None]
        ours = partial(sl.ShapeIndex().fit(stored).query, asked, min(k, n), weights)
        return ours, lambda: rivals.nearest(
            asked * w, z if weights is None else rivals.preshapes(stored * w), min(k, n)
        )

    def whole(stored, asked):
        return lambda: sl.ShapeIndex().fit(stored).query(asked), lambda: rivals.nearest(
            asked, rivals.preshapes(stored), 10
        )

    yield "`preshape`", "NumPy", partial(sl.preshape, x), partial(rivals.preshapes, x)
    yield "`mean_shape`", "NumPy", partial(sl.mean_shape, x), lambda: rivals.mean_of(rivals.preshapes(x))
    yield "`align`", "NumPy", partial(sl.align, x), partial(rivals.aligned, x)
    yield "`align`", "ktch", partial(sl.align, x), partial(ktch.fit_transform, x.reshape(n, -1))
    yield "`align`", "R `procGPA`", partial(sl.align, x), _r_seconds(x) if n < 10_000 else None
    yield (
        "`distance`, one to all",
        "BLAS",
        partial(sl.distance, x[0], x),
        lambda: rivals.distances(*map(rivals.preshapes, (x[0], x))),
    )
    yield (
        "`pairwise_distances`, to 2,812 at most",
        "BLAS",
        partial(sl.pairwise_distances, x, some),
        lambda: rivals.distances(*map(rivals.preshapes, (x, some))),
    )
    yield "`resample`", "NumPy", partial(sl.resample, x, 64), partial(rivals.resampled, x, 64)
    yield "`ShapeEmbedding`", "NumPy", partial(sl.ShapeEmbedding().fit_transform, x), partial(rows, x)
    yield (
        "Principal components",
        "scikit-learn",
        partial(Morphospace, x),
        lambda: PCA(2).fit_transform(rows(x)),
    )
    yield (
        '`ShapeModel("pca", None).fit`',
        "scikit-learn",
        partial(sl.ShapeModel("pca", None).fit, x),
        lambda: PCA().fit(rows(x)),
    )
    yield (
        "`ShapeModel().fit`",
        "`LedoitWolf`",
        partial(sl.ShapeModel().fit, x),
        lambda: LedoitWolf().fit(rows(x)),
    )
    model, gaussian, lda = (
        sl.ShapeModel().fit(x),
        LedoitWolf().fit(rows(x)),
        LinearDiscriminantAnalysis("lsqr", "auto"),
    )
    yield (
        "`score_samples`",
        "`LedoitWolf`",
        partial(model.score_samples, x),
        lambda: gaussian.mahalanobis(rows(x)),
    )
    yield (
        "`sample`",
        "NumPy",
        partial(model.sample, n),
        partial(rng.multivariate_normal, gaussian.location_, gaussian.covariance_, n),
    )
    classifier = sl.ShapeClassifier().fit(x, grade)
    yield (
        "`ShapeClassifier().fit`",
        "shrinkage LDA",
        partial(sl.ShapeClassifier().fit, x, grade),
        lambda: lda.fit(rows(x), grade),
    )
    yield (
        "`predict_proba`",
        "shrinkage LDA",
        partial(classifier.predict_proba, x),
        lambda: lda.predict_proba(rows(x)),
    )
    long, noise = (
        sl.datasets.simulate_callosa(n + len(queries), random_state=n).points,
        rng.normal(size=x.shape),
    )
    yield "`query`, one shape", "BLAS", *search(x, queries[:1])
    yield (
        "`query`, one shape, with weights",
        "BLAS",
        *search(x, queries[:1], weights=np.where(np.arange(34) < 7, 1, 0.1)),
    )
    yield "`query`, k = 1,000", "BLAS", *search(x, queries, 1000)
    yield "`query`, 512 points", "BLAS", *search(long[:n], long[n:])
    yield "`query`, pure noise", "BLAS", *search(noise, rng.normal(size=queries.shape))
    yield "`query`, one shape, pure noise", "BLAS", *search(noise, rng.normal(size=(1, 34, 2)))
    yield "`fit` and `query`", "BLAS", *whole(x, queries)
    yield "`fit` and `query`, 512 points", "BLAS", *whole(long[:n], long[n:])
    yield "`fit` and `query`, pure noise", "BLAS", *whole(noise, rng.normal(size=queries.shape))
    yield "`impute`", "", partial(sl.impute, holed), None
    for name, call in {
        "geodesic": partial(sl.geodesic, x[0], t=0.5),
        "correspond": sl.correspond,
        "reconstruct": model.reconstruct,
        "screen": sl.screen,
    }.items():
        yield f"`{name}`", "", partial(call, x), None
    yield "`complete`", "", partial(model.complete, np.where(np.arange(34)[:, None] < 4, np.nan, x)), None


def calls(folder):
    table = {}
    for n in (30, 2812, 28_120):
        for name, peer, ours, theirs in _jobs(n):
            ours, theirs = seconds(ours, 0.3), seconds(theirs, 0.3) if callable(theirs) else theirs
            ratio = "" if theirs is None else times(theirs / ours)
            ratio = f"**{ratio}**" if theirs and ours > max(1e-3, 1.2 * theirs) else ratio
            table.setdefault((name, peer), {"Call": name, "Peer": peer})[f"{n:,} shapes"] = (
                f"{ms(ours)} ms" + f", {ratio}" * bool(ratio)
            )
    return table.values()


def start_up(folder):
    first = "import shapelab as sl; x = sl.datasets.mouse_vertebrae(); sl.ShapeIndex().fit(x).query(x[0])"
    ours, theirs = (
        seconds(partial(subprocess.run, [sys.executable, "-c", code], check=True), 5)
        for code in (first, "import sklearn, numba")
    )
    yield {
        "Import and first query, ms": ms(ours),
        "`import sklearn, numba`, ms": ms(theirs),
        "Ratio": f"{ours / theirs:.2f}",
    }
