"""From a file or a folder to records, naming every file that fails and everything that is passed over."""

import re
import warnings
from collections import Counter
from pathlib import Path, PureWindowsPath

from .._utils.checks import listed
from ..pictures import IMAGES
from ..tabular.text import natural
from .formats import ENDINGS, parse
from .records import NoCoordinates, Record, Settings

# The kinds of record that have a shape, as a box or a circle has not.
SHAPES = ("", "points", "line", "polygon")


def _listing(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """The files with these endings, in natural order, but for hidden ones and read-me files."""
    paths = [
        path
        for path in folder.rglob("*")
        if path.name.lower().endswith(endings)
        and path.is_file()
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and not re.match(r"readme|licen[cs]e", path.name.lower())
    ]
    return sorted(
        paths, key=lambda p: ([natural(part) for part in p.relative_to(folder).with_suffix("").parts], p)
    )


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
        for i, record in enumerate(found):
            record.id = record.id or (
                file.stem if len(found) == 1 else f"{file.stem}_{i}" if self.folder else str(i)
            )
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
