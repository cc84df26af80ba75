"""From image to outline: a template slides along search curves to the outline of least cost.

Read it in the order of chapter 7: `curves`, then `edges` for a place's cost, `optimum` for the path through it,
`search`, which joins those three, and `deform`, which repeats the search. Then `guidance` by a prior, and `boundary`,
which are learnt, and `segmenter`, which joins them to the `locator`.
"""

from ..outline.geometry import crosses_itself
from .boundary import BoundaryModel
from .curves import search_curves
from .deform import cost_table, segment
from .optimum import optimal_path
from .segmenter import Segmenter

__all__ = [
    "BoundaryModel",
    "Segmenter",
    "cost_table",
    "crosses_itself",
    "optimal_path",
    "search_curves",
    "segment",
]
