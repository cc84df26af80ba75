"""From a file or a folder to records: which parser each file is for, which files fail, and what is passed over."""

import re
import warnings
from collections import Counter
from pathlib import Path, PureWindowsPath

from .._utils.checks import listed
from .annotations import parse_json, parse_xml, read_rois
from .images import IMAGES
from .masks import read_mask
from .matrices import parse_nts, parse_stereomorph
from .records import MOST_BYTES, NoCoordinates, Record, Settings, numbered, three_d
from .spreadsheets import WORKBOOKS, sheets, text_rows
from .tables import parse_table
from .text import natural, read_text
from .tps import PTS_HEADER, parse_pts, parse_tps

#: The endings of the files that a folder is searched for, besides images.
ENDINGS = (
    *(".tps", ".nts", ".dta", ".pts", ".roi", ".zip", ".fcsv", ".json", ".geojson", ".xml"),
    *(".csv", ".tsv", ".txt", ".xy", ".dat", *WORKBOOKS, ".nii", ".nii.gz", ".dcm"),
)
#: Medical images, each by its endings, or by the place and the text of its signature.
SCANS = {"NIfTI": ((".nii", ".nii.gz"), 344, b"n+1\0"), "DICOM": ((".dcm", ".dicom"), 128, b"DICM")}
READ_ME = re.compile("readme|licen[cs]e")
TOP = 20_000  # characters: a format shows itself within these
#: The kinds of record that have a shape, as a box or a circle has not.
SHAPES = ("", "points", "line", "polygon")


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
    if PTS_HEADER.search(top):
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


class _Reading:
    """What has come of the files of a path."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings, self.folder = path, settings, path.is_dir()
        self.records: dict[Path, list[Record]] = {}
        self.failures: list[str] = []
        self.passed: dict[str, str] = {}  # the files without coordinates, and what they hold instead
        self.other_kinds = Counter[str]()

    def read(self, file: Path) -> None:
        name = file.relative_to(self.path).as_posix() if self.folder else str(file)
        try:
            everything = parse(file, self.settings)
            found = _wanted(everything, self.settings.outlines)
        except (ValueError, OSError) as error:
            if self.folder and isinstance(error, NoCoordinates):
                self.passed[name] = f"{name}: {error}"
            else:
                self.failures.append(f"{name}: {error}")
            return
        self.other_kinds += Counter(r.kind for r in everything) - Counter(r.kind for r in found)
        place = {"file": name} | ({"folder": name.rpartition("/")[0]} if "/" in name else {})
        by_file = numbered(file.stem, len(found))
        for i, record in enumerate(found):
            record.id = record.id or (by_file[i] if self.folder or len(found) == 1 else str(i))
            record.source = f"{name}, {record.source}" if record.source else name
            record.meta |= place if self.folder else {}
        self.records[file] = found

    def read_folder(self) -> list[Path]:
        """Read it, and return its files. Beside tracings, which tables need not be, images are their photographs."""
        files = _listing(self.path, ENDINGS + IMAGES if self.settings.outlines else ENDINGS)
        images = [file for file in files if file.suffix.lower() in IMAGES]
        for file in (file for file in files if file.suffix.lower() not in IMAGES):
            self.read(file)
        traced = [(file, r) for file, found in self.records.items() for r in found if r.y_down is not None]
        named = {
            n for file, r in traced for n in (file.stem, r.id, PureWindowsPath(str(r.meta.get("image"))).stem)
        }
        if traced and (untraced := [image.name for image in images if image.stem not in named]):
            message = (
                f"images beside tracings are passed over, and no tracing is named after {listed(untraced)}"
            )
            warnings.warn(message, stacklevel=5)
        for image in [] if traced else images:
            self.read(image)
        return files


def records_in(path: Path, settings: Settings) -> list[Record]:
    """Every specimen in a file, or in a folder and its subfolders, each with an id and its `source`."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {str(path)!r}")
    reading, files = _Reading(path, settings), [path]
    if reading.folder:
        files = reading.read_folder()
    else:
        reading.read(path)
    if count := len(reading.failures):
        heading = [f"{count} file{'s' * (count > 1)} in {path} cannot be read:"] if reading.folder else []
        raise ValueError("\n".join(heading + reading.failures))
    if not reading.records:
        wanted = "outlines" if settings.outlines else "landmarks"
        raise ValueError("\n".join([f"{path} holds no files of {wanted}", *reading.passed.values()]))
    if reading.passed:
        warnings.warn(f"passed over, as they hold no coordinates: {listed(reading.passed)}", stacklevel=4)
    if reading.other_kinds:
        counts = ", ".join(f"{count} × {kind}" for kind, count in reading.other_kinds.items())
        warnings.warn(f"passed over, as they are another kind of drawing: {counts}", stacklevel=4)
    return [record for file in files for record in reading.records.get(file, [])]
