import numpy as np
import plain
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import shapelab as sl


def awkward_sample(kind, n, m, rng):
    x = rng.normal(size=(m, 2)) + {"noise": 50, "tight": 1e-7}.get(kind, 0.05) * rng.normal(size=(n, m, 2))
    if kind in ("duplicates", "twins"):
        x = x[rng.integers(n // 8 + 1, size=n)] + (kind == "twins") * 1e-9 * rng.normal(size=x.shape)
    if kind == "mirrored":
        x[rng.random(n) < 0.3, :, 0] *= -1
    if kind == "outliers":
        x[::300] = rng.normal(size=x[::300].shape)
    return plain.posed(x, rng)


@settings(max_examples=250)
@given(
    plain.seeds,
    st.sampled_from(["usual", "noise", "tight", "duplicates", "twins", "mirrored", "outliers"]),
    st.sampled_from(["full", "embedding"]),
    st.sampled_from(["none", "fit", "query"]),
    st.booleans(),
    st.sampled_from(["auto", "tree", "scan"]),
    st.sampled_from(["auto", 1, 5, 100]),
)
def test_search_equals_brute_force(seed, kind, metric, weighted, reflect, algorithm, leaf_size):
    rng = np.random.default_rng(seed)
    n, m = int(rng.choice([1, 2, 63, 65, 700])), rng.choice([3, 4, 11, 37])
    sample = awkward_sample(kind, n + 17, m, rng)
    x, queries = sample[:n], np.concatenate([sample[-20:], rng.normal(size=(2, m, 2))])[: rng.choice([1, 22])]
    k, w = int(rng.choice([1, min(n, 10), n])), None if weighted == "none" else rng.choice([0.1, 1], m)
    index = sl.ShapeIndex(
        metric,
        w if weighted == "fit" else None,
        reflect,
        None,
        leaf_size,
        algorithm=algorithm,
        pca=seed % 3 > 0,
    )
    hits = index.fit(x).query(queries, k, w if weighted == "query" else None)

    def table(q):
        if metric == "full":
            return plain.full_distances(q, x, w)
        a, b = (
            (z.conj() @ plain.mean(x))[:, None] * z * (1 if w is None else w)
            for z in map(plain.preshape, (q, x))
        )
        return cdist(a.view(float), b.view(float))

    wanted = np.minimum(table(queries), table(queries * [1, -1])) if reflect else table(queries)
    assert_allclose(hits.distances, np.sort(wanted)[:, :k], atol=1e-11)
    assert_allclose(hits.distances, np.take_along_axis(wanted, hits.indices, axis=1), atol=1e-11)
    assert all(len(set(row)) == k for row in hits.indices)


@pytest.mark.parametrize("reflect", [False, True])
def test_a_large_tree_searched_in_tiles_is_exact(reflect):
    x = sl.datasets.simulate_vertebrae(60_100).points
    x[::7, :, 0] *= -1
    hits = sl.ShapeIndex(reflect=reflect).fit(x[100:]).query(x[:100])
    assert_allclose(
        hits.distances, np.sort(sl.pairwise_distances(x[:100], x[100:], reflect=reflect))[:, :10], atol=1e-11
    )
    assert 0 < hits.leaves.mean() < hits.total_leaves / 2 and hits.refined.mean() < 3000


@pytest.mark.parametrize("noise", [0.01, 10])
@pytest.mark.parametrize("algorithm", ["scan", "tree"])
def test_a_thousand_points(noise, algorithm, rng):
    x = rng.normal(size=(1024, 2)) + noise * rng.normal(size=(300, 1024, 2))
    assert_allclose(
        sl.ShapeIndex(algorithm=algorithm).fit(x).query(x[:3]).distances,
        np.sort(plain.full_distances(x[:3], x))[:, :10],
        atol=1e-11,
    )


def test_data_that_no_tree_can_prune_are_scanned(rng):
    x = rng.normal(size=(20_000, 40, 2))
    hits = sl.ShapeIndex().fit(x).query(x[:20])
    assert not hits.node_tests.any()
    assert_array_equal(hits.indices, sl.ShapeIndex(algorithm="tree").fit(x).query(x[:20]).indices)


def test_counts_cover_the_whole_tree_when_nothing_can_be_pruned(mice):
    hits = sl.ShapeIndex(leaf_size=4, algorithm="tree").fit(mice).query(mice[0], k=76)
    assert (hits.leaves, hits.total_leaves, hits.node_tests, hits.total_nodes) == (19, 19, 36, 37)


@pytest.mark.parametrize("metric", ["partial", "riemannian"])
def test_other_units(mice, metric):
    hits = sl.ShapeIndex(metric).fit(mice).query(mice[3])
    assert_allclose(hits.distances, np.sort(sl.distance(mice[3], mice, metric))[:10], atol=1e-12)


def test_the_papers_metric_takes_a_matrix_and_zero_weights_can_be_replaced(mice, rng):
    matrix, half = rng.random((60, 60)), np.arange(60) // 30
    e = sl.ShapeEmbedding(matrix).fit_transform(mice)
    assert_allclose(
        sl.ShapeIndex("embedding", matrix).fit(mice).query(mice).distances,
        np.sort(cdist(e, e))[:, :10],
        atol=1e-11,
    )
    hits = sl.ShapeIndex(weights=half).fit(mice).query(mice, weights=1 - half)
    assert_allclose(
        hits.distances, np.sort(plain.full_distances(mice[:, :30], mice[:, :30]))[:, :10], atol=1e-11
    )


def test_k_above_n_is_an_error(mice):
    with pytest.raises(ValueError, match="k=77"):
        sl.ShapeIndex().fit(mice).query(mice[0], 77)


def test_hits_as_a_table(mice):
    table = sl.ShapeIndex().fit(mice).query(mice[40:42], k=2).to_frame()
    assert list(table["query"]) == ["mouse40"] * 2 + ["mouse41"] * 2 and list(table["rank"]) == [1, 2, 1, 2]
    assert table["id"][2] == "mouse41" and table["group"][2] == mice.meta["group"][41]


@pytest.mark.parametrize("reflect", [False, True])
@pytest.mark.parametrize("algorithm", ["scan", "tree"])
def test_free_start_search_equals_brute_force_and_overlays_line_up(silhouettes, reflect, algorithm, rng):
    stored, queries = silhouettes[::9], plain.posed(plain.retraced(silhouettes.points[5::200], rng), rng)
    hits = sl.ShapeIndex(reflect=reflect, leaf_size=8, algorithm=algorithm).fit(stored).query(queries, k=5)
    wanted = np.min(
        [plain.free_start_distances(queries * [1, y], stored, 64) for y in (1, -1)[: 1 + reflect]], axis=0
    )
    assert_allclose(hits.distances, np.sort(wanted)[:, :5], atol=3e-5)
    assert_allclose(sl.distance(hits.matched(stored), queries[:, None]), hits.distances, atol=1e-9)


@pytest.mark.parametrize("reflect, least", [(False, 0.94), (True, 0.955)])
def test_leave_one_out_accuracy_on_the_silhouettes(silhouettes, reflect, least):
    labels = silhouettes.meta["label"].to_numpy()
    nearest = sl.ShapeIndex(reflect=reflect).fit(silhouettes).query(silhouettes, k=2).indices
    other = np.where(nearest[:, 0] == np.arange(1300), nearest[:, 1], nearest[:, 0])
    assert np.mean(labels[other] == labels) >= least


@pytest.mark.parametrize("way", ["fit", "query", "embedding", "later"])
def test_a_retraced_outline_finds_itself(way, rng):
    callosa, weights = sl.datasets.simulate_callosa(30, 64), np.linspace(0.1, 1, 64)
    index = sl.ShapeIndex(
        "embedding" if way == "embedding" else "full", weights if way == "fit" else None, reflect=True
    )
    index.fit(callosa.replace(free_start=way != "later"))
    queries = sl.Shapes(plain.retraced(callosa.points, rng) * [-1, 1], free_start=True)
    hits = index.query(queries, 1, weights if way == "query" else None)
    assert_array_equal(hits.indices[:, 0], range(30))
    assert hits.distances.max() < 1e-8 and hits.reflected.all()


@given(plain.seeds)
def test_the_tree_in_the_plane_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, query = rng.normal(size=(200, 2)), 3 * rng.normal(size=2)
    visit = sl.index.PlaneTree(points, 6).search(query, 7)
    assert_array_equal(visit.neighbours, np.linalg.norm(points - query, axis=1).argsort()[:7])


@pytest.mark.parametrize("free_start", [False, True])
def test_symmetric_shapes_are_found_once_each(free_start, rng):
    t = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    outlines = np.exp(1j * t) * (1 + rng.normal(0, 0.1, (60, 3)) @ np.cos(np.outer([1, 2, 3], t)))
    x = outlines if free_start else outlines.real + 0j
    hits = sl.ShapeIndex(reflect=True, free_start=free_start).fit(x).query(x * 1j, k=60)
    assert (np.sort(hits.indices) == np.arange(60)).all() and np.isfinite(hits.distances).all()


@pytest.mark.parametrize("algorithm", ["scan", "tree"])
@pytest.mark.parametrize("settings", [{}, {"metric": "embedding"}, {"reflect": True}, {"free_start": True}])
@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 1, 60)])
def test_the_earlier_specimen_wins_a_tie_whatever_k(mice, algorithm, settings, weights):
    index = sl.ShapeIndex(algorithm=algorithm, **settings).fit(np.tile(mice.points, (4, 1, 1)))
    everything = index.query(mice[:5], 304, weights).indices
    assert_array_equal(np.diff(everything.reshape(5, 76, 4)), 76)
    for k in (1, 3, 100, 101):
        assert_array_equal(index.query(mice[:5], k, weights).indices, everything[:, :k])


def test_a_copy_in_another_pose_ties_too(mice, rng):
    copies = plain.posed(np.tile(mice.points, (4, 1, 1)), rng)
    assert_array_equal(sl.ShapeIndex().fit(copies).query(copies, 1).indices[:, 0], np.arange(304) % 76)


@pytest.mark.parametrize("algorithm", ["scan", "tree"])
def test_counts_stay_within_their_totals_with_mirror_images(mice, algorithm):
    hits = sl.ShapeIndex(reflect=True, leaf_size=4, algorithm=algorithm).fit(mice).query(mice[0], k=76)
    assert hits.refined == 76 and hits.leaves <= hits.total_leaves and hits.node_tests <= hits.total_nodes


def test_options_wait_for_the_next_fit(mice):
    index, query = sl.ShapeIndex().fit(mice), mice[3] * [-1, 1]
    before = index.query(query).distances
    index.set_params(metric="riemannian", reflect=True, weights=np.arange(60), free_start=True)
    assert_array_equal(index.query(query).distances, before)
    assert index.query(query, reflect=True).distances[0] < 1e-12


@given(plain.seeds)
def test_a_querys_own_weights_sift_safely_however_small_the_part(seed):
    rng = np.random.default_rng(seed)
    x = sl.datasets.simulate_callosa(300, 128, seed).points
    weights = np.roll(
        np.where(np.arange(128) < rng.integers(3, 9), 1, rng.choice([0, 1e-4])), rng.integers(128)
    )
    hits = sl.ShapeIndex().fit(x[3:]).query(x[:3], 5, weights * 10.0 ** rng.integers(-20, 20))
    assert_allclose(hits.distances, np.sort(plain.full_distances(x[:3], x[3:], weights))[:, :5], atol=1e-11)


def test_a_specimen_with_no_shape_under_the_querys_weights_is_named(mice):
    spoilt = mice.replace()
    spoilt.points[40, 1:4] = spoilt.points[40, 1]
    with pytest.raises(ValueError, match="'mouse40' is collapsed"):
        sl.ShapeIndex().fit(spoilt).query(mice[0], 1, np.isin(np.arange(60), [1, 2, 3]))


def test_painting_free_start_outlines_equals_the_distance(silhouettes, rng):
    stored = silhouettes[::13]
    index = sl.ShapeIndex().fit(stored)
    for query, reflect in [(5, False), (5, False), (300, False), (300, True)]:
        weights = rng.choice([0.1, 1], 100)
        wanted = sl.distance(silhouettes[query], stored, weights=weights, reflect=reflect)
        hits = index.query(silhouettes[query], 5, weights, reflect=reflect)
        assert_allclose(hits.distances, np.sort(wanted)[:5], atol=1e-9)


@pytest.mark.parametrize("at_fit", [False, True])
@pytest.mark.parametrize("metric", ["full", "embedding"])
@pytest.mark.parametrize("free_start", [False, True])
def test_a_query_may_miss_points_that_have_no_weight(mice, at_fit, metric, free_start):
    weights, broken = np.arange(60) >= 10, mice.points[7].copy()
    broken[2:8] = np.nan
    index = sl.ShapeIndex(metric, weights if at_fit else None, free_start=free_start).fit(mice)
    hits = index.query(broken, 5, None if at_fit else weights)
    assert hits.indices[0] == 7
    if metric == "full" and not free_start:
        brute = np.sort(sl.distance(mice.points[7, 10:], mice.points[:, 10:]))[:5]
        assert np.allclose(hits.distances, brute)
        assert np.allclose(sl.distance(broken, mice, weights=weights)[hits.indices], brute)
    broken[30] = np.nan
    with pytest.raises(ValueError, match="missing point 30"):
        index.query(broken, 5, None if at_fit else weights)


@settings(max_examples=150)
@given(
    plain.seeds,
    st.sampled_from(["full", "embedding"]),
    st.sampled_from(["none", "fit", "query"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["auto", "tree", "scan"]),
)
def test_a_filtered_search_is_the_whole_ranking_less_what_is_barred(
    seed, metric, weighted, reflect, free_start, algorithm
):
    rng = np.random.default_rng(seed)
    n, w = 60 if free_start else 700, None if weighted == "none" else rng.choice([0.1, 1], 11)
    x = sl.Shapes(
        awkward_sample(rng.choice(["usual", "duplicates"]), n, 11, rng), meta={"who": rng.integers(5, size=n)}
    )
    index = sl.ShapeIndex(
        metric, w if weighted == "fit" else None, reflect, free_start, algorithm=algorithm
    ).fit(x)
    own, who = w if weighted == "query" else None, x.meta["who"].to_numpy()
    where, exclude = rng.random(n) < rng.choice([0.05, 0.5, 2]), [None, "who"][seed % 2]
    ranking = index.query(x[:4], n, own).indices
    allowed = where[ranking] & ((who[ranking] != who[:4, None]) | (exclude is None))
    most = allowed.sum(axis=1).min()
    for k in {min(3, most), most} - {0}:
        hits = index.query(x[:4], int(k), own, where=where, exclude=exclude)
        assert_array_equal(hits.indices, [row[kept][:k] for row, kept in zip(ranking, allowed)])
    with pytest.raises(ValueError, match="is more than the"):
        index.query(x[:4], int(most) + 1, own, where=where, exclude=exclude)


def test_filters_that_cannot_work_say_why(mice):
    index = sl.ShapeIndex().fit(mice)
    assert index.query(mice[[7]], 1, exclude="id").indices == index.query(mice[7], 2).indices[1]
    for query, options, message in [
        (mice[0], {"exclude": "group"}, r"shapes\[\[i\]\]"),
        (mice[:1], {"exclude": "cage"}, "the fitted shapes must be Shapes with that column"),
        (mice[:1].replace(meta={"group": [None]}), {"exclude": "group"}, "'mouse0' has no 'group'"),
        (mice[:1].replace(meta={"group": [1]}), {"exclude": "group"}, "numbers in only one"),
        (mice[0], {"where": range(76)}, "True or False for each of the 76"),
        (
            mice[:1],
            {"where": np.arange(76) < 33, "exclude": "group"},
            "the 3 shapes .* for specimen 'mouse0'",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            index.query(query, **options)


def part_distances(query, stored, weights, fine=64):
    """The least weighted distance over both directions, and `fine` starts between each two points."""
    m = len(query)
    starts = np.arange(m * fine) / fine
    tables = [
        [
            plain.full_distances([query], sl.outline.renumber([one] * len(starts), starts, back), weights)
            for one in stored
        ]
        for back in (False, True)
    ]
    return np.min(tables, axis=(0, 2, 3))


@given(plain.seeds, st.booleans(), st.booleans())
def test_a_part_is_sought_at_every_start_and_in_both_directions(silhouettes, seed, noise, at_fit):
    rng = np.random.default_rng(seed)
    m = rng.integers(8, 30)
    x = rng.normal(size=(13, m, 2)) if noise else sl.resample(rng.permutation(silhouettes.points)[:13], m)
    weights = np.roll(np.where(np.arange(m) < rng.integers(5, m), 1, rng.choice([0, 0.1])), rng.integers(m))
    index = sl.ShapeIndex(weights=weights if at_fit else None, free_start=True).fit(x[1:])
    hits, fine = index.query(x[0], 3, None if at_fit else weights), part_distances(x[0], x[1:], weights)
    ours = sl.distance(x[0], x[1:], weights=weights, free_start=True)
    assert (ours <= fine + 1e-9).all()
    assert_allclose(ours**2, fine**2, atol=2e-3)
    assert_allclose(hits.distances, np.sort(ours)[:3], atol=1e-9)
    assert_allclose(sl.distance(x[0], hits.matched(x[1:]), weights=weights), hits.distances, atol=1e-9)


def test_equal_weights_give_the_unweighted_distance(silhouettes):
    ours, plain_ones = (
        sl.distance(silhouettes[0], silhouettes[::40], weights=w) for w in (np.ones(100), None)
    )
    assert_allclose(ours, plain_ones, atol=1e-8)


@pytest.mark.parametrize("length", [50, 25])
def test_any_half_or_quarter_of_a_silhouette_finds_its_own(silhouettes, length, rng):
    index = sl.ShapeIndex().fit(silhouettes)
    for i in range(3, 1300, 37):
        weights = np.roll(np.arange(100) < length, rng.integers(100))
        whole = sl.outline.renumber(silhouettes.points[i], rng.uniform(0, 100), rng.random() < 0.5)
        hits = index.query(np.where(weights[:, None], plain.posed(whole, rng), np.nan), 5, weights)
        assert hits.distances[list(hits.indices).index(i)] < 1e-7


@pytest.mark.parametrize("d", [1, 7, 130])
@pytest.mark.parametrize("algorithm", ["scan", "tree"])
def test_a_real_matrix_acts_on_the_embeddings_vectors(mice, d, algorithm, rng):
    W = rng.normal(size=(d, 120))
    projected = sl.ShapeEmbedding().fit_transform(mice) @ W.T
    index = sl.ShapeIndex("embedding", algorithm=algorithm)
    for hits in index.fit(mice).query(mice, 5, W), index.set_params(weights=W).fit(mice).query(mice, 5):
        assert_allclose(hits.distances, np.sort(cdist(projected, projected))[:, :5], atol=1e-10)
    with pytest.raises(ValueError, match="weights"):
        sl.ShapeIndex(weights=W).fit(mice)
