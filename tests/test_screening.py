import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
