import io
import tempfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.draw import polygon2mask

import shapelab as sl
from shapelab import widgets
from shapelab.widgets.query import BRUSH


def stroke(widget, panel, *path):
    widget.handle([{"kind": "pointer", "name": panel, "path": path, "pressed": True}])


def test_the_query_explorer_agrees_with_brute_force_through_every_tool(mice):
    explorer = widgets.QueryExplorer(mice)
    assert "All 76 shapes" in explorer.frame["status"]
    explorer.specimen, explorer.k = 9, 5
    stroke(explorer, "query", (0.5, 0.2), (0.6, 0.1))
    explorer.tool = "paint"
    stroke(explorer, "query", *[(0.5, y) for y in np.linspace(0, 1, 20)])
    assert (
        not explorer.error
        and set(explorer.weights) == {0.1, 1}
        and sl.distance(explorer.query, mice[9]) > 0.01
    )
    assert_allclose(
        explorer.hits.distances, np.sort(sl.distance(explorer.query, mice, weights=explorer.weights))[:5]
    )
    explorer.reset()
    assert explorer.weights is None and explorer.k == 8
    assert_array_equal(explorer.query, mice[9])


def test_a_failure_is_shown_and_then_cleared(mice):
    explorer = widgets.DensityExplorer(mice)
    stroke(explorer, "outline", *np.random.default_rng(0).random((4000, 2)))
    assert "at least 3" in explorer.error == explorer.frame["error"]
    assert explorer.erased.sum() == 7  # as before the stroke
    explorer.size = 20
    assert not explorer.error and explorer.std[explorer.erased].all()


@pytest.mark.parametrize(
    "name", ["Query", "Morphospace", "Tree", "Basis", "Density", "Upload", "Sketch", "Bump"]
)
@pytest.mark.parametrize("kind", ["landmarks", "triangles", "free", "incomplete"])
def test_widgets_take_any_sample_and_every_control_works(name, kind, wings, silhouettes):
    holed = np.where(np.arange(12)[:, None, None] == 0, np.nan, wings.points[:12])
    shapes = {
        "landmarks": wings[:12],
        "triangles": wings.points[:8, :3],
        "free": silhouettes[:12],
        "incomplete": holed,
    }[kind]
    explorer = getattr(widgets, f"{name}Explorer")(shapes)
    for control in explorer.frame["controls"]:
        values = {
            "slider": [control.get("min"), control.get("max")],
            "switch": [True],
            "menu": control.get("choices"),
        }
        events = [
            {"kind": "set", "name": control["name"], "value": value}
            for value in values.get(control["kind"], [])
        ]
        for event in events or [control] * (control["kind"] == "button"):
            explorer.handle([event])
            assert not explorer.error, event
    assert explorer.still().startswith(b"\x89PNG")


def test_any_nodes_that_are_clicked_together_make_a_basis(mice, rng):
    explorer = widgets.BasisExplorer(mice)
    for place in rng.random((30, 2)):
        stroke(explorer, "tree", place)
        assert (
            sum(0.5**level for level, _ in explorer.nodes) == 1
            and explorer.entropy > explorer.search.cost - 1e-9
        )


def test_an_upload_cannot_leave_its_folder(tmp_path):
    explorer = widgets.UploadExplorer()
    explorer.handle(
        [{"kind": "files", "name": "files", "value": [str(tmp_path / "a.txt")]}], [b"0 0\n1 0\n0 2"]
    )
    assert list(explorer.shapes.ids) == ["a"] and not explorer.error and not list(tmp_path.iterdir())


def act(widget, kind, name, value=None):
    widget.handle([{"kind": kind, "name": name, "value": value}])


def upload(widget, files):
    widget.handle([{"kind": "files", "name": "files", "value": list(files)}], list(files.values()))


def picture(widget):
    return {key: value for key, value in widget.frame.items() if key != "number"}


@pytest.mark.parametrize(
    "name",
    [
        "Query",
        "Morphospace",
        "Tree",
        "Basis",
        "Density",
        "Upload",
        "Sketch",
        "Bump",
        "Triangle",
        "Segmentation",
    ],
)
def test_undo_retraces_any_steps(name, mice, rng):
    arguments = {"Triangle": [], "Segmentation": [sl.datasets.brain_slices().colin, sl.datasets.callosum(32)]}
    explorer = getattr(widgets, f"{name}Explorer")(*arguments.get(name, [mice[:20]]))
    seen = [picture(explorer)]
    for control in explorer.frame["controls"] * 2:
        stroke(explorer, explorer.frame["panels"][0]["name"], *rng.uniform(0.4, 0.6, (3, 2)))
        seen.append(picture(explorer))
        if control["kind"] == "button" and control["name"] != "undo":
            act(explorer, "button", control["name"])
        elif "value" in control:
            values = control.get("choices") or [control.get("max", True)]
            act(explorer, "set", control["name"], values[-1])
        seen.append(picture(explorer))
    steps = [frame for frame, before in zip(seen, [None, *seen]) if frame != before and not frame["error"]]
    for _ in seen:
        explorer.undo()
        assert picture(explorer) in steps
    assert picture(explorer) == seen[0]


def test_a_batch_that_is_sent_twice_is_applied_once(mice):
    explorer, other = widgets.DensityExplorer(mice), widgets.DensityExplorer(mice)
    for _ in range(2):
        explorer.answer({"view": "a", "batch": 1, "events": [{"kind": "button", "name": "draw_again"}]})
    other.draw_again()
    assert_array_equal(explorer.samples, other.samples)


def test_a_failed_step_is_taken_back_with_its_message_and_the_next_one_is_not():
    explorer = widgets.SegmentationExplorer(sl.datasets.brain_slices().colin, sl.datasets.callosum(64))
    explorer.tool = "pin"
    far = {"kind": "pointer", "name": "image", "path": [(0.5, 0.2), (0.5, 0.95)], "pressed": True}
    explorer.handle([far, {"kind": "set", "name": "turn", "value": 3}])
    assert "out of reach" in explorer.error
    assert not explorer.pins and explorer.turn == 3
    assert_array_equal(explorer.corrected[0], sl.segment(sl.datasets.brain_slices().colin, explorer.template))


@pytest.mark.parametrize("beyond", [0, 0.08, 0.2])
def test_a_heart_that_is_drawn_past_its_start_is_a_heart(silhouettes, beyond):
    explorer, heart = widgets.SketchExplorer(), silhouettes.points[62]
    path = (heart - heart.min(axis=0)) / np.ptp(heart, axis=0).max()
    stroke(explorer, "pad", *path[np.arange(int(100 * (1 + beyond))) % 100])
    assert explorer.hits.indices[0] == 62


def test_masks_are_uploaded_with_a_table_of_their_groups():
    Image.fromarray(np.pad(np.ones((20, 40), bool), 9)).save(mask := io.BytesIO(), "png")
    explorer = widgets.UploadExplorer()
    upload(explorer, {"a.png": mask.getvalue(), "b.png": mask.getvalue(), "t.csv": b"id,site\na,bog\nb,hill"})
    assert list(explorer.uploaded.meta["site"]) == ["bog", "hill"] and explorer.label == "site"
    assert "'a.png', 'b.png', 't.csv'" in explorer.frame["status"]
    explorer.reset()
    assert len(explorer.uploaded) == 2


def test_an_upload_names_the_control_that_mends_it():
    explorer = widgets.UploadExplorer()
    upload(explorer, {"a.txt": b"0 0\n4 0\n0 3\n\n0 0\n4 0\n4 3\n0 3"})
    message, advice = explorer.error.rsplit("\n", 1)
    assert "read_outlines" in message and "“Read as”" in advice and len(explorer.shapes) == 127
    explorer.read_as = "outlines"
    assert len(explorer.shapes) == 2 and not explorer.error


def test_a_long_refusal_is_cut_short_and_names_no_temporary_folder():
    explorer = widgets.UploadExplorer()
    upload(explorer, {f"{name}.tps": b"LM=3\n1 2\n" for name in "abcdefghi"})
    *shown, more, advice = explorer.error.splitlines()
    assert len(shown) == 4 and more.endswith("more.") and "only in a cell" in advice
    assert "a.tps: line 1" in explorer.error and tempfile.gettempdir() not in explorer.error


def test_a_tie_with_the_best_basis_is_called_one():
    explorer = widgets.BasisExplorer(sl.datasets.simulate_callosa(25))
    best = list(explorer.search.nodes)
    node = min((n for n in best if n in explorer.search.gains), key=lambda n: abs(explorer.search.gains[n]))
    explorer.show_best()
    stroke(explorer, "tree", ((node[1] + 0.5) / 2 ** node[0], (node[0] + 0.5) / 6))
    assert explorer.nodes != best and "a tie" in explorer.frame["status"]


@pytest.mark.parametrize("corner", range(3))
def test_the_sphere_keeps_the_triangle_in_sight(corner):
    explorer = widgets.TriangleExplorer()
    start = np.array(explorer.frame["panels"][0]["handles"][corner])
    for i, t in enumerate(np.linspace(0, 2.3, 30)):
        explorer.handle(
            [{"kind": "pointer", "name": "plane", "path": [start + t * (0.5 - start)], "pressed": not i}]
        )
        assert "far side" not in explorer.frame["status"]
    assert "south pole" in explorer.frame["panels"][1]["svg"]


def test_a_click_on_a_specimen_shows_that_specimen(mice):
    explorer = widgets.MorphospaceExplorer(mice)
    stroke(explorer, "plane", np.add(explorer.frame["panels"][0]["handles"][70], 0.003))
    assert sl.distance(explorer.shape, mice[70]) < 1e-9 and "mouse70" in explorer.frame["panels"][1]["title"]


def test_an_upload_that_is_undone_leaves_nothing_behind():
    explorer = widgets.UploadExplorer()
    upload(explorer, {"a.txt": b"0 0\n4 0\n0 3"})
    explorer.undo()
    explorer.read_as = "outlines"
    explorer.reset()
    assert (len(explorer.shapes), explorer.k, explorer.label) == (127, 8, "genus")


def test_a_brush_takes_the_points_near_its_whole_path(mice):
    explorer = widgets.QueryExplorer(mice)
    explorer.tool = "paint"
    handles = np.array(explorer.frame["panels"][0]["handles"])
    stroke(explorer, "query", handles[0], handles[30])
    apart = np.linalg.norm(handles[:, None] - handles[[0, 30]], axis=2).min(axis=1)
    assert_array_equal(explorer.weights == 1, apart < BRUSH)


@pytest.mark.parametrize("name, place", [("Tree", "query"), ("Morphospace", "scores")])
def test_a_click_at_the_upper_left_of_a_plane_is_low_across_and_high_up(mice, name, place):
    explorer = getattr(widgets, f"{name}Explorer")(mice)
    stroke(explorer, "plane", (0.02, 0.02))
    across, up = getattr(explorer, place)[:2]
    assert across < 0 < up


def test_a_pin_lands_under_the_pointer_and_the_nearest_is_unpinned():
    explorer = widgets.SegmentationExplorer(sl.datasets.brain_slices().colin, sl.datasets.callosum(64))
    explorer.tool = "pin"
    outline, handles = explorer.outline, explorer.frame["panels"][0]["handles"]
    for point in 5, 40:
        stroke(explorer, "image", handles[point])
        assert_allclose(explorer.pins[point], outline[point], atol=0.05)
    explorer.tool = "unpin"
    stroke(explorer, "image", handles[40])
    assert list(explorer.pins) == [5]


def test_a_corrected_outline_passes_through_its_pin():
    films = sl.datasets.simulate_radiographs(7)
    masks = [polygon2mask((128, 128), points[:, ::-1]) for points in films]
    explorer = widgets.SegmentationExplorer(films.images[6], sl.Segmenter().fit(films.images[:6], masks[:6]))
    explorer.tool = "pin"
    stroke(explorer, "image", (0.8, 0.5), (0.92, 0.5))
    (pin,) = explorer.pins.values()
    assert np.linalg.norm(explorer.corrected[0] - pin, axis=1).min() < 1e-6


def test_the_query_explorer_finds_filters_and_leaves_out(mice):
    explorer = widgets.QueryExplorer(mice.replace(meta=mice.meta.assign(Cage=np.arange(76) // 4 * 1.0)))
    for text, specimen in {"Mouse7 ": 7, "small": 53, "cage = 3": 12, "se70": 70}.items():
        explorer.find = text
        assert explorer.specimen == specimen and explorer.hits.indices[0] == specimen
    explorer.find = "large"
    explorer.find_next()
    assert explorer.specimen == 31
    explorer.only, explorer.leave_out = "group=large, small", "Cage"
    nearest = np.argsort(sl.distance(mice[31], mice))
    assert_array_equal(explorer.hits.indices, nearest[nearest >= 32][:8])
    explorer.only = "cage=0"
    assert sorted(explorer.hits.indices) == [0, 1, 2, 3]
    explorer.only = "rat"
    assert "no specimen has “rat”" in explorer.error and explorer.only == "cage=0"
    explorer.reset()
    assert explorer.hits.indices[0] == 31
