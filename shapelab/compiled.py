"""Compiling with numba, and running the result on several cores.

The threads are Python's own, around kernels that release the GIL. So numba's threading layer is never
started, forks and concurrent callers are safe, and Ctrl-C is heard between two pieces of work.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba

from . import options

# Without reference counts (`_nrt`) nothing can be allocated, and threads do not fight over an array's counter.
SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function, and cache it on disk."""
    try:
        return numba.njit(cache=True, **SETTINGS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**SETTINGS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small step into the kernels that call it."""
    return numba.njit(forceinline=True, **SETTINGS)(function)


def summing(function: Callable[..., Any]) -> Any:
    """Compile a step of kernels whose sums may be taken in any order, so that they vectorise."""
    return numba.njit(**SETTINGS | {"fastmath": {"contract", "reassoc", "nsz"}})(function)


def threads(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. None is NUMBA_NUM_THREADS, which by default is every core."""
    cores = numba.config.NUMBA_NUM_THREADS
    if n_jobs is None:
        return cores
    if options.count("n_jobs", n_jobs, least=-1024) == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for all cores")
    return min(n_jobs, cores) if n_jobs > 0 else max(cores + 1 + n_jobs, 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process id, since a forked child inherits none of the threads."""
    return ThreadPoolExecutor(threads(None), "shapelab")


def in_pieces(work: Callable[[slice], Any], n: int, size: int, n_jobs: int | None = None) -> None:
    """Call `work` on slices that cover range(n), on this thread and on helpers from the pool."""
    size = max(size, 1)
    if 0 < n <= size:
        work(slice(0, n))
        return
    starts = iter(range(0, n, size))

    def drain() -> None:
        try:
            for start in starts:
                work(slice(start, min(start + size, n)))
        finally:
            for _ in starts:  # after an error or an interrupt, leave the other threads nothing to start
                pass

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads(n_jobs), -(-n // size)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
