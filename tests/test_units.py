import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose

import shapelab as sl


def counted(x):
    """The specimens that a model counts, which must be those that `screen` does not call duplicates."""
    n = sl.ShapeModel().fit(x).n_specimens_
    assert n == np.sum(~sl.screen(x)["duplicate"])
    return n


@pytest.mark.parametrize("noise", [0, 0.1, 0.6])
def test_three_digitisings_of_ten_mice_count_as_ten(mice, noise, rng):
    assert (
        counted(plain.posed(np.repeat(mice.points[:10], 3, axis=0) + rng.normal(0, noise, (30, 60, 2)), rng))
        == 10
    )


def test_repeats_are_found_in_a_large_sample(rng):
    repeated = np.repeat(sl.datasets.simulate_vertebrae(500).points, rng.integers(1, 6, 500), axis=0)
    assert counted(repeated + rng.normal(0, 0.05, repeated.shape)) == pytest.approx(500, abs=15)


def test_individuals_are_not_taken_for_copies(mice):
    aligned = sl.align(mice).points
    deviations = aligned - aligned.mean(axis=0)
    tight_species = np.repeat(aligned[:9], 8, axis=0) + 0.1 * deviations[:72]
    a_few_close_pairs = np.concatenate([aligned[:20], aligned[:3] + 0.02 * deviations[30:33]])
    for x in tight_species, a_few_close_pairs, aligned[:, ::20]:
        assert counted(x) == len(x)


def test_every_shape_of_a_unit_is_used_and_the_unit_weighs_as_one(mice):
    unit = np.r_[np.zeros(20), 1:11]
    model = sl.ShapeModel().fit(mice[:30], unit=unit)
    aligned = sl.align(mice[:30], model.mean_).points
    assert model.n_specimens_ == 11
    assert sl.distance(model.mean_, aligned[:20].mean(axis=0) + aligned[20:].sum(axis=0)) < 1e-3
    assert model.score(mice[:20]) > sl.ShapeModel().fit(mice[19:30]).score(mice[:20])
    with pytest.raises(ValueError, match="unit is missing for 'mouse1'"):
        sl.ShapeModel().fit(mice[:3], unit=["a", None, "b"])
    with pytest.raises(ValueError, match="2 units"):
        sl.ShapeModel().fit(mice[:30], unit="group")


def test_a_classifiers_folds_keep_a_unit_together(mice, rng):
    unit = np.repeat(np.arange(30), 3)
    x = mice.points[unit] + rng.normal(0, 2, (90, 60, 2))
    told, untold = (sl.ShapeClassifier().fit(x, rng.permutation(30)[unit] % 2, unit=u) for u in (unit, None))
    assert told.sharing_["class frequencies alone"] > 0.2 > 1e-3 > untold.sharing_["class frequencies alone"]


def test_a_unit_may_have_shapes_of_several_classes(mice):
    classifier = sl.ShapeClassifier().fit(mice[::2], mice.meta["group"][::2], unit=np.arange(38) % 8)
    assert classifier.score(mice[1::2], mice.meta["group"][1::2]) > 0.7


@pytest.mark.parametrize("free_start", [False, True])
def test_an_average_has_its_shapes_mean_size_and_constant_columns(mice, free_start, rng):
    sample = sl.resample(mice[::-1], 64)
    sample = sample.replace(meta=sample.meta.assign(day=range(76), site="lab"), free_start=free_start)
    means = sl.average(sample.replace(points=plain.retraced(sample, rng)) if free_start else sample, "group")
    assert means.ids.tolist() == means.meta["group"].tolist() == ["small", "large", "control"]
    assert list(means.meta) == ["group", "site"] and means.free_start == free_start
    assert sl.distance(means[0], sl.mean_shape(sample[:23])) < 1e-3
    assert_allclose(sl.centroid_size(means[0]), sl.centroid_size(sample[:23]).mean())
