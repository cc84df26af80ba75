"""The files of annotation tools."""

import json

import numpy as np
import plain
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapelab as sl

A, B = [[10, 10], [50, 10], [50, 40], [10, 40]], [[100, 0], [160, 0], [100, 80], [90, 30]]
HOLE = [[20, 20], [40, 20], [40, 35]]
AREAS = [1200, 2800]


def flat(points):
    return np.ravel(points).tolist()


def listed(points):
    return ";".join(f"{x},{y}" for x, y in points)


def labelme(*shapes):
    marks = [dict(zip(["shape_type", "points", "label", "group_id"], shape)) for shape in shapes]
    return json.dumps({"version": "5", "shapes": marks, "imagePath": "..\\photos\\tray.jpg"})


def coco(*items):
    categories = [{"id": 1, "name": "leaf", "keypoints": list("abcd")}]
    annotations = [{"image_id": 4, "category_id": 1} | item for item in items]
    return json.dumps(
        {"images": [{"id": 4, "file_name": "tray.jpg"}], "annotations": annotations, "categories": categories}
    )


def via(*shapes):
    regions = [{"shape_attributes": shape, "region_attributes": {"kind": "leaf"}} for shape in shapes]
    return {"tray.jpg12": {"filename": "tray.jpg", "regions": regions}}


def geojson(*geometries):
    properties = {"classification": {"name": "leaf"}}
    features = [
        {"geometry": {"type": kind, "coordinates": at}, "properties": properties} for kind, at in geometries
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def cvat(*shapes):
    return f'<?xml version="1.0"?><annotations><image name="tray.jpg">{"".join(shapes)}</image></annotations>'


def dlib(*shapes):
    boxes = [
        "".join(f"<part name='{j}' x='{x}' y='{y}'/>" for j, (x, y) in enumerate(shape)) for shape in shapes
    ]
    return f"<dataset><images><image file='tray.jpg'><box>{'</box><box>'.join(boxes)}</box></image></images></dataset>"


VIA = via(*({"name": "polygon", "all_points_x": flat(p)[::2], "all_points_y": flat(p)[1::2]} for p in (A, B)))
POLYGONS = {
    "labelme.json": labelme(("polygon", A, "leaf"), ("polygon", B, "leaf")),
    "coco.json": coco({"segmentation": [flat(A), flat(HOLE)]}, {"segmentation": [flat(B)]}),
    "via.json": json.dumps(VIA),
    "project.txt": json.dumps({"_via_settings": {}, "_via_img_metadata": VIA}),
    "a.geojson": geojson(("Polygon", [A + A[:1], HOLE]), ("MultiPolygon", [[B + B[:1]]])),
    "cvat.xml": cvat(*(f'<polygon label="leaf" points="{listed(p)}"/>' for p in (A, B))),
}
POINTS = {
    "points.json": labelme(
        *(("point", [p], name, 1) for p, name in zip(A, "abcd")),
        *(("point", [B[j]], "abcd"[j], 2) for j in (3, 1, 0, 2)),
    ),
    "keypoints.json": coco(*({"keypoints": flat(np.c_[p, [2, 1, 2, 2]])} for p in (A, B))),
    "points.geojson": geojson(("MultiPoint", A), ("MultiPoint", B)),
    "points.xml": cvat(
        f'<points label="leaf" points="{listed(A)}"/>',
        "<skeleton>"
        + "".join(f'<points label="{j}" points="{listed([p])}"/>' for j, p in enumerate(B))
        + "</skeleton>",
    ),
    "dlib.xml": dlib(A, B),
}


def areas(outlines):
    return np.abs(sl.outline.signed_area(plain.complex_of(outlines)))


@pytest.mark.parametrize("name", POLYGONS)
def test_each_polygon_is_a_specimen(read, name):
    outlines = read(name, POLYGONS[name], reader=sl.read_outlines)
    assert_allclose(areas(outlines), AREAS, rtol=0.01)
    assert outlines.y_down and list(outlines.meta["label"]) == ["leaf"] * 2
    if "geo" not in name:
        assert list(outlines.ids) == ["tray_0", "tray_1"] and outlines.meta["image"][0].endswith("tray.jpg")


@pytest.mark.parametrize("name", POINTS)
def test_each_set_of_points_is_a_specimen(read, name):
    assert_array_equal(read(name, POINTS[name]), [A, B])


def test_a_keypoint_that_was_not_labelled_is_missing(read):
    assert np.isnan(read("a.json", coco({"keypoints": flat(np.c_[A, [2, 0, 2, 2]])}))[0]).sum() == 2


def test_each_reader_takes_its_own_kind_and_counts_the_rest(read):
    text = labelme(("polygon", A, "leaf"), ("rectangle", A[::2], "ruler"), *(("point", [p], "lm") for p in B))
    with pytest.warns(UserWarning, match="1 × rectangle, 1 × points"):
        assert_allclose(areas(read("a.json", text, reader=sl.read_outlines)), AREAS[:1], rtol=0.01)
    with pytest.warns(UserWarning, match="1 × polygon"):
        assert_array_equal(read("a.json", text), [B])


def test_a_region_in_two_parts_needs_a_choice(read):
    text = coco({"segmentation": [flat(A), flat(B)]})
    with pytest.raises(ValueError, match="2 objects"):
        read("a.json", text, reader=sl.read_outlines)
    assert_allclose(areas(read("a.json", text, reader=sl.read_outlines, objects="all")), AREAS, rtol=0.01)


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a.json", labelme(("linestrip", A, "vein")), "open"),
        ("a.json", labelme(*(("point", [p], name) for p, name in zip(A, "abab"))), "'a' comes twice"),
        ("a.json", coco({"segmentation": {"counts": "01"}}), "run-length"),
        ("a.json", geojson(("Polygon", [np.c_[A, [0, 1, 2, 3]].tolist()])), "3-D"),
        ("a.csv", '{"values": [1, 2, 3, 5, 8, 1]}', "JSON"),
        ("a.txt", "[[1, 2],\n[3, 5],\n[8, 1]]", "JSON"),
        ("a.json", "[" * 100_000, "JSON"),
        ("a.txt", "<svg>\n1 2\n3 5\n8 1\n</svg>", "XML"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]>' + dlib(A), "entities"),
        ("a.nii.gz", "1 2\n3 5\n8 1", "NIfTI"),
        ("IM0001", " " * 128 + "DICM\n1 2\n3 5\n8 1", "DICOM"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_by_name(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text, reader=sl.read_outlines, layout="xy")


def damaged(value, rng):
    """JSON data with one value, anywhere in it, replaced by something else."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.15:
        junk = [
            None,
            [],
            {},
            "x",
            0,
            -1,
            1e308,
            10**400,
            [[]],
            [[1]],
            [1, 2, 3],
            True,
            {"name": []},
            float("nan"),
        ]
        return junk[rng.integers(len(junk))]
    key = list(value if isinstance(value, dict) else range(len(value)))[rng.integers(len(value))]
    value[key] = damaged(value[key], rng)
    return value


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", POLYGONS | POINTS)
def test_fuzzed_files_raise_nothing_but_value_error(read, name, rng):
    outcomes, text = set(), (POLYGONS | POINTS)[name]
    for trial in range(300):
        changed = (
            plain.mangled(text, rng)
            if name.endswith("xml") or trial % 4 == 0
            else json.dumps(damaged(json.loads(text), rng))
        )
        try:
            outcomes.add(
                type(read(name, changed, reader=sl.read_outlines if trial % 3 else sl.read_landmarks))
            )
        except ValueError:
            outcomes.add(ValueError)
    assert outcomes == {sl.Shapes, ValueError}


def test_points_of_one_class_are_matched_by_their_attribute(read):
    point = '<points label="lm" group_id="{}" points="{}"><attribute name="name">{}</attribute></points>'
    marks = [
        point.format(g, listed([A[j]]), "abcd"[j])
        for g, order in enumerate(["0123", "2031"])
        for j in map(int, order)
    ]
    assert_array_equal(read("a.xml", cvat(*marks)), [A, A])
