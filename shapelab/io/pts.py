"""The .pts files of face and appearance models."""

import re

from .point_blocks import parse_rows
from .records import Record

HEADER = re.compile(r"^[^\S\n]*+n_points\s*+:\s*+([0-9]{1,12})", re.IGNORECASE | re.MULTILINE)


def parse_pts(text: str, decimal: str | None) -> list[Record]:
    """The points between the braces, as stored."""
    header, start, end = HEADER.search(text), text.find("{"), text.rfind("}")
    if not header or not 0 <= start < end or text[end + 1 :].strip():
        raise ValueError("line 1: a .pts file needs 'n_points:' and then its points between { and }")
    return [
        Record(
            None, parse_rows(text, start + 1, end, int(header[1]), "the .pts header", decimal), y_down=True
        )
    ]
