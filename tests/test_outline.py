import numpy as np
import plain
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import shapelab as sl

BOX = np.array([(0, 0), (3, 0), (3, 1), (0, 1)], float)


def test_resampling_has_constant_speed_whatever_the_tracing():
    dense = np.array([(0, 0), (1, 0), (1, 0), (2.5, 0), (3, 0), (3, 1), (0, 1), (0, 0)], float)
    wanted = [(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (2, 1), (1, 1), (0, 1)]
    assert_allclose(sl.resample([BOX, dense], 8), [wanted, wanted], atol=1e-12)
    assert_allclose(sl.resample(BOX, 8, closed=False), wanted, atol=1e-12)


def test_anchors_get_the_same_numbers_in_every_specimen(mice):
    anchors = [10, 30, 50, 0]
    fixed = sl.resample(mice, 20, anchors, counts=[8, 6, 3, 3])
    assert_allclose(fixed.points[:, [0, 8, 14, 17]], mice.points[:, anchors])
    chosen = sl.resample(mice, 45, anchors).points
    assert len({np.linalg.norm(a - b[30], axis=1).argmin() for a, b in zip(chosen, mice)}) == 1


@pytest.mark.parametrize(
    "settings", [{"anchors": [0, 2, 1]}, {"anchors": [0, 9]}, {"anchors": [0.5]}, {"counts": [3]}]
)
def test_bad_anchors_are_refused(settings):
    with pytest.raises(ValueError, match="anchors|counts"):
        sl.resample(BOX, 8, **settings)


def test_a_whole_shift_is_a_roll_and_any_shift_can_be_undone(mice):
    assert_allclose(sl.outline.renumber(mice[0], 7), np.roll(mice[0], -7, axis=0))
    assert_allclose(sl.outline.renumber(mice[0], 7, True), np.roll(mice[0][::-1], 8, axis=0))
    assert_allclose(sl.outline.renumber(sl.outline.renumber(mice[0], 0.3), -0.3), mice[0])


@given(plain.seeds)
def test_the_best_start_is_global_even_for_noise(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 4, rng.integers(3, 25), 2))
    ours, fine = sl.pairwise_distances(a, b, free_start=True), plain.free_start_distances(a, b)
    assert (ours <= fine + 1e-9).all()
    assert_allclose(ours**2, fine**2, atol=1e-4)


def test_a_circle_has_no_best_start_and_that_is_no_trouble():
    circle = np.exp(2j * np.pi * np.arange(64) / 64)
    assert sl.distance(circle, np.roll(circle, 5), free_start=True) < 1e-12


def test_correspond_finds_starts_between_samples(mice):
    moved = sl.outline.renumber(mice.points[[0, 0]], [17.4, 3.5], np.array([False, True]))
    assert_allclose(sl.correspond(moved, to=mice[0]), mice.points[[0, 0]], atol=1e-7)


def test_nearly_symmetric_outlines_are_not_matched_half_a_turn_out(rng):
    truth = sl.resample(sl.datasets.simulate_vertebrae(200, 3).points, 64)
    first = sl.correspond(plain.retraced(truth, rng))[:, :1]
    starts = np.linalg.norm(truth - first, axis=2).argmin(axis=1)
    assert np.abs((starts - starts[0] + 32) % 64 - 32).max() < 7


def test_a_clearly_turned_outline_is_matched_all_the_same(rng):
    truth = sl.datasets.simulate_callosa(30, 64).points
    assert (
        sl.distance(sl.correspond(plain.posed(plain.retraced(truth, rng), rng), to=truth[0]), truth).max()
        < 0.05
    )


def test_a_figure_of_eight_is_matched_in_either_direction():
    t = 2 * np.pi * np.arange(61) / 61
    eight = np.sin(t) + 0.5j * np.sin(2 * t) + 0.2 * np.cos(3 * t) + 0.1j * np.cos(5 * t)
    a, b = eight + 0.02j * np.cos(t), eight - 0.02j * np.cos(t)  # the other lobe is the larger
    assert sl.outline.signed_area(a) * sl.outline.signed_area(b) < 0
    for other in b, np.roll(b[::-1], 9):
        assert sl.distance(a, other, free_start=True) <= sl.distance(a, b) + 1e-12
        hits = sl.ShapeIndex(free_start=True).fit([other]).query(a, 1)
        assert sl.distance(hits.matched([other]), a) == pytest.approx(hits.distances)
        assert sl.distance(sl.correspond(other, to=a), a) <= sl.distance(a, b) + 1e-12


def test_real_mice_that_face_either_way_are_all_matched_at_their_best(mice):
    outlines = sl.resample(mice, 64)
    matched = sl.correspond(outlines).points
    mean = sl.mean_shape(matched)
    assert np.allclose(sl.distance(matched, mean), sl.distance(matched, mean, free_start=True), atol=1e-3)
