"""Outlines: tracing masks, even spacing, and one direction and start point for a whole sample."""

from ..kendall.fourier import signed_area
from .masks import mask_outline
from .resampling import resample
from .starts import correspond, renumber

__all__ = ["correspond", "mask_outline", "renumber", "resample", "signed_area"]
