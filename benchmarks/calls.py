"""The waits that a user would notice: the first use, each kind of call, and a shared machine."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
from ktch.landmark import GeneralizedProcrustesAnalysis
from matplotlib.figure import Figure

import shapelab as sl

from .common import ms, nhanes, seconds, times

IMPORTS = "import numpy, scipy.linalg, pandas, sklearn, pywt"
FIRST_USE = """
import shapelab as sl
mice, silhouettes = sl.align(sl.datasets.mouse_vertebrae()), sl.datasets.silhouettes()
sl.ShapeIndex().fit(mice).query(mice), sl.ShapeIndex().fit(silhouettes).query(silhouettes[:10])
sl.ShapeModel().fit(mice), sl.segment(sl.datasets.brain_slices().colin, sl.datasets.callosum(64))
"""
FIRST_TREE = "import shapelab as sl; sl.ShapeIndex(algorithm='tree').fit(sl.datasets.mouse_vertebrae())"
CURVES = """
import shapelab as sl
sl.evaluation.learning_curves({"a": sl.ShapeModel(shrinkage=None)}, sl.datasets.simulate_callosa(), progress=False)
"""


def _cpu_seconds(code):
    """Of a new process, with nothing compiled."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", code], check=True, env=environment, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_use(folder):
    scripts = {
        "Import NumPy, SciPy, pandas, scikit-learn and PyWavelets": IMPORTS,
        "Align the mice, search them and the silhouettes, fit a model, and segment a slice": FIRST_USE,
        "Compile the tree": FIRST_TREE,
    }
    cpu = np.median([list(map(_cpu_seconds, scripts.values())) for _ in range(3)], axis=0)
    for name, each in zip(scripts, cpu):
        yield {
            "A new process, with an empty cache": name,
            "CPU, s": f"{each:.1f}",
            "Ratio": times(each / cpu[0]),
        }


def shared_machine(folder):
    row = {}
    for copies in (1, 4):
        start = time.perf_counter()
        for process in [subprocess.Popen([sys.executable, "-c", CURVES]) for _ in range(copies)]:
            process.wait()
        row[f"`learning_curves`, {copies} at once, s"] = f"{time.perf_counter() - start:.1f}"
    yield row


def _jobs(n):
    sample = sl.datasets.simulate_vertebrae(n, n)
    x, grade = sample.points, sample.meta["grade"] > 1
    holed = np.where(np.random.default_rng(n).random((n, 34, 1)) < 0.02, np.nan, x)
    index, model = sl.ShapeIndex().fit(x), sl.ShapeModel().fit(x)
    return {
        "`align`": partial(sl.align, x),
        "`align`, by ktch": partial(GeneralizedProcrustesAnalysis().fit_transform, x.reshape(n, -1)),
        "`pairwise_distances`, to 2,812 at most": partial(sl.pairwise_distances, x, x[:2812]),
        "`resample`": partial(sl.resample, x, 64),
        "`correspond`": partial(sl.correspond, x),
        "`Morphospace`": partial(sl.embedding.Morphospace, x),
        "`ShapeIndex().fit`": partial(sl.ShapeIndex().fit, x),
        "`query`, one shape": partial(index.query, x[0]),
        "`query`, every shape": partial(index.query, x),
        "`ShapeModel().fit`": partial(sl.ShapeModel().fit, x),
        "`score_samples`": partial(model.score_samples, x),
        "`ShapeClassifier().fit`": partial(sl.ShapeClassifier().fit, x, grade),
        "`screen`": partial(sl.screen, x),
        "`impute`": partial(sl.impute, holed),
    }


def calls(folder):
    table = {}
    for n in (76, 2812, 28_120):
        for name, call in _jobs(n).items():
            table.setdefault(name, {"Call": name})[f"{n:,} shapes, ms"] = ms(seconds(call, 0.3))
    return table.values()


def archive(folder):
    x, scratch = nhanes(folder), tempfile.TemporaryDirectory()
    csv, tps = (os.path.join(scratch.name, name) for name in ("x.csv", "x.tps"))
    index, model = sl.ShapeIndex().fit(x), sl.ShapeModel().fit(x, unit="subject")
    holed = np.where(np.random.default_rng(0).random((len(x), 52, 1)) < 0.002, np.nan, x)
    jobs = {
        "`fetch_nhanes`, from the cache": sl.datasets.fetch_nhanes,
        "`align`": partial(sl.align, x),
        "`resample`": partial(sl.resample, x, 64),
        "`correspond`": partial(sl.correspond, x),
        "`slide`": partial(sl.slide, x),
        "`average`, by subject": partial(sl.average, x, "subject"),
        "`ShapeIndex().fit`": partial(sl.ShapeIndex().fit, x),
        "`query`, every shape": partial(index.query, x),
        "`QueryExplorer`": partial(sl.widgets.QueryExplorer, x),
        "`plot.morphospace`": lambda: sl.plot.morphospace(x, "grade", ax=Figure().add_subplot()),
        "`ShapeModel().fit`": partial(sl.ShapeModel().fit, x),
        "`score_samples`": partial(model.score_samples, x),
        "`ShapeClassifier().fit`, 13 levels": partial(
            sl.ShapeClassifier().fit, x, x.meta["level"], unit="subject"
        ),
        "`anova`, three terms": partial(sl.anova, x, "level + age + sex", unit="subject"),
        "`local_differences`": partial(sl.local_differences, x, "sex", unit="subject"),
        "`screen`": partial(sl.screen, x),
        "`impute`, a tenth incomplete": partial(sl.impute, holed),
        "`write_table`": partial(sl.write_table, x, csv),
        "`read_landmarks`, that table": partial(sl.read_landmarks, csv),
        "`write_tps`": partial(sl.write_tps, x, tps),
        "`read_landmarks`, that file": partial(sl.read_landmarks, tps),
    }
    with scratch:
        for name, call in jobs.items():
            yield {"Call, on all 42,066 vertebrae": name, "s": f"{seconds(call, 0.3, runs=2):.2f}"}
