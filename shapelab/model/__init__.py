"""Densities of shapes in a wavelet-packet basis, and a classifier made of them: chapter 6.

`paper` is the best-basis paper's estimator. The proper density is in `conjugate`, and the prior that it starts from
in `prior`. `density` and `classifier` are the estimators that users call.
"""

from .classifier import ShapeClassifier
from .density import ShapeModel

__all__ = ["ShapeClassifier", "ShapeModel"]
