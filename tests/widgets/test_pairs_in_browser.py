"""A chapter's two files, edited and saved in JupyterLab."""

import os
import shutil

import browser
import nbformat
from browser import DOCUMENT, save
from build_notebooks import CHAPTERS
from playwright.sync_api import expect
from test_in_browser import pytestmark  # noqa: F401


def switch(page, path):
    """Close the open document, and open another as Open With → Notebook does."""
    page.evaluate(f"{DOCUMENT}.dispose()")  # close() would ask to save the new kernel's version
    expect(page.locator(".jp-Document")).to_have_count(0)
    options = {"path": path.name, "factory": "Notebook"}
    page.evaluate("options => void jupyterapp.commands.execute('docmanager:open', options)", options)
    page.wait_for_function(f"{DOCUMENT}?.context?.isReady")


def append(page, editor, words):
    editor.click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.insert_text(words)
    save(page)


def test_saving_either_file_updates_the_other(tmp_path):
    original = CHAPTERS[1]
    script = tmp_path / original.name
    twin = script.with_suffix(".ipynb")
    shutil.copy(original, script)
    shutil.copy(original.with_suffix(".ipynb"), twin)
    os.utime(script, (1e9, 1e9))  # as after a pull that brings only new outputs
    before = nbformat.read(twin, 4)

    with browser.opened(tmp_path, twin.name) as page:
        code = page.locator(".jp-CodeCell .cm-content").first
        save(page)
        assert script.read_bytes() == original.read_bytes()

        append(page, code, "  # one")
        assert "  # one\n" in script.read_text("utf-8")

        switch(page, script)
        append(page, code, ", two")
        assert "  # one, two" in twin.read_text("utf-8")
        assert script.read_text("utf-8").replace("  # one, two", "") == original.read_text("utf-8")

        script.write_text(script.read_text("utf-8") + "# Three.\n", "utf-8")  # as a text editor does
        switch(page, twin)
        expect(code).to_contain_text("# one, two")
        save(page)

    after = nbformat.read(twin, 4)
    assert after.cells[-1].source.endswith("Three.")
    assert [cell.metadata for cell in after.cells] == [cell.metadata for cell in before.cells]
