"""The container for a sample of shapes."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ._utils import checks
from ._utils.points import (
    Points,
    as_complex,
    as_points,
    coordinate_names,
    has_free_start,
    marked,
    require_sample,
)


class Shapes:
    """A sample of n shapes of m points, with what is known about them.

    An integer index gives one (m, 2) array, which remembers `free_start`. A slice, mask or list gives `Shapes`. Each
    parameter is kept as an attribute of the same name.

    Parameters
    ----------
    points : array_like of shape (n, m, 2), or complex of shape (n, m)
        A missing point is NaN. The array is copied.
    ids : array_like of shape (n,), optional
        A name for each specimen, kept as text; by default its position.
    meta : DataFrame or dict, optional
        A table with a row for each specimen, in the same order.
    closed : bool
        Whether the points run round a closed outline.
    free_start : bool
        Whether the start and direction of each outline are arbitrary. Implies `closed`.
    y_down : bool
        Whether y points down, as in images.
    images : list of ndarray, optional
        For each specimen, the image in which its points are (column, row) positions.
    curves : list of list of int, optional
        Point numbers that follow one another along a curve, or a link of a wireframe. Each list is drawn as a
        line, and `slide` moves the points inside it.

    Notes
    -----
    Chapter 8 works through a sample, from its file to its results.

    Examples
    --------
    >>> shapes = Shapes([[(0, 0), (1, 0), (0, 1)], [(0, 0), (2, 0), (0, 1)]], ids=["a", "b"])
    >>> shapes[1:].ids.tolist(), shapes[0].shape
    (['b'], (3, 2))
    """

    points: np.ndarray
    ids: np.ndarray
    meta: pd.DataFrame
    closed: bool
    free_start: bool
    y_down: bool
    images: list[Any] | None
    curves: list[list[int]] | None

    def __init__(
        self,
        points: Points,
        ids: Any = None,
        meta: Any = None,
        closed: bool = False,
        free_start: bool = False,
        *,
        y_down: bool = False,
        images: Any = None,
        curves: Any = None,
    ) -> None:
        if isinstance(points, Shapes):  # what is not given anew is kept
            ids = points.ids if ids is None else ids
            meta = points.meta if meta is None else meta
            closed = closed or points.closed
            y_down = y_down or points.y_down
            images = points.images if images is None else images
            curves = points.curves if curves is None else curves
        names = None if ids is None else np.array([str(i) for i in np.ravel(np.array(ids, object))], object)
        z = require_sample(as_complex(points, missing=True, ids=names))
        self.points = as_points(z.copy())
        self.points[np.isnan(z)] = np.nan
        n = len(self.points)
        self.ids = np.array([str(i) for i in range(n)], object) if names is None else names
        table = pd.DataFrame(index=range(n)) if meta is None else pd.DataFrame(meta)
        self.meta = table.reset_index(drop=True)
        self.free_start = checks.flag("free_start", free_start) or has_free_start(points)
        self.closed = checks.flag("closed", closed) or self.free_start
        self.y_down = checks.flag("y_down", y_down)
        self.images = None if images is None else list(images)
        self.curves = _checked_curves(curves, z.shape[1])
        if self.curves and self.free_start:
            raise ValueError("curves are lists of numbered points, so they cannot go with free_start")
        for name, column in {"ids": self.ids, "meta": self.meta, "images": self.images}.items():
            if column is not None and len(column) != n:
                raise ValueError(f"{name} has {len(column)} entries, but there are {n} specimens")

    @property
    def shape(self) -> tuple[int, ...]:
        """(n, m, 2)."""
        return self.points.shape

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(marked(self.points, self.free_start))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype=dtype, copy=copy)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # NumPy's functions see the points, and so `np.concatenate` does not forget free starts.
        return marked(self.points, self.free_start).__array_function__(func, (np.ndarray,), args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        rows, *rest = key if isinstance(key, tuple) else (key,)
        points = self.points[key]
        if points.ndim != 3 or points.shape[2] != 2 or rows is None or (rows is ... and rest):
            return marked(self.points, self.free_start)[key]
        chosen = np.arange(len(self))[rows]
        part = copy.copy(self)
        part.points, part.ids = np.array(points), self.ids[chosen]
        part.meta = self.meta.iloc[chosen].reset_index(drop=True)
        part.images = None if self.images is None else [self.images[i] for i in chosen]
        if self.curves and rest:
            part.curves = _curves_among(self.curves, np.arange(self.shape[1])[rest[0]])
        return part

    def replace(self, **changes: Any) -> Shapes:
        """A copy with some of the constructor's arguments changed.

        Parameters
        ----------
        **changes
            Any of the parameters of `Shapes`.

        Returns
        -------
        Shapes
        """
        for name in changes.keys() - vars(self).keys():
            raise TypeError(f"Shapes.replace() got an unexpected keyword argument {name!r}")
        if "free_start" in changes and has_free_start(changes.get("points")):
            changes["points"] = np.asarray(changes["points"])  # what is asked for outranks what they remember
        return Shapes(**(vars(self) | changes))

    def join(self, table: Any, on: str = "id") -> Shapes:
        """A copy whose `meta` also has the columns of a table, matched by id.

        No specimen is dropped or moved: one that has no row gets empty cells, and a warning names it. An id with
        two different rows is an error.

        Parameters
        ----------
        table : DataFrame, str or path
            The table, or the path of a spreadsheet.
        on : str
            Its column of ids. Where there is no `id`, row names serve, as R and pandas write them.

        Returns
        -------
        Shapes
        """
        from .io.spreadsheets import joined

        return self.replace(meta=joined(self.meta, self.ids, table, on))

    def to_frame(self) -> pd.DataFrame:
        """The sample as a table.

        Returns
        -------
        DataFrame
            A row for each specimen: `id`, the columns of `meta`, then `x1, y1, x2, y2, …`.
        """
        n, m, _ = self.shape
        columns = coordinate_names(m)
        coordinates = pd.DataFrame(self.points.reshape(n, 2 * m), columns=columns, copy=True)
        meta = self.meta.rename(columns={name: f"meta_{name}" for name in ["id", *columns]})
        return pd.concat([pd.DataFrame({"id": self.ids}), meta, coordinates], axis=1)

    def __repr__(self) -> str:
        kind = "free-start outlines" if self.free_start else "outlines" if self.closed else "configurations"
        columns = f"; meta: {', '.join(map(str, self.meta.columns))}" if len(self.meta.columns) else ""
        return f"Shapes({len(self)} {kind} of {self.shape[1]} points{columns})"

    def _repr_html_(self) -> str:
        from .plot.scene import preview

        return preview(repr(self), self.points, self.ids, self.images, self)


def concatenate(samples: Iterable[Points]) -> Shapes:
    """Samples, one after another, as one.

    Parameters
    ----------
    samples : list of Shapes or array_like of shape (n, m, 2)
        Samples or single shapes, with the same number of points, the same `curves` and the same `y_down`.

    Returns
    -------
    Shapes
        With all the ids, images and columns of `meta`, whose cells are empty where a sample lacks one. If any
        sample has `free_start`, so has the result.

    Notes
    -----
    Chapter 8, "Outlines from masks".

    Examples
    --------
    >>> from shapelab.datasets import silhouettes
    >>> concatenate([silhouettes()[:20], silhouettes()[60:80]])
    Shapes(40 free-start outlines of 100 points; meta: label)
    """
    given = [samples] if isinstance(samples, Shapes) else list(samples)
    if not given:
        raise ValueError("there are no samples to concatenate")
    parts = [Shapes(sample) for sample in given]
    described = [sample for sample in given if isinstance(sample, Shapes)] or parts  # arrays have no say
    for i, part in enumerate(parts):
        if part.shape[1] != parts[0].shape[1]:
            raise ValueError(f"sample {i} has {part.shape[1]} points, where sample 0 has {parts[0].shape[1]}")
    if len({sample.y_down for sample in described}) > 1:
        raise ValueError(
            "y points down in some of the samples and up in others, which would be mirror images. Turn one over with "
            "replace(points=shapes.points * [1, -1], y_down=...), or set y_down alone if it is only that which is wrong"
        )
    curves = [sample.curves for sample in described if sample.curves]
    if any(other != curves[0] for other in curves):
        raise ValueError("the samples have different curves, so their points do not correspond")
    if len({"applied_scale" in part.meta for part in parts}) > 1:
        warnings.warn(
            "only some of the samples were scaled when they were read: their sizes may be in different units",
            stacklevel=2,
        )
    free_start = has_free_start(*parts)
    images = [image for part in parts for image in part.images or [None] * len(part)]
    return Shapes(
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.ids for part in parts]),
        pd.concat([part.meta for part in parts], ignore_index=True),
        closed=any(sample.closed for sample in described),
        free_start=free_start,
        y_down=described[0].y_down,
        images=images if any(part.images for part in parts) else None,
        curves=curves[0] if curves and not free_start else None,
    )


def _checked_curves(curves: Any, m: int) -> list[list[int]] | None:
    if curves is None:
        return None
    for curve in curves:
        numbers = np.asarray(curve)
        is_list = numbers.ndim == 1 and len(numbers) >= 2 and numbers.dtype.kind in "iu"
        if not is_list or not np.isin(numbers, range(m)).all():
            raise ValueError(
                f"each of the curves must list two or more point numbers from 0 to {m - 1}; got {curve!r}"
            )
    return [[int(j) for j in curve] for curve in curves] or None


def _curves_among(curves: list[list[int]], kept: np.ndarray) -> list[list[int]] | None:
    """What is left of curves when only some points are kept, in those points' new numbers."""
    number = {int(old): new for new, old in enumerate(kept)}
    left = [[number[j] for j in curve if j in number] for curve in curves]
    return [curve for curve in left if len(curve) > 1] or None


def per_specimen(shapes: Shapes, values: Any) -> pd.Series:
    """A value for each specimen: those given, or the column of `meta` that is named. A Series of ids is matched."""
    if isinstance(values, str):
        checks.choice("the column of meta", values, [*shapes.meta, "id"])
        return shapes.meta.get(values, pd.Series(shapes.ids))
    if isinstance(values, pd.Series) and values.index.is_unique and set(shapes.ids) <= set(values.index):
        values = values.loc[shapes.ids]
    if len(values) != len(shapes):
        raise ValueError(f"there are {len(values)} labels for {len(shapes)} shapes")
    return pd.Series(values if getattr(values, "ndim", 0) == 1 else list(values)).reset_index(drop=True)


def like(source: Points, z: np.ndarray, **changes: Any) -> Any:
    """`z` as `Shapes` with the names and flags of `source` if that is `Shapes`, or else as a real array."""
    if isinstance(source, Shapes):
        return source.replace(points=z, **changes)
    return marked(as_points(z), changes.get("free_start", has_free_start(source)))
