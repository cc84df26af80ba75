"""The chapters as they were last built, for the book and for students: never what was merely saved since.

python scripts/publish.py FOLDER    makes the student copies, without solutions
"""

import argparse
import subprocess
from pathlib import Path

import jupytext
import nbformat
from build_notebooks import CHAPTERS, SCRIPT, assemble, execute, fingerprint, outputs_of


def _script(notebook):
    """A notebook's text, if that is what was last built."""
    script = jupytext.writes(notebook, SCRIPT)
    return script if fingerprint(script) == notebook.metadata.get("built_from") else None


def _committed(twin):
    try:
        shown = subprocess.check_output(
            ["git", "show", f"HEAD:./{twin.name}"], cwd=twin.parent, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return nbformat.v4.new_notebook()
    return nbformat.reads(shown.decode(), 4)


def as_built(path):
    """The chapter as `make notebooks` left it: the saved file, or else the committed one, or else a fresh run."""
    twin = path.with_suffix(".ipynb")
    saved, committed = nbformat.read(twin, 4), _committed(twin)
    if not _script(saved):
        print(
            f"{path.stem}: edits since its last build are left out. To take them in, run make notebooks first."
        )
    same_build = committed.metadata.get("built_from") == saved.metadata["built_from"]
    versions = [notebook for notebook in [saved, *[committed] * same_build] if _script(notebook)]
    if not versions:
        raise SystemExit(
            f"{path.stem}: its last build is not committed. Undo the edits, or run make notebooks."
        )
    for notebook in versions:
        if fingerprint(outputs_of(notebook)) == notebook.metadata.get("built_outputs"):
            return assemble(_script(notebook), notebook)
    notebook = assemble(_script(versions[0]), versions[0])
    execute(notebook, path.parent)
    return notebook


def chapters():
    """Each chapter's file name and unpaired notebook. One that was never built is somebody's own."""
    for path in CHAPTERS:
        twin = path.with_suffix(".ipynb")
        if twin.exists() and "built_from" in nbformat.read(twin, 4).metadata:
            notebook = as_built(path)
            del notebook.metadata["jupytext"]
            yield twin.name, notebook


def without_solutions(notebook):
    """A notebook with an empty cell in place of each solution, and without the text that is tagged as about them."""
    cells = [cell for cell in notebook.cells if "about-solutions" not in cell.metadata.get("tags", [])]
    notebook.cells = [
        nbformat.v4.new_code_cell("# Your solution") if "solution" in cell.metadata.get("tags", []) else cell
        for cell in cells
    ]
    return notebook


def student_copies(folder):
    """It never overwrites a file, which may hold a student's work."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, notebook in chapters():
        if (folder / name).exists():
            print(f"{folder / name} exists, and is left as it is")
        else:
            nbformat.write(without_solutions(notebook), folder / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    student_copies(parser.parse_args().folder)
