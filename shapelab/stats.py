"""Do the groups differ, and where? The permutation tests of chapter 9."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from . import packets
from ._utils import checks
from ._utils.formulas import mentions, orthonormal_basis, require_known, terms_of
from ._utils.points import Points, as_sample
from ._utils.threads import one_blas_thread
from .kendall import align, centroid_size, mean_shape, preshape
from .model.basis import Basis
from .outline.geometry import steps_from
from .shapes import Shapes, per_specimen

AT_ONCE = 2**21  # numbers in a batch of shuffled columns: enough for a quick product, in little memory
ROUNDING = 1e-10  # relative: statistics that differ by less are tied, and a variance that is smaller is none
SAME_SIZE = 1e-3  # a spread of log sizes under this is the rounding of sizes that were made equal
NEAR_UNIT = 0.05  # shapes this near to the origin and to unit size have been aligned
WAVELET = "sym4"  # short and nearly symmetric, so that each basis signal has a place
HELD = 0.9  # of a basis signal's energy: the stretch that it is said to cover holds this much


def _shuffled(
    X: np.ndarray, Y: np.ndarray, statistic: Callable, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`statistic` of the products XᵀY, (count, k, p), with the rows of X (n, k) in a random order each time."""
    (n, k), results = X.shape, []
    batch = max(AT_ONCE // (max(Y.shape) * k), 1)
    for start in range(0, count, batch):
        orders = rng.permuted(np.tile(np.arange(n), (min(batch, count - start), 1)), axis=1)
        products = X[orders].mT.reshape(-1, n) @ Y
        results.append(statistic(products.reshape(len(orders), k, -1)))
    return np.concatenate(results)


def _p_value(observed: Any, shuffled: np.ndarray) -> Any:
    """The share of the arrangements, the real one included, whose statistic is at least the real one's."""
    below = np.searchsorted(np.sort(shuffled), observed * (1 - ROUNDING))
    return (1 + len(shuffled) - below) / (1 + len(shuffled))


def _deviations(shapes: Shapes) -> np.ndarray:
    """The aligned shapes, less their average: complex (n, m)."""
    Z = as_sample(align(shapes))
    if np.abs(Z - Z[0]).max() < ROUNDING:
        raise ValueError("the shapes are all identical, so there is nothing to test")
    return Z - Z.mean(axis=0)


def _log_size(shapes: Shapes) -> np.ndarray:
    log_size = np.log(centroid_size(shapes))
    aligned = max(np.abs(log_size).max(), np.abs(shapes.points.mean(axis=1)).max()) < NEAR_UNIT
    if aligned or log_size.std() < SAME_SIZE:
        raise ValueError(
            "log_size cannot be tested: all sizes are equal. Use the shapes from before they were aligned"
        )
    return log_size


def _beyond(basis: np.ndarray, larger: np.ndarray) -> np.ndarray:
    """An orthonormal basis of what a larger space has, beyond a space within it."""
    rest = np.linalg.svd(larger - basis @ (basis.T @ larger), full_matrices=False).U
    return rest[:, : larger.shape[1] - basis.shape[1]]


@one_blas_thread()
def anova(
    shapes: Points, formula: str, n_permutations: int = 999, random_state: checks.Seed = None
) -> pd.DataFrame:
    """Procrustes analysis of variance: how much of the variation in shape each term explains, and whether by chance.

    Each term is adjusted for all the others that do not contain it, so their order does not matter. Its p-value comes
    from shuffling the residuals of the model without it. The specimens must be independent, so first average any that
    share an individual or a family. A small group that varies much more than a large one also counts as different.

    Parameters
    ----------
    shapes : Shapes
        The sample, with its covariates in `meta`. It is aligned here.
    formula : str
        Such as "log_size + sex * site". `a * b` is both terms and their interaction `a:b`, `C(a)` takes numbers for
        groups, and `I(a ** 2)` is arithmetic. `log_size` is the logarithm of centroid size, unless `meta` has such a
        column.
    n_permutations : int
        The number of shuffles. No p-value is under 1 / (1 + this).
    random_state : int, Generator, RandomState or None
        Their source.

    Returns
    -------
    DataFrame
        By term, and then for "Residual" and "Total": the degrees of freedom `df`, the sum of squares `ss`, its share of
        the total `r2`, the ratio of mean squares `f`, and `p`. What terms share is credited to none of them.

    Notes
    -----
    Chapter 9, "Several causes at once".

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> table = anova(mouse_vertebrae(), "log_size + group", random_state=0)
    >>> float(table.loc["group", "p"])
    0.001
    """
    shapes = Shapes(shapes)
    count, rng = checks.count("n_permutations", n_permutations), checks.generator(random_state)
    Y, meta, n = _deviations(shapes).view(float), shapes.meta, len(shapes)
    if mentions(formula, "log_size") and "log_size" not in meta:
        meta = meta.assign(log_size=_log_size(shapes))
    terms = terms_of(formula, meta, shapes.ids)
    full = orthonormal_basis([X for _, X in terms.values()], n)
    residual_df, residual_ss = n - 1 - full.shape[1], np.sum((Y - full @ (full.T @ Y)) ** 2)
    if residual_df < 1:
        raise ValueError(f"{formula!r} fits all {n} specimens exactly, so nothing is left to test it against")

    rows = {}
    for name, (factors, columns) in terms.items():
        others = {other: X for other, (its_factors, X) in terms.items() if not factors <= its_factors}
        reduced = orthonormal_basis([*others.values()], n)
        with_term = orthonormal_basis([*others.values(), columns], n)
        own = _beyond(reduced, with_term)
        if not (df := own.shape[1]):
            cause = (
                f"is confounded with {checks.listed(others)}"
                if orthonormal_basis([columns], n).size
                else "does not vary"
            )
            raise ValueError(f"the term {name!r} {cause}, so it cannot be tested; drop a term")
        E = Y - reduced @ (reduced.T @ Y)
        # The full model, with the term's own part first.
        X = np.hstack([own, reduced, _beyond(with_term, full)])

        def f(fits: np.ndarray, df: int = df, total: float = np.sum(E**2)) -> np.ndarray:
            squares = np.sum(fits**2, axis=-1)
            left = np.maximum(total - squares.sum(axis=-1), ROUNDING * total)
            return (squares[..., :df].sum(axis=-1) / df) / (left / residual_df)

        observed = f(X.T @ E)
        p = _p_value(observed, _shuffled(X, E, f, count, rng))
        rows[name] = {"df": df, "ss": np.sum((own.T @ E) ** 2), "f": observed, "p": p}
    rows |= {"Residual": {"df": residual_df, "ss": residual_ss}, "Total": {"df": n - 1, "ss": np.sum(Y**2)}}
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term")).astype({"f": float})
    return table.assign(r2=table["ss"] / np.sum(Y**2))[["df", "ss", "r2", "f", "p"]]


def _two_groups(shapes: Shapes, groups: Any) -> pd.Categorical:
    groups = per_specimen(shapes, groups)
    require_known(groups, shapes.ids, "the group")
    labels = pd.Categorical(groups).remove_unused_categories()
    if len(labels.categories) != 2 or labels.value_counts().min() < 2:
        counts = checks.listed(f"{name}: {count}" for name, count in labels.value_counts().items())
        raise ValueError(f"there must be two groups, of two or more specimens each; got {counts}")
    return labels


def _mean_and_error(sums: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """From a group's sums (…, 5, m) of x, y, xx, xy and yy: its mean, and that mean's covariance as xx, xy and yy."""
    x, y, xx, xy, yy = np.moveaxis(sums, -2, 0) / n
    return np.array([x, y]), np.array([xx - x * x + ROUNDING, xy - x * y, yy - y * y + ROUNDING]) / (n - 1)


def _packet_signals(shapes: Shapes, deviations: np.ndarray, basis: str) -> tuple[np.ndarray, pd.DataFrame]:
    """The signals (m, m) of a basis that is chosen without the labels; and the node and the stretch of each."""
    if not shapes.closed:
        raise ValueError("a packet basis needs closed outlines; for landmarks, use basis='points'")
    m = deviations.shape[1]
    checks.require_memory(32 * m * m, "this basis")
    nodes = Basis(deviations, preshape(mean_shape(shapes)), basis, WAVELET, None, "entropy").nodes
    signals = packets.synthesise(np.eye(m), nodes, WAVELET)
    level, index = np.array([node for node in nodes for _ in range(m)[packets.span(node, m)]]).T
    turns = np.exp(2j * np.pi * np.arange(m) / m)
    place = np.round(np.angle(signals**2 @ turns) * m / (2 * np.pi)).astype(int) % m
    apart = steps_from(place, m)
    reach = np.quantile(apart, HELD, axis=1, weights=signals**2, method="inverted_cdf")
    return signals, pd.DataFrame({"level": level, "index": index, "place": place, "reach": reach})


@one_blas_thread()
def local_differences(
    shapes: Points,
    groups: Any,
    n_permutations: int = 999,
    random_state: checks.Seed = None,
    *,
    basis: str = "points",
) -> pd.DataFrame:
    """Where two groups differ: at which points or, for outlines, at which scales and places.

    Each row is compared with the greatest statistic of each shuffle. So if the groups are alike, the chance that any
    row at all has p ≤ 0.05 is 5%.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        The sample. It is aligned here, which spreads a large local change over the other points too.
    groups : str or sequence of length n
        A label for each specimen, or the name of a column of `meta`. There must be two labels. Differences run from
        the first to the second, in sorted order or in that of a `Categorical`.
    n_permutations : int
        The number of shuffles.
    random_state : int, Generator, RandomState or None
        Their source.
    basis : {"points", "wavelet", "best"}
        What is tested: each point, or each coefficient of the wavelet basis, or of the whole sample's best basis.

    Returns
    -------
    DataFrame
        By point: the difference `dx`, `dy` between the groups' means, in the frame of `mean_shape` and in centroid
        sizes; Hotelling's T², with each group's own covariance, as `statistic`; and `p`. A coefficient also has its
        node's `level` and `index`, and covers the points within `reach` of the point `place`. `attrs["groups"]` holds
        the two labels.

    Notes
    -----
    Chapter 9, "Where?". `plot.differences` draws the result.

    Examples
    --------
    >>> from shapelab.datasets import mouse_vertebrae
    >>> mice = mouse_vertebrae()
    >>> table = local_differences(mice[mice.meta["group"] != "control"], "group", random_state=0)
    >>> table.attrs["groups"], float(table["p"].min())
    (('large', 'small'), 0.001)
    """
    shapes = Shapes(shapes, closed=not isinstance(shapes, Shapes))
    count, rng = checks.count("n_permutations", n_permutations), checks.generator(random_state)
    labels, D = _two_groups(shapes, groups), _deviations(shapes)
    n, m = D.shape
    table = pd.DataFrame(index=pd.RangeIndex(m, name="point"))
    if checks.choice("basis", basis, ("points", "wavelet", "best")) != "points":
        signals, table = _packet_signals(shapes, D, basis)
        D = D @ signals.T
    second = labels.codes == 1
    difference = D[second].mean(axis=0) - D[~second].mean(axis=0)

    # A group's mean and covariance at each point follow from five sums, which one product gives for any shuffle.
    x, y = D.real / np.abs(D).max(), D.imag / np.abs(D).max()
    moments = np.stack([x, y, x * x, x * y, y * y], axis=1)
    totals, sizes = moments.sum(axis=0), np.bincount(labels.codes)

    def t_squared(sums: np.ndarray) -> np.ndarray:
        sums = sums.reshape(-1, 5, m)
        mean1, error1 = _mean_and_error(totals - sums, sizes[0])
        mean2, error2 = _mean_and_error(sums, sizes[1])
        (dx, dy), (a, b, c) = mean2 - mean1, error1 + error2
        # dᵀ S⁻¹ d, for S = [[a, b], [b, c]].
        return (c * dx**2 - 2 * b * dx * dy + a * dy**2) / (a * c - b**2)

    inside, Y = second[:, None] * 1.0, moments.reshape(n, -1)
    observed = t_squared(inside.T @ Y)[0]
    greatest = _shuffled(inside, Y, lambda sums: t_squared(sums).max(axis=1), count, rng)
    table = table.assign(
        dx=difference.real, dy=difference.imag, statistic=observed, p=_p_value(observed, greatest)
    )
    table.attrs["groups"] = tuple(labels.categories.tolist())
    return table
