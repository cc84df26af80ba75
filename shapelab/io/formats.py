"""Which parser a file is for."""

import re
from pathlib import Path

from .._utils.checks import listed
from ..pictures import IMAGES
from ..tabular.limits import MOST_BYTES
from ..tabular.rows import WORKBOOKS, sheets, text_rows
from ..tabular.text import read_text
from .annotations import parse_json, parse_xml
from .masks import read_mask
from .nts import parse_nts
from .pts import HEADER, parse_pts
from .records import NoCoordinates, Record, Settings, three_d
from .stereomorph import parse_stereomorph
from .tables import parse_table
from .tps import parse_tps

#: The endings of the files that a folder is searched for, besides images.
ENDINGS = (
    *(".tps", ".nts", ".dta", ".pts", ".roi", ".zip", ".fcsv", ".json", ".geojson", ".xml"),
    *(".csv", ".tsv", ".txt", ".xy", ".dat", *WORKBOOKS, ".nii", ".nii.gz", ".dcm"),
)
#: Medical images, each by its endings, or by the place and the text of its signature.
SCANS = {"NIfTI": ((".nii", ".nii.gz"), 344, b"n+1\0"), "DICOM": ((".dcm", ".dicom"), 128, b"DICM")}
TOP = 20_000  # characters: a format shows itself within these


def _workbook(path: Path, settings: Settings) -> list[Record]:
    book, found = sheets(path), {}
    if settings.sheet is not None and settings.sheet not in book:
        raise ValueError(f"there is no sheet {settings.sheet!r}, only {listed(book)}")
    for name in book if settings.sheet is None else [settings.sheet]:
        try:
            found[name] = parse_table(book[name], settings)
        except NoCoordinates:
            continue
        except ValueError as error:
            raise ValueError(f"sheet {name!r}: {error}") from None
    if len(found) > 1:
        raise ValueError(f"the sheets {listed(found)} all hold coordinates; choose one with sheet=")
    if not found:
        raise NoCoordinates("no sheet holds coordinates; list their columns with columns=")
    return found.popitem()[1]


def _require_no_scan(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(TOP)
    for name, (endings, place, signature) in SCANS.items():
        if path.name.lower().endswith(endings) or start.startswith(signature, place):
            raise NoCoordinates(
                f"{name} files are not read; load a slice as an array, and pass it to trace or segment"
            )


def _text(text: str, suffix: str, settings: Settings) -> list[Record]:
    top = text[:TOP].lower()
    if suffix == ".fcsv" or "# markups" in top or '"markups"' in top:
        raise three_d("a 3D Slicer markups file")
    if "[individuals]" in top:
        if re.search(r"\[dimensions\]\s+2", top):
            raise ValueError("Morphologika files are not read; export the landmarks as TPS or as a table")
        raise three_d("a Morphologika file")
    if re.search(r"<shapes\s++type=[^\"']", top):
        return parse_stereomorph(text, settings.decimal)
    if suffix in (".json", ".geojson") or re.match(r'\s*+(\{\s*+["}]|\[\s*+[-\[{"\d])', top):
        return parse_json(text)
    if suffix == ".xml" or re.match(r"\s*+<(?!na>)[?!a-z]", top):
        return parse_xml(text)
    if suffix == ".tps" or re.search(r"(?m)^[^\S\n]*+lm3?[^\S\n]*+=", top):
        return parse_tps(text, settings.decimal)
    if suffix in (".nts", ".dta") or re.search(r"(?m)^1 +\d+[lb]? +\d+l? +[01] .*dim *=", top):
        return parse_nts(text, settings.decimal)
    if HEADER.search(top):
        return parse_pts(text, settings.decimal)
    return parse_table(text_rows(text), settings)


def parse(path: Path, settings: Settings) -> list[Record]:
    """The records of one file. A binary format is known by its ending, and a text format by its content too."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    _require_no_scan(path)
    if not 0 < size <= MOST_BYTES:
        raise ValueError(
            f"the file is above the limit of {MOST_BYTES // 2**20} MiB" if size else "the file is empty"
        )
    if suffix in IMAGES:
        if not settings.outlines:
            raise ValueError("an image has no landmarks; read a mask with read_outlines")
        return read_mask(path, settings.objects)
    if suffix in (".roi", ".zip"):
        from .imagej import read_rois

        return read_rois(path, settings.outlines)
    if suffix in WORKBOOKS:
        return _workbook(path, settings)
    return _text(read_text(path, settings.encoding), suffix, settings)
