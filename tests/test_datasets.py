import numpy as np
import pytest
from numpy.testing import assert_array_equal

import shapelab as sl
from shapelab import datasets


@pytest.mark.parametrize(
    "name, shape",
    [
        ("mouse_vertebrae", (76, 60)),
        ("cortical_outlines", (68, 500)),
        ("mosquito_wings", (127, 18)),
        ("silhouettes", (1300, 100)),
        ("simulate_vertebrae", (2812, 34)),
        ("simulate_callosa", (100, 512)),
        ("simulate_radiographs", (30, 34)),
    ],
)
def test_sizes_and_repeatability(name, shape):
    shapes = getattr(datasets, name)()
    assert shapes.shape == (*shape, 2) and np.isfinite(shapes.points).all()
    assert ("simulated" in shapes.ids[0]) == name.startswith("simulate")
    assert_array_equal(shapes, getattr(datasets, name)())


def test_higher_grades_are_rarer_longer_and_overlap_their_neighbours():
    vertebrae = datasets.simulate_vertebrae()
    z, grade = sl.preshape(vertebrae), vertebrae.meta["grade"]
    spur = np.abs(z[:, 18] - (z[:, 14] + z[:, 22]) / 2)
    assert (np.diff(np.bincount(grade)) < 0).all()
    for g in range(4):
        assert (
            spur[grade == g].mean() < spur[grade == g + 1].mean()
            and spur[grade == g].max() > spur[grade == g + 1].min()
        )
    assert not any(map(sl.segmentation.crosses_itself, vertebrae))


def test_the_true_density_is_that_of_the_draws():
    truth = datasets.callosum_truth(32)
    drop = truth.score_samples(truth.mean) - truth.score_samples(datasets.simulate_callosa(2000, 32))
    assert drop.mean() == pytest.approx(60 / 2, abs=0.5)
