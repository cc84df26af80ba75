"""Keeping the answer to an exercise out of sight."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from html import escape

from IPython import get_ipython
from IPython.display import display


@contextmanager
def solution() -> Iterator[None]:
    """Fold away what a solution prints, so that running all cells gives no answer away.

    A folded cell still shows its first line, so make this that line. Outside a notebook, the text is just printed.

    Examples
    --------
    >>> with solution():
    ...     print(6 * 7)
    42
    """
    if get_ipython() is None:
        yield
        return
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            yield
    finally:
        if text := printed.getvalue():
            folded = (
                f"<details><summary>What the solution prints</summary><pre>{escape(text)}</pre></details>"
            )
            display({"text/html": folded}, raw=True)
