"""The one check that all points pass, and how a bare array remembers that its starts are arbitrary."""

from collections import Counter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike


class FreeStartArray(np.ndarray):
    """An array (…, m, 2) of closed outlines that says, by its type, that their starts are arbitrary.

    It is what one specimen, the mean or a draw of a `free_start` sample comes as. Arithmetic, `np.stack` and
    `np.concatenate` keep the type, and a part of an outline is a bare array.
    """

    free_start = True

    def _kept(self, result: Any) -> Any:
        if not isinstance(result, np.ndarray):
            return result
        return marked(np.asarray(result), result.shape[-2:] == self.shape[-2:] and result.dtype.kind == "f")

    def __getitem__(self, key: Any) -> Any:
        return self._kept(super().__getitem__(key))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else self._kept(array)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return self._kept(super().__array_function__(func, (np.ndarray,), args, kwargs))

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def marked(points: np.ndarray, free_start: bool) -> np.ndarray:
    """Real points (…, m, 2), as a `FreeStartArray` if their starts are arbitrary."""
    return points.view(FreeStartArray) if free_start else points


#: `Shapes`, or anything that converts to a real (…, m, 2) or a complex (…, m) array.
Points: TypeAlias = ArrayLike


def coordinate_names(m: int) -> list[str]:
    """x1, y1, x2, y2, …"""
    return [f"{axis}{j + 1}" for j in range(m) for axis in "xy"]


def specimen(source: Any, position: Any) -> str:
    """How a message names a specimen of `source`, which may be `Shapes`, their ids, or None."""
    ids = getattr(source, "ids", source)
    if isinstance(ids, np.ndarray) and ids.dtype == object and ids.ndim == 1 and position < len(ids):
        return f"specimen {ids[position]!r}"
    return f"specimen {position}"


def _to_array(points: Any, ids: np.ndarray | None) -> np.ndarray:
    if isinstance(points, np.ma.MaskedArray):
        points = np.where(np.ma.getmaskarray(points), np.nan, points.data)
    try:
        array = np.asarray(points)
        return array if array.dtype.kind in "iufc" else np.array(array.tolist(), dtype=float)
    except (TypeError, ValueError):
        sizes = [len(p) for p in points if hasattr(p, "__len__")] if np.iterable(points) else []
    if len(set(sizes)) > 1:
        usual = Counter(sizes).most_common(1)[0][0]
        odd = next(i for i, size in enumerate(sizes) if size != usual)
        raise ValueError(
            f"ragged input: {specimen(ids, odd)} has {sizes[odd]} points where others have {usual}; "
            "resample outlines to one count, or mark missing landmarks with NaN"
        )
    raise ValueError("points must be numbers, two for each point, in an array of shape (m, 2) or (n, m, 2)")


def as_complex(
    points: Points, *, m: int | None = None, missing: bool = False, ids: np.ndarray | None = None
) -> np.ndarray:
    """The input check. It gives a complex (…, m) array, which may share memory with the input.

    `m` is the number of points required, and `missing` says whether to accept NaN.
    """
    ids = getattr(points, "ids", ids)
    array = _to_array(points, ids)
    if array.size == 0:
        raise ValueError(f"the input is empty: it has shape {array.shape}")
    if array.dtype.kind == "c" and array.ndim:
        z = np.ascontiguousarray(array, complex)
    elif array.ndim >= 2 and array.shape[-1] == 2:
        z = np.ascontiguousarray(array, float).view(complex)[..., 0]
    else:
        cause = "these look 3-D, which is not handled" if array.shape[-1:] == (3,) else "no x, y axis"
        raise ValueError(f"points must have shape (m, 2) or (n, m, 2); got {array.shape}: {cause}")
    if m is not None:
        require_count(z, m, ids)
    if z.shape[-1] < 3:
        raise ValueError(f"a shape needs at least 3 points; {specimen(ids, 0)} has {z.shape[-1]}")
    if not np.isfinite(z.view(float)).all():
        rows = z.reshape(-1, z.shape[-1])
        for i, j in np.argwhere(np.isinf(rows)):
            raise ValueError(f"{specimen(ids, i)} has an infinite coordinate at point {j}")
        for i, j in np.argwhere(np.isnan(rows) & (not missing)):
            raise ValueError(f"{specimen(ids, i)} is missing point {j} (NaN); fill it with shapelab.impute")
    return z


def require_count(z: np.ndarray, m: int, source: Any) -> None:
    """Refuse shapes that do not have m points."""
    if z.shape[-1] != m:
        raise ValueError(f"{specimen(source, 0)} has {z.shape[-1]} points, where {m} are expected")


def require_sample(z: np.ndarray) -> np.ndarray:
    """Complex shapes as (n, m): one shape is a sample of one."""
    if z.ndim > 2:
        raise ValueError(f"a sample has shape (n, m, 2); got {(*z.shape, 2)}")
    return np.atleast_2d(z)


def batch_axes(points: Points) -> tuple[int, ...]:
    """The axes before those of a shape, in input that has passed the check: () for one shape, (n,) for a sample."""
    array = np.asarray(points)
    return array.shape[:-1] if array.dtype.kind == "c" else array.shape[:-2]


def as_sample(points: Points, **demands: Any) -> np.ndarray:
    """Like `as_complex`, but always (n, m)."""
    return require_sample(as_complex(points, **demands))


def as_single(points: Points, name: str, **demands: Any) -> np.ndarray:
    """Like `as_complex`, for an argument that is one shape: (m,)."""
    z = as_sample(points, **demands)
    if len(z) != 1:
        raise ValueError(f"{name} must be one shape of shape (m, 2); got {len(z)} shapes")
    return z[0]


def as_points(z: np.ndarray) -> np.ndarray:
    """Complex (…, m) as real (…, m, 2), sharing its memory where it can."""
    return np.ascontiguousarray(z, complex).view(float).reshape(*z.shape, 2)


def has_free_start(*samples: Points | None) -> bool:
    """Whether any of the samples says that its start points are arbitrary. A list says so if any of its shapes does."""
    lists = (sample if isinstance(sample, list | tuple) else [sample] for sample in samples)
    return any(getattr(item, "free_start", False) is True for items in lists for item in items)


def as_z(points: Any) -> np.ndarray:
    """Real (…, 2) or complex positions as complex ones."""
    array = np.asarray(points)
    return array if array.dtype.kind == "c" else array[..., 0] + 1j * array[..., 1]


def is_complete(points: np.ndarray) -> np.ndarray:
    """Which of the shapes (n, m, 2) miss no point: (n,)."""
    return ~np.isnan(points).any(axis=(1, 2))
