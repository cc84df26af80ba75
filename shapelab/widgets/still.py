"""A widget's view as a picture, for wherever no kernel runs."""

import io
import math
import textwrap

from ..scene import Panel

TILES = 8  # a still has room for two rows of four
WIDTH = 8  # inches, as all lengths here


def still(panels: list[Panel], tiles: list[Panel], status: str, name: str) -> bytes:
    """A PNG, captioned as a still."""
    from matplotlib.figure import Figure

    from ..plot import panel

    tiles = tiles[:TILES]
    side = 5.5 if len(panels) == 1 and not tiles else 3.1
    large = side * max((p.box[1] - p.box[0]).imag / (p.box[1] - p.box[0]).real for p in panels)
    height = max(large, 1.55 * math.ceil(len(tiles) / 4)) + 1.0
    figure = Figure((WIDTH, height), dpi=90)

    def place(picture: Panel, x: float, top: float, width: float, tall: float, size: float) -> None:
        ax = figure.add_axes((x / WIDTH, 1 - (top + tall) / height, width / WIDTH, tall / height))
        panel(picture, ax).set_title(picture.title, size=size, pad=2, parse_math=False)

    for i, picture in enumerate(panels):
        place(picture, 0.2 if tiles else 4.25 + (side + 0.5) * (i - len(panels) / 2), 0.3, side, large, 9)
    for i, picture in enumerate(tiles):
        place(picture, 3.55 + 1.1 * (i % 4), 0.5 + 1.5 * (i // 4), 1.05, 1.05, 7.5)
    figure.text(0.5, 0.3 / height, textwrap.fill(status, 125), ha="center", size=8, parse_math=False)
    note = f"A still picture of {name}. Run the notebook to use the widget."
    figure.text(0.5, 0.08 / height, note, ha="center", size=9, style="italic", color="#555555")
    figure.savefig(file := io.BytesIO(), format="png", metadata={"Software": None})
    return file.getvalue()
