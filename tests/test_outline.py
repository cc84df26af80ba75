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


def misnumbered(matched, truth):
    """The share of outlines whose start is over an eighth of the way round from where most have it."""
    m = truth.shape[1]
    starts = np.linalg.norm(truth - np.asarray(matched)[:, :1], axis=2).argmin(axis=1)
    return np.mean(np.abs((starts - starts[:, None] + m // 2) % m - m // 2) > m / 8, axis=1).min()


def turned(points, angles):
    return plain.real_of(plain.complex_of(points) * np.exp(1j * np.radians(angles))[:, None])


BRAINS = sl.resample(sl.datasets.cortical_outlines().points, 64)
POSES = {
    "half by 90": 90 * (np.arange(68) % 2),
    "half by 180": 180 * (np.arange(68) % 2),
    "one by 180": 180 * (np.arange(68) == 5),
    "all by 180": np.full(68, 180),
    "any": 37 * np.arange(68) ** 2,
}


@pytest.mark.parametrize("to", [None, BRAINS[0]])
@pytest.mark.parametrize("pose", POSES)
def test_brains_are_numbered_alike_at_any_pose(pose, to, rng):
    truth = turned(BRAINS, POSES[pose])
    assert misnumbered(sl.correspond(plain.retraced(truth, rng), to), truth) < 0.02
    assert misnumbered(sl.slide(sl.Shapes(plain.retraced(truth, rng), free_start=True), to), truth) < 0.02


def test_a_turned_group_is_no_different(rng):
    meta = {"group": np.arange(68) % 2 == 1}
    upright, half = (
        sl.Shapes(x, meta=meta, free_start=True) for x in (BRAINS, turned(BRAINS, POSES["half by 180"]))
    )
    assert_allclose(*(sl.anova(x, "group", random_state=0) for x in (upright, half)), rtol=1e-4)
    model = sl.ShapeModel().fit(upright[:30])
    assert_allclose(model.score_samples(half[30:]), model.score_samples(upright[30:]))


def near_rectangles(n, rng):
    corners = np.array([(0, 0), (3, 0), (3, 2), (0, 2)]) + rng.normal(0, 0.08, (n, 4, 2))
    return sl.resample(corners, 64)


def test_where_pose_alone_decides_it_is_followed_and_the_user_is_told_once(rng):
    truth = turned(near_rectangles(100, rng), rng.normal(0, 8, 100))
    for call in sl.correspond, sl.slide:
        with pytest.warns(UserWarning, match="the way they lie") as told:
            matched = call(sl.Shapes(plain.retraced(truth, rng), free_start=True))
        assert len(told) == 1 and misnumbered(matched, truth) <= 0.05


@pytest.mark.filterwarnings("ignore:many of these outlines")
@pytest.mark.parametrize("call", [sl.correspond, sl.slide])
def test_the_order_of_a_sample_changes_nothing_but_the_number_of_the_first_point(call, rng):
    sample = sl.Shapes(
        plain.retraced(turned(near_rectangles(40, rng), rng.uniform(0, 360, 40)), rng), free_start=True
    )
    order = rng.permutation(40)
    one, other = call(sample).points[order], call(sample[order]).points
    same_point = np.linalg.norm(one[0, :, None] - other[0], axis=2).argmin(axis=1)
    assert_allclose(one, other[:, same_point], atol=1e-6)
