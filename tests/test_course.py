import re
import tomllib
from pathlib import Path

import build_notebooks
import jupytext
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
CHAPTERS = sorted((ROOT / "notebooks").glob("*.py"))


def outline(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


@pytest.fixture(params=CHAPTERS, ids=lambda path: path.stem)
def chapter(request):
    return request.param, nbformat.read(request.param.with_suffix(".ipynb"), 4)


def test_each_pair_agrees(chapter):
    path, notebook = chapter
    assert outline(jupytext.read(path)) == outline(notebook), "run make notebooks"


def test_each_chapter_is_executed_cleanly_and_has_its_parts(chapter):
    cells = [cell for cell in chapter[1].cells if cell.cell_type == "code"]
    outputs = [output for cell in cells for output in cell.outputs]
    pictures = [output.data["text/plain"] for output in outputs if "image/png" in output.get("data", {})]
    stills = sum("use the widget" in text for text in pictures)
    assert all(cell.execution_count for cell in cells)
    assert not [
        output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"
    ]
    assert stills >= 1 and len(pictures) - stills >= 4
    assert sum(cell.metadata.get("jupyter", {}).get("source_hidden", False) for cell in cells) >= 3


def test_student_copies_lose_only_their_solutions(chapter, tmp_path):
    path, notebook = chapter
    build_notebooks.student_copy(path, tmp_path)
    copy = nbformat.read(tmp_path / f"{path.stem}.ipynb", 4)
    assert [cell.source for cell in copy.cells] == [
        "# Your solution" if "solution" in tags else source for _, source, tags in outline(notebook)
    ]


def test_conda_gets_what_pip_gets():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = re.findall(
        r"- (\S+)", (ROOT / "environment.yml").read_text().replace("matplotlib-base", "matplotlib")
    )
    assert {*project["dependencies"], *project["optional-dependencies"]["lab"]} <= set(listed)
