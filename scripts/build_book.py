"""Build the README, the executed chapters and the docs into a site in build/book. A warning is an error."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from publish import chapters
from sphinx.cmd.build import build_main

ROOT = Path(__file__).parents[1]
CONTENTS = """
```{{toctree}}
:caption: {}
:glob:
:hidden:

{}/*
```
"""


def gather(source):
    shutil.copytree(ROOT / "docs", source / "docs")
    (source / "notebooks").mkdir()
    for name, notebook in chapters():
        for cell in notebook.cells:
            if "solution" in cell.metadata.get("tags", []):
                cell.metadata = {"tags": ["hide-cell"]}
        nbformat.write(notebook, source / "notebooks" / name)
    contents = CONTENTS.format("The course", "notebooks") + CONTENTS.format("Reference", "docs")
    (source / "index.md").write_text((ROOT / "README.md").read_text("utf-8") + contents, "utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        gather(Path(folder))
        sys.exit(
            build_main(["-W", "-q", "-E", "-c", str(ROOT / "docs"), folder, str(ROOT / "build" / "book")])
        )
