"""What scikit-learn expects of every estimator here."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .threads import one_blas_thread

Fit = TypeVar("Fit", bound=Callable[..., Any])


class ShapeEstimator(BaseEstimator):
    """An estimator whose input is (n, m, 2), and not a table of features."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def atomic_fit(fit: Fit) -> Fit:
    """Decorate `fit`, so that a failure leaves the estimator unfitted. It runs with one BLAS thread."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            with one_blas_thread():
                return fit(self, *args, **kwargs)
        except BaseException:
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            raise

    return cast(Fit, guarded)
