"""Every name on the API page imports, shows its real signature, and is documented."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import shapelab as sl

PAGE = (Path(__file__).parents[1] / "docs" / "api.rst").read_text("utf-8")
DIRECTIVE = re.compile(r"^\.\. (?:auto\w+|data):: ([\w.]+).*\n(   :members:.*)?", re.MULTILINE)
OPEN_ENDED = {
    "shapelab.Shapes.replace",
    "shapelab.plot.outline",
}  # the constructor's keywords, and matplotlib's


def members(owner, option):
    """The names that autodoc shows for a `:members:` option."""
    if listed := re.findall(r"\w+", option.removeprefix("   :members:")):
        return listed
    if inspect.isclass(owner):
        return [name for name, member in vars(owner).items() if name[0] != "_" and inspect.isfunction(member)]
    return getattr(owner, "__all__", None) or [
        name
        for name, member in vars(owner).items()
        if name[0] != "_" and getattr(member, "__module__", None) == owner.__name__
    ]


def names_on_the_page():
    names = set()
    for name, option in DIRECTIVE.findall(PAGE):
        names.add(name)
        if option:
            names.update(f"{name}.{member}" for member in members(pkgutil.resolve_name(name), option))
    return sorted(names)


NAMES = names_on_the_page()


def find(name):
    owner, _, last = name.rpartition(".")
    return getattr(pkgutil.resolve_name(owner), last)


CALLS = [name for name in NAMES if callable(find(name))]


def parameters(call):
    return [p for p in inspect.signature(call).parameters.values() if p.name not in ("self", "cls")]


def sections(call):
    """The text under each heading of a numpydoc docstring."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(call.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2]))


def test_the_page_lists_every_public_name():
    public = {f"shapelab.{name}" for name in sl.__all__ if not inspect.ismodule(getattr(sl, name))}
    for package in sl.datasets, sl.plot, sl.widgets:
        public |= {f"{package.__name__}.{name}" for name in package.__all__}
    assert public <= set(NAMES)


@pytest.mark.parametrize("name", sorted(set(CALLS) - OPEN_ENDED))
def test_the_signature_names_every_argument(name):
    assert not [p for p in parameters(find(name)) if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


@pytest.mark.parametrize("name", CALLS)
def test_the_docstring_is_numpydoc(name):
    call = find(name)
    found = sections(call)
    assert call.__doc__
    assert not re.search(r"^\s*(Args|Keyword Args|Returns|Attributes):$", call.__doc__, re.MULTILINE)
    # An entry is a line of names and their type, with its description indented below.
    entries = re.findall(r"^(\S[^:\n]*).*\n +\S", found.get("Parameters", ""), re.MULTILINE)
    described = {word for entry in entries for word in re.findall(r"\w+", entry)}
    is_result = name in ("shapelab.Hits", "shapelab.packets.Search")  # users read these, and never make them
    assert "Attributes" in found if is_result else described == {p.name for p in parameters(call)}
    is_method = inspect.isclass(pkgutil.resolve_name(name.rpartition(".")[0]))
    assert is_method or ">>>" in found.get("Examples", "")  # a class's example serves for its methods


@pytest.mark.parametrize("name", ["read_landmarks", "read_outlines", "widgets.TriangleExplorer"])
def test_a_mistyped_keyword_names_the_call(name):
    call = find(f"shapelab.{name}")
    with pytest.raises(TypeError, match=f"{call.__name__}.*'colums'"):
        call(colums=2)


def test_so_does_one_among_open_ended_keywords(mice):
    with pytest.raises(TypeError, match="outline.*'colums'"):
        sl.plot.outline(mice[0], colums=2)
    with pytest.raises(TypeError, match="Shapes.replace.*'colums'"):
        mice.replace(colums=2)
