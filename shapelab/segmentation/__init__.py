"""From image to outline: a template slides along search curves to the outline of least cost."""

from .boundary import BoundaryModel
from .curves import crosses_itself, search_curves
from .optimum import optimal_path
from .segmenter import cost_table, segment

__all__ = ["BoundaryModel", "cost_table", "crosses_itself", "optimal_path", "search_curves", "segment"]
