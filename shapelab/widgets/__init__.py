"""Interactive figures. Each is one call, keeps its current result as attributes, and leaves a still behind."""

from .basis import BasisExplorer
from .bump import BumpExplorer
from .density import DensityExplorer
from .morphospace import MorphospaceExplorer
from .query import QueryExplorer
from .segmenter import SegmentationExplorer
from .sketch import SketchExplorer
from .solutions import solution
from .tree import TreeExplorer
from .triangle import TriangleExplorer
from .upload import UploadExplorer

__all__ = [
    "BasisExplorer",
    "BumpExplorer",
    "DensityExplorer",
    "MorphospaceExplorer",
    "QueryExplorer",
    "SegmentationExplorer",
    "SketchExplorer",
    "TreeExplorer",
    "TriangleExplorer",
    "UploadExplorer",
    "solution",
]
