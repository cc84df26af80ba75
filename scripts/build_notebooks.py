"""Bring each chapter's .py and .ipynb into agreement and execute it, or make student copies without solutions.

python scripts/build_notebooks.py [notebooks/03_retrieval.py ...]
python scripts/build_notebooks.py --students FOLDER
"""

import argparse
import hashlib
import time
from pathlib import Path

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
CHAPTERS = sorted(
    {path.with_suffix(".py") for suffix in (".py", ".ipynb") for path in FOLDER.glob(f"[0-9][0-9]_*{suffix}")}
)
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
COMPILING = "shapelab: compiling"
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


def assemble(script, twin):
    """The notebook of a script, with ids that do not change from build to build, and its solutions folded."""
    notebook = jupytext.reads(script, SCRIPT)
    if twin.exists():  # for what a script cannot hold, such as a pasted picture
        notebook = combine_inputs_with_outputs(notebook, nbformat.read(twin, 4))
    pairing = notebook.metadata.jupytext
    pairing.pop("text_representation", None)
    notebook.metadata = {"built_from": fingerprint(script), "jupytext": pairing, "kernelspec": KERNEL}
    for i, cell in enumerate(notebook.cells):
        cell.id = f"cell-{i}"
        cell.metadata.pop("jupyter", None)
        cell.metadata.pop("collapsed", None)
        if "solution" in cell.metadata.get("tags", []):
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
            cell.metadata["collapsed"] = True
    return nbformat.from_dict(notebook)


def execute(notebook, folder):
    resources = {"metadata": {"path": folder}}
    NotebookClient(
        notebook, store_widget_state=False, record_timing=False, coalesce_streams=True, resources=resources
    ).execute()
    for cell in notebook.cells:
        if cell.cell_type == "code":  # whether the tree had to be compiled is no part of the chapter
            cell.outputs = [out for out in cell.outputs if not out.get("text", "").startswith(COMPILING)]
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_VIEW, None)  # it needs a live kernel; the still stays
    notebook.metadata.language_info.pop("version")


def build(path):
    """Execute the chapter's latest text, and only then write its two files."""
    start = time.perf_counter()
    twin = path.with_suffix(".ipynb")
    script = latest(path)
    notebook = assemble(script, twin)
    execute(notebook, path.parent)
    if latest(path) != script:
        raise SystemExit(f"{path.stem}: it was edited while it ran. Run make notebooks again.")
    if not path.exists() or path.read_text("utf-8") != script:
        path.write_text(script, "utf-8")
    nbformat.write(notebook, twin)
    print(f"{path.stem}: {time.perf_counter() - start:.0f} s")


def student_copy(path, folder):
    """The executed chapter, unpaired, with an empty cell in place of each solution. It never overwrites a file."""
    notebook = nbformat.read(path.with_suffix(".ipynb"), 4)
    notebook.metadata.pop("jupytext", None)
    notebook.cells = [
        nbformat.v4.new_code_cell("# Your solution") if "solution" in cell.metadata.get("tags", []) else cell
        for cell in notebook.cells
    ]
    folder.mkdir(parents=True, exist_ok=True)
    if (target := folder / f"{path.stem}.ipynb").exists():
        print(f"{target} exists, and is left as it is")
    else:
        nbformat.write(notebook, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chapters", nargs="*", type=Path, default=CHAPTERS)
    parser.add_argument("--students", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    for chapter in arguments.chapters:
        if arguments.students:
            student_copy(chapter, arguments.students)
        else:
            build(chapter.with_suffix(".py"))
