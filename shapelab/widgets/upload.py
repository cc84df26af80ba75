"""The query explorer, on a file from the reader's computer."""

import tempfile
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

from traitlets import Unicode

from ..cleaning import screen
from ..datasets import mosquito_wings
from ..io import read_landmarks, read_outlines
from ..options import listed
from ..pictures import IMAGES
from ..shapes import Points
from .base import file_chooser, menu
from .query import NEIGHBOURS, QueryExplorer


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

    hint = "Choose landmark files, outline files or masks. " + QueryExplorer.hint
    read_as = Unicode("landmarks").tag(control=True)

    def __init__(self, shapes: Points | None = None) -> None:
        self._first = mosquito_wings() if shapes is None else shapes
        self._files: dict[str, bytes] = {}
        super().__init__(self._first)

    def _load(self, shapes: Points) -> None:
        report = screen(shapes)
        super()._load(shapes)
        self.uploaded, self.report = shapes, report
        faults = {
            name: report["id"][report[name].map(bool)]
            for name in ("mirrored", "outlier", "duplicate", "swapped", "reversed", "misplaced")
        }
        found = "; ".join(f"{name}: {listed(ids, 5)}" for name, ids in faults.items() if len(ids))
        self._note += f" Screening found {found or 'no fault'}."

    def controls(self) -> list[dict[str, Any]]:
        files = file_chooser("Your files")
        return [files, menu("read_as", "Read as", ["landmarks", "outlines"]), *super().controls()]

    def reset(self) -> None:
        with self.updating():
            self._files = {}
            self._load(self._first)
            super().reset()

    def changed(self, name: str) -> None:
        if name == "read_as" and self._files:
            self.received(self._files)
        super().changed(name)

    def received(self, files: dict[str, bytes]) -> None:
        self._files = files
        masks = all(name.lower().endswith(IMAGES) for name in files)
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(record=True, action="always") as said,
        ):
            paths = [Path(folder, PureWindowsPath(name).name) for name in files]
            for path, data in zip(paths, files.values()):
                path.write_bytes(data)
            read = read_outlines if masks or self.read_as == "outlines" else read_landmarks
            try:
                self._load(read(paths[0] if len(paths) == 1 else folder))
            except ValueError as error:
                raise ValueError(str(error).replace(folder, "upload")) from None
        self._note += "".join(f" Note: {warning.message}." for warning in said or ())
        self.specimen = 0
        self.k = min(NEIGHBOURS, len(self.shapes))
        self.label = self._labels()[0]
        self.restart()
