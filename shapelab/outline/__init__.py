"""Outlines: even spacing, one direction and start point for a whole sample, and sliding."""

from ..kendall.fourier import signed_area
from .resampling import correspond, renumber, resample
from .sliding import slide

__all__ = ["correspond", "renumber", "resample", "signed_area", "slide"]
