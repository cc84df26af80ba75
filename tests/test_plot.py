import numpy as np
import pytest
from numpy.testing import assert_allclose

import shapelab as sl


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def test_labels_are_plain_text_and_missing_points_are_accepted(mice):
    points = mice.points[:4].copy()
    points[0, 5] = points[1] = np.nan
    shapes = sl.Shapes(points, [r"$\oops{$", "b", "c", "d"], closed=True)
    assert drawn(sl.plot.gallery(shapes)).texts[0].get_text() == r"$\oops{$"
    assert len(drawn(sl.plot.overlay(shapes)).collections[0].get_paths()) == 3


def test_y_down_shapes_come_out_upright(mice):
    assert (
        sl.plot.outline(mice.replace(y_down=True)).yaxis_inverted()
        and not sl.plot.outline(mice).yaxis_inverted()
    )


def test_galleries_show_images_and_matches_show_distances():
    shapes = sl.datasets.simulate_radiographs(5)
    hits = sl.ShapeIndex().fit(shapes).query(shapes[2], k=3)
    ax = drawn(sl.plot.matches(shapes[2:3], shapes, hits, "grade"))
    assert len(ax.images) == 4 and ax.texts[1].get_text().endswith("0.000")


@pytest.mark.parametrize("color", [None, "genus", np.arange(127.0)])
def test_the_morphospace_shows_every_specimen(wings, color):
    assert sum(len(c.get_offsets()) for c in drawn(sl.plot.morphospace(wings, color)).collections[1:]) == 127


def test_a_change_of_pose_bends_no_grid(mice):
    for line in (
        drawn(sl.plot.deformation_grid(mice[0], mice[0] @ [[0, 2], [-2, 0]])).collections[0].get_segments()
    ):
        assert_allclose(np.ptp(line, axis=0).min(), 0, atol=1e-9)


def test_the_packet_tree_labels_each_node(mice):
    model = sl.ShapeModel().fit(mice)
    assert len(drawn(sl.plot.packet_tree(model.search_)).texts) == len(model.nodes_)


def test_incomplete_specimens_in_a_morphospace_and_a_grid(wings):
    holed = wings.replace(points=np.where(np.eye(127, 18, dtype=bool)[..., None], np.nan, wings))
    assert drawn(sl.plot.morphospace(holed, "genus")).texts[0].get_text().startswith("18 incomplete")
    assert len(drawn(sl.plot.deformation_grid(holed[:1], holed[1])).collections[1].get_offsets()) == 16
