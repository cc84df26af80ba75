"""What a notebook shows where no kernel runs: a widget as a still, and the answer to an exercise folded away.

It is also a Jupyter server extension, by which a notebook is saved with its stills alone. JupyterLab would save a link
to the live widget too, which is an error message once that kernel has gone.
"""

from __future__ import annotations

import io
import math
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from html import escape
from typing import TYPE_CHECKING, Any

from IPython import get_ipython
from IPython.display import display

if TYPE_CHECKING:  # the server imports this file as it starts, and must not wait for pandas
    from ..plot.scene import Panel

TILES = 8  # a still has room for two rows of four
WIDTH = 8  # inches, as all lengths here
LETTERS = 135  # in an inch, at a size of one point
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
INVITATION = "run this cell to use the widget"  # the text of each of our widgets ends with this


def still(panels: list[Panel], tiles: list[Panel], status: str, name: str) -> bytes:
    """A PNG, captioned as a still."""
    # Imported here, so that the server need not load them.
    from matplotlib.figure import Figure

    from ..plot import panel

    tiles = tiles[:TILES]
    side = 5.5 if len(panels) == 1 and not tiles else 3.1
    large = side * max(p.size.imag / p.size.real for p in panels)
    height = max(large, 1.55 * math.ceil(len(tiles) / 4)) + 1.0
    figure = Figure((WIDTH, height), dpi=90)

    def place(picture: Panel, x: float, top: float, width: float, tall: float, size: float) -> None:
        ax = figure.add_axes((x / WIDTH, 1 - (top + tall) / height, width / WIDTH, tall / height))
        half = int(LETTERS * (width if tiles else WIDTH) / size / 2)
        shortened = re.sub(
            f"(.{{{half - 1}}}).{{2,}}(.{{{half}}})", r"\1…\2", picture.title
        )  # each long line
        panel(picture, ax).set_title(shortened, size=size, pad=2, parse_math=False)

    for i, picture in enumerate(panels):
        place(picture, 0.2 if tiles else 4.25 + (side + 0.5) * (i - len(panels) / 2), 0.3, side, large, 9)
    for i, picture in enumerate(tiles):
        place(picture, 3.55 + 1.1 * (i % 4), 0.5 + 1.5 * (i // 4), 1.05, 1.05, 7.5)
    figure.text(0.5, 0.3 / height, textwrap.fill(status, 125), ha="center", size=8, parse_math=False)
    note = f"A still picture of {name}. Run the notebook to use the widget."
    figure.text(0.5, 0.08 / height, note, ha="center", size=9, style="italic", color="#555555")
    figure.savefig(file := io.BytesIO(), format="png", metadata={"Software": None})
    return file.getvalue()


def keep_stills(notebook: dict[str, Any]) -> None:
    """Take the links to our widgets out of a notebook. Other people's widgets are left as they are."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            if "".join(data.get("text/plain", "")).endswith(INVITATION):
                data.pop(WIDGET_VIEW, None)


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        keep_stills(model["content"])


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(_before_saving)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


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
