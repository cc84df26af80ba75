"""The query explorer, on a file from the reader's computer."""

import os
import tempfile
import warnings
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from traitlets import Unicode

from .._utils.checks import listed
from .._utils.points import Points
from ..cleaning import screen
from ..datasets import mosquito_wings
from ..io import read_landmarks, read_outlines
from ..io.images import IMAGES
from ..io.spreadsheets import WORKBOOKS
from ..shapes import Shapes
from .base import file_chooser, menu
from .query import NEIGHBOURS, NOTHING, QueryExplorer

MOST_LINES = 4  # of a message: a wrong way of reading fails alike for every specimen
ADVICE = "“Read as” chooses between read_landmarks and read_outlines. Their keywords work only in a cell."
FAULTS = ("mirrored", "outlier", "duplicate", "swapped", "reversed", "misplaced")  # columns of `screen`
TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)


def _read(folder: Path, outlines: bool) -> Shapes:
    """The shapes in a folder, joined to any tables there that hold no coordinates. Images beside tables are masks."""
    paths = sorted(folder.iterdir())
    others = [path for path in paths if path.suffix.lower() not in TABLES]
    masks = bool(others) and all(path.suffix.lower() in IMAGES for path in others)
    read = partial(read_outlines, objects="all") if masks or outlines else read_landmarks
    if len(paths) == 1:
        return read(paths[0])
    warnings.filterwarnings("ignore", "passed over, as they hold no coordinates")  # each is named below
    shapes = read(folder)
    for path in (path for path in paths if path.name not in set(shapes.meta["file"])):
        if path in others:
            warnings.warn(f"{path.name} is not used", stacklevel=2)
            continue
        try:
            joined = shapes.join(path)
            added = joined.meta.columns[len(shapes.meta.columns) :]
            shapes = joined.replace(meta=joined.meta[[*added, *shapes.meta]])  # first in the menu of labels
        except ValueError:
            reason = "it has no coordinates, and no column “id” that matches"
            warnings.warn(f"{path.name} is not used: {reason}", stacklevel=2)
    return shapes


def _refusal(error: ValueError, folder: str) -> str:
    """The start of a reader's message, without the temporary folder, and what the widget can do about it."""
    lines = str(error).replace(f"{folder}{os.sep}", "").replace(folder, "the upload").splitlines()
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"… and {len(lines) - MOST_LINES} more."]
    return "\n".join([*lines, ADVICE])


class UploadExplorer(QueryExplorer):
    """Upload one file or several, see what screening finds, and search them as in `QueryExplorer`.

    Parameters
    ----------
    shapes : Shapes or array of shape (n, m, 2), optional
        What is shown before any upload; by default `datasets.mosquito_wings`.

    Attributes
    ----------
    uploaded : Shapes
        All the specimens that were read, incomplete ones too.
    report : pandas.DataFrame
        Their `screen` table.

    Notes
    -----
    Chapter 8 explains reading and screening.

    Examples
    --------
    >>> import shapelab as sl
    >>> len(sl.widgets.UploadExplorer().report)
    127
    """

    hint = (
        "Choose landmark files, outline files or masks, and any table of their groups. " + QueryExplorer.hint
    )
    _loaded = ("shapes", "uploaded", "report", "_index", "_note", "_text", "_varying")  # what `_load` sets
    remembered = (*QueryExplorer.remembered, *_loaded, "_files", "_initial")
    outlasting = (*QueryExplorer.outlasting, "read_as")
    read_as = Unicode("landmarks").tag(control=True)

    def __init__(self, shapes: Points | None = None) -> None:
        self._files: dict[str, bytes] = {}  # those on show
        # The last upload, if it failed: the other way of reading gets one try.
        self._refused: dict[str, bytes] = {}
        super().__init__(mosquito_wings() if shapes is None else shapes)

    def _load(self, shapes: Points) -> None:
        report = screen(shapes)
        super()._load(shapes)
        self.uploaded, self.report = shapes, report
        faults = {name: report["id"][report[name].map(bool)] for name in FAULTS}
        found = "; ".join(f"{name}: {listed(ids, 5)}" for name, ids in faults.items() if len(ids))
        self._note += f" Screening found {found or 'no fault'}."

    def controls(self) -> list[dict[str, Any]]:
        files = file_chooser("Your files")
        return [files, menu("read_as", "Read as", ["landmarks", "outlines"]), *super().controls()]

    def changed(self, name: str) -> None:
        if name == "read_as" and (files := self._refused or self._files):
            self._refused = {}
            self._show(files)
        super().changed(name)

    def received(self, files: dict[str, bytes]) -> None:
        self._refused = files
        self._show(files)
        self._refused = {}

    def _show(self, files: dict[str, bytes]) -> None:
        self._files = {PureWindowsPath(name).name: data for name, data in files.items()}
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(record=True, action="always") as said,
        ):
            for name, data in self._files.items():
                Path(folder, name).write_bytes(data)
            try:
                shapes = _read(Path(folder), self.read_as == "outlines")
            except ValueError as error:
                raise ValueError(_refusal(error, folder)) from None
        self._load(shapes)
        notes = "".join(
            f" Note: {warning.message}.".replace(f"{folder}{os.sep}", "") for warning in said or ()
        )
        self._note = (
            f" Read from {listed(self._files, 3)}, with {shapes.shape[1]} points each.{self._note}{notes}"
        )
        self.specimen, self.find, self.only, self.leave_out = 0, "", "", NOTHING
        self.k, self.label = min(NEIGHBOURS, len(self.shapes)), self._labels()[0]
        self._initial = self._initial | {"k": self.k, "label": self.label}
        self.restart()
