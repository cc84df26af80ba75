"""Densities of shapes in a wavelet-packet basis, and a classifier made of them."""

from .classifier import ShapeClassifier
from .density import ShapeModel

__all__ = ["ShapeClassifier", "ShapeModel"]
