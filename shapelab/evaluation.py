"""The two papers' measures: of a ranking against grades or labels, and of a shape density."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from ._utils import checks
from ._utils.points import Points, as_complex, as_sample
from ._utils.threads import PIECE, in_pieces, one_blas_thread, with_progress
from .embedding import long_axis
from .kendall import align, preshape
from .kendall.starts import matched_preshapes
from .model import ShapeModel
from .shapes import Shapes
from .units import unit_numbers

MEASURES = ("generalization", "specificity", "log_density")


def grade_curves(query_grades: ArrayLike, ranked_grades: ArrayLike) -> pd.DataFrame:
    """AG, APD and AND: the running means of the hits' grades, of their excess over the query's, and their shortfall.

    Parameters
    ----------
    query_grades : float or array_like of shape (queries,)
        One grade for each query, or one for all.
    ranked_grades : array_like of shape (queries, ranks)
        The grades of the hits, nearest first.

    Returns
    -------
    DataFrame
        A row for each rank, averaged over the queries.

    Notes
    -----
    Chapter 3, "The paper's experiment".

    References
    ----------
    Qian, Tagare, Fulbright, Long and Antani, *Optimal embedding for shape indexing in medical image databases*,
    Medical Image Analysis 14(3), 2010.

    Examples
    --------
    >>> grade_curves(3, [3, 5, 1]).loc[2].tolist()
    [4.0, 1.0, 0.0]
    """
    own = checks.numbers("query_grades", query_grades)
    ranked = np.atleast_2d(checks.numbers("ranked_grades", ranked_grades))
    if ranked.ndim != 2 or not ranked.size or own.size not in (1, len(ranked)):
        raise ValueError(f"{own.size} query grades do not match ranked grades of shape {ranked.shape}")
    excess = ranked - own.reshape(-1, 1)
    terms = {"AG": ranked, "APD": np.maximum(excess, 0), "AND": np.maximum(-excess, 0)}
    ranks = np.arange(1, ranked.shape[1] + 1)
    curves = {name: term.mean(axis=0).cumsum() / ranks for name, term in terms.items()}
    return pd.DataFrame(curves, pd.Index(ranks, name="rank"))


def retrieval_scores(
    query_labels: ArrayLike, ranked_labels: ArrayLike, all_labels: ArrayLike
) -> pd.DataFrame:
    """Precision at k and mean average precision, beside what a random ranking would score.

    A hit is right if it has its query's label. Precision is the share of the k hits that are right. A query's average
    precision adds up the precision at the rank of each right hit, over the most right hits that it could have had.

    Parameters
    ----------
    query_labels : array_like of shape (queries,)
        The label of each query, or one for all.
    ranked_labels : array_like of shape (queries, k)
        The labels of the hits, nearest first.
    all_labels : array_like of shape (n,)
        The labels of all the shapes that could have been hits.

    Returns
    -------
    DataFrame
        The rows "precision" and "mean average precision", with the columns `score` and `chance`.

    Notes
    -----
    Chapter 10, "Scores".

    Examples
    --------
    >>> retrieval_scores(["a"], [["a", "b", "a"]], list("aabbbb"))["score"].round(2).tolist()
    [0.67, 0.83]
    """
    own, ranked, n = np.ravel(query_labels), np.atleast_2d(ranked_labels), np.size(all_labels)
    if ranked.ndim != 2 or not 0 < ranked.shape[1] <= n or len(own) not in (1, len(ranked)):
        raise ValueError(
            f"{len(own)} query labels and {n} in all do not match ranked labels of shape {ranked.shape}"
        )
    alike = pd.Series(np.ravel(all_labels)).value_counts().reindex(own, fill_value=0).to_numpy()[:, None]
    for label in own[alike[:, 0] == 0]:
        raise ValueError(f"no shape has the label {label}, so no hit could be right")
    ranks, right = np.arange(1, ranked.shape[1] + 1), ranked == own[:, None]
    most = np.minimum(alike, len(ranks))
    # By chance, a hit is right in alike / n; and if it is, each one before it is in (alike − 1) / (n − 1).
    so_far = 1 + (ranks - 1) * (alike - 1) / max(n - 1, 1)
    scores = {
        "score": [right.mean(), np.sum(right * right.cumsum(axis=1) / ranks / most, axis=1).mean()],
        "chance": [alike.mean() / n, np.sum(alike / n * so_far / ranks / most, axis=1).mean()],
    }
    return pd.DataFrame(scores, ["precision", "mean average precision"])


def mad(a: Points, b: Points) -> Any:
    """The maximum absolute distance between corresponding points, as they lie.

    Parameters
    ----------
    a, b : Shapes or array_like of shape (..., m, 2)
        The shapes. Their batch axes broadcast.

    Returns
    -------
    float or ndarray of shape (...)

    Notes
    -----
    Chapter 6, "The paper's experiment".

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, section 4.

    Examples
    --------
    >>> float(mad([(0, 0), (1, 0), (0, 1)], [(0, 0), (4, 4), (0, 2)]))
    5.0
    """
    z = as_complex(a)
    return np.abs(z - as_complex(b, m=z.shape[-1])).max(axis=-1)


def _sample(points: Points, least: int) -> Any:
    """A checked sample that can be indexed by rows."""
    z = as_sample(points)
    preshape(points)  # names a collapsed specimen by its place in the whole sample
    if len(z) < least:
        raise ValueError(f"this needs at least {least} shapes; got {len(z)}")
    return points if isinstance(points, Shapes) else z


def _percent(errors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Errors at unit size as percentages of the mean's length along its long axis."""
    mu = as_complex(mean)
    return 100 * errors / np.ptp((mu / long_axis(mu)).real)


@one_blas_thread()
def generalization(model: ShapeModel, points: Points, progress: bool = True) -> np.ndarray:
    """Can the model make every real shape? Each is left out in turn, and reconstructed by a fit to the others.

    Parameters
    ----------
    model : ShapeModel
        Its options are used, and it is not changed. Each fit aligns afresh.
    points : Shapes or array_like of shape (n, m, 2)
        At least 3 shapes.
    progress : bool
        Whether to show a progress bar during a long run.

    Returns
    -------
    ndarray of shape (n,)
        The `mad` of each reconstruction, as a percentage of the mean shape's length.

    Notes
    -----
    Chapter 6, "The paper's experiment".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> generalization(ShapeModel("pca", None), mouse_vertebrae()[:10]).shape
    (10,)
    """
    sample = _sample(points, 3)
    errors, everyone = np.empty(len(sample)), np.arange(len(sample))
    for i in with_progress(everyone, "leave one out", progress):
        fitted = clone(model).fit(sample[everyone != i])
        left_out = preshape(sample[i])
        errors[i] = _percent(mad(fitted.reconstruct(left_out), left_out), fitted.mean_)
    return errors


def specificity(
    model: ShapeModel, points: Points, n_draws: int = 1000, random_state: checks.Seed = 0
) -> np.ndarray:
    """Does the model make only real shapes? Each of its draws is compared with the nearest real one.

    Parameters
    ----------
    model : ShapeModel
        A fitted model.
    points : Shapes or array_like of shape (n, m, 2)
        The real shapes.
    n_draws : int
        The number of draws.
    random_state : int, Generator, RandomState or None
        The source of the draws.

    Returns
    -------
    ndarray of shape (n_draws,)
        The least `mad` of each draw, as a percentage of the mean shape's length.

    Notes
    -----
    Chapter 6, "The paper's experiment".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> specificity(ShapeModel().fit(mice[:10]), mice, n_draws=5).shape
    (5,)
    """
    draws = as_sample(align(model.sample(n_draws, random_state), model.mean_))
    shapes, errors = as_sample(align(points, model.mean_)), np.empty(n_draws)

    def work(rows: slice) -> None:
        errors[rows] = mad(draws[rows, None], shapes).min(axis=1)

    in_pieces(work, n_draws, PIECE // shapes.size)
    return _percent(errors, model.mean_)


def held_out_log_density(
    model: ShapeModel, points: Points, folds: int = 5, random_state: checks.Seed = 0, *, unit: Any = None
) -> np.ndarray:
    """Each shape's log-density under a model that has not seen it.

    Parameters
    ----------
    model : ShapeModel
        Its options are used, and it is not changed.
    points : Shapes or array_like of shape (n, m, 2)
        At least 4 shapes.
    folds : int
        The number of parts that are held out in turn.
    random_state : int, Generator, RandomState or None
        The source of the division into folds.
    unit : str or sequence of length n, optional
        As in `ShapeModel.fit`. A unit stays in one fold.

    Returns
    -------
    ndarray of shape (n,)

    Notes
    -----
    Chapter 6, "Both errors can be gamed".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> held_out_log_density(ShapeModel(), mouse_vertebrae()[:10]).shape
    (10,)
    """
    sample = _sample(points, 4)
    units = unit_numbers(sample, matched_preshapes(sample), unit)
    shuffled = checks.generator(random_state).permutation(units.max() + 1)
    fold = shuffled[units] % checks.count("folds", folds, least=2)
    scores = np.empty(len(sample))
    for held in (fold == each for each in np.unique(fold)):
        scores[held] = clone(model).fit(sample[~held], unit=units[~held]).score_samples(sample[held])
    return scores


@one_blas_thread()
def learning_curves(
    models: Mapping[str, ShapeModel],
    points: Points,
    sizes: Iterable[int] = (10, 25, 50),
    measures: Iterable[str] = MEASURES,
    *,
    repeats: int = 1,
    n_draws: int = 1000,
    random_state: checks.Seed = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Each model's mean measures, on random training sets of each size.

    Parameters
    ----------
    models : dict of ShapeModel
        The models to compare, by name.
    points : Shapes or array_like of shape (n, m, 2)
        The sample that training sets are drawn from.
    sizes : iterable of int
        The sizes of the training sets.
    measures : iterable of {"generalization", "specificity", "log_density"}
        The first is leave-one-out within the training set, and the second is against all the shapes. The third
        is of the shapes outside the training set; it is NaN if there are none, or if the model is singular.
    repeats : int
        The number of training sets of each size.
    n_draws : int
        The draws for `specificity`.
    random_state : int, Generator, RandomState or None
        The source of the training sets and the draws.
    progress : bool
        Whether to show a progress bar during a long run.

    Returns
    -------
    DataFrame
        A row for each `model`, `size` and `repeat`, with its `nodes`, `dof` and measures.

    Notes
    -----
    Chapter 6, "The paper's experiment".

    References
    ----------
    Mohamed and Davatzikos, *Shape representation via best orthogonal basis selection*, section 4.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> learning_curves({"pca": ShapeModel("pca", None)}, mouse_vertebrae(), [5], n_draws=5)["dof"].tolist()
    [4]
    """
    sizes = [checks.count("a size", size, least=3) for size in sizes]
    measures = [checks.choice("a measure", name, MEASURES) for name in measures]
    sample, rng = _sample(points, max(sizes, default=3)), checks.generator(random_state)
    orders = [rng.permutation(len(sample)) for _ in range(checks.count("repeats", repeats))]
    runs = [(repeat, size, name) for repeat in range(repeats) for size in sizes for name in models]
    rows = []
    for repeat, size, name in with_progress(runs, "learning curves", progress):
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
