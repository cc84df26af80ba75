"""The two papers' measures: of a ranking against grades, and of a shape density."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import KFold
from tqdm import tqdm

from . import options
from .compiled import in_pieces, kernel
from .kendall import align
from .model import ShapeModel
from .preshapes import preshapes, square
from .shapes import Points, Shapes, as_complex, as_sample


def grade_curves(query_grades: Any, ranked_grades: Any) -> pd.DataFrame:
    """AG, APD and AND by rank, averaged over the queries.

    They are the running means of the retrieved grades, of their excess over the query's, and of their shortfall.

    Args:
        query_grades: one for each query, or one for all.
        ranked_grades: (queries, ranks), nearest first.

    >>> grade_curves(3, [3, 5, 1]).loc[2].tolist()
    [4.0, 1.0, 0.0]
    """
    own, ranked = (
        options.numbers("query_grades", query_grades),
        np.atleast_2d(options.numbers("ranked_grades", ranked_grades)),
    )
    if ranked.ndim != 2 or not ranked.size or own.size not in (1, len(ranked)):
        raise ValueError(f"{own.size} query grades do not match ranked grades of shape {ranked.shape}")
    excess, ranks = ranked - own.reshape(-1, 1), np.arange(1, ranked.shape[1] + 1)
    terms = {"AG": ranked, "APD": excess.clip(0), "AND": (-excess).clip(0)}
    return pd.DataFrame(
        {k: v.mean(axis=0).cumsum() / ranks for k, v in terms.items()}, pd.Index(ranks, name="rank")
    )


def mad(a: Points, b: Points) -> Any:
    """The maximum absolute distance between corresponding points, as they lie. It broadcasts."""
    z = as_complex(a)
    return np.abs(z - as_complex(b, m=z.shape[-1])).max(axis=-1)


def _sample(points: Points, least: int) -> Any:
    """A checked sample that can be indexed by rows."""
    z = as_sample(points)
    preshapes(points)
    if len(z) < least:
        raise ValueError(f"this needs at least {least} shapes; got {len(z)}")
    return points if isinstance(points, Shapes) else z


def _percent(errors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Errors at unit size as percentages of the mean's length along its long axis."""
    return 100 * errors / np.ptp(mean @ np.linalg.eigh(mean.T @ mean)[1][:, -1])


def generalization(model: ShapeModel, points: Points, progress: bool = True) -> np.ndarray:
    """For each shape, the MAD of its reconstruction by a copy of `model` fitted to all the others.

    Each fit aligns afresh. Errors are percentages of the mean shape's length.
    """
    sample = _sample(points, 3)
    errors, everyone = np.empty(len(sample)), np.arange(len(sample))
    for i in tqdm(everyone, "leave one out", delay=3, leave=False, disable=not progress):
        fitted, left_out = clone(model).fit(sample[everyone != i]), preshapes(np.asarray(sample[i]))
        errors[i] = _percent(mad(fitted.reconstruct(left_out), left_out), fitted.mean_)
    return errors


@kernel
def _least_mad(draws: np.ndarray, shapes: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(draws)):
        least = np.inf
        for shape in shapes:
            worst = 0.0
            for j in order:
                worst = max(worst, square(draws[i, j] - shape[j]))
                if worst >= least:
                    break
            least = min(least, worst)
        out[i] = np.sqrt(least)


def specificity(model: ShapeModel, points: Points, n_draws: int = 1000, random_state: Any = 0) -> np.ndarray:
    """For each draw from a fitted model, the MAD of the nearest of `points`, as a percentage of the length."""
    draws = as_sample(align(model.sample(n_draws, random_state), model.mean_))
    shapes, errors = as_sample(align(points, model.mean_)), np.empty(n_draws)
    order = np.random.default_rng(0).permutation(shapes.shape[1])  # scattered points rule a shape out sooner
    in_pieces(lambda s: _least_mad(draws[s], shapes, order, errors[s]), n_draws, 2**18 // len(shapes))
    return _percent(errors, model.mean_)


def held_out_log_density(
    model: ShapeModel, points: Points, folds: int = 5, random_state: int = 0
) -> np.ndarray:
    """Each shape's log-density under a copy of `model` fitted to the other folds."""
    sample = _sample(points, 4)
    scores = np.empty(len(sample))
    splitter = KFold(
        min(options.count("folds", folds, least=2), len(sample)), shuffle=True, random_state=random_state
    )
    for train, test in splitter.split(scores):
        scores[test] = clone(model).fit(sample[train]).score_samples(sample[test])
    return scores


def learning_curves(
    models: Mapping[str, ShapeModel],
    points: Points,
    sizes: Iterable[int] = (10, 25, 50),
    measures: Iterable[str] = ("generalization", "specificity", "log_density"),
    *,
    repeats: int = 1,
    n_draws: int = 1000,
    random_state: Any = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Each model's mean measures, on random training sets of each size: a row for each model, size and repeat.

    `generalization` is leave-one-out within the training set, `specificity` is against all the shapes, and
    `log_density` is of those outside the training set. That is NaN if there are none, or if the model is singular.
    A progress bar appears once a run has taken three seconds.
    """
    sizes, rng = (
        [options.count("a size", size, least=3) for size in sizes],
        options.generator(random_state),
    )
    measures = [
        options.choice("a measure", name, ("generalization", "specificity", "log_density"))
        for name in measures
    ]
    sample, rows = _sample(points, max(sizes, default=3)), []
    orders = [rng.permutation(len(sample)) for _ in range(options.count("repeats", repeats))]
    runs = [(repeat, size, name) for repeat in range(repeats) for size in sizes for name in models]
    for repeat, size, name in tqdm(runs, "learning curves", delay=3, leave=False, disable=not progress):
        train, test = orders[repeat][:size], orders[repeat][size:]
        fitted = clone(models[name]).fit(sample[train])
        row = {"model": name, "size": size, "repeat": repeat, "nodes": len(fitted.nodes_), "dof": fitted.dof_}
        if "generalization" in measures:
            row["generalization"] = generalization(fitted, sample[train], progress).mean()
        if "specificity" in measures:
            row["specificity"] = specificity(fitted, sample, n_draws, rng).mean()
        if "log_density" in measures:
            row["log_density"] = fitted.score(sample[test]) if len(test) and fitted.shrinkage else np.nan
        rows.append(row)
    return pd.DataFrame(rows)
