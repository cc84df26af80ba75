"""Bring each chapter's .py and .ipynb into agreement and execute it.

python scripts/build_notebooks.py [notebooks/03_retrieval.py ...]
"""

import argparse
import hashlib
import json
import re
import time
from pathlib import Path

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs
from nbclient import NotebookClient

from shapelab.widgets.stills import keep_stills

FOLDER = Path(__file__).parents[1] / "notebooks"
# A chapter's name has no hyphen, and JupyterLab's copies have one.
CHAPTERS = sorted(
    {p.with_suffix(".py") for p in FOLDER.iterdir() if re.fullmatch(r"\d\d_\w+\.(py|ipynb)", p.name)}
)
NOTICES = ("shapelab: compiling", "\r", "Downloading")  # of the tree, of any progress bar, and of pooch
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
SCRIPT = "py:percent"
# In each chapter's header. A jupytext.toml would also pair the notebooks that students make in the folder.
PAIRING = {
    "formats": f"ipynb,{SCRIPT}",
    # JupyterLab sets these three when a reader folds or inspects a cell, which is no edit.
    "cell_metadata_filter": "tags,-jupyter,-editable,-slideshow",
    # These two name the reader's kernel and version of jupytext.
    "notebook_metadata_filter": "-kernelspec,-jupytext.text_representation",
}


def text(path):
    """Either file of a chapter in the form of its .py file, or None if the file is missing."""
    if not path.exists():
        return None
    notebook = jupytext.read(path)
    if "formats" not in notebook.metadata.get("jupytext", {}):
        notebook.metadata.jupytext = PAIRING
    return jupytext.writes(notebook, SCRIPT)


def fingerprint(script):
    return hashlib.sha256(script.encode()).hexdigest()


def outputs_of(notebook):
    return json.dumps([cell.get("outputs") for cell in notebook.cells], sort_keys=True)


def latest(path):
    """The text of whichever file of the chapter has changed since it was last built.

    The .ipynb holds a fingerprint of that build. Modification times would not do, because git resets them.
    """
    twin = path.with_suffix(".ipynb")
    versions = {text(path), text(twin)} - {None}
    if not versions:
        raise SystemExit(f"{path}: there is no such chapter")
    if len(versions) == 1:
        return versions.pop()
    built = nbformat.read(twin, 4).metadata.get("built_from")
    edits = [version for version in versions if fingerprint(version) != built]
    if len(edits) == 1:
        return edits.pop()
    raise SystemExit(
        f"{path.stem}: its two files differ, and both have changed since it was last built. Compare them with\n"
        f"    jupytext --diff --diff-format {SCRIPT} {path} {twin}\n"
        "Put every edit that you want into one file, delete the other, and run make notebooks again."
    )


def assemble(script, saved):
    """The notebook of a script, with ids that do not change from build to build, and its solutions folded."""
    notebook = jupytext.reads(script, SCRIPT)
    if saved:  # for its outputs, and what a script cannot hold, such as a pasted picture
        notebook = combine_inputs_with_outputs(notebook, saved)
    pairing = notebook.metadata.jupytext
    pairing.pop("text_representation", None)
    language = (
        {"language_info": saved.metadata.language_info} if saved and "language_info" in saved.metadata else {}
    )
    notebook.metadata = {
        "built_from": fingerprint(script),
        "jupytext": pairing,
        "kernelspec": KERNEL,
        **language,
    }
    for i, cell in enumerate(notebook.cells):
        cell.id = f"cell-{i}"
        cell.metadata.pop("jupyter", None)
        cell.metadata.pop("collapsed", None)
        if "solution" in cell.metadata.get("tags", []):
            cell.metadata["jupyter"] = {"source_hidden": True}
    return nbformat.from_dict(notebook)


def execute(notebook, folder):
    resources = {"metadata": {"path": folder}}
    NotebookClient(
        notebook, store_widget_state=False, record_timing=False, coalesce_streams=True, resources=resources
    ).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a wait is no part of the chapter
            cell.outputs = [out for out in cell.outputs if not out.get("text", "").startswith(NOTICES)]
    keep_stills(notebook)
    notebook.metadata.language_info.pop("version")
    notebook.metadata.built_outputs = fingerprint(outputs_of(notebook))


def build(path):
    """Execute the chapter's latest text, and only then write its two files."""
    start = time.perf_counter()
    twin = path.with_suffix(".ipynb")
    script = latest(path)
    notebook = assemble(script, nbformat.read(twin, 4) if twin.exists() else None)
    execute(notebook, path.parent)
    if latest(path) != script:
        raise SystemExit(f"{path.stem}: it was edited while it ran. Run make notebooks again.")
    if not path.exists() or path.read_text("utf-8") != script:
        path.write_text(script, "utf-8")
    nbformat.write(notebook, twin)
    print(f"{path.stem}: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chapters", nargs="*", type=Path, default=CHAPTERS)
    for chapter in parser.parse_args().chapters:
        build(chapter.with_suffix(".py"))
