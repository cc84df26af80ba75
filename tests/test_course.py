import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import build_notebooks
import jupytext
import nbformat
import publish
import pytest
from build_notebooks import CHAPTERS
from jupytext.cli import jupytext as jupytext_command
from nbclient.exceptions import CellExecutionError

ROOT = Path(__file__).parents[1]
SUFFIXES = [".py", ".ipynb"]
TOY = """# %% [markdown]
# A question

# %%
print(1 + 1)

# %% tags=["solution"]
answer = 42
"""


def outline(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


def folded(notebook):
    return [cell.source for cell in notebook.cells if cell.metadata.get("jupyter", {}).get("source_hidden")]


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def contents(path):
    return [path.with_suffix(suffix).read_text("utf-8") for suffix in SUFFIXES]


def make_newer(path, suffix):
    """Date one file of the pair an hour after the other, far beyond jupytext's margin of a second."""
    for each in SUFFIXES:
        seconds = 1e9 + 3600 * (each == suffix)
        os.utime(path.with_suffix(each), (seconds, seconds))


def sync(path):
    assert jupytext_command(["--sync", str(path)]) == 0


@pytest.fixture(scope="module")
def built_toy(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "09_toy.py"
    path.write_text(TOY)
    build_notebooks.build(path)
    return path


@pytest.fixture
def toy(built_toy, tmp_path):
    """The .py file of a small chapter that has just been built."""
    shutil.copytree(built_toy.parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / built_toy.name


@pytest.fixture(params=CHAPTERS, ids=lambda path: path.stem)
def chapter(request):
    return request.param, nbformat.read(request.param.with_suffix(".ipynb"), 4)


def test_each_pair_agrees(chapter):
    path, notebook = chapter
    assert outline(jupytext.read(path)) == outline(notebook), "run make notebooks"


@pytest.mark.parametrize("newer", SUFFIXES)
def test_a_clone_opens_saves_and_syncs_unchanged_whichever_file_git_wrote_last(chapter, newer, tmp_path):
    path, notebook = chapter
    for suffix in SUFFIXES:
        shutil.copy(path.with_suffix(suffix), tmp_path)
    copy = tmp_path / path.name
    server = jupytext.TextFileContentsManager(root_dir=str(tmp_path))
    for suffix in SUFFIXES:
        name = path.stem + suffix
        make_newer(copy, newer)
        server.save(server.get(name, type="notebook"), name)
        make_newer(copy, newer)
        sync(tmp_path / name)
        assert copy.read_text("utf-8") == path.read_text("utf-8")
        assert nbformat.read(copy.with_suffix(".ipynb"), 4) == notebook


@pytest.mark.parametrize("edited", SUFFIXES)
def test_jupytext_syncs_an_edit_either_way(toy, edited):
    edit(toy.with_suffix(edited), "answer = 42", "answer = 43")
    make_newer(toy, edited)
    sync(toy)
    assert toy.read_text().endswith(TOY.replace("42", "43"))
    assert folded(nbformat.read(toy.with_suffix(".ipynb"), 4)) == ["answer = 43"]


@pytest.mark.parametrize("edited, newer", [SUFFIXES, SUFFIXES[::-1]])
def test_a_build_takes_the_edit_even_from_the_older_file(toy, edited, newer):
    edit(toy.with_suffix(edited), "1 + 1", "1 + 2")
    make_newer(toy, newer)
    build_notebooks.build(toy)
    notebook = nbformat.read(toy.with_suffix(".ipynb"), 4)
    assert toy.read_text().endswith(TOY.replace("1 + 1", "1 + 2"))
    assert notebook.cells[1].outputs[0].text == "3\n"
    assert folded(notebook) == ["answer = 42"]
    edit(toy.with_suffix(newer), "1 + 2", "1 + 3")
    assert "1 + 3" in build_notebooks.latest(toy)


def test_a_build_without_an_edit_changes_nothing(toy):
    before = contents(toy)
    build_notebooks.build(toy)
    assert contents(toy) == before


@pytest.mark.parametrize("deleted, kept", [SUFFIXES, SUFFIXES[::-1]])
def test_different_edits_stop_the_build_until_one_file_is_deleted(toy, deleted, kept):
    edit(toy.with_suffix(deleted), "A question", "A riddle")
    edit(toy.with_suffix(kept), "A question", "A puzzle")
    before = contents(toy)
    with pytest.raises(SystemExit, match="(?s)09_toy: .*delete the other"):
        build_notebooks.build(toy)
    assert contents(toy) == before
    toy.with_suffix(deleted).unlink()
    build_notebooks.build(toy)
    assert all("A puzzle" in text for text in contents(toy))


def test_the_same_edit_in_both_files_is_no_conflict(toy):
    for suffix in SUFFIXES:
        edit(toy.with_suffix(suffix), "A question", "A puzzle")
    assert "A puzzle" in build_notebooks.latest(toy)


def test_an_edit_that_fails_to_run_is_kept(toy):
    edit(toy.with_suffix(".ipynb"), "1 + 1", "1 / 0")
    before = contents(toy)
    with pytest.raises(CellExecutionError):
        build_notebooks.build(toy)
    assert contents(toy) == before


@pytest.mark.parametrize("edited", SUFFIXES)
def test_an_edit_saved_during_the_build_is_kept(toy, edited, monkeypatch):
    path = toy.with_suffix(edited)
    monkeypatch.setattr(build_notebooks, "execute", lambda *_: edit(path, "A question", "A puzzle"))
    with pytest.raises(SystemExit, match="09_toy: it was edited while it ran"):
        build_notebooks.build(toy)
    assert "A puzzle" in path.read_text()


def test_a_build_keeps_what_only_one_file_can_hold_and_folds_the_solutions_again(toy):
    twin = toy.with_suffix(".ipynb")
    picture = {"dot.svg": {"image/svg+xml": "<svg/>"}}
    notebook = nbformat.read(twin, 4)
    notebook.cells[0].attachments = picture
    del notebook.cells[2].metadata["jupyter"]
    nbformat.write(notebook, twin)
    edit(toy, "# %%\nprint", "# %% A title\nprint")
    build_notebooks.build(toy)
    notebook = nbformat.read(twin, 4)
    assert notebook.cells[0].attachments == picture
    assert folded(notebook) == ["answer = 42"]
    assert "# %% A title" in toy.read_text()


@pytest.fixture
def students(toy, monkeypatch):
    """Make the toy's student copy, and read it."""
    monkeypatch.setattr(publish, "CHAPTERS", [toy, toy.with_name("10_mine.py")])
    nbformat.write(nbformat.v4.new_notebook(), toy.with_name("10_mine.ipynb"))

    def students():
        publish.student_copies(toy.parent / "students")
        assert len(list((toy.parent / "students").iterdir())) == 1
        return (toy.parent / "students/09_toy.ipynb").read_text()

    return students


def test_the_command_makes_student_copies(built_toy, tmp_path):
    shutil.copytree(built_toy.parent, tmp_path / "notebooks")
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    subprocess.run([sys.executable, "scripts/publish.py", "class"], cwd=tmp_path, check=True)
    assert nbformat.read(tmp_path / "class/09_toy.ipynb", 4).cells[-1].source == "# Your solution"


def test_only_chapters_are_paired(toy, students):
    students()
    server = jupytext.TextFileContentsManager(root_dir=str(toy.parent))
    for name in ["students/09_toy.ipynb", "10_mine.ipynb"]:
        server.save(server.get(name), name)
    assert list(toy.parent.rglob("*.py")) == [toy]


def test_saved_outputs_are_not_published(toy, students):
    edit(toy.with_suffix(".ipynb"), '"2\\n"', '"/private/path"')
    copy = students()
    assert "private" not in copy and '"2\\n"' in copy


@pytest.mark.parametrize("committed", [False, True])
def test_edits_that_were_only_saved_are_not_published(toy, students, committed):
    for command in ["init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"] * committed:
        subprocess.run(["git", *command.split()], cwd=toy.parent, check=True, capture_output=True)
    for suffix in SUFFIXES:
        edit(toy.with_suffix(suffix), "1 + 1", "'/private/path'")
    if committed:
        assert "1 + 1" in students()
    else:
        with pytest.raises(SystemExit, match="make notebooks"):
            students()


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


def test_solutions_give_nothing_away_and_widgets_are_named(chapter):
    for cell in chapter[1].cells:
        if "solution" in cell.metadata.get("tags", []):
            assert cell.source.startswith("with sl.widgets.solution():\n")
            assert all(output.data["text/html"].startswith("<details>") for output in cell.outputs)
    prose = " ".join(cell.source for cell in chapter[1].cells if cell.cell_type == "markdown")
    for name in re.findall(r"= sl.widgets.(\w+Explorer)", chapter[0].read_text("utf-8")):
        assert f"`{name}`" in prose


def test_student_copies_lose_only_their_solutions(chapter):
    path, notebook = chapter
    sources = [cell.source for cell in publish.without_solutions(publish.as_built(path)).cells]
    assert sources == [
        "# Your solution" if "solution" in tags else source
        for _, source, tags in outline(notebook)
        if "about-solutions" not in tags
    ]
    assert "folded" not in " ".join(sources)


def test_conda_gets_what_pip_gets():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = re.findall(
        r"- (\S+)", (ROOT / "environment.yml").read_text().replace("matplotlib-base", "matplotlib")
    )
    assert {*project["dependencies"], *project["optional-dependencies"]["lab"]} <= set(listed)
