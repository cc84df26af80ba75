"""Do the groups differ, and where? The tests of chapter 9.

Each divides an effect by its own standard error, which comes from the residuals summed within units: the "sandwich".
Chance is imitated by flipping the signs of the residuals of the model without that effect, a unit at a time. Unlike a
shuffle, that leaves each group its own spread, and each unit its own shapes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from . import packets
from ._utils import checks
from ._utils.formulas import orthonormal_basis, terms_of
from ._utils.points import Points
from ._utils.threads import one_blas_thread, with_progress
from .embedding import tangent
from .kendall.mean import procrustes_mean
from .kendall.preshapes import centroid_size, turned_onto
from .kendall.starts import like_the_first
from .model.basis import Basis
from .outline.geometry import steps_from
from .shapes import Shapes
from .units import labels_of, unit_numbers

AT_ONCE = 2**21  # numbers in a batch of flips: enough for a quick product, in little memory
ROUNDING = 1e-10  # relative: statistics that differ by less are tied, and a variance that is smaller is none
NOTHING_LEFT = 1e-9  # of the sum that a sandwich is subtracted from: less is rounding
MOST_LEVERAGE = 0.9  # a row that is fitted more closely than this has no residual left to make up for it
# If units can make an effect vary this many times as much as lone shapes would, it must rest on enough of them.
CLUSTERED = 1.5
FEWEST_UNITS = 7.5  # so that four against four do; with fewer, the flips were too bold in our trials
MOST_UNITS = 1000  # of `anova`; more are flipped in this many bundles, at no noticeable cost in power
SAME_SIZE = 1e-3  # a spread of log sizes under this is the rounding of sizes that were made equal
NEAR_UNIT = 0.05  # shapes this near to the origin and to unit size have been aligned
WAVELET = "sym4"  # short and nearly symmetric, so that each basis signal has a place
HELD = 0.9  # of a basis signal's energy: the stretch that it is said to cover holds this much


class Flips:
    """Residuals E, complex (n, m), that are fitted again by orthonormal columns X (n, k) after flips of their units.

    The effect is the fit of the first q columns, Q. Each flipped fit is a sum over units, and so is its sandwich
    Σ |Qᵤᵀ Rᵤ|², once the residuals R = E − X · fit are multiplied out. So neither needs the rows again.
    """

    def __init__(self, E: np.ndarray, X: np.ndarray, q: int, units: np.ndarray) -> None:
        (n, k), self.q, self.units = X.shape, q, units.max() + 1
        checks.require_memory(32 * self.units * k * E.shape[1], "a model with this many columns")
        members = csr_array((np.ones(n), (units, np.arange(n))))
        # If each unit strayed as one, it would add this much to the effect. A few must not add it all.
        parts = np.sum((members @ X[:, :q]) ** 2, axis=1)
        self.hangs_on_few = parts.sum() > CLUSTERED * q and parts.sum() ** 2 < FEWEST_UNITS * parts @ parts
        # A row with leverage h draws the fit towards itself, and its residual has lost that share of its variance.
        Q = X[:, :q] / np.sqrt(1 - np.minimum(np.sum(X**2, axis=1, keepdims=True), MOST_LEVERAGE))

        def within_units(values: np.ndarray) -> np.ndarray:
            """Qᵤ Qᵤᵀ times each unit's rows."""
            parts = (column * (members @ (column * values))[units] for column in Q.T[..., None])
            return sum(parts, np.zeros_like(values))

        F = within_units(E)
        self.squares = np.array([np.sum(E.conj() * F, axis=0), np.sum(E * F, axis=0)])
        self.fitted_squares = X.T @ within_units(X)
        self.sums = np.hstack([members @ (column * each) for each in (E, F) for column in X.T[..., None]])

    def __call__(self, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For signs (flips, units): the effects (flips, q, m), and their sandwich (flips, m) as Σ |a|² and Σ a².

        For a = x + iy, those two hold the same as the sums of x², xy and y².
        """
        sums = (signs @ self.sums.view(float)).reshape(len(signs), 2, len(self.fitted_squares), -1)
        fit, taken = sums[:, 0], 2 * sums[:, 1] - self.fitted_squares @ sums[:, 0]
        fit, taken = fit.view(complex), taken.view(complex)
        spread = (self.squares[0] - np.sum(taken.conj() * fit, axis=1)).real
        return fit[:, : self.q], spread, self.squares[1] - np.sum(taken * fit, axis=1)

    def test(
        self, statistic: Callable, count: int, rng: np.random.Generator, what: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The real statistics, and their p-values against the greatest statistic of each of `count` random flips."""
        real = self(np.ones((1, self.units)))
        if self.hangs_on_few or real[1].sum() <= NOTHING_LEFT * self.squares[0].real.sum():
            raise ValueError(
                f"there are too few units to test {what}. Individuals belong in unit=, and not in "
                "the formula. If a group has only a few, `average` each first"
            )
        batch = max(AT_ONCE // max(self.sums.shape), 1)
        greatest = []
        for start in with_progress(range(0, count, batch), f"testing {what}"):
            signs = 2.0 * rng.integers(2, size=(min(batch, count - start), self.units), dtype=bool) - 1
            greatest.append(statistic(*self(signs)).max(axis=1))
        observed = statistic(*real)[0]
        return observed, _p_value(observed, np.concatenate(greatest))


def over_sandwich(effects: np.ndarray, spread: np.ndarray, _: np.ndarray) -> np.ndarray:
    """A term's sum of squares over what chance would make it: (flips, 1)."""
    squares = np.sum(np.abs(effects) ** 2, axis=(1, 2))
    return (squares / np.maximum(spread.sum(axis=1), ROUNDING * squares.max()))[:, None]


def t_squared(effects: np.ndarray, spread: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Hotelling's dᵀ S⁻¹ d at each point, in complex numbers: (flips, m)."""
    d, spread = effects[:, 0], spread + ROUNDING * spread.max()
    return 2 * (spread * np.abs(d) ** 2 - (stretch.conj() * d**2).real) / (spread**2 - np.abs(stretch) ** 2)


def _p_value(observed: Any, by_chance: np.ndarray) -> Any:
    """The share of the arrangements, the real one included, whose statistic is at least the real one's."""
    below = np.searchsorted(np.sort(by_chance), observed * (1 - ROUNDING))
    return (1 + len(by_chance) - below) / (1 + len(by_chance))


def _aligned(shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """The pre-shapes (n, m), turned onto their mean; and that mean."""
    Z = like_the_first(shapes).told().matched(shapes)
    mu = procrustes_mean(Z)
    Z = turned_onto(Z, mu)
    if np.abs(Z - Z[0]).max() < ROUNDING:
        raise ValueError("the shapes are all identical, so there is nothing to test")
    return Z, mu


def _units(shapes: Shapes, Z: np.ndarray, unit: Any, X: np.ndarray) -> np.ndarray:
    """The number of each shape's unit. Near copies need one, unless the model X has a column for each cluster."""
    units = unit_numbers(shapes, Z, unit)
    if unit is not None or units.max() + 1 == len(units):
        return units
    by_cluster = np.cos(units**2)  # any column would do that has no pattern but the clusters
    if np.allclose(X @ (X.T @ by_cluster), by_cluster):
        return unit_numbers(shapes, Z, range(len(Z)))
    copies = checks.listed(shapes.ids[units == np.bincount(units).argmax()], 3)
    raise ValueError(
        f"{copies} are near copies, so they are not independent. Say which shapes belong together with unit=, or "
        f"`average` them. If they really are different specimens, pass unit=range({len(Z)})"
    )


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
    shapes: Points,
    formula: str,
    n_permutations: int = 999,
    random_state: checks.Seed = None,
    *,
    unit: Any = None,
) -> pd.DataFrame:
    """Procrustes analysis of variance: how much of the variation in shape each term explains, and whether by chance.

    Each term is adjusted for all the others that do not contain it, so their order does not matter. Its p-value asks
    about means alone: the groups may differ in size and in spread.

    Parameters
    ----------
    shapes : Shapes
        The sample, with its covariates in `meta`. It is aligned here.
    formula : str
        Such as "log_size + sex * site". `a * b` is both terms and their interaction `a:b`, `C(a)` takes numbers for
        groups, and `I(a ** 2)` or `I(a^2)` is arithmetic. `log_size` is the logarithm of centroid size,
        unless `meta` has such a column. Numbers that may be names, such as 1 to 10, need `C(a)` or `I(a)`.
    n_permutations : int
        The number of random flips of sign. No p-value is under 1 / (1 + this).
    random_state : int, Generator, RandomState or None
        Their source.
    unit : str or sequence of length n, optional
        Which shapes belong to one individual, family or site: a column of `meta`, or a label for each. Units must be
        independent, and their shapes need not be. By default each shape stands alone, and near copies are refused.

    Returns
    -------
    DataFrame
        By term, and then for "Residual" and "Total": the degrees of freedom `df`, the sum of squares `ss`, its share of
        the total `r2`, the ratio of mean squares `f`, and `p`. What terms share is credited to none of them.
        `f` is the usual one, which knows nothing of spreads or units, so `p` need not follow it.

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
    (Z, mu), meta, n = _aligned(shapes), shapes.meta, len(shapes)
    Y, v = (Z - Z.mean(axis=0)).view(float), tangent(Z, mu)
    terms = terms_of(formula, meta, shapes.ids, {"log_size": lambda: _log_size(shapes)})
    full = orthonormal_basis([X for _, X in terms.values()], n)
    residual_df, residual_ss = n - 1 - full.shape[1], np.sum((Y - full @ (full.T @ Y)) ** 2)
    if residual_df < 1:
        raise ValueError(f"{formula!r} fits all {n} specimens exactly, so nothing is left to test it against")
    intercept = np.full((n, 1), 1 / np.sqrt(n))
    units = _units(shapes, Z, unit, np.hstack([intercept, full])) % MOST_UNITS

    rows = {}
    for name, (factors, columns) in terms.items():
        others = {other: X for other, (its_factors, X) in terms.items() if not factors <= its_factors}
        reduced = orthonormal_basis([*others.values()], n)
        with_term = orthonormal_basis([*others.values(), columns], n)
        own = _beyond(reduced, with_term)
        if not (df := own.shape[1]):
            varies = orthonormal_basis([columns], n).size
            cause = f"is confounded with {checks.listed(others)}" if varies else "does not vary"
            raise ValueError(
                f"the term {name!r} {cause}, so it cannot be tested. Drop a term; individuals belong in unit="
            )
        without = np.hstack([intercept, reduced])
        E = v - without @ (without.T @ v)
        # The full model, with the term's own part first.
        X = np.hstack([own, without, _beyond(with_term, full)])
        _, (p,) = Flips(E, X, df, units).test(over_sandwich, count, rng, repr(name))
        ss = np.sum((own.T @ Y) ** 2)
        rows[name] = {"df": df, "ss": ss, "f": (ss / df) / (residual_ss / residual_df), "p": p}
    rows |= {"Residual": {"df": residual_df, "ss": residual_ss}, "Total": {"df": n - 1, "ss": np.sum(Y**2)}}
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term")).astype({"f": float})
    return table.assign(r2=table["ss"] / np.sum(Y**2))[["df", "ss", "r2", "f", "p"]]


def _two_groups(shapes: Shapes, groups: Any) -> pd.Categorical:
    labels = pd.Categorical(labels_of(shapes, groups, "the group")).remove_unused_categories()
    if len(labels.categories) != 2 or labels.value_counts().min() < 2:
        counts = checks.listed(f"{name}: {count}" for name, count in labels.value_counts().items())
        raise ValueError(f"there must be two groups, of two or more specimens each; got {counts}")
    return labels


def _packet_signals(
    shapes: Shapes, deviations: np.ndarray, mu: np.ndarray, basis: str
) -> tuple[np.ndarray, pd.DataFrame]:
    """The signals (m, m) of a basis that is chosen without the labels; and the node and the stretch of each."""
    if not shapes.closed:
        raise ValueError("a packet basis needs closed outlines; for landmarks, use basis='points'")
    m = deviations.shape[1]
    checks.require_memory(32 * m * m, "this basis")
    nodes = Basis(deviations, mu, basis, WAVELET, None, "entropy").nodes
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
    unit: Any = None,
) -> pd.DataFrame:
    """Where two groups differ: at which points or, for outlines, at which scales and places.

    Each row is compared with the greatest statistic of each flip. So if the groups' means are alike, the chance that
    any row at all has p ≤ 0.05 is about 5%.

    Parameters
    ----------
    shapes : Shapes or array_like of shape (n, m, 2)
        The sample. It is aligned here, which spreads a large local change over the other points too.
    groups : str or sequence of length n
        A label for each specimen, or the name of a column of `meta`. There must be two labels. Differences run from
        the first to the second, in sorted order or in that of a `Categorical`.
    n_permutations : int
        The number of random flips of sign.
    random_state : int, Generator, RandomState or None
        Their source.
    basis : {"points", "wavelet", "best"}
        What is tested: each point, or each coefficient of the wavelet basis, or of the whole sample's best basis.
    unit : str or sequence of length n, optional
        As in `anova`. A unit may have shapes in both groups, as with left and right sides.

    Returns
    -------
    DataFrame
        By point: the difference `dx`, `dy` between the groups' mean tangent coordinates, in the frame of `mean_shape`
        and in centroid sizes; Hotelling's T², with each group's own covariance, as `statistic`; and `p`. A
        coefficient also has its node's `level` and `index`, and covers the points within `reach` of the point `place`.
        `attrs["groups"]` holds the two labels.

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
    labels, (Z, mu) = _two_groups(shapes, groups), _aligned(shapes)
    (n, m), v, second = Z.shape, tangent(Z, mu), labels.codes == 1
    E, table = v - v.mean(axis=0), pd.DataFrame(index=pd.RangeIndex(m, name="point"))
    if checks.choice("basis", basis, ("points", "wavelet", "best")) != "points":
        signals, table = _packet_signals(shapes, E, mu, basis)
        E = E @ signals.T
    difference = E[second].mean(axis=0) - E[~second].mean(axis=0)
    X = np.column_stack([orthonormal_basis([second[:, None]], n), np.full(n, 1 / np.sqrt(n))])
    statistic, p = Flips(E, X, 1, _units(shapes, Z, unit, X)).test(t_squared, count, rng, "the groups")
    table = table.assign(dx=difference.real, dy=difference.imag, statistic=statistic, p=p)
    table.attrs["groups"] = tuple(labels.categories.tolist())
    return table
