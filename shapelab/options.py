"""Checks of the arguments that are not shapes."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def choice(name: str, value: Any, allowed: Collection[Any]) -> Any:
    """`value`, if it is one of those allowed."""
    if not (value is None or np.isscalar(value)) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    """`value`, if it is True or False."""
    return bool(choice(name, value, (False, True)))


def count(name: str, value: Any, least: int = 1) -> int:
    """`value`, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}")
    return int(value)


def amount(name: str, value: Any) -> float:
    """`value`, if it is a finite number that is not negative."""
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number of at least 0; got {value!r}")
    return float(value)


def numbers(name: str, value: Any) -> np.ndarray:
    """`value` as a new array of finite real numbers."""
    try:
        array = np.asarray(value).astype(float, casting="same_kind", order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of real numbers") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity")
    return array


def generator(random_state: Any) -> np.random.Generator:
    """The random numbers for a seed, a generator, or None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a seed, a NumPy generator or None; got {random_state!r}"
        ) from None


def point_weights(weights: Any, m: int, matrix: bool = False) -> np.ndarray | None:
    """A weight for each of m points or, where `matrix` allows it, an m × m matrix."""
    if weights is None:
        return None
    w = numbers("weights", weights)
    if matrix and w.shape == (m, m) and w.any():
        return w
    if w.shape != (m,):
        raise ValueError(f"weights must hold one number for each of the {m} points; got shape {w.shape}")
    if w.min() < 0:
        raise ValueError(f"weights must not be negative, but point {w.argmin()} has {w.min()}")
    if np.count_nonzero(w) < 3:
        raise ValueError("weights must be positive on at least 3 points: fewer points have no shape")
    return w


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse a request that is larger than the memory that is free."""
    if n_bytes < 1e8:
        return
    import psutil

    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free; "
            "ask for less at a time"
        )


def listed(names: Iterable[Any], most: int = 20) -> str:
    """Names for a message."""
    texts = [repr(str(name)) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
