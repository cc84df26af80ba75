from pathlib import Path

import browser
from playwright.sync_api import expect
from test_in_browser import pytestmark  # noqa: F401

SCRIPT = Path(__file__).parents[2] / "scripts" / "demo.py"


def test_the_demo_is_a_working_page_without_code(tmp_path):
    def arguments(port):
        return [str(SCRIPT), "--no-browser", f"--port={port}"]

    with browser.serving(tmp_path, arguments) as address, browser.browsing() as page:
        page.goto(address, timeout=120_000)
        page.locator(".shapelab-tiles button").nth(1).click(timeout=120_000)
        expect(page.locator(".shapelab figure")).to_contain_text("Query: mouse1")
        expect(page.get_by_text("import shapelab")).to_have_count(0)
        assert not page.complaints
