import tracemalloc

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

import shapelab as sl


def flagged(report, column):
    return np.flatnonzero(report[column].map(bool)).tolist()


def test_each_planted_fault_is_found(wings):
    x = wings.points.copy()
    x[1, :, 0] *= -1
    x[2, [1, 9]] = x[2, [9, 1]]
    x[5] = 2 * x[3] + 1
    x[6, 2] = x[8] = np.nan
    x[7, 0] += 0.5
    x[9] = 0
    report = sl.screen(wings.replace(points=x))
    assert [flagged(report, c) for c in ("mirrored", "duplicate", "incomplete", "swapped")] == [
        [1],
        [5],
        [6, 8],
        [2],
    ]
    assert report["swapped"][2] == ((1, 9),) and report["duplicate_of"][5] == "wing3"
    assert {2, 7, 9} <= set(flagged(report, "outlier")) and report["outlier"].sum() < 8


def test_mirrored_outlines_are_found_whatever_their_start(rng):
    x = plain.retraced(sl.datasets.simulate_callosa(30, 64).points, rng)
    x[:9, :, 0] *= -1
    assert flagged(sl.screen(sl.Shapes(x, free_start=True)), "mirrored") == list(range(9))


def test_symmetric_outlines_are_not_called_mirrored():
    brains = sl.resample(sl.datasets.cortical_outlines(), 100).replace(free_start=True)
    assert not sl.screen(brains)["mirrored"].any()


@pytest.mark.parametrize("n", [1, 2, 3])
def test_tiny_samples(wings, n):
    assert not sl.screen(wings[:n])[["mirrored", "outlier", "duplicate", "incomplete"]].to_numpy().any()


@pytest.mark.parametrize("n", [30, 127])
def test_imputation_beats_a_spline_with_no_complete_specimen(wings, n, rng):
    truth = plain.posed(wings.points[:n], rng)
    gap = (rng.random((n, 18)) < 0.1) | np.eye(18, dtype=bool)[np.arange(n) % 18]
    holed = np.where(gap[..., None], np.nan, truth)
    filled = sl.impute(sl.Shapes(holed))
    spline = np.array([plain.spline_of_mean(sl.mean_shape(filled), shape) for shape in holed])
    ours, theirs = (
        (np.linalg.norm(f - truth, axis=2) / sl.centroid_size(truth)[:, None])[gap].mean()
        for f in (filled.points, spline)
    )
    assert ours < theirs
    assert_array_equal(filled.points[~gap], truth[~gap])
    assert list(filled.meta["imputed"]) == [tuple(np.flatnonzero(row)) for row in gap]


def test_a_mirrored_specimen_is_filled_as_a_mirror_image(wings):
    x = wings.points[:30].copy()
    x[4, 3] = np.nan
    flip = np.where(np.arange(30)[:, None, None] == 4, [-1, 1], 1)
    assert_allclose(sl.impute(x * flip) * flip, sl.impute(x), atol=1e-3)


def test_imputation_refuses_to_invent(wings):
    x = wings.points.copy()
    x[3, 4:] = np.nan
    with pytest.raises(ValueError, match="'wing3' has only 4"):
        sl.impute(wings.replace(points=x))
    x = wings.points.copy()
    x[:, 2] = np.nan
    with pytest.raises(ValueError, match="no specimen has point 2"):
        sl.impute(x)


def misplace(points, i, j, angle):
    points[i, j] += pdist(points[i]).max() / 4 * np.array([np.cos(angle), np.sin(angle)])


@pytest.mark.parametrize("free_start", [False, True])
@pytest.mark.parametrize("load", [sl.datasets.mouse_vertebrae, sl.datasets.cortical_outlines])
def test_misplaced_points_are_named(load, free_start, rng):
    x = np.delete(load().points, [0, 12], axis=0)  # these two mice have faults of their own
    x = plain.retraced(sl.resample(x, 64), rng) if free_start else x
    planted = {i: int(rng.integers(x.shape[1])) for i in range(0, 60, 4)}
    for i, j in planted.items():
        misplace(x, i, j, rng.uniform(0, 7))
    report = sl.screen(sl.Shapes(x, free_start=free_start))
    assert list(report["misplaced"]) == [(planted[i],) if i in planted else () for i in range(len(x))]


def test_what_is_flagged_among_the_real_mice_is_a_real_fault(mice):
    report = sl.screen(mice)
    assert flagged(report, "swapped") == [0] and not report[["outlier", "misplaced", "reversed"]].map(
        bool
    ).any(axis=None)
    a, b = report["swapped"][0][0]
    steps = np.diff(mice[0][a : b + 1, 0])
    assert np.count_nonzero(np.diff(np.sign(steps))) >= 2  # the outline goes to and fro along a straight edge


@pytest.mark.parametrize("curves", [None, [list(range(10, 21)), list(range(40, 50))]])
def test_a_curve_traced_backwards_is_no_series_of_swaps(mice, curves):
    x = mice.points[1:].copy()
    x[3, 10:21], x[9, 40:50] = x[3, 10:21][::-1].copy(), x[9, 40:50][::-1].copy()
    report = sl.screen(sl.Shapes(x, curves=curves))
    assert report["reversed"][3] == ((10, 20),) and report["reversed"][9] == ((40, 49),)
    assert flagged(report, "reversed") == [3, 9] and not flagged(report, "swapped") + flagged(
        report, "misplaced"
    )


def egg_outlines(n, lean, noise, rng):
    """Simulated outlines that lie alike, and are symmetric but for `lean`."""
    t = 2 * np.pi * np.arange(64) / 64
    waves = np.exp(1j * np.outer(np.arange(-6, 8), t))
    rough = noise * (rng.normal(size=(n, 14, 2)) @ [1, 1j]) @ waves
    return sl.Shapes(np.exp(1j * t) + 0.3 * np.exp(-1j * t) + lean * (1 + 1j) * waves[8] + rough)


def test_mirror_images_are_found_beside_a_nearly_symmetric_mean(rng):
    outlines = egg_outlines(200, 0.03, 0.009, rng).replace(free_start=True)
    mean = sl.mean_shape(outlines)
    assert sl.distance(mean, mean * [-1, 1]) < 1.8 * np.median(sl.distance(outlines, mean))
    outlines.points[:20, :, 0] *= -1
    found = flagged(sl.screen(outlines), "mirrored")
    assert len(found) >= 14 and max(found) < 20


def test_outlines_are_ambiguous_only_if_their_fit_does_not_decide(rng):
    assert sl.screen(egg_outlines(200, 0, 0.01, rng).replace(free_start=True))["ambiguous"].all()
    brains = sl.resample(sl.datasets.cortical_outlines(), 64).points
    assert not sl.screen(sl.Shapes(plain.posed(brains, rng), free_start=True))["ambiguous"].any()


def test_memory_grows_in_proportion_to_the_points(mice):
    def peak(m):
        sample = sl.resample(mice, m)
        sample.points[3, [5, m // 2]] = sample.points[3, [m // 2, 5]]
        tracemalloc.start()
        assert (5, m // 2) in sl.screen(sample)["swapped"][3]
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(4000) < 5 * peak(1000)


@pytest.mark.parametrize("order", [[9, 14, 1], [14, 1, 9]])
def test_swaps_that_share_a_point_mend_it_in_their_order(wings, order):
    x = wings.points.copy()
    x[4, [1, 9, 14]] = x[4, order]
    for a, b in sl.screen(x)["swapped"][4]:
        x[4, [a, b]] = x[4, [b, a]]
    assert_array_equal(x, wings)
