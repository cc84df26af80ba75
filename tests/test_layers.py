"""Imports run one way, and numba stays in its place."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

from processes import run

import shapelab as sl

PACKAGE = Path(sl.__file__).parent
MATHEMATICS = {
    "shapes",
    "kendall",
    "outline",
    "embedding",
    "index",
    "packets",
    "model",
    "stats",
    "units",
    "evaluation",
}
LAYERS = [
    {"_utils", "_fast"},
    MATHEMATICS,
    {"io", "datasets"},
    {"segmentation", "cleaning"},
    {"plot", "widgets"},
]
# `Shapes.join` reads a file, and a sample draws itself in a notebook. Each imports what it needs when it is called.
ON_DEMAND = {"shapelab.shapes": {"shapelab.io.spreadsheets.joined", "shapelab.plot.scene.preview"}}


def imports(path):
    """The full name of everything that a file imports, at its top or anywhere else."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


IMPORTS = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports(path))
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def graph(depth):
    """Who imports whom, among the names of this many parts below `shapelab`."""
    edges = {}
    for module, all_names in IMPORTS.items():
        names = all_names - ON_DEMAND.get(module, set())
        own = tuple(module.split(".")[1 : 1 + depth])
        others = {tuple(name.split(".")[1 : 1 + depth]) for name in names if name.startswith("shapelab.")}
        edges.setdefault(own, set()).update(others - {own})
    return edges


def test_imports_point_only_down_the_layers():
    height = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    assert not [(a, b) for (a,), others in graph(1).items() for (b,) in others if height[b] > height[a]]


def test_there_is_no_circle_among_packages_or_their_files():
    for depth in (1, 2):
        assert list(graphlib.TopologicalSorter(graph(depth)).static_order())


def test_the_mathematics_loads_nothing_of_files_or_drawings():
    loaded = run(
        f"import sys, {', '.join(f'shapelab.{name}' for name in MATHEMATICS)}; print(*sys.modules)"
    ).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("shapelab.")} == MATHEMATICS | {"_utils"}
    assert not {"matplotlib", "PIL", "openpyxl", "anywidget"} & set(loaded)


def test_the_servers_save_hook_does_not_load_the_library():
    assert run("import sys, shapelab.widgets.stills; print('pandas' in sys.modules)") == "False"


def test_each_heavy_library_has_its_place():
    def users(*libraries):
        return {
            m.split(".")[1] for m, names in IMPORTS.items() if any(n.startswith(libraries) for n in names)
        }

    assert users("numba", "llvmlite") == {"_fast"}
    assert users("matplotlib", "anywidget", "ipywidgets", "traitlets") == {"plot", "widgets"}
