"""From a pointer move to the frame that answers it, in the browser."""

import tempfile
from pathlib import Path

import numpy as np

from tests import browser

MANY = "widgets.QueryExplorer(datasets.simulate_vertebrae(100_000))"
CASES = {
    "Query, 100,000 simulated vertebrae: drag": (MANY, None),
    "Query, 100,000 simulated vertebrae: paint": (MANY, "paint"),
    "Query, silhouettes: paint": ("widgets.QueryExplorer(datasets.silhouettes())", "paint"),
    "Triangle": ("widgets.TriangleExplorer()", None),
    "Morphospace, mice": ("widgets.MorphospaceExplorer(datasets.mouse_vertebrae())", None),
    "Tree, 400 shapes": ("widgets.TreeExplorer(datasets.simulate_vertebrae(400))", None),
    "Basis, 512 points": ("widgets.BasisExplorer(datasets.simulate_callosa(25))", None),
    "Density, 512 points: erase": ("widgets.DensityExplorer(datasets.simulate_callosa())", None),
    "Segmentation: move": (
        "widgets.SegmentationExplorer(datasets.brain_slices().colin, datasets.callosum(64))",
        None,
    ),
    "Sketch, silhouettes": ("widgets.SketchExplorer()", None),
    "Bump, cortical outlines: move": (
        "widgets.BumpExplorer(sl.resample(datasets.cortical_outlines(), 64))",
        None,
    ),
    "Upload, wings: drag": ("widgets.UploadExplorer()", None),
}
WATCH = """root => {
    window.delays = [];
    root.addEventListener('pointermove', event => { window.moved = event.timeStamp; }, true);
    new MutationObserver(() => root.ariaBusy === 'false' && requestAnimationFrame(() => setTimeout(
        () => delays.push(performance.now() - moved)))).observe(root, {attributeFilter: ['aria-busy']});
}"""


def widgets(folder):
    with (
        tempfile.TemporaryDirectory() as scratch,
        browser.lab(Path(scratch), [code for code, _ in CASES.values()]) as page,
    ):
        for i, (name, (_, tool)) in enumerate(CASES.items()):
            widget = page.locator(".shapelab").nth(i)
            browser.scroll_to(widget)
            if tool:
                widget.get_by_label("Tool", exact=True).select_option(tool)
            path = [(0.5, 0.35), (0.15, 0.35), (0.15, 0.6)] if tool else [(0.5, 0.35)]
            browser.stroke(widget, *path)
            box = widget.locator("figure .shapelab-picture").first.bounding_box()
            widget.evaluate(WATCH)
            for step, angle in enumerate(np.linspace(0, 6, 40)):
                page.mouse.move(
                    box["x"] + box["width"] * (0.45 + 0.05 * np.cos(angle)),
                    box["y"] + box["height"] * (0.36 + 0.05 * np.sin(angle)),
                )
                if not step:
                    page.mouse.down()
                page.wait_for_function(f"delays.length > {step}")
            page.mouse.up()
            assert not widget.get_by_role("alert", include_hidden=True).inner_text()
            delays = page.evaluate("delays")[1:]
            yield {
                "Widget": name,
                "Median, ms": f"{np.median(delays):.0f}",
                "Slowest tenth, ms": f"{np.quantile(delays, 0.9):.0f}",
            }
