"""The JSON and XML files of annotation tools. In all of them, y points down."""

from .json_formats import parse_json
from .xml_formats import parse_xml

__all__ = ["parse_json", "parse_xml"]
