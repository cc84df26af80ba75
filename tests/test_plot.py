import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from numpy.testing import assert_allclose

import shapelab as sl
from shapelab.plot.scene import Panel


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


@pytest.mark.parametrize("color", [None, "genus", np.arange(127.0), pd.array([None, *range(126)], "Float64")])
def test_the_morphospace_shows_every_specimen(wings, color):
    assert (
        sum(
            np.ma.count(c.get_offsets()) // 2
            for c in drawn(sl.plot.morphospace(wings, color, grid=0)).collections
        )
        == 127
    )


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
    assert (
        drawn(sl.plot.deformation_grid(holed[:1], holed[1])).collections[-1].get_offsets().count() == 2 * 16
    )


def without_frames(ax):
    ax.collections[0].remove()
    return ax


def test_no_background_landmark_lies_among_the_specimens(wings):
    _, background, specimens = sl.plot.morphospace(wings).collections
    assert (background.get_offsets() < specimens.get_offsets().min(axis=0)).any(axis=1).all()


def test_in_a_crowd_a_rare_group_lies_on_top_and_equal_ones_are_mixed():
    groups = np.repeat(["a", "b", "c"], [20, 1000, 1000])
    ax = drawn(sl.plot.morphospace(sl.datasets.simulate_vertebrae(2020), groups, grid=0))
    _, on_top = np.unique(ax.collections[0].get_facecolors()[-200:], axis=0, return_counts=True)
    assert on_top.min() == 20 and on_top.max() < 120


def joined(ax):
    """The number of points in each line that is drawn, other than ties and grids."""
    lines = [path.vertices for c in ax.collections if isinstance(c, LineCollection) for path in c.get_paths()]
    lines += [line.get_xydata() for line in ax.lines if line.get_linestyle() != "None"]
    return {len(line) for line in lines if 2 < len(line) <= 19}


@pytest.mark.parametrize("curves", [None, [[0, 1, 2, 3, 4], [6, 7]]])
@pytest.mark.parametrize(
    "figure",
    [
        sl.plot.outline,
        sl.plot.overlay,
        sl.plot.gallery,
        lambda s: without_frames(sl.plot.morphospace(s)),
        lambda s: sl.plot.deformation_grid(s[:1], s[1]),
        lambda s: sl.plot.deformation_grid(s[0], s[1], curves=s.curves),
        lambda s: sl.plot.differences(s, sl.local_differences(s, np.arange(12) % 2)),
    ],
)
def test_curves_are_drawn_and_landmarks_are_not_joined(wings, figure, curves):
    assert joined(drawn(figure(wings[:12].replace(curves=curves)))) == ({5} if curves else set())


def test_a_morphospace_of_other_components_with_every_group_and_its_region(wings):
    ax = drawn(sl.plot.morphospace(wings, "genus", components=(3, 1), regions="hull", grid=0))
    sizes, scores = wings.meta["genus"].value_counts(), sl.Morphospace(wings, 3).scores
    assert sorted(text.get_text() for text in ax.get_legend().texts) == sorted(sizes.index)
    assert len(ax.patches) == (sizes >= 3).sum() and ax.get_xlabel().startswith("PC 3")
    shown = np.vstack([c.get_offsets() for c in ax.collections])
    assert_allclose(np.sort(shown, axis=0), np.sort(scores[:, [2, 0]], axis=0))
    with pytest.raises(ValueError, match="components"):
        sl.plot.morphospace(wings[:4], components=(1, 9))


def test_an_ellipse_holds_95_percent_of_a_gaussian_group():
    shapes = sl.datasets.simulate_callosa(2000, 64)
    ax = sl.plot.morphospace(shapes, regions="ellipse", grid=0)
    assert ax.patches[0].get_path().contains_points(ax.collections[0].get_offsets()).mean() == pytest.approx(
        0.95, abs=0.015
    )


def test_the_mean_shows_among_hundreds_of_landmark_sets(wings, rng):
    many = wings.points[rng.integers(127, size=300)] + rng.normal(0, 0.003, (300, 18, 2))
    ax = drawn(sl.plot.overlay(sl.Shapes(many)))
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    columns, rows = ax.transData.transform(sl.mean_shape(many)).astype(int).T
    assert pixels[rows, columns, :3].max() < 100


def test_differences_marks_the_significant_points_and_stretches(mice):
    two = mice[30:]
    table, by_scale = (
        sl.local_differences(two, "group", 99, 0, basis=basis) for basis in ("points", "wavelet")
    )
    ax = drawn(sl.plot.differences(two, table.sort_values("p"), by_scale, magnify=2))
    (dots,) = (c for c in ax.collections if c.get_label().startswith("p ≤"))
    (arrows,) = (c for c in ax.collections if isinstance(c, Quiver))
    assert_allclose(dots.get_offsets(), sl.mean_shape(two)[table["p"] <= 0.05])
    assert_allclose(arrows.U, 2 * table["dx"])
    assert len(ax.get_legend().texts) == 2 + by_scale.query("p <= 0.05")["level"].nunique()


def segments(ax):
    return [line for c in ax.collections if isinstance(c, LineCollection) for line in c.get_segments()]


def test_landmarks_are_tied_to_the_mean_and_to_where_they_went(wings):
    ties = np.array(segments(sl.plot.overlay(wings[:3]))).reshape(3, 18, 2, 2)
    assert_allclose(ties[:, :, 0], sl.align(wings[:3]), atol=1e-6)
    assert_allclose(ties[:, :, 1] - sl.mean_shape(wings[:3]), 0, atol=1e-6)
    ties = np.array(
        [line for line in segments(sl.plot.deformation_grid(wings[0], wings[1])) if len(line) == 2]
    )
    assert sl.distance(ties[:, 0], wings[0]) < 1e-6 and sl.distance(ties[:, 1], wings[1]) < 1e-6


@pytest.mark.parametrize("y_down", [False, True])
def test_a_gallery_has_each_shape_upright_in_its_own_cell(mice, y_down):
    lines = segments(sl.plot.gallery(mice[:3], y_down=y_down))
    assert len(lines) == 3
    for i, line in enumerate(lines):
        assert np.abs(line - [i, 0]).max() < 0.5
        assert sl.distance(line[:-1] * [1, 1 if y_down else -1], mice[i]) < 1e-6


def test_a_gallery_has_each_outline_on_its_own_object():
    square = np.array([[20, 10], [40, 10], [40, 30], [20, 30]]) - 0.5
    image = np.pad(np.ones((20, 20)), [(10, 30), (20, 20)])
    ax = sl.plot.gallery(sl.Shapes([square] * 2, closed=True, y_down=True, images=[image] * 2))
    for line, shown in zip(segments(ax), ax.images, strict=True):
        (left, right, bottom, top), pixels = shown.get_extent(), shown.get_array()
        middle = np.argwhere(pixels).mean(axis=0)[::-1] + 0.5
        assert_allclose(
            [left, top] + middle / pixels.shape[::-1] * [right - left, bottom - top],
            line[:4].mean(axis=0),
            atol=1e-9,
        )


def test_a_still_has_every_kind_of_mark_where_the_picture_has_it():
    picture = Panel((0j, 10 + 10j), image=np.zeros((10, 10)))
    picture.rectangle(1 + 1j, 4 + 4j, "match", fill=1).dots(np.array([7 + 7j]), "query", 20).text(5j, "word")
    picture.line(np.array([6 + 1j, 9 + 1j, 9 + 4j]), "truth", 6, closed=True)
    ax = sl.plot.panel(picture, Figure().add_subplot())
    (canvas := FigureCanvasAgg(ax.figure)).draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1] / 255
    expected = {(2, 2): "match", (7, 7): "query", (7.5, 2.5): "truth", (2, 8): "black"}
    for place, role in expected.items():
        column, row = ax.transData.transform(place).astype(int)
        assert to_hex(pixels[row, column]) == to_hex(sl.plot.COLORS.get(role, role))
    assert [(text.get_text(), text.get_position()) for text in ax.texts] == [("word", (0, 5))]


def test_the_names_of_groups_are_plain_text_in_legends(mice):
    two = mice[30:].replace(meta={"group": [r"$\oops{$"] * 23 + ["b"] * 23})
    for ax in (
        sl.plot.morphospace(two, "group"),
        sl.plot.differences(two, sl.local_differences(two, "group", 19)),
    ):
        assert any(r"$\oops{$" in text.get_text() for text in drawn(ax).get_legend().texts)


def test_long_ids_do_not_overprint(mice):
    ax = drawn(
        sl.plot.gallery(mice[:4].replace(ids=[f"survey_2014/left_side/specimen_{i}" for i in range(4)]))
    )
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in zip(boxes, boxes[1:])) and ax.texts[3].get_text().endswith("3")
