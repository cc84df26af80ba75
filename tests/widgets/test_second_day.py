"""Coming back to a chapter, losing the kernel or the network, and using a phone."""

import shutil
import subprocess
import sys
from pathlib import Path

import browser
from browser import DOCUMENT
from playwright.sync_api import expect
from test_in_browser import pytestmark, tiles  # noqa: F401

ROOT = Path(__file__).parents[2]
QUERY = ["widgets.QueryExplorer(datasets.mouse_vertebrae())"]


def test_a_chapter_that_was_run_and_saved_reopens_with_its_still_and_makes_a_whole_book(tmp_path):
    for name in ["docs", "notebooks", "scripts"]:
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "README.md", tmp_path)
    with browser.opened(tmp_path, "notebooks/00_tour.ipynb") as page:
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".shapelab")).to_have_count(1)
        solutions = page.locator(".jp-CodeCell", has_text="with sl.widgets.solution()")
        expect(solutions.nth(1)).to_be_attached()
        for solution in solutions.all():
            browser.scroll_to(solution)
            expect(solution).to_contain_text("with sl.widgets.solution()", use_inner_text=True)
            assert "sl.distance(mice[40], mirror" not in solution.inner_text()
        private = "void jupyterapp.shell.currentWidget.model.cells.get(1).outputs.add"
        page.evaluate(private + "({output_type: 'stream', name: 'stderr', text: '/private/path'})")
        browser.save(page)
        page.evaluate(f"{DOCUMENT}.sessionContext.shutdown()")
        page.reload()
        browser.wait_for_kernel(page)
        cell = page.locator(".jp-CodeCell", has_text="QueryExplorer(mice)")
        browser.scroll_to(cell)
        expect(cell.locator(".jp-RenderedImage img")).to_be_visible()
        expect(page.get_by_text("model not found")).to_have_count(0)

    assert "/private/path" in (tmp_path / "notebooks/00_tour.ipynb").read_text("utf-8")
    (tmp_path / "notebooks/Untitled.ipynb").write_text(
        '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'
    )
    subprocess.run([sys.executable, tmp_path / "scripts/build_book.py"], check=True)
    book = tmp_path / "build/book"
    index = (book / "searchindex.js").read_text("utf-8")
    assert "all_bas" not in index and "preshap" in index  # the first is only in a solution
    with (
        browser.serving(book, lambda port: ["-m", "http.server", "--bind=127.0.0.1", str(port)]) as address,
        browser.browsing() as page,
    ):
        page.goto(f"{address}/notebooks/00_tour.html")
        expect(page.locator("div.cell", has_text="QueryExplorer(mice)").locator("img")).to_have_count(1)
        expect(page.get_by_text("/private/path")).to_have_count(0)
        page.goto(f"{address}/notebooks/09_groups.html")
        expect(page.locator("mjx-container[display] mjx-mfrac").first).to_be_visible()
        expect(page.locator("mjx-merror")).to_have_count(0)
        assert not [complaint for complaint in page.complaints if "favicon" not in complaint]


def test_a_widget_survives_a_cut_connection_and_says_when_its_kernel_has_gone(tmp_path):
    cuts = []

    def through_a_proxy(page):
        def relay(socket):
            server = socket.connect_to_server()

            def forward(message):
                if cuts and (b"tile" if isinstance(message, bytes) else "tile") in message:
                    cuts.pop()
                    socket.close(code=4000)  # with the click on its way
                else:
                    server.send(message)

            socket.on_message(forward)

        page.route_web_socket("**/api/kernels/**", relay)

    with browser.lab(tmp_path, QUERY, prepare=through_a_proxy) as page:
        widget = page.locator(".shapelab")
        cuts.append("once")
        tiles(widget).nth(1).click()
        expect(widget.locator("figure")).to_contain_text("Query: mouse1", timeout=60_000)
        expect(widget.get_by_text("Disconnected")).to_have_count(0)
        assert not cuts
        widget.get_by_role("button", name="Undo").click()
        expect(widget.locator("figure")).to_contain_text("Query: mouse0")

        page.evaluate(f"{DOCUMENT}.sessionContext.restartKernel()")
        expect(widget.get_by_text("Disconnected")).to_be_visible(timeout=15_000)  # before it is touched


def test_a_finger_scrolls_and_pinches_the_page_and_drags_only_after_resting(tmp_path):
    phone = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
    with browser.lab(tmp_path, QUERY * 2, **phone) as page:
        widget, devtools = page.locator(".shapelab").first, page.context.new_cdp_session(page)
        picture = widget.get_by_role("application")

        def touch(*fingers, rest=0):
            """Each finger goes from one offset to another, in pixels from the picture's middle."""
            box = browser.scroll_to(picture)
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            for step in range(9):
                points = [
                    {"x": x, "y": y + a + (b - a) * step / 8, "id": i} for i, (a, b) in enumerate(fingers)
                ]
                devtools.send(
                    "Input.dispatchTouchEvent",
                    {"type": "touchMove" if step else "touchStart", "touchPoints": points},
                )
                page.wait_for_timeout(0 if step else rest)
            page.wait_for_timeout(400)  # or the page would glide on
            devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            browser.settle(widget)
            return box["y"] - picture.bounding_box()["y"]

        assert touch((60, -100)) > 60
        expect(tiles(widget).first).to_contain_text("0.000")
        assert touch((-60, -20), rest=500) == 0
        expect(tiles(widget).first).not_to_contain_text("0.000")
        expect(picture).to_be_in_viewport(ratio=1)
        expect(tiles(widget).first).to_be_in_viewport(ratio=1)
        before = widget.locator("figure").inner_html()
        touch((-20, -80), (20, 80))
        assert widget.locator("figure").inner_html() == before
