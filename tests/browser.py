"""JupyterLab and the demo on loopback, in Chromium: shared by the browser tests and the widget benchmark."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlparse

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("SHAPELAB_BROWSER") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
DOCUMENT = "jupyterapp?.shell.currentWidget"
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def serving(folder, arguments):
    """Run Python with the arguments that suit a free port, and give its address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    private = {f"JUPYTER_{name}_DIR": str(folder / f".{name}") for name in ("CONFIG", "DATA", "RUNTIME")}
    with (folder / ".log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, *arguments(port)],
            cwd=folder,
            env=os.environ | private,
            stdout=log,
            stderr=log,
        )
    try:
        for _ in range(300):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            assert server.poll() is None, (folder / ".log").read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(30)


@contextmanager
def browsing(**device):
    """A page, whose `complaints` are its console errors and its requests to anywhere but loopback."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page(
            **{"viewport": {"width": 1250, "height": 900}} | device
        )
        page.complaints = []
        page.on(
            "console",
            lambda message: (
                message.type == "error"
                and page.complaints.append(f"{message.text} {message.location['url']}")
            ),
        )
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.route(
            lambda url: urlparse(url).hostname != "127.0.0.1",
            lambda route: (page.complaints.append(route.request.url), route.abort()),
        )
        yield page


@contextmanager
def opened(folder, notebook, prepare=lambda page: None, **device):
    """A page of JupyterLab that serves `folder`, with `notebook` open and its kernel idle."""
    # News would be fetched from the internet. All else is as a student has it.
    settings = folder / ".CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    token = secrets.token_hex()
    options = [
        *("-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"),
        *(
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ),
        f"--IdentityProvider.token={token}",
    ]
    with serving(folder, lambda port: [*options, f"--port={port}"]) as address, browsing(**device) as page:
        prepare(page)
        page.goto(f"{address}/lab/tree/{notebook}?token={token}")
        wait_for_kernel(page)
        yield page


@contextmanager
def lab(folder, cells, **options):
    """A page of JupyterLab in which `cells`, each ending in a widget, have been run."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    code = [
        nbformat.v4.new_code_cell(cell)
        for cell in ["import shapelab as sl\nfrom shapelab import datasets, widgets", *cells]
    ]
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata=kernel), folder / "widgets.ipynb")
    with opened(folder, "widgets.ipynb", **options) as page:
        page.evaluate("jupyterapp.shell.collapseLeft()")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".shapelab")).to_have_count(len(cells), timeout=120_000)
        yield page


def wait_for_kernel(page):
    page.wait_for_function(
        f"window.{DOCUMENT}?.sessionContext?.session?.kernel?.status === 'idle'", timeout=90_000
    )


def save(page):
    """Save, and fail rather than hang if JupyterLab opens a dialog."""
    page.evaluate(f"window.saved = false; void {DOCUMENT}.context.save().then(() => window.saved = true)")
    page.wait_for_function("window.saved")


def settle(widget):
    expect(widget).to_have_attribute("aria-busy", "false", timeout=60_000)


def scroll_to(element):
    """Bring an element to the middle of the window, and give its box once it has stopped moving.

    JupyterLab lays a cell out only when it comes near the window. Until then it has no visible text and a guessed
    height, so a scroll moves things for some frames afterwards.
    """
    element.evaluate(
        """async element => {
        for (let still = 0, frames = 0; still < 5; frames++) {
            if (frames > 300) throw new Error('the page does not come to rest');
            element.scrollIntoView({block: 'center'});
            const before = JSON.stringify(element.getBoundingClientRect());
            await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
            still = before === JSON.stringify(element.getBoundingClientRect()) ? still + 1 : 0;
        }
    }"""
    )
    return element.bounding_box()


def stroke(widget, *path, steps=4):
    """Press, move through and release at fractions of the widget's first picture."""
    picture, mouse = widget.locator("figure .shapelab-picture").first, widget.page.mouse
    box = scroll_to(picture)
    for i, (x, y) in enumerate(path):
        mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=steps if i else 1)
        if not i:
            mouse.down()
    mouse.up()
    settle(widget)
