"""Everything that imports numba: the walk through a large kd-tree. Only `index.tree` imports it, when it is used."""
