import pickle

import numpy as np
import pandas as pd
import plain
import pytest
from numpy.testing import assert_array_equal

import shapelab as sl


def test_indexing_follows_numpy_and_keeps_the_names(mice):
    large = mice[mice.meta["group"] == "large"]
    assert set(large.meta["group"]) == {"large"} and large.closed and len(large) == 23
    assert list(mice[[5, 2]].ids) == ["mouse5", "mouse2"]
    for key in (3, -1, np.s_[:4], np.s_[:, ::10], np.s_[..., 0], np.s_[[1, 2], ...], np.s_[2, 5], np.s_[:0]):
        assert_array_equal(np.asarray(mice[key]), mice.points[key])


def test_the_container_owns_its_points_and_ids_are_text():
    points = np.arange(12.0).reshape(2, 3, 2)
    shapes = sl.Shapes(points, ids=[7, "007"])
    points[:] = 0
    assert shapes.points.any() and list(shapes.ids) == ["7", "007"]
    with pytest.raises(ValueError, match="ids has 1"):
        sl.Shapes(points, ids=["a"])


def test_the_preview_escapes_users_text():
    html = sl.Shapes(np.eye(3)[:, :2], ids=['"><img src=x>'], meta={"<b>": [1]})._repr_html_()
    assert "<img" not in html and "<b>" not in html and "&lt;img" in html


def test_join_keeps_every_specimen_in_order(mice):
    table = pd.DataFrame({"id": ["mouse2", "mouse0", "rat"], "mass": [2, 0, 9]})
    with pytest.warns(UserWarning, match="'mouse1'.*'rat'"):
        joined = mice[:3].join(table)
    assert_array_equal(joined.meta["mass"], [0, np.nan, 2])
    assert list(joined.meta) == ["group", "mass"] and "mass" not in mice.meta


@pytest.mark.parametrize(
    "table, message",
    [
        ({"id": ["mouse0", "mouse0"], "a": [1, 2]}, "repeated ids 'mouse0'"),
        ({"id": ["mouse0"], "group": [1]}, "already has"),
        ({"id": [7], "a": [1]}, "no id matches"),
        ({"name": ["mouse0"]}, "on="),
    ],
)
def test_join_refuses_to_guess(mice, table, message):
    with pytest.raises(ValueError, match=message):
        mice.join(table)


def test_join_reads_a_spreadsheet_with_its_ids_as_text(tmp_path, mice):
    (tmp_path / "meta.csv").write_text("Survey\n\nID;mass;site\nNA;1,5;north\n007;2,5;south\n")
    joined = sl.Shapes(mice.points[:2], ids=["007", "NA"]).join(tmp_path / "meta.csv")
    assert joined.meta.to_dict("list") == {"mass": [2.5, 1.5], "site": ["south", "north"]}


def test_wrapping_shapes_again_loses_nothing(silhouettes):
    again = sl.Shapes(silhouettes)
    assert again.free_start and again.y_down and again.ids[3] == "silhouette3" and "label" in again.meta


@pytest.fixture(scope="module")
def two_groups():
    """Simulated callosa with fixed starts, and the same with arbitrary ones."""
    fixed = sl.resample(sl.datasets.simulate_callosa(40, 256).points, 64)
    free = sl.Shapes(plain.retraced(fixed, np.random.default_rng(0)), free_start=True)
    return (fixed[:20], fixed[20:]), (free[:20], free[20:])


@pytest.mark.parametrize(
    "route",
    [
        sl.mean_shape,
        lambda sample: sample[3],
        lambda sample: next(iter(sample)),
        lambda sample: 2 * sample[3].copy() + 1,
        lambda sample: pickle.loads(pickle.dumps(sample[3])),
        lambda sample: sl.align(sample[3]),
        lambda sample: sl.geodesic(sample[0], sample[1], [0.5])[0],
        lambda sample: sl.kendall.superimpose(sample[1], sample[0]),
        lambda sample: sl.mean_shape([sample[0], sample[1]]),
        lambda sample: sl.mean_shape(np.stack([sample[0], sample[1]])),
        lambda sample: sl.mean_shape(np.concatenate([sample[:5], sample[5:]])),
        lambda sample: sl.ShapeModel().fit(sample).mean_,
        lambda sample: sl.ShapeEmbedding().fit(sample).mean_,
        lambda sample: sl.Morphospace(sample).shape_at([0, 0]),
        lambda sample: sl.ShapeIndex().fit(sample).query(sample[0], 1).matched(sample)[0],
    ],
)
def test_no_route_forgets_free_starts(two_groups, route):
    fixed, free = two_groups
    right = sl.distance(*map(route, fixed), free_start=True)
    assert sl.distance(*map(route, free)) == pytest.approx(right, abs=0.004)


def test_parts_of_outlines_and_plain_numbers_are_bare(two_groups):
    one = two_groups[1][0][0]
    assert {type(x) for x in (one[:20], one[:, 0], one.mean(axis=0), np.asarray(one), one > 0)} == {
        np.ndarray
    }
    assert isinstance(one.sum(), float)
    assert sl.Shapes(one).free_start and not sl.Shapes(one).replace(points=one, free_start=False).free_start


def test_the_grid_between_two_means_does_not_twist(two_groups):
    a, b = map(sl.mean_shape, two_groups[1])
    drawn = sl.plot.deformation_grid(a, b).collections[-1].get_segments()[0][:-1]
    assert np.linalg.norm(drawn - a) == pytest.approx(sl.distance(a, b), rel=0.01)


def test_concatenate_keeps_everything(mice):
    a = mice[:2].replace(images=[np.eye(2), np.eye(3)], curves=[[0, 1, 2]])
    both = sl.concatenate([a, mice[5:6].replace(meta={"site": ["bog"]})])
    assert list(both.ids) == ["mouse0", "mouse1", "mouse5"] and both.closed and both.curves == [[0, 1, 2]]
    assert both.meta.isna().to_numpy().tolist() == [[False, True], [False, True], [True, False]]
    assert both.images[1].shape == (3, 3) and both.images[2] is None
    assert np.array_equal(both, mice.points[[0, 1, 5]])
    assert sl.concatenate([mice, mice.replace(free_start=True)[0]]).free_start


def test_concatenate_refuses_samples_that_do_not_go_together(mice):
    others = {
        "mirror": mice.replace(y_down=True),
        "curves": mice.replace(curves=[[1, 2]]),
        "30 points": mice[:, :30],
    }
    for message, other in others.items():
        with pytest.raises(ValueError, match=message):
            sl.concatenate([mice.replace(curves=[[0, 1]]), other])
