import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl
from shapelab import widgets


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
    assert_array_equal(explorer.query, mice[0])


def test_a_failure_is_shown_and_then_cleared(mice):
    explorer = widgets.DensityExplorer(mice)
    stroke(explorer, "outline", *np.random.default_rng(0).random((4000, 2)))
    assert "at least 3" in explorer.error == explorer.frame["error"]
    explorer.reset()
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
