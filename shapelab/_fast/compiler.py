"""Compiling with numba: its settings, its cache, and telling the user about the wait."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# Without reference counts (`_nrt`) nothing can be allocated, and threads do not fight over an array's counter.
# Sums may be taken in any order (`reassoc`), so that they vectorise.
SETTINGS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "fastmath": {"reassoc", "contract"},
}
NOTICE = "shapelab: compiling the search tree. This takes a few seconds, and is remembered."

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
FINGERPRINT = hashlib.sha256(_SOURCES).hexdigest()[:12]


class _Notice(event.Listener):
    """numba tells its listeners when it compiles, and not when it reads its cache."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__qualname__.endswith(FINGERPRINT):
            self.said = True
            logging.getLogger("shapelab").warning(NOTICE)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function, and cache it on disk.

    numba notices a change only in the function's own file. But it files the cache under the function's name, so
    the name is given the fingerprint of every source here.
    """
    function.__qualname__ += f"_{FINGERPRINT}"
    try:
        return numba.njit(cache=True, **SETTINGS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**SETTINGS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small step into the kernel that calls it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **SETTINGS)(function)
