"""What every widget shares. The browser reports events; Python answers each batch with one whole frame."""

import inspect
import io
import math
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import anywidget
import numpy as np
import traitlets

from ..outline.looks import as_shapes
from ..scene import Panel, is_complete
from ..shapes import Points, Shapes

STILL_TILES = 8  # a still has room for two rows of four


@dataclass
class View:
    """What a widget shows: large panels, a gallery of small ones, and a line of text."""

    panels: list[Panel]
    tiles: list[Panel] = field(default_factory=list)
    status: str = ""


def slider(name: str, label: str, low: float, high: float, step: float = 1) -> dict[str, Any]:
    """A control for the number in trait `name`."""
    return {"kind": "slider", "name": name, "label": label, "min": low, "max": high, "step": step}


def menu(name: str, label: str, choices: list[str]) -> dict[str, Any]:
    """A control for the text in trait `name`."""
    return {"kind": "menu", "name": name, "label": label, "choices": choices}


def switch(name: str, label: str) -> dict[str, Any]:
    """A control for the boolean in trait `name`."""
    return {"kind": "switch", "name": name, "label": label}


def file_chooser(label: str) -> dict[str, Any]:
    """A control whose files go to the method `received`."""
    return {"kind": "files", "name": "files", "label": label}


def button(name: str, label: str) -> dict[str, Any]:
    """A control that calls the method `name`."""
    return {"kind": "button", "name": name, "label": label}


def complete_ones(points: Points) -> tuple[Shapes, str]:
    """The specimens that miss no point, and a sentence about any others."""
    shapes = as_shapes(points)
    whole = is_complete(shapes.points)
    if not whole.any():
        raise ValueError("every specimen is missing points; fill them with shapelab.impute")
    return shapes[whole], "" if whole.all() else f" {(~whole).sum()} incomplete specimens are left out."


class Explorer(anywidget.AnyWidget):
    """A subclass says what its `controls` are, what the `pointer` does, how to `restart`, and its `view`.

    Setting a control's trait from Python redraws the widget, as moving the control does.

    Attributes
    ----------
    error : str
        The message of the last failure, which the widget shows too, or "".
    """

    _esm = Path(__file__).with_name("explorer.js")
    _css = Path(__file__).with_name("explorer.css")
    frame = traitlets.Dict().tag(sync=True)
    hint = ""
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls) -> None:
        # traitlets defines __new__(*args, **kwargs), which Sphinx and some Pythons report in place of __init__.
        super().__init_subclass__()
        _self, *parameters = inspect.signature(cls.__init__).parameters.values()
        cls.__signature__ = inspect.Signature(parameters)

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self.error = ""
        self._busy = True
        for name, value in values.items():
            setattr(self, name, value)
        self._initial = {name: getattr(self, name) for name in self.trait_names(control=True)}
        self.restart()
        self._view = self.view()
        self._busy = False
        self._publish()
        self.observe(self._on_change, list(self._initial))
        self.on_msg(lambda _, events, buffers: self.handle(events, buffers))

    def controls(self) -> list[dict[str, Any]]:
        """The controls, besides Reset."""
        return []

    def restart(self) -> None:
        """Forget what the pointer did."""

    def changed(self, name: str) -> None:
        """React to a control's new value."""

    def pointer(self, panel: str, path: np.ndarray, pressed: bool) -> None:
        """React to complex positions of the pointer in a panel. `pressed` says that they begin a stroke."""

    def clicked(self, tile: str) -> None:
        """React to a click on a tile."""

    def received(self, files: dict[str, bytes]) -> None:
        """React to uploaded files."""

    def view(self) -> View:
        """Compute the result, and draw it."""
        raise NotImplementedError

    def reset(self) -> None:
        """Return to the start."""
        with self.updating():
            for name, value in self._initial.items():
                setattr(self, name, value)
            self.restart()

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Make changes and then redraw once. A failure becomes the widget's message."""
        if self._busy:
            yield
            return
        self._busy = True
        self.error = ""
        try:
            yield
            self._view = self.view()
        except Exception as error:
            self.error = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        finally:
            self._busy = False
            self._publish()

    def _on_change(self, change: dict[str, Any]) -> None:
        with self.updating():
            self.changed(change["name"])

    def handle(self, events: list[dict[str, Any]], buffers: Any = ()) -> None:
        """Apply a batch of the browser's events, redraw, and ask for the next batch."""
        try:
            with self.updating():
                for event in events:
                    self._apply(event, buffers)
        finally:
            self.send("ready")

    def _apply(self, event: dict[str, Any], buffers: Any) -> None:
        kind, name = event["kind"], event["name"]
        buttons: dict[str, Callable] = {
            c["name"]: getattr(self, c["name"]) for c in self.frame["controls"] if c["kind"] == "button"
        }
        if kind == "set" and name in self._initial:
            setattr(self, name, event["value"])
        elif kind == "button":
            buttons[name]()
        elif kind == "tile":
            self.clicked(name)
        elif kind == "files":
            self.received(dict(zip(event["value"], map(bytes, buffers))))
        elif kind == "pointer":
            panel = next(panel for panel in self._view.panels if panel.name == name)
            self.pointer(name, np.array([panel.locate(*at) for at in event["path"]]), event["pressed"])

    def _publish(self) -> None:
        def drawn(panels: list[Panel]) -> list[dict[str, str]]:
            return [{"name": panel.name, "title": panel.title, "svg": panel.svg()} for panel in panels]

        controls = [
            c | ({"value": getattr(self, c["name"])} if c["name"] in self._initial else {})
            for c in self.controls()
        ]
        self.frame = {
            "controls": [*controls, button("reset", "Reset")],
            "panels": drawn(self._view.panels),
            "tiles": drawn(self._view.tiles),
            "hint": self.hint,
            "status": self._view.status,
            "error": self.error,
        }

    def still(self) -> bytes:
        """The present view as a PNG, captioned as a still."""
        from matplotlib.figure import Figure

        from ..plot import panel

        panels, tiles = self._view.panels, self._view.tiles[:STILL_TILES]
        side = 5.5 if len(panels) == 1 and not tiles else 3.1
        large = side * max((p.box[1] - p.box[0]).imag / (p.box[1] - p.box[0]).real for p in panels)
        height = max(large, 1.55 * math.ceil(len(tiles) / 4)) + 1.0
        figure = Figure((8, height), dpi=90)

        def place(picture: Panel, x: float, top: float, width: float, tall: float, size: float) -> None:
            ax = figure.add_axes((x / 8, 1 - (top + tall) / height, width / 8, tall / height))
            panel(picture, ax).set_title(picture.title, size=size, pad=2, parse_math=False)

        for i, picture in enumerate(panels):
            place(picture, 0.2 if tiles else 4.25 + (side + 0.5) * (i - len(panels) / 2), 0.3, side, large, 9)
        for i, picture in enumerate(tiles):
            place(picture, 3.55 + 1.1 * (i % 4), 0.5 + 1.5 * (i // 4), 1.05, 1.05, 7.5)
        figure.text(
            0.5, 0.3 / height, textwrap.fill(self._view.status, 125), ha="center", size=8, parse_math=False
        )
        note = f"A still picture of {type(self).__name__}. Run the notebook to use the widget."
        figure.text(0.5, 0.08 / height, note, ha="center", size=9, style="italic", color="#555555")
        figure.savefig(file := io.BytesIO(), format="png", metadata={"Software": None})
        return file.getvalue()

    def __repr__(self) -> str:
        return f"{type(self).__name__}: run this cell to use the widget"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return data | {"text/plain": repr(self), "image/png": self.still()}, metadata
