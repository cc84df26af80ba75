"""The files of annotation tools: LabelMe, COCO, VIA, GeoJSON, CVAT, dlib and ImageJ. In all, y points down."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from .._utils.points import as_points, as_z
from .records import NO_POINTS, NoCoordinates, Record, damaged, open_archive, three_d


class Mark(NamedTuple):
    """One thing that was drawn."""

    kind: str  # a "polygon", a "line", a set of "points", one "point", or the tool's word for anything else
    parts: list[Any]  # lists of (x, y)
    image: str | None
    label: Any
    group: Any = None  # single points of one image and group are one specimen
    names: Sequence[str] = ()  # of the points in a set
    attributes: dict[str, Any] | None = None


def _points(part: Any) -> np.ndarray:
    points = np.array(part, float)
    if points.ndim == 2 and points.shape[1] == 3:
        raise three_d("a point has three coordinates")
    if points.size and (points.ndim != 2 or points.shape[1] != 2):
        raise ValueError(f"expected points with an x and a y, but found {str(part)[:60]}")
    return points.reshape(-1, 2)


def _telling_names(points: list[Mark]) -> list[str]:
    """Their labels or, if those do not tell them apart, the first attribute whose text does."""
    described = [{"": mark.label} | (mark.attributes or {}) for mark in points]
    for key in described[0]:
        names = [own.get(key) for own in described]
        if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
            return list(map(str, names))
    return []


def _gathered(marks: Iterable[Mark]) -> list[Mark]:
    """Marks in which the single points of each image and group have become a set."""
    kept, singles = [], defaultdict(list)
    for mark in marks:
        if mark.kind == "point":
            singles[mark.image, mark.group].append(mark)
        else:
            kept.append(mark)
    for (image, _), own in singles.items():
        names = _telling_names(own)
        labels = Counter(str(mark.label) for mark in own)
        if not names and len(labels) > 1:
            twice = labels.most_common(1)[0][0]
            raise ValueError(
                f"the point {twice!r} comes twice in image {image!r}; give each specimen a group"
            )
        points = [point for mark in own for point in mark.parts[0]]
        kept.append(Mark("points", [points], image, own[0].label if len(labels) == 1 else None, names=names))
    return kept


def records_of(marks: Iterable[Mark], tool: str) -> list[Record]:
    """A record for each specimen, named after its image, and numbered where that has several of a kind."""
    marks = _gathered(marks)
    if not marks:
        raise NoCoordinates(f"nothing is drawn in this {tool} file")
    totals, seen, records = Counter((mark.image, mark.kind) for mark in marks), Counter[Any](), []
    for mark in marks:
        place = mark.image, mark.kind
        name = PureWindowsPath(mark.image or "").stem
        name += f"_{seen[place]}" if name and totals[place] > 1 else ""
        seen[place] += 1
        described = (mark.attributes or {}) | {"image": mark.image, "label": mark.label}
        meta = {key: value for key, value in described.items() if isinstance(value, str | int | float)}
        too_long = [key for key, value in meta.items() if isinstance(value, int) and abs(value) >= 2**63]
        meta |= {key: str(meta[key]) for key in too_long}  # for a column of 64-bit numbers
        record = Record(name or None, NO_POINTS, meta, kind=mark.kind, y_down=True, labels=mark.names)
        if mark.kind == "points":
            record.points = _points(mark.parts[0])
        elif mark.kind in ("polygon", "line"):
            record.curves = dict(enumerate(map(_points, mark.parts)))
        records.append(record)
    return records


# JSON: LabelMe, COCO, VIA and GeoJSON

GEOJSON_KINDS = {"Point": "point", "MultiPoint": "points", "LineString": "line"}


def _labelme(data: dict) -> Iterator[Mark]:
    for shape in data["shapes"]:
        kind = shape.get("shape_type") or "polygon"
        kind = "line" if kind == "linestrip" else kind
        yield Mark(kind, [shape["points"]], data.get("imagePath"), shape.get("label"), shape.get("group_id"))


def _coco(data: dict) -> Iterator[Mark]:
    images = {image["id"]: image["file_name"] for image in data.get("images", [])}
    categories = {category["id"]: category for category in data.get("categories", [])}
    for item in data["annotations"]:
        category = categories.get(item.get("category_id"), {})
        where = images.get(item["image_id"], str(item["image_id"])), category.get("name")
        region, keypoints = item.get("segmentation"), item.get("keypoints")
        if isinstance(region, dict):
            yield Mark("run-length mask", [], *where)
        elif region:
            yield Mark("polygon", [np.array(part, float).reshape(-1, 2) for part in region], *where)
        elif not keypoints:
            yield Mark("box", [], *where)
        if keypoints:
            x, y, labelled = np.array(keypoints, float).reshape(-1, 3).T
            points = np.where(labelled > 0, [x, y], np.nan).T
            names = [str(name) for name in category.get("keypoints", ())]
            yield Mark("points", [points], *where, names=names)


def _via(data: dict) -> Iterator[Mark]:
    for image in data.values():
        regions = image["regions"]
        for region in regions.values() if isinstance(regions, dict) else regions:  # version 1 numbers them
            shape, attributes = region["shape_attributes"], region.get("region_attributes", {})
            kind = "line" if shape["name"] == "polyline" else shape["name"]
            if kind == "point":
                points = [(shape["cx"], shape["cy"])]
            else:
                points = list(zip(shape.get("all_points_x", ()), shape.get("all_points_y", ()), strict=True))
            label = next((value for value in attributes.values() if isinstance(value, str)), None)
            described = image.get("file_attributes", {}) | attributes
            yield Mark(kind, [points], image["filename"], label, attributes=described)


def _geojson(features: list) -> Iterator[Mark]:
    for feature in features:
        geometry, properties = feature.get("geometry", feature) or {}, feature.get("properties") or {}
        kind, at = geometry.get("type", "empty feature"), geometry.get("coordinates", [])
        if kind in ("Polygon", "MultiPolygon"):
            polygons = [at] if kind == "Polygon" else at
            kind, parts = "polygon", [rings[0] for rings in polygons]  # any further rings are holes
        else:
            kind, parts = GEOJSON_KINDS.get(kind, kind), [[at] if kind == "Point" else at]
        classification = properties.get("classification")  # QuPath's
        label = classification.get("name") if isinstance(classification, dict) else classification
        yield Mark(kind, parts, None, label or properties.get("name"), attributes=properties)


def _all_have(items: Any, *keys: str) -> bool:
    """Whether this is a list of objects, each with one of the keys."""
    return isinstance(items, list) and all(isinstance(item, dict) and item.keys() & keys for item in items)


def parse_json(text: str) -> list[Record]:
    """What is drawn in a file of any of the four, which its keys tell apart."""
    with damaged("JSON"):
        data = json.loads(text)  # its error is a ValueError that names the line
        top = data if isinstance(data, dict) else {}
        features = top.get("features", [data] if top else data)
        via = top.get("_via_img_metadata", top)
        if _all_have(top.get("shapes"), "points"):
            return records_of(_labelme(top), "LabelMe")
        if _all_have(top.get("annotations"), "image_id"):
            return records_of(_coco(top), "COCO")
        if features and _all_have(features, "geometry", "coordinates"):
            return records_of(_geojson(features), "GeoJSON")
        if via and _all_have(list(via.values()), "regions"):
            return records_of(_via(via), "VIA")
    raise NoCoordinates("this JSON is none of LabelMe, COCO, VIA and GeoJSON, so it is not read")


# XML: CVAT and dlib


def _listed_points(shape: Element) -> list[Any]:
    """CVAT's "x,y;x,y;…". What lies outside the image is missing."""
    points = [point.split(",") for point in shape.attrib["points"].split(";")]
    return [(np.nan, np.nan)] * len(points) if shape.get("outside") == "1" else points


def _cvat_mark(shape: Element, image: str | None, label: str | None) -> Mark:
    attributes = {item.attrib["name"]: item.text for item in shape.findall("attribute")}
    if shape.tag == "skeleton":
        nodes = shape.findall("points")
        points = [point for node in nodes for point in _listed_points(node)]
        names = [node.attrib["label"] for node in nodes]
        return Mark("points", [points], image, label, names=names, attributes=attributes)
    points = _listed_points(shape) if "points" in shape.attrib else []
    kind = "line" if shape.tag == "polyline" else "point" if len(points) == 1 else shape.tag
    return Mark(kind, [points], image, label, shape.get("group_id"), attributes=attributes)


def _cvat(root: Element) -> Iterator[Mark]:
    for image in root.findall("image"):
        for shape in image:
            if shape.tag != "tag":
                yield _cvat_mark(shape, image.get("name"), shape.get("label"))
    for track in root.findall("track"):  # in a video
        for shape in track:
            if shape.get("outside") != "1":
                yield _cvat_mark(shape, f"frame{shape.attrib['frame']}", track.get("label"))


def _dlib(root: Element) -> Iterator[Mark]:
    for image in root.iter("image"):
        for box in image.findall("box"):
            parts = box.findall("part")
            points = [(part.attrib["x"], part.attrib["y"]) for part in parts]
            names = [part.attrib["name"] for part in parts]
            kind = "points" if parts else "box"
            yield Mark(kind, [points], image.get("file"), box.findtext("label"), names=names)


def parse_xml(text: str) -> list[Record]:
    """What is drawn in a file of either, which its root tells apart."""
    with damaged("XML"):
        try:
            root = ElementTree.fromstring(text.lstrip())
        except DefusedXmlException:
            raise ValueError(
                "this XML defines entities, which can expand without limit, so it is refused"
            ) from None
        if root.tag == "annotations":
            return records_of(_cvat(root), "CVAT")
        if root.tag == "dataset" and root.find("images") is not None:
            return records_of(_dlib(root), "dlib")
    raise NoCoordinates("this XML is neither CVAT's nor dlib's, so it is not read")


# ImageJ's regions of interest

LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
CIRCLE = np.exp(2j * np.pi * (np.arange(360) + 0.5) / 360)  # a point for each degree, and none on an axis
SPLINE_STEPS = 32  # between two handles: the pieces then lie within a thousandth of the gap from the curve


def _rounded_box(roi: ImagejRoi) -> np.ndarray:
    """A rectangle whose corners are quarters of an ellipse. In an oval, they take up all of it."""
    box = (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    left, top, *sides = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.widthd else box
    half = np.array(sides) / 2
    radii = half if roi.roitype == ROI_TYPE.OVAL else np.minimum(half, roi.rounded_rect_arc_size / 2)
    circle = as_points(CIRCLE)
    return [left, top] + half + np.sign(circle) * (half - radii) + circle * radii


def _spline(handles: np.ndarray, closed: bool) -> np.ndarray:
    """The curve that ImageJ draws: cubic, with the roots of the gaps between its handles as the parameter's steps."""
    from scipy.interpolate import CubicSpline

    z = as_z(np.vstack([handles, handles[:1]]) if closed else handles)
    z = z[np.append(True, np.diff(z) != 0)]
    knots = np.append(0, np.sqrt(np.abs(np.diff(z))).cumsum())
    spline = CubicSpline(knots, as_points(z), bc_type="periodic" if closed else "natural")
    return spline(np.linspace(0, knots[-1], SPLINE_STEPS * len(z)))


def _roi_records(name: str, data: bytes, outlines: bool) -> list[Record]:
    roi = ImagejRoi.frombytes(data)
    parts = [np.array(part, float) for part in roi.coordinates(multi=True)]
    if roi.roitype == ROI_TYPE.POINT:
        slices = np.unique([] if roi.counter_positions is None else roi.counter_positions).tolist()
        if len(slices) <= 1:
            return [Record(name, parts[0], kind="points", y_down=True)]
        return [
            Record(
                f"{name}_{s}", parts[0][roi.counter_positions == s], {"slice": s}, kind="points", y_down=True
            )
            for s in slices
        ]
    kind = "line" if roi.roitype in LINES else "polygon"
    if not roi.composite and (roi.roitype == ROI_TYPE.OVAL or roi.rounded_rect_arc_size):
        parts = [_rounded_box(roi)]
    elif outlines and roi.options & ROI_OPTIONS.SPLINE_FIT:
        # Only for outlines: as landmarks, it is the handles that were placed.
        parts = [_spline(parts[0], kind == "polygon")]
    return [Record(name, NO_POINTS, curves=dict(enumerate(parts)), kind=kind, y_down=True)]


def read_rois(path: Path, outlines: bool) -> list[Record]:
    """The region in a .roi file, or each of those in a RoiSet.zip, in its order."""
    with damaged("an ImageJ ROI"):
        if path.suffix.lower() == ".roi":
            return _roi_records(path.stem, path.read_bytes(), outlines)
        records = []
        with open_archive(path) as archive:
            for name in map(PurePosixPath, archive.namelist()):
                if name.suffix.lower() == ".roi" and not name.name.startswith("."):
                    records += _roi_records(name.stem, archive.read(str(name)), outlines)
    if not records:
        raise NoCoordinates("this archive holds no ImageJ .roi files")
    return records
