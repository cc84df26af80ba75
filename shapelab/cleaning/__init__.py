"""Finding the faults of digitising, and filling in missing points: chapter 8."""

from .imputation import impute
from .screening import screen

__all__ = ["impute", "screen"]
