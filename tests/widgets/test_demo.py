from pathlib import Path

import browser
import psutil
from playwright.sync_api import expect
from test_in_browser import pytestmark  # noqa: F401

SCRIPT = Path(__file__).parents[2] / "scripts" / "demo.py"


def test_the_demo_is_legible_in_the_dark_and_leaves_no_kernel_after_reloads(tmp_path):
    def arguments(port):
        return [str(SCRIPT), "--no-browser", "--ip=127.0.0.1", f"--port={port}"]

    with browser.serving(tmp_path, arguments) as address, browser.browsing(color_scheme="dark") as page:
        (server,) = (p for p in psutil.Process().children() if str(SCRIPT) in p.cmdline())
        memory = []
        for _ in range(6):
            page.goto(address)
            expect(page.locator(".shapelab figure")).to_contain_text("Query: mouse0", timeout=60_000)
            page.locator(".shapelab-tiles button").nth(1).click()
            expect(page.locator(".shapelab figure")).to_contain_text("Query: mouse1")
            memory.append(server.memory_info().rss)
        assert not server.children() and memory[-1] - memory[0] < 20e6
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 17)")
        assert (
            page.locator(".shapelab-tiles span").first.evaluate(
                "e => parseFloat(getComputedStyle(e).fontSize)"
            )
            > 14
        )
        expect(page.get_by_text("Procrustes distance")).to_be_visible()
        assert not page.complaints
