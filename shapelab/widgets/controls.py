"""The controls of a widget, as the browser is told of them."""

from typing import Any


def slider(name: str, label: str, low: float, high: float, step: float = 1) -> dict[str, Any]:
    """A control for the number in trait `name`."""
    return {"kind": "slider", "name": name, "label": label, "min": low, "max": high, "step": step}


def menu(name: str, label: str, choices: list[str]) -> dict[str, Any]:
    """A control for the text in trait `name`."""
    return {"kind": "menu", "name": name, "label": label, "choices": choices}


def switch(name: str, label: str) -> dict[str, Any]:
    """A control for the boolean in trait `name`."""
    return {"kind": "switch", "name": name, "label": label}


def file_chooser(label: str, multiple: bool = True) -> dict[str, Any]:
    """A control whose files go to the method `received`."""
    return {"kind": "files", "name": "files", "label": label, "multiple": multiple}


def button(name: str, label: str) -> dict[str, Any]:
    """A control that calls the method `name`."""
    return {"kind": "button", "name": name, "label": label}
