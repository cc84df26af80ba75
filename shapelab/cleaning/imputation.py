"""Filling in the missing points of a sample."""

from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator

from .._utils.points import Points, as_complex, as_points, as_sample, batch_axes
from .._utils.threads import one_blas_thread, with_progress
from ..kendall.alignment import CLEARLY_NEARER, both_distances, laid_on, majority_mean
from ..kendall.mean import procrustes_mean
from ..kendall.preshapes import preshape
from ..model import ShapeModel
from ..model.covariance import require_enough
from ..shapes import Shapes, like

FOLDS = 5  # a specimen is completed by a model of the other four fifths
MOST_LEARNT = 3000  # specimens for each model: more would not change a filled point by enough to notice
TRIALS = 100  # specimens with points hidden on purpose: enough to choose one weight, in tenths
SMOOTHING_WORK = 400  # splines spent on smoothing the mean; a sample larger than this needs none
SMOOTHING_ROUNDS = 20  # at most, however small the sample
IDENTICAL = 1e-9  # shapes that are nearer than this have no variation to model


def _spline(z: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Shapes with their missing points taken from a thin-plate spline of the mean."""
    laid, xy = laid_on(z, mean), as_points(mean)
    bends = np.zeros_like(z)
    for i in with_progress(np.flatnonzero(np.isnan(z).any(axis=1)), "imputing"):
        known = ~np.isnan(z[i])
        try:  # the trace of smoothing lets two points of the mean coincide
            spline = RBFInterpolator(xy[known], (laid.points[i] - mean)[known], smoothing=1e-12)
        except np.linalg.LinAlgError:  # the known points are collinear, so only the pose can be fitted
            continue
        bends[i, ~known] = spline(xy[~known])
    return np.where(np.isnan(z), laid.restore(mean + bends), z)


def _modelled(z: np.ndarray, models: list[ShapeModel], rows: np.ndarray) -> np.ndarray:
    """The specimens at `rows` of the sample, each completed by the model that left it out."""
    filled = z.copy()
    for fold, model in enumerate(models):
        own = rows % FOLDS == fold
        if own.any():
            filled[own] = as_complex(model.complete(z[own]))
    return filled


def _trust(z: np.ndarray, mean: np.ndarray, models: list[ShapeModel]) -> float:
    """The weight of the models against the spline that best restores points hidden on purpose."""
    missing = np.isnan(z)
    rows = np.resize(np.argsort(missing.sum(axis=1), kind="stable"), TRIALS)
    hidden = np.random.default_rng(0).choice(missing[missing.any(axis=1)], TRIALS)
    trial = np.where(hidden, np.nan, z[rows])
    usable = (~np.isnan(trial)).sum(axis=1) >= 3
    if not usable.any():
        return 0.0
    trial, rows = trial[usable], rows[usable]
    spline, size = _spline(trial, mean), np.abs(laid_on(z[rows], mean).pose)
    step = (_modelled(trial, models, rows) - spline) / size
    error = (z[rows] - spline) / size
    return min(np.linspace(0, 1, 11), key=lambda weight: np.nansum(np.abs(error - weight * step)))


def _fill(z: np.ndarray) -> np.ndarray:
    mean = majority_mean(z)
    plain, mirror = both_distances(z, mean, False)
    flip = (mirror < CLEARLY_NEARER * plain)[:, None]
    z = np.where(flip, z.conj(), z)
    filled = _spline(z, mean)
    # A mean of few is ragged where its points average different specimens.
    for _ in range(min(SMOOTHING_WORK // len(z), SMOOTHING_ROUNDS)):
        mean = procrustes_mean(preshape(filled), unique=False)
        filled = _spline(z, mean)
    if len(z) > FOLDS and np.median(laid_on(filled, mean).distances) > IDENTICAL:
        rows = np.arange(len(z))
        step = len(z) // MOST_LEARNT + 1
        models = [ShapeModel().fit(filled[rows % FOLDS != fold][::step]) for fold in range(FOLDS)]
        filled += _trust(z, mean, models) * (_modelled(z, models, rows) - filled)
    return np.where(flip, filled.conj(), filled)


@one_blas_thread()
def impute(shapes: Points) -> Any:
    """Fill the missing (NaN) points of a sample, even if no specimen is complete. The others stay as they are.

    A filled point is a weighted mean of two estimates: a thin-plate spline of the mean shape, and its expected
    position under a `ShapeModel` of the other specimens. Their weights are those that best restore points hidden
    on purpose.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        The sample. A specimen with fewer than 3 points, or under a quarter of them, is refused.

    Returns
    -------
    Shapes or ndarray of shape (n, m, 2)
        For `Shapes`, `meta["imputed"]` lists the points that were filled.

    Notes
    -----
    Chapter 8, "Mend".

    Examples
    --------
    >>> from shapelab.datasets import mosquito_wings
    >>> wings = mosquito_wings()[:20]
    >>> wings.points[0, 7] = np.nan
    >>> impute(wings).meta["imputed"][0]
    (7,)
    """
    z = as_sample(shapes, missing=True)
    missing = np.isnan(z)
    whole = ~missing.any(axis=1)
    require_enough(z, shapes, least=max(3, int(np.ceil(z.shape[1] / 4))))
    for j in np.flatnonzero(missing.all(axis=0)):
        raise ValueError(f"no specimen has point {j}, so nothing says where it lies")
    if whole.all():
        filled = z.copy()
    elif isinstance(shapes, Shapes) and shapes.free_start and whole.sum() >= 3:
        filled = as_complex(ShapeModel().fit(shapes[whole]).complete(shapes))
    else:
        filled = np.where(missing, _fill(z), z)
    if not isinstance(shapes, Shapes):
        return as_points(filled.reshape(*batch_axes(shapes), -1))
    earlier = [old if isinstance(old, tuple) else () for old in shapes.meta.get("imputed", [()] * len(z))]
    marks = [(*old, *np.flatnonzero(row).tolist()) for old, row in zip(earlier, missing)]
    return like(shapes, filled, meta=shapes.meta.assign(imputed=marks))
