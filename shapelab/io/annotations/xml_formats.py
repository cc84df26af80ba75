"""CVAT and dlib."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from ...tabular.limits import damaged
from ..records import NoCoordinates, Record
from .marks import Mark, records_of


def _listed_points(shape: Element) -> list[Any]:
    """CVAT's "x,y;x,y;…". What lies outside the image is missing."""
    points = [point.split(",") for point in shape.attrib["points"].split(";")]
    return [(np.nan, np.nan)] * len(points) if shape.get("outside") == "1" else points


def _cvat_mark(shape: Element, image: str | None, label: str | None) -> Mark:
    attributes = {item.attrib["name"]: item.text for item in shape.findall("attribute")}
    if shape.tag == "skeleton":
        nodes = shape.findall("points")
        points = [point for node in nodes for point in _listed_points(node)]
        return Mark(
            "points", [points], image, label, None, [node.attrib["label"] for node in nodes], attributes
        )
    points = _listed_points(shape) if "points" in shape.attrib else []
    kind = "line" if shape.tag == "polyline" else "point" if len(points) == 1 else shape.tag
    return Mark(kind, [points], image, label, shape.get("group_id"), attributes=attributes)


def _cvat(root: Element) -> Iterator[Mark]:
    for image in root.findall("image"):
        yield from (
            _cvat_mark(shape, image.get("name"), shape.get("label")) for shape in image if shape.tag != "tag"
        )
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
            yield Mark(
                "points" if parts else "box", [points], image.get("file"), box.findtext("label"), names=names
            )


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
