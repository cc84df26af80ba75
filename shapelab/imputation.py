"""Samples with missing points: their mean, and filling them in."""

from typing import Any

import numpy as np
from scipy.interpolate import RBFInterpolator

from .kendall import leading_shape, majority_shape
from .model.density import ShapeModel, require_enough
from .options import listed
from .preshapes import phase, split_size
from .shapes import Points, Shapes, as_complex, as_points, as_sample, has_free_start, like

MIRRORED = 0.8  # a mirror image is clearly nearer if its distance is under this share of the shape's own


def fitted_onto(z: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shapes (n, m) with NaN, each laid on the mean by the points that it has.

    Returns them, the full Procrustes distances over those points, and the complex factors that undo the fits.
    """
    present = ~np.isnan(z)

    def centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre = np.where(present, values, 0).sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
        return np.where(present, values, centre), centre

    (own, size), (target, centre) = split_size(centred(z)[0], None), centred(mean)
    target, target_size = split_size(target, None)
    cosine = np.vecdot(target, own)
    turn = phase(cosine)[:, None]
    laid = np.where(present, own / turn * target_size[:, None] + centre, np.nan)
    return laid, np.linalg.norm(own - cosine[:, None] * target, axis=1), turn * (size / target_size)[:, None]


def incomplete_mean(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean pre-shape of shapes (n, m) with NaN, and which of them lie clearly nearer its mirror image."""
    present = ~np.isnan(z)
    if 2 * (complete := present.all(axis=1)).sum() > len(z):
        mean = majority_shape(split_size(z[complete], None)[0], False)
    else:  # grow it from the fullest specimen, through those that share three points with what is known
        mean = z[present.sum(axis=1).argmax()].copy()
        mean = (mean - np.nanmean(mean)) / np.nanmax(np.abs(mean - np.nanmean(mean)))
        while (unknown := np.isnan(mean)).any():
            shared = (present & ~unknown).sum(axis=1) * (present & unknown).any(axis=1)
            if shared.max() < 3:
                raise ValueError(
                    f"no specimen ties the points {listed(np.flatnonzero(unknown))} to the others"
                )
            one, both = z[shared.argmax()], present[shared.argmax()] & ~unknown
            _, (near, far), poses = fitted_onto(np.array([one[both], one[both].conj()]), mean[both])
            one, pose = (one.conj(), poses[1, 0]) if far < near / 2 else (one, poses[0, 0])
            mean[unknown] = (one[unknown] - one[both].mean()) / pose + mean[both].mean()
    for _ in range(10):
        (same, near, _), (other, far, _) = fitted_onto(z, mean), fitted_onto(z.conj(), mean)
        flip = far < MIRRORED * near
        mean = split_size(np.nanmean(np.where(flip[:, None], other, same), axis=0), None)[0]
        if 2 * flip.sum() > len(z):
            mean, flip = mean.conj(), near < MIRRORED * far
    return mean, flip


def _spline(z: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Shapes with their missing points taken from a thin-plate spline of the mean."""
    laid, _, pose = fitted_onto(z, mean)
    filled, xy = z.copy(), as_points(mean)
    for i in np.flatnonzero(np.isnan(z).any(axis=1)):
        known = ~np.isnan(z[i])
        try:
            bend = RBFInterpolator(xy[known], (laid[i] - mean)[known], smoothing=1e-12)(xy[~known])
        except np.linalg.LinAlgError:  # the known points are collinear, so only the pose can be fitted
            bend = 0
        filled[i, ~known] = (mean[~known] + bend - laid[i, known].mean()) * pose[i] + z[i, known].mean()
    return filled


def _modelled(z: np.ndarray, models: list[ShapeModel], rows: np.ndarray) -> np.ndarray:
    """The specimens at `rows` of the sample, each completed by the model that left it out."""
    filled = z.copy()
    for fold, model in enumerate(models):
        if (own := rows % len(models) == fold).any():
            filled[own] = as_complex(model.complete(z[own]))
    return filled


def _trust(z: np.ndarray, mean: np.ndarray, models: list[ShapeModel]) -> float:
    """The weight of the models against the spline that best restores points hidden on purpose."""
    missing, rng = np.isnan(z), np.random.default_rng(0)
    rows = np.resize(np.argsort(missing.sum(axis=1), kind="stable"), 100)
    trial = np.where(rng.choice(missing[missing.any(axis=1)], len(rows)), np.nan, z[rows])
    usable = (~np.isnan(trial)).sum(axis=1) >= 3
    trial, rows = trial[usable], rows[usable]
    if not len(rows):
        return 0.0
    spline, size = _spline(trial, mean), np.abs(fitted_onto(z[rows], mean)[2])
    step, error = (_modelled(trial, models, rows) - spline) / size, (z[rows] - spline) / size
    weights = np.linspace(0, 1, 11)
    return float(weights[np.argmin([np.nansum(np.abs(error - w * step)) for w in weights])])


def _fill(z: np.ndarray) -> np.ndarray:
    mean, flip = incomplete_mean(z)
    z = np.where(flip[:, None], z.conj(), z)
    filled = _spline(z, mean)
    # A mean of few is ragged where its points average different specimens.
    for _ in range(min(400 // len(z), 20)):
        mean = leading_shape(split_size(filled, None)[0], unique=False)
        filled = _spline(z, mean)
    if len(z) >= 6 and np.median(fitted_onto(filled, mean)[1]) > 1e-9:
        models = [ShapeModel().fit(np.delete(filled, slice(fold, None, 5), axis=0)) for fold in range(5)]
        filled += _trust(z, mean, models) * (_modelled(z, models, np.arange(len(z))) - filled)
    return np.where(flip[:, None], filled.conj(), filled)


def impute(shapes: Points) -> Any:
    """Fill the missing (NaN) points of a sample, even if no specimen is complete. The others stay as they are.

    A filled point is a weighted mean of two estimates: a thin-plate spline of the mean shape, and its expected
    position under a `ShapeModel` of the other specimens. Their weights are those that best restore points
    hidden on purpose. For `Shapes`, `meta["imputed"]` lists the points that
    were filled. A specimen with fewer than 3 points, or under a quarter of them, is refused.
    """
    z = as_sample(shapes, missing=True)
    missing = np.isnan(z)
    require_enough(z, shapes, least=max(3, -(-z.shape[1] // 4)))
    if missing.all(axis=0).any():
        raise ValueError(
            f"no specimen has point {missing.all(axis=0).argmax()}, so nothing says where it lies"
        )
    if not missing.any():
        filled = z.copy()
    elif has_free_start(shapes) and (whole := ~missing.any(axis=1)).sum() >= 3:
        filled = as_complex(ShapeModel().fit(shapes[whole]).complete(shapes))
    else:
        filled = np.where(missing, _fill(z), z)
    if not isinstance(shapes, Shapes):
        return as_points(filled.reshape(as_complex(shapes, missing=True).shape))
    earlier = shapes.meta.get("imputed", [()] * len(z))
    marks = [
        (*(old if isinstance(old, tuple) else ()), *np.flatnonzero(row).tolist())
        for old, row in zip(earlier, missing)
    ]
    return like(shapes, filled, meta=shapes.meta.assign(imputed=marks))
