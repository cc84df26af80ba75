"""Execute the chapters' .py files into their .ipynb twins, or make student copies without solutions.

python scripts/build_notebooks.py [notebooks/03_retrieval.py ...]
python scripts/build_notebooks.py --students FOLDER
"""

import argparse
import time
from pathlib import Path

import jupytext
import nbformat
from nbclient import NotebookClient

CHAPTERS = Path(__file__).parents[1] / "notebooks"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def source(path):
    """A chapter's cells, with ids that do not change from build to build, and its solutions folded."""
    notebook = jupytext.read(path)
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    for i, cell in enumerate(notebook.cells):
        cell.id, tags = f"cell-{i}", cell.metadata.get("tags", [])
        cell.metadata = {"tags": tags} if tags else {}
        if "solution" in tags:
            cell.metadata["jupyter"] = {"source_hidden": True, "outputs_hidden": True}
            cell.metadata["collapsed"] = True
    return nbformat.from_dict(notebook)


def execute(path):
    notebook, start = source(path), time.perf_counter()
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(
        notebook, store_widget_state=False, record_timing=False, coalesce_streams=True, resources=resources
    ).execute()
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(WIDGET_VIEW, None)  # it needs a live kernel; the still stays
    notebook.metadata.language_info.pop("version")
    nbformat.write(notebook, path.with_suffix(".ipynb"))
    print(f"{path.stem}: {time.perf_counter() - start:.0f} s")


def student_copy(path, folder):
    """The executed chapter with an empty cell in place of each solution. It never overwrites a file."""
    notebook = nbformat.read(path.with_suffix(".ipynb"), 4)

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
    parser.add_argument("chapters", nargs="*", type=Path, default=sorted(CHAPTERS.glob("*.py")))
    parser.add_argument("--students", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    for chapter in arguments.chapters:
        student_copy(chapter, arguments.students) if arguments.students else execute(chapter)
