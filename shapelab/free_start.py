"""How a bare array remembers that the starts of its outlines are arbitrary."""

from typing import Any

import numpy as np


class FreeStartArray(np.ndarray):
    """An array (…, m, 2) of closed outlines that says, by its type, that their starts are arbitrary.

    It is what one specimen, the mean or a draw of a `free_start` sample comes as. Arithmetic, `np.stack` and
    `np.concatenate` keep the type, and a part of an outline is a bare array.
    """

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
