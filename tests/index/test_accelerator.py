"""numba only makes large searches faster."""

import shutil
import sys
from pathlib import Path

import pytest
from processes import run

import shapelab as sl

WITHOUT_NUMBA = str(Path(__file__).parents[1] / "without_numba")
LARGE_SEARCH = """
import numpy as np, shapelab as sl
x = sl.datasets.simulate_vertebrae(20_000).points
hits = sl.ShapeIndex().fit(x).query(x[7])
assert (hits.indices == np.argsort(sl.distance(x[7], x))[:10]).all()
print("tree" if hits.leaves else "scan")
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package with no cache, and a way to run a large search with it."""
    package = tmp_path / "shapelab"
    shutil.copytree(Path(sl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + LARGE_SEARCH
    return package, lambda **environment: run(code, NUMBA_CACHE_DIR="", **environment).splitlines()


def test_small_jobs_never_import_it():
    code = """
import sys, shapelab as sl
mice, silhouettes = sl.align(sl.datasets.mouse_vertebrae()), sl.datasets.silhouettes()
sl.ShapeIndex().fit(mice).query(mice), sl.ShapeIndex().fit(silhouettes).query(silhouettes[:3])
sl.ShapeModel().fit(mice), sl.screen(mice), sl.segment(sl.datasets.brain_slices().colin, sl.datasets.callosum(64))
sl.widgets.TreeExplorer(mice)
print("numba" in sys.modules)
"""
    assert run(code) == "False"


def test_without_it_a_large_search_scans_and_only_the_tree_fails():
    notice, how = run(LARGE_SEARCH, PYTHONPATH=WITHOUT_NUMBA).splitlines()
    assert "numba is hidden" in notice and how == "scan"
    with pytest.raises(AssertionError, match="RuntimeError: the tree needs numba.*hidden"):
        run(
            "import shapelab as sl; sl.ShapeIndex(algorithm='tree').fit([0, 1, 1j])", PYTHONPATH=WITHOUT_NUMBA
        )


def test_it_says_when_it_compiles_and_notices_a_change_in_any_source(install):
    package, search = install
    notice, how = search()
    assert "compiling" in notice and how == "tree"
    assert search() == ["tree"]
    # An intrinsic that no longer compiles, in another file than the kernel's.
    simd = package / "_fast" / "simd.py"
    simd.write_text(simd.read_text("utf-8").replace("builder.add(*args)", "builder.gone(*args)"), "utf-8")
    *_, notice, how = search()
    assert "Searches will scan" in notice and how == "scan"


@pytest.mark.skipif(sys.platform != "linux", reason="relies on where Linux keeps caches")
def test_an_install_with_nowhere_to_cache(install):
    package, search = install
    blocked = package / "_fast" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops even the superuser
    assert search(HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[-1] == "tree"
