"""Sharing the processor's cores, with one another and with other programs.

Work is divided among Python's own threads, around NumPy calls and kernels that release the GIL. They sleep when
idle, forks and concurrent callers are safe, and Ctrl-C is heard between two pieces of work.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be limited
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from . import checks

#: The numbers in one piece of work: enough to hide Python's overhead, and few enough to stay in the cache.
PIECE = 2**16
PATIENCE = 1  # seconds before a progress bar appears


@cache
def cores() -> int:
    """The cores that this process may use: a container's quota, or fewer if the environment says so."""
    limits = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")]
    return min([joblib.cpu_count(), *(max(int(limit), 1) for limit in limits if limit.isdecimal())])


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`: None and −1 are every core, and −2 is all but one."""
    if n_jobs is None:
        return cores()
    if checks.count("n_jobs", n_jobs, least=None) == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for all cores")
    return min(n_jobs, cores()) if n_jobs > 0 else max(cores() + 1 + n_jobs, 1)


class _Process:
    """What the threads of one process share."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(cores(), "shapelab")
        self.blas = ThreadpoolController()
        self.lock = threading.Lock()
        self.callers = 0  # of `one_blas_thread`, that have not yet left
        self.limit: Any = None

    def hand_over(self) -> None:
        """Let any thread change the limit next. For threadpoolctl, the one that set it owns it until a `with` ends."""
        with self.blas.limit():
            pass


_PROCESSES: dict[int, _Process] = {}


def _process() -> _Process:
    """One for each process id, since a forked child inherits none of the threads."""
    pid = os.getpid()
    return _PROCESSES.get(pid) or _PROCESSES.setdefault(pid, _Process())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep matrix products on the calling thread. It also decorates a function.

    The threads of BLAS spin while they wait for one another. On small matrices they gain nothing, and on a busy
    machine they lose a factor of ten. The setting is the process's, so the first caller makes it and the last
    to leave undoes it.
    """
    process = _process()
    with process.lock:
        if not process.callers:
            process.limit = process.blas.limit(limits=1, user_api="blas")
            process.hand_over()
        process.callers += 1
    try:
        yield
    finally:
        with process.lock:
            process.callers -= 1
            if not process.callers:
                process.limit.restore_original_limits()
                process.hand_over()


@one_blas_thread()
def in_pieces(
    work: Callable[[slice], Any], n: int, size: int, n_jobs: int | None = None, what: str | None = None
) -> None:
    """Call `work` on slices of about `size` that cover range(n), on this thread and on others from the pool.

    A long job shows its progress, if it says `what` it is.
    """
    size = max(size, 1)
    starts = range(0, n, size)
    waiting, bar = iter(starts), with_progress(starts, what) if what else None

    def drain() -> None:
        try:
            for start in waiting:
                work(slice(start, min(start + size, n)))
                if bar is not None:
                    bar.update()
        finally:
            for _ in waiting:  # after an error or an interrupt, leave the other threads nothing to start
                pass

    pool = _process().pool
    others = [pool.submit(drain) for _ in range(min(thread_count(n_jobs), len(starts)) - 1)]
    with nullcontext() if bar is None else bar:
        drain()
        for other in others:
            if not other.cancel():
                other.result()


def with_progress(steps: Iterable[Any], what: str, wanted: bool = True) -> tqdm:
    """The steps of a job, with a bar that appears only if the job is long, and goes when it ends."""
    return tqdm(steps, what, delay=PATIENCE, leave=False, disable=not wanted)
