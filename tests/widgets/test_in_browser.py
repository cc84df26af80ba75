"""Every widget, used as a person would use it. SHAPELAB_SCREENSHOTS names a folder for pictures of them."""

import io
import os
from pathlib import Path

import browser
import numpy as np
import pytest
from browser import scroll_to, settle, stroke
from PIL import Image
from playwright.sync_api import expect

import shapelab as sl

pytestmark = pytest.mark.skipif(
    not browser.CHROMIUM and not os.environ.get("SHAPELAB_REQUIRE_BROWSER"),
    reason="the browser tests need Chromium: install it, or name its program in SHAPELAB_BROWSER",
)
EVIL = "<img src=x onerror=console.error(1)>"
CELLS = {
    "query": "widgets.QueryExplorer(datasets.mouse_vertebrae())",
    "triangle": "widgets.TriangleExplorer()",
    "morphospace": "widgets.MorphospaceExplorer(datasets.mouse_vertebrae())",
    "tree": "widgets.TreeExplorer(datasets.simulate_vertebrae(400))",
    "basis": "widgets.BasisExplorer(datasets.simulate_callosa(25, 128))",
    "density": "widgets.DensityExplorer(datasets.simulate_callosa(40, 128))",
    "segmentation": "widgets.SegmentationExplorer(datasets.brain_slices().colin, datasets.callosum(64))",
    "sketch": "widgets.SketchExplorer()",
    "upload": "widgets.UploadExplorer()",
    "bump": "widgets.BumpExplorer(sl.resample(datasets.cortical_outlines(), 64))",
    "evil": f"evil = datasets.simulate_radiographs(3).replace(ids=[{EVIL!r}] * 3, meta={{{EVIL!r}: [{EVIL!r}] * 3}})\n"
    "display(evil)\nwidgets.QueryExplorer(evil)",
}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with browser.lab(tmp_path_factory.mktemp("lab"), list(CELLS.values())) as page:
        yield page


@pytest.fixture
def find(page):
    def find(name):
        widget = page.locator(".shapelab").nth(list(CELLS).index(name))
        scroll_to(widget)
        return widget

    yield find
    # Not their inner texts, which are empty outside the window.
    assert not page.complaints and not "".join(page.locator(".shapelab-error").all_text_contents())


def status(widget):
    return widget.locator(".shapelab-status")


def tiles(widget):
    return widget.locator(".shapelab-tiles button")


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()
    settle(widget)


def test_query_by_picking_dragging_painting_and_clicking(find):
    widget = find("query")
    expect(tiles(widget).first).to_contain_text("mouse0\ncontrol · 0.000")
    expect(status(widget)).to_contain_text("All 76 shapes were scanned")
    widget.get_by_label("Neighbours", exact=True).fill("4")
    expect(tiles(widget)).to_have_count(4)
    stroke(widget, (0.6, 0.15), (0.7, 0.05))
    expect(tiles(widget).first).not_to_contain_text("0.000")
    widget.get_by_label("Tool", exact=True).select_option("paint")
    stroke(widget, (0.18, 0.5), (0.3, 0.5))
    expect(status(widget)).to_contain_text("points are painted")
    name = tiles(widget).nth(2).inner_text().split()[0]
    tiles(widget).nth(2).click()
    expect(widget.locator("figure")).to_contain_text(f"Query: {name}")
    press(widget, "Reset")
    expect(tiles(widget)).to_have_count(8)
    expect(widget.locator("figure")).to_contain_text(f"Query: {name}")
    press(widget, "Undo")
    expect(tiles(widget)).to_have_count(4)
    name = tiles(widget).nth(3).inner_text().split()[0]
    tiles(widget).nth(3).dblclick(delay=80)
    settle(widget)
    expect(widget.locator("figure")).to_contain_text(f"Query: {name}")
    press(widget, "Reset")


def test_query_by_finding_and_filtering(find):
    widget = find("query")
    widget.get_by_label("Find").press_sequentially("small")
    widget.get_by_label("Find").press("Enter")
    expect(widget.locator("figure")).to_contain_text("Query: mouse53")
    press(widget, "Next")
    expect(widget.locator("figure")).to_contain_text("Query: mouse54")
    widget.get_by_role("textbox", name="Only").fill("group=large,small")
    widget.get_by_role("textbox", name="Only").press("Enter")
    widget.get_by_label("Leave out the query's", exact=True).select_option("group")
    expect(status(widget)).to_contain_text("23 may be hits")
    expect(tiles(widget).filter(has_text="large")).to_have_count(8)
    press(widget, "Reset")
    expect(widget.get_by_role("textbox", name="Only")).to_have_value("")


def test_keys_on_a_control_stay_out_of_the_notebook(find, page):
    widget, cells = find("query"), page.locator(".jp-Notebook .jp-Cell")
    count, box = cells.count(), widget.get_by_label("Neighbours value")
    widget.get_by_label("Neighbours", exact=True).click()
    widget.get_by_label("Neighbours", exact=True).fill("8")
    for key in ["ArrowLeft", "ArrowLeft"]:
        page.keyboard.press(key)
    expect(tiles(widget)).to_have_count(6)
    for control in widget.get_by_label("Label", exact=True), widget.get_by_role("button", name="Reset"):
        control.focus()
        page.keyboard.type("ddxab")
    for typed, in_force in {"3": "3", "999": "24", "": "24", "-2": "1", "4.4": "4"}.items():
        box.fill(typed)
        box.press("Enter")
        expect(box).to_have_value(in_force)
        expect(tiles(widget)).to_have_count(int(in_force))
    box.press("Control+z")
    expect(box).to_have_value("1")
    for name, idle in {"density": ".shapelab-tiles button", "query": ".shapelab-hint"}.items():
        find(name).locator(idle).first.click(force=True)
        page.keyboard.type("ddb")
    expect(cells).to_have_count(count)
    page.keyboard.press("Escape")
    expect(page.locator(".jp-Cell:focus")).to_have_count(1)
    press(widget, "Reset")


def test_points_are_moved_and_painted_by_keyboard(find, page):
    widget = find("query")
    picture = widget.get_by_role("application")
    picture.focus()
    for key in ["n", "n", *["ArrowUp"] * 6]:
        page.keyboard.press(key)
    expect(tiles(widget).first).not_to_contain_text("0.000")
    expect(widget.locator(".shapelab-keys")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(tiles(widget).first).to_contain_text("0.000")
    widget.get_by_label("Tool", exact=True).select_option("paint")
    picture.press("Enter")
    expect(status(widget)).to_contain_text("points are painted")
    press(widget, "Reset")


def test_a_bump_is_planted_and_found(find):
    widget = find("bump")
    widget.get_by_label("Height (% of the length)", exact=True).fill("8")
    expect(status(widget)).to_contain_text("found in 10 of 10")
    before = widget.locator("path.truth").get_attribute("d")
    stroke(widget, (0.5, 0.2))
    assert widget.locator("path.truth").get_attribute("d") != before


def test_a_fast_drag_is_merged_and_ends_where_the_pointer_did(find):
    widget = find("triangle")
    stroke(widget, (0.85, 0.5))
    frames = widget.evaluate(
        """async root => {
        const picture = root.querySelector('.shapelab-picture'), box = picture.getBoundingClientRect();
        let frames = 0;
        new MutationObserver(() => frames++).observe(picture, {childList: true});
        picture.hasPointerCapture = () => true;
        for (let i = 1; i <= 200; i++) picture.dispatchEvent(new PointerEvent('pointermove', {
            clientX: box.left + box.width * (0.85 - 0.5875 * i / 200), clientY: box.top + box.height * 0.5125}));
        delete picture.hasPointerCapture;
        while (root.ariaBusy === 'true') await new Promise(requestAnimationFrame);
        return frames;
    }"""
    )
    assert frames == 2
    expect(status(widget)).to_contain_text("ρ = 45.0°")  # corner 1 lies between the others: a flat triangle


def test_morphospace(find):
    widget = find("morphospace")
    before = widget.locator("figure").last.inner_html()
    stroke(widget, (0.5, 0.5), (0.1, 0.1))
    assert widget.locator("figure").last.inner_html() != before
    assert float(status(widget).inner_text().split()[0]) > 4


def test_tree(find):
    widget = find("tree")
    stroke(widget, (0.5, 0.5), (0.3, 0.4))
    opened = widget.locator("figure").first.locator("path.accent").count()
    expect(status(widget)).to_contain_text(f"; {opened} of 50 leaves")
    widget.get_by_label("Leaf size", exact=True).fill("40")
    expect(status(widget)).to_contain_text("of 10 leaves")


def test_basis(find):
    widget = find("basis")
    stroke(widget, (0.75, 0.25))
    expect(status(widget)).to_contain_text("with 4 nodes")
    stroke(widget, (0.5, 0.05))
    expect(tiles(widget)).to_have_count(1)
    press(widget, "Best basis")
    expect(status(widget)).to_contain_text("You have found it")


def test_density(find):
    widget = find("density")
    before = tiles(widget).first.inner_html()
    press(widget, "Draw again")
    assert tiles(widget).first.inner_html() != before
    widget.get_by_label("Basis", exact=True).select_option("pca")
    widget.get_by_label("Estimator", exact=True).select_option("the paper's")
    expect(status(widget)).to_contain_text("Degrees of freedom: 9. 16 points erased")
    stroke(widget, (0.02, 0.02))
    expect(status(widget)).not_to_contain_text("erased")
    stroke(widget, (0.3, 0.37), (0.6, 0.36))
    expect(status(widget)).to_contain_text("points erased")


def test_segmentation_with_a_failure_shown_inside(find):
    widget = find("segmentation")
    before = widget.locator("path.match").get_attribute("d")
    stroke(widget, (0.5, 0.5), (0.52, 0.48))
    assert widget.locator("path.match").get_attribute("d") != before
    widget.get_by_label("Tool", exact=True).select_option("pin")
    stroke(widget, (0.5, 0.22), (0.5, 0.18))
    expect(status(widget)).not_to_contain_text("none")
    stroke(widget, (0.5, 0.18), (0.5, 0.95))
    expect(widget.get_by_role("alert")).to_contain_text("out of reach")
    press(widget, "Reset")
    Image.fromarray(np.pad(np.ones((20, 60), bool), 20)).save(picture := io.BytesIO(), "png")
    file = {"name": "bar.png", "mimeType": "", "buffer": picture.getvalue()}
    widget.get_by_label("Open an image").set_input_files([file])
    expect(widget.get_by_label("Whole image")).to_be_checked()
    expect(widget.locator("path.accent").first).to_be_visible()


def test_a_drawn_triangle_finds_triangles(find, silhouettes):
    widget = find("sketch")
    stroke(widget, (0.5, 0.15), (0.15, 0.78), (0.85, 0.78), (0.52, 0.2), steps=12)
    found = silhouettes[silhouettes.ids == tiles(widget).first.inner_text().split()[0]]
    assert sl.distance(found, sl.resample(np.exp(2j * np.pi * np.arange(3) / 3), 100)) < 0.15


def test_upload(find):
    widget = find("upload")

    def upload(**files):
        widget.get_by_label("Your files").set_input_files(
            [{"name": k, "mimeType": "", "buffer": v} for k, v in files.items()]
        )

    upload(**{"bad.tps": b"LM=3\n1 2\n"})
    expect(widget.get_by_role("alert")).to_contain_text("bad.tps: line 1")
    upload(**{"huge.tps": bytes(9 * 2**20)})
    expect(widget.get_by_role("alert")).to_contain_text("at most 8 MiB")
    upload(**{"good.tps": b"LM=3\n1 2\n5 2\n3 7\nID=one\nLM=3\n1 2\n6 2\n3 7\nID=two"})
    expect(tiles(widget)).to_contain_text(["one", "two"])
    Image.fromarray(np.pad(np.ones((20, 40), bool), 9)).save(mask := io.BytesIO(), "png")
    upload(**{f"mask{i}.png": mask.getvalue() for i in range(3)})
    expect(status(widget)).to_contain_text("duplicate: 'mask1', 'mask2'")


def test_users_text_stays_text(find, page):
    expect(tiles(find("evil")).first).to_contain_text(EVIL)
    expect(page.locator(".jp-RenderedHTML")).to_contain_text(EVIL)
    expect(page.locator("img[src=x]")).to_have_count(0)
    expect(tiles(find("evil")).locator("image")).to_have_count(3)


@pytest.mark.parametrize("theme, width", [("Light", 1250), ("Dark", 1250), ("Dark", 480)])
def test_both_themes_are_legible_and_a_narrow_window_fits(find, page, theme, width):
    page.set_viewport_size({"width": width, "height": 1300})
    page.evaluate(f"jupyterapp.commands.execute('apputils:change-theme', {{theme: 'JupyterLab {theme}'}})")
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0, timeout=30_000)
    for name in CELLS:
        widget = find(name)
        press(widget, "Reset")
        assert widget.evaluate("root => root.scrollWidth <= root.clientWidth + 1"), name
        ink, paper = widget.evaluate(
            "root => ['color', 'backgroundColor'].map(key => +getComputedStyle(root)[key].match(/\\d+/)[0])"
        )
        assert abs(ink - paper) > 180
        if folder := os.environ.get("SHAPELAB_SCREENSHOTS"):
            widget.screenshot(path=Path(folder, f"{theme}-{width}-{name}.png"))
