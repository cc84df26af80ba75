"""Decoding a text file, finding its lines, and sorting names."""

import re
from pathlib import Path
from typing import Any

import charset_normalizer


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with plain line ends."""
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=100)
    if not matches:
        raise ValueError(f"is not text in {' or '.join(encodings)}; name its encoding with encoding=")
    # Nearly any bytes are valid in that one.
    match = min(matches, key=lambda match: match.encoding == "cp1252")
    return str(match).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def line_at(text: str, position: int) -> int:
    """The number of the line that holds a position."""
    return text.count("\n", 0, position) + 1


def natural(name: Any) -> list[Any]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,99})", str(name).lower()))]
