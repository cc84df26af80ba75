"""LabelMe, COCO, VIA and GeoJSON."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...tabular.limits import damaged
from ..records import NoCoordinates, Record
from .marks import Mark, records_of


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
            yield Mark(
                "points", [points], *where, names=[str(name) for name in category.get("keypoints", ())]
            )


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
        polygons = {"Polygon": [at], "MultiPolygon": at}.get(kind)
        if polygons is not None:
            kind, parts = "polygon", [rings[0] for rings in polygons]  # any further rings are holes
        else:
            others = {
                "Point": ("point", [[at]]),
                "MultiPoint": ("points", [at]),
                "LineString": ("line", [at]),
            }
            kind, parts = others.get(kind, (kind, []))
        classification = properties.get("classification")  # QuPath's
        label = classification.get("name") if isinstance(classification, dict) else classification
        yield Mark(kind, parts, None, label or properties.get("name"), attributes=properties)


def _all_have(items: Any, *keys: str) -> bool:
    """Whether this is a list of objects, each with one of the keys."""
    return isinstance(items, list) and all(isinstance(item, dict) and item.keys() & keys for item in items)


def parse_json(text: str) -> list[Record]:
    """What is drawn in a file of any of the four, which its keys tell apart."""
    with damaged("JSON"):
        try:
            data = json.loads(text)
        except json.JSONDecodeError as error:
            raise ValueError(f"line {error.lineno}: this is not valid JSON: {error.msg}") from None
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
