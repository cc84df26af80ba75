"""With this folder on PYTHONPATH, numba cannot be imported."""

raise ImportError("numba is hidden for this test")
