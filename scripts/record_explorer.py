"""Record the README's moving picture from the demo. It needs Chromium: python -m scripts.record_explorer"""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tests import browser

ROOT = Path(__file__).parents[1]
STEP, PAUSE = 90, 1100  # ms
TIP = 30  # the point at the end of the spinous process


def record(page):
    widget, frames = page.locator(".shapelab"), []
    picture = widget.get_by_role("application")

    def shoot(duration):
        browser.settle(widget)
        frames.append((Image.open(io.BytesIO(widget.screenshot())).convert("RGB"), duration))

    def stroke(path):
        box = picture.bounding_box()
        for i, (x, y) in enumerate(path):
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            if not i:
                page.mouse.down()
            shoot(STEP if i < len(path) - 1 else PAUSE)
        page.mouse.up()

    def handles():
        return np.array(picture.evaluate("picture => picture.parentNode.shown.handles"))

    widget.get_by_label("Query", exact=True).fill("1")
    shoot(PAUSE)
    stroke(np.linspace(handles()[TIP], handles()[TIP] + [-0.07, 0], 12))
    widget.get_by_role("button", name="Undo").click()
    widget.get_by_label("Tool", exact=True).select_option("paint")
    shoot(PAUSE / 2)
    stroke(handles()[TIP - 6 : TIP + 8 : 2])
    widget.locator(".shapelab-tiles button").nth(3).click()
    shoot(2 * PAUSE)
    return zip(*frames)


def arguments(port):
    return [str(ROOT / "scripts/demo.py"), "--no-browser", f"--port={port}"]


if __name__ == "__main__":
    with (
        TemporaryDirectory() as folder,
        browser.serving(Path(folder), arguments) as address,
        browser.browsing(viewport={"width": 960, "height": 800}) as page,
    ):
        page.goto(address)
        page.add_style_tag(content=":root { --shapelab-font-size: 12px } .shapelab-hint { display: none }")
        (first, *rest), durations = record(page)
    first.save(
        ROOT / "docs/query-explorer.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )
