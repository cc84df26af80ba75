"""The bundled data. Each set keeps its own licence, whose text lies beside it in `data/`."""

from importlib.resources import files
from typing import NamedTuple

import numpy as np

from ..outline import resample, signed_area
from ..shapes import Shapes

HALF_WHITE = 255 / 2  # the level of the map at which white matter is as likely as not


def _arrays(name: str) -> dict[str, np.ndarray]:
    with files(__package__).joinpath("data", f"{name}.npz").open("rb") as file:
        return dict(np.load(file))


def _shapes(name: str, prefix: str, closed: bool) -> Shapes:
    meta = _arrays(name)
    points = meta.pop("points")
    return Shapes(points, [f"{prefix}{i}" for i in range(len(points))], meta, closed)


def mouse_vertebrae() -> Shapes:
    """Outlines of the second thoracic vertebra of 76 mice.

    Returns
    -------
    Shapes
        (76, 60, 2), closed. Points 0, 10, …, 50 are landmarks. `group` is control, large or small.

    Notes
    -----
    Chapter 1 introduces them. From the R package `shapes`, under GPL-2.0.

    References
    ----------
    Data of P. O'Higgins and D. Johnson, in Dryden and Mardia, *Statistical Shape Analysis*, Wiley, 1998.

    Examples
    --------
    >>> mouse_vertebrae()
    Shapes(76 outlines of 60 points; meta: group)
    """
    return _shapes("mouse_vertebrae", "mouse", closed=True)


def cortical_outlines() -> Shapes:
    """Outlines of an axial section of 68 brains.

    Returns
    -------
    Shapes
        (68, 500, 2), closed, with `group`, `age` and `sex`.

    Notes
    -----
    Chapters 5 and 6 use them. From the R package `shapes`, under GPL-2.0.

    References
    ----------
    Brignell et al., Biostatistics 11 (2010) 609–630.

    Examples
    --------
    >>> cortical_outlines().shape
    (68, 500, 2)
    """
    return _shapes("cortical_outlines", "brain", closed=True)


def mosquito_wings() -> Shapes:
    """Landmarks on the wings of 127 species of mosquito.

    Returns
    -------
    Shapes
        (127, 18, 2), with `genus`.

    Notes
    -----
    The `UploadExplorer` of chapter 8 shows them by default. From the Python package `ktch`, under Apache-2.0.

    References
    ----------
    Rohlf and Slice, Systematic Zoology 39 (1990) 40–59.

    Examples
    --------
    >>> mosquito_wings()
    Shapes(127 configurations of 18 points; meta: genus)
    """
    return _shapes("mosquito_wings", "wing", closed=False)


def silhouettes() -> Shapes:
    """Outlines of 1,300 silhouettes, with arbitrary starts.

    Returns
    -------
    Shapes
        (1300, 100, 2), with `free_start` and y down. `label` numbers their 65 classes of 20.

    Notes
    -----
    Chapter 8 searches them. They are MPEG-7 CE-Shape-1, as traced in the Python package `fdasrsf`, under
    BSD-3-Clause. Those tracings end almost on their first point, so they are resampled here to even spacing
    all the way round.

    Examples
    --------
    >>> silhouettes()
    Shapes(1300 free-start outlines of 100 points; meta: label)
    """
    traced = _shapes("silhouettes", "silhouette", closed=True)
    return traced.replace(points=resample(traced.points[..., ::-1], 100), free_start=True, y_down=True)


class BrainSlices(NamedTuple):
    """Midsagittal images on one 1 mm grid, facing right.

    Parameters
    ----------
    mni : array of shape (rows, columns)
        T1, the MNI152 average.
    white_matter : array of shape (rows, columns)
        Its probability of white matter, from 0 to 255.
    colin : array of shape (rows, columns)
        T1, one person scanned 27 times.

    Examples
    --------
    >>> mni, white_matter, colin = brain_slices()
    >>> mni.shape == white_matter.shape == colin.shape
    True
    """

    mni: np.ndarray
    white_matter: np.ndarray
    colin: np.ndarray


def brain_slices() -> BrainSlices:
    """Midsagittal MRI slices: the MNI152 average with its white-matter map, and Colin 27.

    Returns
    -------
    BrainSlices
        The images `mni`, `white_matter` and `colin`, each (rows, columns).

    Notes
    -----
    Chapter 7 outlines the corpus callosum in them. Copyright 1993–2009 Louis Collins, McConnell Brain Imaging
    Centre, Montreal Neurological Institute, McGill University.

    References
    ----------
    Fonov et al., NeuroImage 54 (2011) 313–327.

    Holmes et al., J. Comput. Assist. Tomogr. 22 (1998) 324–333.

    Examples
    --------
    >>> brain_slices().colin.ndim
    2
    """
    return BrainSlices(**_arrays("brain_slices"))


def callosum(n_points: int = 128) -> np.ndarray:
    """The corpus callosum of the MNI152 slice: the white-matter map's contour at one half.

    Parameters
    ----------
    n_points : int, default 128
        The number of points. Point 0 is the rearmost, and point `n_points // 2` the foremost.

    Returns
    -------
    array of shape (n_points, 2)
        (column, row) positions in the images of `brain_slices`.

    Notes
    -----
    Chapter 5 analyses it, and chapter 7 uses it as a template.

    References
    ----------
    Fonov et al., NeuroImage 54 (2011) 313–327.

    Examples
    --------
    >>> callosum(64).shape
    (64, 2)
    """
    from skimage.measure import find_contours

    contours = [c[:-1, 1] + 1j * c[:-1, 0] for c in find_contours(brain_slices().white_matter, HALF_WHITE)]
    z = max(contours, key=lambda c: abs(signed_area(c)))
    half = n_points // 2
    return resample(z, n_points, [z.real.argmin(), z.real.argmax()], counts=[half, n_points - half])
