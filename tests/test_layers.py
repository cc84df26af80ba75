"""Imports run one way, and numba stays in its place."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import shapelab as sl

PACKAGE = Path(sl.__file__).parent
LAYERS = [
    {
        "options",
        "design",
        "saving",
        "pictures",
        "threads",
        "estimator",
        "tabular",
        "scene",
        "packets",
        "_fast",
    },  # these know nothing of shapes
    {"shapes", "free_start", "kendall", "outline"},
    {"embedding", "index", "model", "segmentation", "evaluation", "cleaning", "stats"},
    {"io", "datasets"},
    {"plot", "widgets"},
]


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
    for module, names in IMPORTS.items():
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


def test_each_heavy_library_has_its_place():
    def users(*libraries):
        return {
            m.split(".")[1] for m, names in IMPORTS.items() if any(n.startswith(libraries) for n in names)
        }

    assert users("numba", "llvmlite") == {"_fast"}
    assert users("matplotlib", "anywidget", "ipywidgets", "traitlets") == {"plot", "widgets"}
