"""The bundled data. Each set keeps its own licence, whose text lies beside it in `data/`."""

from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..outline import resample, signed_area
from ..shapes import Shapes


def _arrays(name: str) -> dict[str, np.ndarray]:
    with files(__package__).joinpath("data", f"{name}.npz").open("rb") as file:
        return dict(np.load(file))


def _shapes(name: str, prefix: str, closed: bool) -> Shapes:
    meta = _arrays(name)
    points = meta.pop("points")
    return Shapes(points, [f"{prefix}{i}" for i in range(len(points))], meta, closed)


def mouse_vertebrae() -> Shapes:
    """76 outlines of the second thoracic vertebra of mice, 60 points each; `group` is control, large or small.

    Points 0, 10, …, 50 are landmarks. Data of P. O'Higgins and D. Johnson, in Dryden and Mardia, *Statistical
    Shape Analysis* (Wiley, 1998), from the R package `shapes`. GPL-2.0.
    """
    return _shapes("mouse_vertebrae", "mouse", closed=True)


def cortical_outlines() -> Shapes:
    """68 outlines of an axial section of the brain, 500 points each, with `group`, `age` and `sex`.

    Brignell et al., Biostatistics 11 (2010) 609–630, from the R package `shapes`. GPL-2.0.
    """
    return _shapes("cortical_outlines", "brain", closed=True)


def mosquito_wings() -> Shapes:
    """18 landmarks on the wings of 127 species of mosquito, with `genus`.

    Rohlf and Slice, Systematic Zoology 39 (1990) 40–59, from the Python package `ktch`. Apache-2.0.
    """
    return _shapes("mosquito_wings", "wing", closed=False)


def silhouettes() -> Shapes:
    """1,300 outlines of 100 points with arbitrary starts; `label` numbers their 65 classes of 20.

    MPEG-7 CE-Shape-1, as traced in the Python package `fdasrsf`. BSD-3-Clause. Those tracings end almost on
    their first point, so they are resampled here to even spacing all the way round.
    """
    traced = _shapes("silhouettes", "silhouette", closed=True)
    return traced.replace(points=resample(traced.points[..., ::-1], 100), free_start=True, y_down=True)


class BrainSlices(NamedTuple):
    """Midsagittal images on one 1 mm grid, facing right."""

    mni: np.ndarray  # T1, the MNI152 average
    white_matter: np.ndarray  # its probability of white matter, from 0 to 255
    colin: np.ndarray  # T1, one person scanned 27 times


def brain_slices() -> BrainSlices:
    """Midsagittal MRI slices: the MNI152 average with its white-matter map, and Colin 27.

    Fonov et al., NeuroImage 54 (2011) 313–327; Holmes et al., J. Comput. Assist. Tomogr. 22 (1998) 324–333.
    Copyright 1993–2009 Louis Collins, McConnell Brain Imaging Centre, Montreal Neurological Institute, McGill
    University.
    """
    return BrainSlices(**_arrays("brain_slices"))


def callosum(n_points: int = 128) -> np.ndarray:
    """The corpus callosum of the MNI152 slice, as (column, row): the white-matter map's contour at one half.

    Point 0 is the rearmost point, and point `n_points // 2` the foremost.
    """
    from skimage.measure import find_contours

    contours = [c[:-1, 1] + 1j * c[:-1, 0] for c in find_contours(brain_slices().white_matter, 127.5)]
    z = max(contours, key=lambda c: abs(signed_area(c)))
    half = n_points // 2
    return resample(z, n_points, [z.real.argmin(), z.real.argmax()], counts=[half, n_points - half])
