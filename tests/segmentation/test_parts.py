import itertools
import tracemalloc

import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl
from shapelab.segmentation import curves, optimal_path, search_curves


@given(plain.seeds)
def test_crossings_are_those_that_solving_for_each_pair_of_sides_finds(seed):
    rng = np.random.default_rng(seed)
    m = rng.integers(4, 12)
    z = np.exp(2j * np.pi * np.arange(m) / m) + rng.normal(0, rng.uniform(0, 0.6), (m, 2)) @ [1, 1j]
    points, sides = plain.real_of(z), plain.real_of(np.roll(z, -1) - z)
    pairs = [(i, j) for i, j in itertools.combinations(range(m), 2) if 1 < j - i < m - 1]
    shares = np.array([np.linalg.solve(np.c_[sides[i], -sides[j]], points[j] - points[i]) for i, j in pairs])
    assert sl.segmentation.crosses_itself(z) == ((shares > 0) & (shares < 1)).all(axis=1).any()


@pytest.mark.parametrize(
    "outline, expected",
    [
        ([0, 4, 4 + 4j, 2, 4j], True),
        ([0, 4, 4 + 4j, 2 + 0.1j, 4j], False),
        ([0, 4, 4 + 1j, 3, 1, 1j], True),
        ([0, 1, 1.5 + 1j, 2, 3, 3j], False),
    ],
)
def test_sides_that_touch_or_overlap_count_and_those_that_only_line_up_do_not(outline, expected):
    assert sl.segmentation.crosses_itself(np.array(outline)) == expected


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
