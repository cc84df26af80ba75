"""From a file or a folder to records: choosing the parser, and naming every file that fails."""

import re
import warnings
from pathlib import Path

from ..options import listed
from ..pictures import IMAGES
from ..tabular.limits import MOST_BYTES
from ..tabular.rows import WORKBOOKS, sheets, text_rows
from ..tabular.text import natural, read_text
from .nts import parse_nts
from .pts import HEADER, parse_pts
from .records import NoCoordinates, Record, three_d
from .stereomorph import parse_stereomorph
from .tables import TableOptions, parse_table
from .tps import parse_tps

TRACINGS = (".tps", ".nts", ".dta", ".pts", ".roi", ".fcsv")
OTHERS = (".zip", ".csv", ".tsv", ".txt", ".xy", ".dat", *WORKBOOKS)


def _workbook(path: Path, sheet: str | None, options: TableOptions) -> list[Record]:
    book, found = sheets(path), {}
    if sheet is not None and sheet not in book:
        raise ValueError(f"there is no sheet {sheet!r}, only {listed(book)}")
    for name in book if sheet is None else [sheet]:
        try:
            found[name] = parse_table(book[name], options)
        except NoCoordinates:
            continue
        except ValueError as error:
            raise ValueError(f"sheet {name!r}: {error}") from None
    if len(found) > 1:
        raise ValueError(f"the sheets {listed(found)} all hold coordinates; choose one with sheet=")
    if not found:
        raise NoCoordinates("no sheet holds coordinates; list their columns with columns=")
    return found.popitem()[1]


def _parse(path: Path, encoding: str | None, sheet: str | None, options: TableOptions) -> list[Record]:
    suffix = path.suffix.lower()
    if not 0 < (size := path.stat().st_size) <= MOST_BYTES:
        raise ValueError(
            f"the file is above the limit of {MOST_BYTES // 2**20} MiB" if size else "the file is empty"
        )
    if suffix in IMAGES:
        from .masks import read_mask

        return read_mask(path)
    if suffix in (".roi", ".zip"):
        from .imagej import read_rois

        return read_rois(path)
    if suffix in WORKBOOKS:
        return _workbook(path, sheet, options)
    text = read_text(path, encoding)
    top = text[:20_000].lower()
    if suffix == ".fcsv" or "# markups" in top or '"markups"' in top:
        raise three_d("a 3D Slicer markups file")
    if "[individuals]" in top:
        if re.search(r"\[dimensions\]\s+2", top):
            raise ValueError("Morphologika files are not read; export the landmarks as TPS or as a table")
        raise three_d("a Morphologika file")
    if suffix == ".tps" or re.search(r"(?m)^[^\S\n]*+lm3?[^\S\n]*+=", top):
        return parse_tps(text, options.decimal)
    if suffix in (".nts", ".dta") or re.search(r"(?m)^1 +\d+[lb]? +\d+l? +[01] .*dim *=", top):
        return parse_nts(text, options.decimal)
    if "<shapes" in top:
        return parse_stereomorph(text, options.decimal)
    if HEADER.search(top):
        return parse_pts(text, options.decimal)
    return parse_table(text_rows(text), options)


def _listing(folder: Path, masks: bool) -> list[Path]:
    """The files that may hold shapes. Images beside tracings are the photographs that were traced."""
    paths = [
        p
        for p in folder.rglob("*")
        if p.is_file() and not any(part.startswith((".", "~$", "__")) for part in p.relative_to(folder).parts)
    ]
    traced = any(p.suffix.lower() in TRACINGS or p.name.lower().endswith("roiset.zip") for p in paths)
    wanted = TRACINGS + OTHERS + (IMAGES if masks and not traced else ())
    paths = [
        p for p in paths if p.suffix.lower() in wanted and not re.match(r"readme|licen[cs]e", p.name.lower())
    ]
    return sorted(
        paths, key=lambda p: ([natural(part) for part in p.relative_to(folder).with_suffix("").parts], p)
    )


def records_in(
    path: Path, masks: bool, encoding: str | None, sheet: str | None, options: TableOptions
) -> list[Record]:
    """Every specimen in a file, or in a folder and its subfolders, each with an id and its `source`."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {str(path)!r}")
    folder, records, failures, passed = path.is_dir(), list[Record](), list[str](), list[str]()
    if not masks and not folder and path.suffix.lower() in IMAGES:
        raise ValueError(f"{path}: an image has no landmarks; read a mask with read_outlines")
    for file in _listing(path, masks) if folder else [path]:
        name = file.relative_to(path).as_posix() if folder else str(path)
        try:
            found = _parse(file, encoding, sheet, options)
        except (ValueError, OSError) as error:
            (passed if folder and isinstance(error, NoCoordinates) else failures).append(f"{name}: {error}")
            continue
        for i, record in enumerate(found):
            record.id = record.id or (
                file.stem if len(found) == 1 else f"{file.stem}_{i}" if folder else str(i)
            )
            record.source = name + (f", line {record.line}" if record.line else "")
            if folder:
                record.meta = (
                    record.meta
                    | {"file": name}
                    | ({"folder": name.rpartition("/")[0]} if "/" in name else {})
                )
        records += found
    if failures:
        raise ValueError(
            (f"{len(failures)} files in {path} cannot be read:\n" if folder else "") + "\n".join(failures)
        )
    if not records:
        raise ValueError(
            "\n".join([f"{path} holds no files of {'outlines' if masks else 'landmarks'}", *passed])
        )
    if passed:
        warnings.warn(
            f"passed over, as they hold no coordinates: {listed(p.split(': ')[0] for p in passed)}",
            stacklevel=4,
        )
    return records
