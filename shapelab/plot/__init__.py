"""Figures. Each function draws on `ax`, or on a new figure, and returns the axes. No global style is changed."""

from ..scene import COLORS
from .components import morphospace
from .contrasts import differences
from .deformations import deformation_grid
from .galleries import MOST_SHAPES, gallery, matches
from .outlines import outline, overlay
from .packet_trees import packet_tree
from .panels import panel

__all__ = [
    "COLORS",
    "MOST_SHAPES",
    "deformation_grid",
    "differences",
    "gallery",
    "matches",
    "morphospace",
    "outline",
    "overlay",
    "packet_tree",
    "panel",
]
