"""ImageJ's regions of interest, through roifile."""

from pathlib import Path, PurePosixPath

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from ..outline import signed_area
from ..tabular.limits import damaged, open_archive
from .records import NoCoordinates, Record


def _record(name: str | None, data: bytes) -> Record:
    roi = ImagejRoi.frombytes(data)
    parts = [np.array(part, float) for part in roi.coordinates(multi=True)]
    points = max(parts, key=lambda part: abs(signed_area(part @ [1, 1j])) if len(part) else 0)
    if roi.roitype == ROI_TYPE.OVAL:  # roifile's own oval is a coarse polygon
        centre, half = (
            np.array([roi.right + roi.left, roi.bottom + roi.top]) / 2,
            np.array([roi.right - roi.left, roi.bottom - roi.top]) / 2,
        )
        points = centre + half * np.exp(2j * np.pi * np.arange(360) / 360).view(float).reshape(-1, 2)
    return Record(name, points, y_down=True)


def read_rois(path: Path) -> list[Record]:
    """The region in a .roi file, or each of those in a RoiSet.zip, in its order."""
    with damaged("an ImageJ ROI"):
        if path.suffix.lower() == ".roi":
            return [_record(None, path.read_bytes())]
        with open_archive(path) as archive:
            names = [PurePosixPath(name) for name in archive.namelist()]
            names = [
                name for name in names if name.suffix.lower() == ".roi" and not name.name.startswith(".")
            ]
            if not names:
                raise NoCoordinates("this archive holds no ImageJ .roi files")
            return [_record(name.stem, archive.read(str(name))) for name in names]
