"""A Jupyter server extension, by which a notebook is saved with each of our widgets as its still.

JupyterLab would also save a link to the live widget, which is an error message once that kernel has gone.
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
INVITATION = "run this cell to use the widget"  # the text of each of our widgets ends with this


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
