"""From a file or a folder to records: which parser each file is for, which files fail, and what is passed over."""

import re
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from .._utils.checks import listed
from .._utils.threads import with_progress
from .annotations import parse_json, parse_xml, read_rois
from .images import IMAGES
from .masks import read_mask
from .records import MOST_BYTES, NoCoordinates, Record, Settings, naming, numbered, three_d
from .spreadsheets import WORKBOOKS, sheets, text_rows
from .tables import parse_table
from .text import natural, read_text
from .text_formats import LM, PTS_HEADER, parse_nts, parse_pts, parse_stereomorph, parse_tps

#: NIfTI and DICOM, by their endings or their signatures.
SCANS = (".nii", ".nii.gz", ".dcm", ".dicom")
SCAN_SIGNATURE = re.compile(rb"(?s).{344}n\+1\0|.{128}DICM")
#: The endings of the files that a folder is searched for, besides images.
ENDINGS = (
    *(".tps", ".nts", ".dta", ".pts", ".roi", ".zip", ".fcsv", ".json", ".geojson", ".xml"),
    *(".csv", ".tsv", ".txt", ".xy", ".dat", *WORKBOOKS, *SCANS),
)
READ_ME = re.compile("readme|licen[cs]e")
TOP = 20_000  # characters: a format shows itself within these
#: The kinds of record that have a shape, as a box or a circle has not.
SHAPES = ("", "points", "line", "polygon")


def _workbook(path: Path, settings: Settings) -> list[Record]:
    book, found = sheets(path), {}
    if settings.sheet is not None and settings.sheet not in book:
        raise ValueError(f"there is no sheet {settings.sheet!r}, only {listed(book)}")
    for name in book if settings.sheet is None else [settings.sheet]:
        with naming(f"sheet {name!r}"), suppress(NoCoordinates):
            found[name] = parse_table(book[name], settings)
    if len(found) > 1:
        raise ValueError(f"the sheets {listed(found)} all hold coordinates; choose one with sheet=")
    if not found:
        raise NoCoordinates("no sheet holds coordinates; list their columns with columns=")
    return found.popitem()[1]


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
    if suffix == ".tps" or LM.search(top):
        return parse_tps(text, settings.decimal)
    if suffix in (".nts", ".dta") or re.search(r"(?m)^1 +\d+[lb]? +\d+l? +[01] .*dim *=", top):
        return parse_nts(text, settings.decimal)
    if PTS_HEADER.search(top):
        return parse_pts(text, settings.decimal)
    return parse_table(text_rows(text), settings)


def parse(path: Path, settings: Settings) -> list[Record]:
    """The records of one file. A binary format is known by its ending, and a text format by its content too."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    with path.open("rb") as file:
        if path.name.lower().endswith(SCANS) or SCAN_SIGNATURE.match(file.read(TOP)):
            raise NoCoordinates("NIfTI and DICOM are not read; pass a slice as an array to trace or segment")
    if not 0 < size <= MOST_BYTES:
        raise ValueError(
            f"the file is above the limit of {MOST_BYTES // 2**20} MiB" if size else "the file is empty"
        )
    if suffix in IMAGES:
        if not settings.outlines:
            raise ValueError("an image has no landmarks; read a mask with read_outlines")
        return read_mask(path, settings.objects)
    if suffix in (".roi", ".zip"):
        return read_rois(path, settings.outlines)
    if suffix in WORKBOOKS:
        return _workbook(path, settings)
    return _text(read_text(path, settings.encoding), suffix, settings)


def _listing(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """The files with these endings, in natural order, but for hidden ones and read-me files."""
    keys = {}
    for path in folder.rglob("*"):
        name, inside = path.name.lower(), path.relative_to(folder)
        hidden = any(part.startswith((".", "~$", "__")) for part in inside.parts)
        if name.endswith(endings) and path.is_file() and not hidden and not READ_ME.match(name):
            keys[path] = [natural(part) for part in inside.with_suffix("").parts]
    return sorted(keys, key=lambda path: (keys[path], path))


def _wanted(found: list[Record], outlines: bool) -> list[Record]:
    """A file's polygons for outlines, or its sets of points for landmarks. If it has none, any of its shapes."""
    best = "polygon" if outlines else "points"
    kinds = {record.kind for record in found}
    if kinds.isdisjoint(SHAPES):
        raise NoCoordinates(f"it holds no polygon, line or points, only {listed(sorted(kinds))}")
    return [record for record in found if record.kind in (("", best) if best in kinds else SHAPES)]


def _unless_photographs(images: list[Path], records: dict[Path, list[Record]]) -> list[Path]:
    """The images to read as masks. Beside tracings, which tables need not be, they are the photographs."""
    if not images:
        return []
    traced = [(file, r) for file, found in records.items() for r in found if r.y_down is not None]
    named = {
        n for file, r in traced for n in (file.stem, r.id, PureWindowsPath(str(r.meta.get("image"))).stem)
    }
    if traced and (untraced := [image.name for image in images if image.stem not in named]):
        message = f"images beside tracings are passed over, and no tracing is named after {listed(untraced)}"
        warnings.warn(message, stacklevel=5)
    return [] if traced else images


def records_in(path: Path, settings: Settings) -> list[Record]:
    """Every specimen in a file, or in a folder and its subfolders, each with an id and its `source`."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {str(path)!r}")
    folder, records, other_kinds = path.is_dir(), dict[Path, list[Record]](), Counter[str]()
    failures, passed = dict[str, str](), dict[str, str]()  # by file; those passed over hold no coordinates

    def read(file: Path) -> None:
        name = file.relative_to(path).as_posix() if folder else str(file)
        try:
            everything = parse(file, settings)
            records[file] = found = _wanted(everything, settings.outlines)
        except (ValueError, OSError) as error:
            (passed if folder and isinstance(error, NoCoordinates) else failures)[name] = f"{name}: {error}"
            return
        other_kinds.update(Counter(r.kind for r in everything) - Counter(r.kind for r in found))
        place = {"file": name} | ({"folder": name.rpartition("/")[0]} if "/" in name else {})
        by_file = numbered(file.stem, len(found))
        for i, record in enumerate(found):
            record.id = record.id or (by_file[i] if folder or len(found) == 1 else str(i))
            record.source = f"{name}, {record.source}" if record.source else name
            record.meta |= place if folder else {}

    files = _listing(path, ENDINGS + IMAGES if settings.outlines else ENDINGS) if folder else [path]
    for file in with_progress([f for f in files if f.suffix.lower() not in IMAGES], "Reading", folder):
        read(file)
    masks = _unless_photographs([f for f in files if f.suffix.lower() in IMAGES], records)
    for file in with_progress(masks, "Tracing", folder):
        read(file)
    if count := len(failures):
        heading = [f"{count} file{'s' * (count > 1)} in {path} cannot be read:"] if folder else []
        raise ValueError("\n".join([*heading, *failures.values()]))
    if not records:
        wanted = "outlines" if settings.outlines else "landmarks"
        raise ValueError("\n".join([f"{path} holds no files of {wanted}", *passed.values()]))
    if passed:
        warnings.warn(f"passed over, as they hold no coordinates: {listed(passed)}", stacklevel=4)
    if other_kinds:
        counts = ", ".join(f"{count} × {kind}" for kind, count in other_kinds.items())
        warnings.warn(f"passed over, as they are another kind of drawing: {counts}", stacklevel=4)
    return [record for file in files for record in records.get(file, [])]
