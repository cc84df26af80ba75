import numpy as np
import pandas as pd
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
