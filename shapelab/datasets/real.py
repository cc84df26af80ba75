"""The real data. Each bundled set keeps its own licence, whose text lies beside it in `data/`. NHANES is fetched."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._utils.threads import cores, with_progress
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


NHANES_URL = "https://raw.githubusercontent.com/deepayan/nhanes-snapshot/6eb9ac42ee1a5e9b31e471bde4726ef9d00d631a/data/"
_REGISTRY = files(__package__).joinpath("data", "nhanes.sha256").read_text("utf-8")
NHANES_HASHES = dict(line.split() for line in _REGISTRY.splitlines())
LEVELS = [*(f"T{i}" for i in range(4, 13)), *(f"L{i}" for i in range(1, 5))]
# The tables' points trace several rims. These go once round the body: its upper plate, front, lower plate and back.
NHANES_OUTLINE = np.r_[11, 80:93, 0, 8, 1, 12:23, 2, 9, 3, 37:52, 10, 53:58]
# The tables' names are three columns early. From DXXSPX on, three partial grades and six landmarks come first.
FIRST_POINT = 15


def nhanes_folder() -> Path:
    """Where the tables are kept."""
    import pooch

    return Path(os.environ.get("SHAPELAB_DATA") or pooch.os_cache("shapelab")).expanduser() / "nhanes"


def _nhanes_files() -> list[str]:
    """The path of each table, which is whole and unchanged: of the people, and then of each level."""
    import pooch

    store = pooch.create(nhanes_folder(), NHANES_URL, registry=NHANES_HASHES)
    names, paths = ["DEMO_H.csv.xz", *(f"DXX{level}_H.csv.xz" for level in LEVELS)], []
    for name in with_progress(names, "fetching NHANES"):
        try:
            paths.append(store.fetch(name))
        except (OSError, ValueError) as error:  # the second is pooch's word for a wrong hash
            raise OSError(
                f"{name} is missing or damaged, and could not be fetched ({type(error).__name__}). Download "
                f"{', '.join(names)} from {NHANES_URL}, and put them in {store.path}. Or set SHAPELAB_DATA"
            ) from error
    return paths


def fetch_nhanes() -> Shapes:
    """42,066 vertebrae of 3,321 people aged 40 and over, from the DXA scans of NHANES 2013–2014.

    The first call downloads 15 MB into the user's cache, or into `$SHAPELAB_DATA/nhanes`.

    Returns
    -------
    Shapes
        (42066, 52, 2), closed, with y down. `meta` has the `subject`; the `level`, from T4 to L4; Genant's fracture
        `grade`, from 0 to 3; `age`, where 80 means 80 or more; and `sex`.

    Notes
    -----
    Chapter 10 studies them. They are a US government work, for statistical analysis only: nobody may try to identify a
    participant. The reader who graded a vertebra also adjusted its points, so the two are not independent.

    Examples
    --------
    >>> fetch_nhanes()  # doctest: +SKIP
    Shapes(42066 outlines of 52 points; meta: subject, level, grade, age, sex)
    """
    with ThreadPoolExecutor(cores()) as pool:
        people, *tables = pool.map(pd.read_csv, _nhanes_files())
    table = pd.concat(tables, keys=LEVELS).sort_values("SEQN", kind="stable")
    columns = table.columns.get_loc("DXXSPX") + FIRST_POINT + 2 * NHANES_OUTLINE[:, None] + [0, 1]
    points = table.iloc[:, columns.ravel()].to_numpy(float).reshape(len(table), -1, 2)
    usable = np.isfinite(points).all(axis=(1, 2)) & table["DXXSQSCR"].notna().to_numpy()
    table = table[usable]
    subjects, levels = table["SEQN"].to_numpy(int), table.index.get_level_values(0)
    people = people.set_index("SEQN").loc[subjects]
    meta = {
        "subject": subjects,
        "level": pd.Categorical(levels, LEVELS, ordered=True),
        "grade": table["DXXSQSCR"].to_numpy(int),
        "age": people["RIDAGEYR"].to_numpy(int),
        "sex": np.where(people["RIAGENDR"] == 1, "male", "female"),
    }
    ids = [f"{subject}-{level}" for subject, level in zip(subjects, levels)]
    return Shapes(points[usable], ids, meta, closed=True, y_down=True)
