"""Checks of the arguments that are not shapes."""

from collections.abc import Collection, Iterable
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import psutil

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

#: Where Linux states a container's memory limit, under versions 2 and 1 of its control groups.
MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
SMALL_RESULT = 10**7  # bytes; anything that runs Python has that much, so the system is not asked


def choice(name: str, value: Any, allowed: Collection[Any]) -> Any:
    """`value`, if it is one of those allowed."""
    if not (value is None or np.isscalar(value)) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    """`value`, if it is True or False."""
    return bool(choice(name, value, (False, True)))


def count(name: str, value: Any, least: int | None = 1) -> int:
    """`value`, if it is a whole number of at least `least`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or (least is not None and value < least):
        bound = "" if least is None else f" of at least {least}"
        raise ValueError(f"{name} must be a whole number{bound}; got {value!r}")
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


def generator(random_state: Seed) -> np.random.Generator:
    """The random numbers for a seed, a generator of either of NumPy's kinds, or None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**63, dtype=np.int64))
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
    """Refuse a result that is larger than the machine's free memory, or than its container's limit."""
    if n_bytes < SMALL_RESULT:
        return
    limits = [path.read_text().strip() for path in MEMORY_LIMITS if path.exists()]
    room = min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdecimal())])
    if n_bytes > room:
        raise ValueError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB of memory, and there is room for {room / 1e9:,.1f} GB; "
            "ask for less at a time"
        )


def listed(names: Iterable[Any], most: int = 20) -> str:
    """Names for a message."""
    texts = [repr(str(name)) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")
