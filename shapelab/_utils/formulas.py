"""From a formula over a table to the columns of each of its terms. Nothing here knows of shapes."""

import re
from collections.abc import Callable, Mapping
from itertools import permutations

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError

from .checks import listed

UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "?")  # as text among a factor's levels
DEPENDENT = 1e-9  # a singular value this small, among columns of unit length, is rounding


def orthonormal_basis(columns: list[np.ndarray], n: int) -> np.ndarray:
    """An orthonormal basis (n, rank) of what the columns add to an intercept."""
    X = np.hstack([np.empty((n, 0)), *columns])
    X = X[:, np.ptp(X, axis=0) > DEPENDENT * np.abs(X).max(axis=0)]
    X = X - X.mean(axis=0)
    basis, values, _ = np.linalg.svd(X / np.linalg.norm(X, axis=0), full_matrices=False)
    return basis[:, values > DEPENDENT]


def require_known(values: pd.Series, ids: np.ndarray, name: str) -> None:
    """Refuse a covariate that is missing for some rows."""
    unknown = (values.isna() | values.astype(str).str.strip().str.lower().isin(UNKNOWN)).to_numpy()
    if unknown.any():
        raise ValueError(
            f"{name} is missing for {listed(ids[unknown])}; fill it in, or leave those specimens out"
        )


QUOTED = r"`[^`]*`|'[^']*'|\"[^\"]*\""
NAME = r"`([^`]*)`|(?<![\w.])([^\W\d][\w.]*+)(?!\s*\()"  # in backticks, or a word that is not called
RESPONSES = ("", "shape", "shapes", "coords")  # what may stand before a ~


def _covariate(values: pd.Series, ids: np.ndarray, as_groups: bool) -> pd.Series:
    """A column as numbers, with dates in days; or as a factor. Numbers as text must be wanted `as_groups`."""
    require_known(values, ids, repr(values.name))
    kind = pd.api.types.infer_dtype(values)
    if kind in ("date", "datetime", "datetime64"):
        dates = pd.to_datetime(values)
        return (dates - dates.min()) / pd.Timedelta(days=1)
    if kind not in ("string", "mixed", "mixed-integer"):
        return values.infer_objects()
    text = values.astype(str).str.strip()
    is_number = pd.to_numeric(text.str.replace(",", "."), errors="coerce").notna()
    if not as_groups and is_number[~text.duplicated()].mean() > 0.5 and not text.str.isdecimal().all():
        odd = is_number.argmin()
        raise ValueError(
            f"{values.name!r} holds measurements as text, such as {text.iloc[odd]!r} for {ids[odd]!r}. Make them "
            f"numbers, or write C({values.name}) if they name groups"
        )
    return text.astype(object)


def _require_unambiguous(values: pd.Series) -> None:
    """Refuse numbers that may be the names of groups: a run of whole ones, from 0 or 1 or else each as often."""
    if values.dtype.kind not in "iuf":
        return
    levels, counts = np.unique(values, return_counts=True)
    is_run = 2 < len(levels) < len(values) and levels[0] % 1 == 0 and (np.diff(levels) == 1).all()
    if is_run and (levels[0] in (0, 1) or np.ptp(counts) == 0):
        raise ValueError(
            f"{values.name!r} runs from {levels[0]:g} to {levels[-1]:g}, which may be amounts or names. Write "
            f"C({values.name}) for groups, or I({values.name}) for a slope"
        )


def _require_unnested(terms: list[set[str]], categorical: set[str]) -> None:
    """Refuse a term with groups nested in it. Its test would compare it with the variation inside those groups."""
    for outer, whole in permutations(terms, 2):
        if outer < whole and (inner := whole - outer) <= categorical and inner not in terms:
            raise ValueError(
                f"{listed(inner)} is nested in {listed(outer)}. Leave it out of the formula, and pass its column as "
                "unit=, with a label of its own for each"
            )


def terms_of(
    formula: str, table: pd.DataFrame, ids: np.ndarray, derived: Mapping[str, Callable[[], np.ndarray]]
) -> dict[str, tuple[set[str], np.ndarray]]:
    """For each term of a formula, the factors that it multiplies, and its columns (n, k).

    `ids` name the rows. A `derived` column is computed if the formula needs it, and the table has none of that name.
    """
    response, _, right = formula.rpartition("~")
    if response.strip().lower() not in RESPONSES:
        raise ValueError(
            f"only shape can be tested, not {response.strip()!r}; leave out what stands before the ~"
        )
    try:  # as in R, ^ is a power
        parsed = Formula(re.sub(rf"({QUOTED})|\^", lambda found: found[1] or "**", right))
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"the formula {formula!r} cannot be read: {str(error).splitlines()[0]}") from None
    factors = {factor.expr: factor.eval_method.value for term in parsed for factor in term.factors}
    columns, used = {str(name): table[name] for name in table}, {}
    for factor, method in factors.items():
        for name in [factor] if method == "lookup" else map("".join, re.findall(NAME, factor)):
            if name in columns:
                used[name] = _covariate(columns[name], ids, as_groups=factor.startswith("C("))
            elif name in derived:
                used[name] = pd.Series(derived[name](), table.index)
        if factor in used:
            _require_unambiguous(used[factor])
    try:
        with np.errstate(all="ignore"):
            matrix = parsed.get_model_matrix(pd.DataFrame(used, table.index), context={}, na_action="ignore")
    except FormulaicError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(
            f"{cause} The columns are {listed(table)}; put `backticks` round a name with a space"
        ) from None
    X, terms = matrix.to_numpy(float), {}
    for term, its_columns in matrix.model_spec.term_indices.items():
        finite = np.isfinite(X[:, its_columns]).all(axis=1)
        require_known(pd.Series(np.where(finite, 0, np.nan)), ids, repr(str(term)))
        if term.degree:
            terms[str(term)] = {factor.expr for factor in term.factors}, X[:, its_columns]
    if not terms:
        raise ValueError("the formula has no term to test")
    categorical = {factor.expr for factor in matrix.model_spec.factor_contrasts}
    _require_unnested([its_factors for its_factors, _ in terms.values()], categorical)
    return terms
