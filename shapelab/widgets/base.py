"""What every widget shares: its controls, its view, and the `Explorer` that joins them.

The browser reports events; Python answers each batch with one whole frame.
"""

import inspect
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import anywidget
import numpy as np
import traitlets

from .._utils.points import Points, is_complete
from ..plot.scene import Panel, as_shapes
from ..shapes import Shapes
from .stills import INVITATION, still

UNDO_STEPS = 100


def slider(name: str, label: str, low: float, high: float, step: float = 1) -> dict[str, Any]:
    """A control for the number in trait `name`."""
    return {"kind": "slider", "name": name, "label": label, "min": low, "max": high, "step": step}


def menu(name: str, label: str, choices: list[str]) -> dict[str, Any]:
    """A control for the text in trait `name`."""
    return {"kind": "menu", "name": name, "label": label, "choices": choices}


def text_box(name: str, label: str, example: str) -> dict[str, Any]:
    """A control for any text in trait `name`. It shows the example while it is empty."""
    return {"kind": "text", "name": name, "label": label, "example": example}


def switch(name: str, label: str) -> dict[str, Any]:
    """A control for the boolean in trait `name`."""
    return {"kind": "switch", "name": name, "label": label}


def file_chooser(label: str, multiple: bool = True) -> dict[str, Any]:
    """A control whose files go to the method `received`."""
    return {"kind": "files", "name": "files", "label": label, "multiple": multiple}


def button(name: str, label: str) -> dict[str, Any]:
    """A control that calls the method `name`."""
    return {"kind": "button", "name": name, "label": label}


@dataclass
class View:
    """What a widget shows: large panels, a gallery of small ones, and a line of text."""

    panels: list[Panel]
    tiles: list[Panel] = field(default_factory=list)
    status: str = ""


def complete_ones(points: Points) -> tuple[Shapes, str]:
    """The specimens that miss no point, and a sentence about any others."""
    shapes = as_shapes(points)
    whole = is_complete(shapes.points)
    if not whole.any():
        raise ValueError("every specimen is missing points; fill them with shapelab.impute")
    return shapes[whole], "" if whole.all() else f" {(~whole).sum()} incomplete specimens are left out."


def _drawn(panel: Panel) -> dict[str, Any]:
    """A panel as the browser gets it."""
    svg, handles = panel.svg(), panel.fractions(panel.handles)
    return {"name": panel.name, "title": panel.title, "svg": svg, "handles": handles, "drags": panel.drags}


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray):
        return a is b or np.array_equal(a, b)
    return a is b or (isinstance(a, int | float | complex | str | list | dict) and a == b)


class Explorer(anywidget.AnyWidget):
    """A subclass says what its `controls` are, what the `pointer` does, how to `restart`, and its `view`.

    Its state is the controls' values, and the attributes named in `remembered`, which it replaces and never changes in
    place. A step that fails is taken back, so that the controls, the picture and the results always agree. Setting a
    control's trait from Python redraws the widget, as moving the control does.

    Attributes
    ----------
    error : str
        The message of the last failure, which the widget shows too, or "".
    """

    _esm = Path(__file__).with_name("explorer.js")
    _css = Path(__file__).with_name("explorer.css")
    frame = traitlets.Dict().tag(sync=True)
    hint = ""
    remembered: ClassVar[tuple[str, ...]] = ()
    outlasting: ClassVar[tuple[str, ...]] = ()  # the controls that Reset leaves alone
    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls) -> None:
        # traitlets defines __new__(*args, **kwargs), which Sphinx and some Pythons report in place of __init__.
        super().__init_subclass__()
        _self, *parameters = inspect.signature(cls.__init__).parameters.values()
        cls.__signature__ = inspect.Signature(parameters)

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self.error, self._busy, self._restoring = "", True, False
        self._history: deque[dict[str, Any]] = deque(maxlen=UNDO_STEPS)
        self._answered: dict[str, int] = {}  # the last batch of each view in a browser
        self._frames = 0
        for name, value in values.items():
            setattr(self, name, value)
        self._initial = {name: getattr(self, name) for name in self.trait_names(control=True)}
        self.restart()
        self._view = self.view()
        self._shown, self._busy = self._state(), False
        self._publish()
        self.observe(self._on_change, list(self._initial))
        self.on_msg(lambda _, message, buffers: self.answer(message, buffers))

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
        """Return to the start, but keep the chosen specimen, and any file that was opened."""
        with self.updating():
            for name, value in self._initial.items():
                if name not in self.outlasting:
                    setattr(self, name, value)
            self.restart()

    def undo(self) -> None:
        """Take back the last stroke, click or change of a control."""
        with self.updating():
            now = self._state()
            while self._history:
                before = self._history.pop()
                if not all(_same(before[name], now[name]) for name in now):
                    self._restore(before)
                    break

    def _state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*self._initial, *self.remembered)}

    def _restore(self, state: dict[str, Any]) -> None:
        self._restoring = True  # what follows from the controls is in the state too
        for name, value in state.items():
            setattr(self, name, value)
        self._restoring = False

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Make changes and then redraw once. A failure takes them back, and becomes the widget's message."""
        if self._busy:
            yield
            return
        self._busy, self.error = True, ""
        try:
            yield
            self._view = self.view()
        except Exception as error:
            self.error = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            self._restore(self._shown)
            self._view = self.view()
        finally:
            self._shown, self._busy = self._state(), False
            self._publish()

    def _on_change(self, change: dict[str, Any]) -> None:
        if not self._restoring:
            with self.updating():
                self.changed(change["name"])

    def answer(self, message: dict[str, Any], buffers: Any = ()) -> None:
        """Handle a batch from the browser once, however often it is sent, and ask for the next."""
        view, batch = message["view"], message["batch"]
        try:
            if self._answered.get(view) == batch:
                self._publish()  # the frame may have been lost with the answer
            else:
                self._answered[view] = batch
                self.handle(message["events"], buffers)
        finally:
            self.send({"view": view, "batch": batch})

    def handle(self, events: list[dict[str, Any]], buffers: Any = ()) -> None:
        """Apply a batch of the browser's events, and redraw. One that fails does not take the others with it."""
        with self.updating():
            for event in events:
                self._apply(event, buffers)
        if self.error and len(events) > 1:
            message = self.error
            for event in events:
                self.handle([event], buffers)
            self.error = message
            self._publish()

    def _apply(self, event: dict[str, Any], buffers: Any) -> None:
        kind, name = event["kind"], event["name"]
        goes_on = not event["pressed"] if kind == "pointer" else event.get("goesOn")
        if not goes_on and name != "undo":
            self._history.append(self._state())
        buttons = [control["name"] for control in self.frame["controls"] if control["kind"] == "button"]
        if kind == "set" and name in self._initial:
            setattr(self, name, event["value"])
        elif kind == "button" and name in buttons:
            getattr(self, name)()
        elif kind == "tile":
            self.clicked(name)
        elif kind == "files":
            if len(buffers) != len(event["value"]):
                raise ValueError("The files were lost on the way. Please choose them again.")
            self.received(dict(zip(event["value"], map(bytes, buffers))))
        elif kind == "pointer":
            panel = next(panel for panel in self._view.panels if panel.name == name)
            self.pointer(name, np.array([panel.locate(*at) for at in event["path"]]), event["pressed"])

    def _publish(self) -> None:
        values = {name: {"value": getattr(self, name)} for name in self._initial}
        controls = [control | values.get(control["name"], {}) for control in self.controls()]
        self._frames += 1
        self.frame = {
            "number": self._frames,  # so that even an unchanged frame is sent, and puts the controls right
            "controls": [*controls, button("undo", "Undo"), button("reset", "Reset")],
            "panels": [_drawn(panel) for panel in self._view.panels],
            "tiles": [_drawn(tile) for tile in self._view.tiles],
            "hint": self.hint,
            "status": self._view.status,
            "error": self.error,
        }

    def still(self) -> bytes:
        """The present view as a PNG, captioned as a still."""
        return still(self._view.panels, self._view.tiles, self._view.status, type(self).__name__)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {INVITATION}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return data | {"text/plain": repr(self), "image/png": self.still()}, metadata
