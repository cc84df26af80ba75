"""Real data sets, bundled with their credits and licences or else fetched; and simulations of the two papers' data."""

from .callosa import callosum_truth, simulate_callosa
from .real import (
    BrainSlices,
    brain_slices,
    callosum,
    cortical_outlines,
    fetch_nhanes,
    mosquito_wings,
    mouse_vertebrae,
    silhouettes,
)
from .vertebrae import CORNERS, OSTEOPHYTE, simulate_radiographs, simulate_vertebrae

__all__ = [
    "CORNERS",
    "OSTEOPHYTE",
    "BrainSlices",
    "brain_slices",
    "callosum",
    "callosum_truth",
    "cortical_outlines",
    "fetch_nhanes",
    "mosquito_wings",
    "mouse_vertebrae",
    "silhouettes",
    "simulate_callosa",
    "simulate_radiographs",
    "simulate_vertebrae",
]
