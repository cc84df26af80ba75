"""From image to outline: a template slides along search curves to the outline of least cost.

Read it in the order of chapter 7: `curves`, then `edges` for the cost table, `optimum` for the path through it,
`search`, which joins those three, and `segmenter`, which repeats the search.
"""

from .boundary import BoundaryModel
from .crossing import crosses_itself
from .curves import search_curves
from .optimum import optimal_path
from .segmenter import cost_table, segment

__all__ = ["BoundaryModel", "cost_table", "crosses_itself", "optimal_path", "search_curves", "segment"]
