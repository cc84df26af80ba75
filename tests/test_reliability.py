"""What every public call owes its callers."""

import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plain
import pytest
import sklearn
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from processes import run
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

import shapelab as sl

GOOD = np.round(sl.datasets.mouse_vertebrae().points[:8, ::5])
LABELS = [0, 1] * 4
INDEX, MODEL = sl.ShapeIndex().fit(GOOD), sl.ShapeModel().fit(GOOD)
EMBEDDING, CLASSIFIER = sl.ShapeEmbedding().fit(GOOD), sl.ShapeClassifier().fit(GOOD, LABELS)

FITTED = {
    "distance": lambda x: sl.distance(GOOD[0], x),
    "pairwise": lambda x: sl.pairwise_distances(GOOD, x),
    "geodesic": lambda x: sl.geodesic(GOOD[0], x, 0.5),
    "query": lambda x: INDEX.query(x, 2).distances,
    "weighted query": lambda x: INDEX.query(x, 2, np.arange(1, 13)).distances,
    "transform": EMBEDDING.transform,
    "score": MODEL.score_samples,
    "reconstruct": MODEL.reconstruct,
    "predict": CLASSIFIER.predict_proba,
    "specificity": lambda x: sl.evaluation.specificity(MODEL, x, 5),
    "complete": MODEL.complete,
}
CALLS = FITTED | {
    "preshape": sl.preshape,
    "size": sl.centroid_size,
    "mean": sl.mean_shape,
    "align": sl.align,
    "resample": lambda x: sl.resample(x, 9),
    "correspond": sl.correspond,
    "index": lambda x: sl.ShapeIndex().fit(x).query(GOOD, 1).distances,
    "free index": lambda x: sl.ShapeIndex(free_start=True).fit(x).query(GOOD, 1).distances,
    "embedding": lambda x: sl.ShapeEmbedding().fit_transform(x),
    "model": lambda x: sl.ShapeModel().fit(x).score(GOOD),
    "classifier": lambda x: sl.ShapeClassifier().fit(x, LABELS).predict_proba(GOOD),
    "generalization": lambda x: sl.evaluation.generalization(sl.ShapeModel("pca", None), x),
    "impute": sl.impute,
}


def spoilt(value, where=0):
    x = GOOD.copy()
    x[5, where] = value
    return x


@pytest.mark.parametrize("name", CALLS)
def test_bad_shapes_are_refused_with_the_cause_and_the_specimen(name):
    faults = [
        (spoilt(np.inf), "specimen 5.*infinite"),
        (spoilt(3.3, slice(None)), "specimen 5.*collapsed"),
        (sl.Shapes(spoilt(3, slice(None)), list("abcdefgh")), "specimen 'f'.*collapsed"),
        (np.empty((0, 12, 2)), "empty"),
        (np.ones((8, 12, 3)), "3-D"),
        ("shapes.tps", "numbers"),
    ]
    faults += [(spoilt(np.nan), "specimen 5.*impute")] * (name not in ("complete", "impute"))
    faults += [([*GOOD[:7], GOOD[7, :5]], "specimen 7 has 5 points")] * (name != "resample")
    faults += [(GOOD[:, :7], r"\b7 points")] * (name in FITTED and name != "specificity")
    for x, message in faults:
        with pytest.raises(ValueError, match=message):
            CALLS[name](x)


@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_array_gives_the_same_result_and_is_left_alone(name):
    frozen, own = GOOD.copy(), GOOD.copy()
    frozen.flags.writeable = False
    wanted = CALLS[name](own)
    assert_array_equal(own, GOOD)
    strided = np.repeat(GOOD, 2, axis=1)[:, ::2]
    kinds = [GOOD.astype(np.int16), GOOD.astype(np.float32), frozen, np.asfortranarray(GOOD), strided]
    for x in [*kinds, GOOD.tolist(), plain.complex_of(GOOD), sl.Shapes(GOOD)]:
        assert_allclose(CALLS[name](x), wanted, atol=1e-9)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("x", [GOOD[[0] * 8], GOOD * [1, 0], GOOD + 1e13, GOOD * 1e160, GOOD * 1e-160])
def test_degenerate_samples_never_give_nan(name, x):
    try:
        assert np.isfinite(CALLS[name](x)).all()
    except ValueError as error:
        assert "identical" in str(error) and (x[0] == x[1]).all()


@pytest.mark.parametrize(
    "weights", [np.ones(5), -np.ones(12), np.zeros(12), np.full(12, np.nan), "heavy", np.ones((12, 3))]
)
def test_bad_weights(weights):
    calls = [
        lambda: sl.distance(GOOD, GOOD, weights=weights),
        lambda: sl.ShapeIndex(weights=weights).fit(GOOD),
        lambda: INDEX.query(GOOD, 1, weights),
        lambda: sl.ShapeEmbedding(weights).fit(GOOD),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="weights"):
            call()


@pytest.mark.parametrize(
    "estimator", [sl.ShapeIndex(), sl.ShapeModel(), sl.ShapeClassifier(), sl.ShapeEmbedding()]
)
def test_every_bad_option_is_named(estimator):
    for option in estimator.get_params():
        with pytest.raises(ValueError, match=option):
            clone(estimator).set_params(**{option: "nonsense"}).fit(GOOD, LABELS)


@pytest.mark.parametrize(
    "estimator, use",
    [
        (sl.ShapeIndex(weights=np.arange(12.0)), lambda e: e.query(GOOD, 3).distances),
        (sl.ShapeEmbedding(np.arange(12.0)), lambda e: e.transform(GOOD)),
        (sl.ShapeModel(), lambda e: e.score_samples(GOOD)),
        (sl.ShapeClassifier(), lambda e: e.predict_proba(GOOD)),
    ],
)
def test_a_fit_is_independent_of_its_input_and_pickles(estimator, use):
    x = GOOD.copy()
    fitted = clone(estimator).fit(x, LABELS)
    wanted = use(fitted)
    x[:] = 0
    getattr(fitted, "weights", x)[:] = 1
    assert_array_equal(use(fitted), wanted)
    assert_allclose(use(pickle.loads(pickle.dumps(fitted))), wanted, atol=1e-12)


def test_requests_too_large_for_memory_are_refused():
    many = np.random.default_rng(0).normal(size=(1_000_000, 3, 2))
    calls = [
        lambda: sl.pairwise_distances(many),
        lambda: sl.distance(many[:, None], many),
        lambda: sl.ShapeIndex().fit(many).query(many, k=len(many)),
        lambda: MODEL.sample(10**12),
        lambda: sl.resample(GOOD, 10**12),
        lambda: sl.geodesic(many, many, np.zeros(10**6)),
        lambda: sl.datasets.simulate_vertebrae(10**12),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="memory"):
            call()


@pytest.mark.parametrize(
    "job", [sl.align, sl.ShapeIndex().fit, sl.ShapeIndex(weights=np.arange(34)).fit, sl.ShapeModel().fit]
)
def test_memory_grows_in_proportion(job):
    peaks = []
    for n in (20_000, 20_000, 120_000):
        x = sl.datasets.simulate_vertebrae(n).points
        tracemalloc.start()
        job(x)
        peaks.append(tracemalloc.get_traced_memory()[1] / x.nbytes)
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1] and peaks[2] < (8 if "Model" in str(job) else 3)


@pytest.mark.parametrize("algorithm", ["scan", "tree"])
def test_threads_share_an_index(algorithm):
    x = sl.datasets.simulate_vertebrae(5000).points
    index, batches = sl.ShapeIndex(algorithm=algorithm).fit(x), np.split(x, 10)
    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(
            np.concatenate([hits.indices for hits in pool.map(index.query, batches)]), index.query(x).indices
        )


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_and_spawned_workers_under_the_least_safe_threading_layer():
    code = """
import multiprocessing, joblib, numba, shapelab as sl
x = sl.datasets.simulate_vertebrae(3000).points
index = sl.ShapeIndex(algorithm="tree").fit(x)
wanted = index.query(x).indices
with multiprocessing.get_context("fork").Pool(2) as pool:
    results = pool.map(index.query, [x, x])
results += joblib.Parallel(2, max_nbytes=100)(joblib.delayed(index.query)(x) for _ in range(2))
assert all((hits.indices == wanted).all() for hits in results)
try:
    numba.threading_layer()
except ValueError:
    print("never started")
"""
    assert run(code, NUMBA_THREADING_LAYER="workqueue").endswith("never started")


def test_an_interrupt_stops_the_remaining_work():
    from shapelab._utils.threads import in_pieces

    done = []

    def work(piece):
        done.append(np.sort(np.random.default_rng(0).random(10_000))[0])
        if piece.start == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_pieces(work, 100_000, 1)
    assert len(done) < 50_000


def test_imports_are_lazy():
    loaded = "print(sorted({'numba', 'matplotlib', 'anywidget', 'ipywidgets', 'sklearn'} & set(sys.modules)))"
    assert run(f"import sys, shapelab; {loaded}") == "[]"
    assert (
        run(f"import sys, shapelab as sl; sl.ShapeIndex, sl.segment, sl.screen, sl.read_outlines; {loaded}")
        == "['sklearn']"
    )


ESTIMATORS = [sl.ShapeIndex(), sl.ShapeModel(), sl.ShapeClassifier(), sl.ShapeEmbedding()]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_failed_fit_leaves_nothing_fitted(estimator):
    for start in clone(estimator), clone(estimator).fit(GOOD, LABELS):
        with pytest.raises(ValueError, match="nonsense|weights"):
            start.set_params(**{max(estimator.get_params()): "nonsense"}).fit(GOOD, LABELS)
        with pytest.raises(NotFittedError):
            check_is_fitted(start)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_tags_say_that_the_input_has_three_axes(estimator):
    tags = get_tags(estimator).input_tags
    assert tags.three_d_array and not tags.two_d_array


def test_tables_as_output(mice):
    plain_vectors, scores = sl.ShapeEmbedding().fit_transform(mice), sl.embedding.Morphospace(mice).scores
    embedding = sl.ShapeEmbedding().set_output(transform="pandas").fit(mice)
    table = embedding.transform(mice)
    assert list(table)[:3] == ["x1", "y1", "x2"] and embedding.transform(mice[0]).shape == (1, 120)
    assert_array_equal(table, plain_vectors)
    assert sl.distance(embedding.inverse_transform(table), mice).max() < 1e-12
    with sklearn.config_context(transform_output="pandas"):
        assert_array_equal(sl.embedding.Morphospace(mice).scores[:, 0], scores[:, 0])
        assert sl.plot.morphospace(mice).get_xlabel().startswith("PC 1")


@pytest.mark.parametrize("kind", [int, np.int64, np.random.RandomState, np.random.default_rng])
@pytest.mark.parametrize(
    "call",
    [
        lambda seed: MODEL.sample(2, seed),
        lambda seed: sl.evaluation.specificity(MODEL, GOOD, 3, seed),
        lambda seed: sl.evaluation.held_out_log_density(MODEL, GOOD, 2, seed),
        lambda seed: (
            sl.evaluation.learning_curves({"a": MODEL}, GOOD, [4], n_draws=2, random_state=seed).values
        ),
        lambda seed: sl.datasets.simulate_vertebrae(2, seed).points,
        lambda seed: sl.datasets.simulate_callosa(2, 16, seed).points,
        lambda seed: sl.datasets.simulate_radiographs(1, 32, seed).points,
    ],
)
def test_every_kind_of_random_state_repeats_itself(call, kind):
    assert_array_equal(call(kind(1)), call(kind(1)))
    assert not np.array_equal(call(kind(1)), call(kind(2))) and call(None).shape == call(kind(1)).shape


def blas_threads():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def three_blas_threads():
    """Whatever the environment has set. Inside a `with`, no other thread would be allowed to change that."""
    limit = threadpoolctl.threadpool_limits(3, "blas")
    with threadpoolctl.threadpool_limits():
        pass
    with_three = blas_threads() == {3}
    yield None if with_three else pytest.skip("this BLAS cannot use three threads")
    with limit:
        pass


def test_a_fit_uses_one_blas_thread_and_gives_the_others_back(three_blas_threads):
    seen = []
    sl.ShapeModel(cost=lambda shares: seen.append(blas_threads()) or 1.0).fit(GOOD)
    assert seen[0] == {1} and blas_threads() == {3}


def test_the_limit_lasts_until_the_last_of_two_fits_ends(three_blas_threads):
    first_in, second_in, seen = threading.Event(), threading.Event(), []

    def first_cost(shares):
        first_in.set()
        return second_in.wait(30)

    def second_cost(shares):
        second_in.set()
        first.result(30)
        return seen.append(blas_threads()) or 1.0

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(sl.ShapeModel(cost=first_cost).fit, GOOD)
        assert first_in.wait(30)
        sl.ShapeModel(cost=second_cost).fit(GOOD)
    assert seen[0] == {1} and blas_threads() == {3}


@pytest.mark.parametrize("name", ["LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"])
def test_threads_honour_a_quota(name):
    assert (
        run("from shapelab._utils.threads import thread_count; print(thread_count(-1))", **{name: "1"}) == "1"
    )


def test_the_memory_guard_reads_a_containers_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("shapelab._utils.checks.MEMORY_LIMITS", [tmp_path / "memory.max"])
    (tmp_path / "memory.max").write_text("max\n")
    assert sl.resample(GOOD, 100_000).nbytes == 12_800_000
    (tmp_path / "memory.max").write_text("12000000\n")
    with pytest.raises(ValueError, match="memory"):
        sl.resample(GOOD, 100_000)
