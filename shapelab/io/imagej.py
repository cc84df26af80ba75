"""ImageJ's regions of interest, through roifile."""

from pathlib import Path, PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi
from scipy.interpolate import CubicSpline

from .._utils.points import as_points, as_z
from .records import NO_POINTS, NoCoordinates, Record, damaged, open_archive

LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
CIRCLE = np.exp(2j * np.pi * (np.arange(360) + 0.5) / 360)  # a point for each degree, and none on an axis
SPLINE_STEPS = 32  # between two handles: the pieces then lie within a thousandth of the gap from the curve


def _rounded_box(roi: ImagejRoi) -> np.ndarray:
    """A rectangle whose corners are quarters of an ellipse. In an oval, they take up all of it."""
    box = (roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top)
    left, top, *sides = (roi.xd, roi.yd, roi.widthd, roi.heightd) if roi.widthd else box
    half = np.array(sides) / 2
    radii = half if roi.roitype == ROI_TYPE.OVAL else np.minimum(half, roi.rounded_rect_arc_size / 2)
    circle = as_points(CIRCLE)
    return [left, top] + half + np.sign(circle) * (half - radii) + circle * radii


def _spline(handles: np.ndarray, closed: bool) -> np.ndarray:
    """The curve that ImageJ draws: cubic, with the roots of the gaps between its handles as the parameter's steps."""
    z = as_z(np.vstack([handles, handles[:1]]) if closed else handles)
    z = z[np.append(True, np.diff(z) != 0)]
    knots = np.append(0, np.sqrt(np.abs(np.diff(z))).cumsum())
    spline = CubicSpline(knots, as_points(z), bc_type="periodic" if closed else "natural")
    return spline(np.linspace(0, knots[-1], SPLINE_STEPS * len(z)))


def _point_sets(name: str, roi: ImagejRoi, points: np.ndarray) -> list[Record]:
    """A record for the points on each slice of a stack."""
    slices = np.zeros(len(points), int) if roi.counter_positions is None else roi.counter_positions
    numbers = np.unique(slices).tolist()
    if len(numbers) <= 1:
        return [Record(name, points, kind="points", y_down=True)]
    return [
        Record(f"{name}_{s}", points[slices == s], {"slice": s}, kind="points", y_down=True) for s in numbers
    ]


def _records(name: str, data: bytes, outlines: bool) -> list[Record]:
    roi = ImagejRoi.frombytes(data)
    parts = [np.array(part, float) for part in roi.coordinates(multi=True)]
    if roi.roitype == ROI_TYPE.POINT:
        return _point_sets(name, roi, parts[0])
    kind = "line" if roi.roitype in LINES else "polygon"
    if not roi.composite and (roi.roitype == ROI_TYPE.OVAL or roi.rounded_rect_arc_size):
        parts = [_rounded_box(roi)]
    elif outlines and roi.options & ROI_OPTIONS.SPLINE_FIT:
        # Only for outlines: as landmarks, it is the handles that were placed.
        parts = [_spline(parts[0], kind == "polygon")]
    return [Record(name, NO_POINTS, curves=dict(enumerate(parts)), kind=kind, y_down=True)]


def read_rois(path: Path, outlines: bool) -> list[Record]:
    """The region in a .roi file, or each of those in a RoiSet.zip, in its order."""
    with damaged("an ImageJ ROI"):
        if path.suffix.lower() == ".roi":
            return _records(path.stem, path.read_bytes(), outlines)
        with open_archive(path) as archive:
            names = [PurePosixPath(name) for name in archive.namelist()]
            names = [
                name for name in names if name.suffix.lower() == ".roi" and not name.name.startswith(".")
            ]
            if not names:
                raise NoCoordinates("this archive holds no ImageJ .roi files")
            return [
                record for name in names for record in _records(name.stem, archive.read(str(name)), outlines)
            ]
