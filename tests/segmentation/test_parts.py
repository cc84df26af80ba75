import itertools
import tracemalloc

import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl
from shapelab.outline import geometry as crossing
from shapelab.segmentation import curves, optimal_path, search_curves


def meeting_ends(points, links):
    return {tuple(ends) for batch in crossing.meetings(points, links) for ends in batch.tolist()}


@given(plain.seeds)
def test_near_pairs_miss_no_meeting(seed):
    rng = np.random.default_rng(seed)
    m = rng.integers(4, 40)
    # Whole numbers give exact touches and overlaps, and the sides have very different lengths.
    z = np.cumsum(rng.integers(-2, 3, (m, 2)) @ [1, 1j] * rng.choice([1, 1, 1, 20], m))
    links = crossing.loop(np.arange(m))
    pairs = np.array([[*ab, *cd] for ab, cd in itertools.combinations(links, 2) if len({*ab, *cd}) == 4])
    expected = {tuple(ends) for ends in pairs[crossing.meet(*z[pairs.T])].tolist()}
    assert meeting_ends(z, links) == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crossing, "BATCH", 7)
        assert meeting_ends(z, links) == expected


@pytest.mark.parametrize(
    "ends, expected",
    [
        ((0, 2, 1 - 1j, 1 + 1j), True),
        ((0, 2, 1, 1 + 1j), True),
        ((0, 2, 1, 3), True),
        ((0, 1, 2, 3), False),
        ((0, 2, 1 + 1j, 1 + 2j), False),
    ],
)
def test_segments_meet_if_they_cross_touch_or_overlap(ends, expected):
    assert crossing.meet(*np.array(ends, complex)) == expected


def test_the_field_is_the_sum_over_small_charges():
    wire = np.array([0, 4, 4 + 1j, 1 + 3j, 0])
    points = np.array([1 + 0.5j, 5 + 2j, -1 - 1j])
    shares = (np.arange(2000) + 0.5) / 2000
    sides = np.diff(wire)[:, None]
    away = points[:, None, None] - (wire[:-1, None] + shares * sides)
    coulomb = np.sum(np.abs(sides) * away / np.abs(away) ** 3, axis=(1, 2))
    assert_allclose(curves.field(points, wire)[0], coulomb / np.abs(coulomb), atol=1e-5)


def test_a_long_template_needs_no_table_of_all_pairs():
    template = sl.resample(sl.datasets.callosum(64), 1500)
    tracemalloc.start()
    search_curves(template)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_stiffness_of_the_wrong_length_is_named():
    with pytest.raises(ValueError, match="each of the 4 rows"):
        optimal_path(np.zeros((4, 3)), [1, 2])


def test_a_seed_and_its_generator_learn_the_same_boundary():
    square = np.pad(np.ones((20, 20)), 15)
    first, second = (
        sl.BoundaryModel(state).fit([square], [square]).network_ for state in (3, np.random.default_rng(3))
    )
    assert_array_equal(first.coefs_[0], second.coefs_[0])
