"""From a formula over a table to the columns of each of its terms. Nothing here knows of shapes."""

import re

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


def mentions(formula: str, name: str) -> bool:
    """Whether a formula names a column. In "shape ~ C(site)", only site is one."""
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", formula.rpartition("~")[2]))


def _covariate(values: pd.Series, ids: np.ndarray) -> pd.Series:
    """A column as numbers, with dates in days; or as a factor."""
    require_known(values, ids, repr(values.name))
    kind = pd.api.types.infer_dtype(values)
    if kind in ("date", "datetime", "datetime64"):
        dates = pd.to_datetime(values)
        return (dates - dates.min()) / pd.Timedelta(days=1)
    if kind not in ("string", "mixed", "mixed-integer"):
        return values.infer_objects()
    text = values.astype(str).str.strip()
    if text.str.fullmatch(r"-?\d*[.,]\d+").mean() > 0.5:
        raise ValueError(
            f"{values.name!r} holds measurements as text, such as {listed(text, 3)}; make them numbers"
        )
    return text.astype(object)


def terms_of(formula: str, table: pd.DataFrame, ids: np.ndarray) -> dict[str, tuple[set[str], np.ndarray]]:
    """For each term of a formula, the factors that it multiplies, and its columns (n, k). `ids` name the rows."""
    try:
        parsed = Formula(formula.rpartition("~")[2])
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"the formula {formula!r} cannot be read: {str(error).splitlines()[0]}") from None
    used = {str(name): _covariate(table[name], ids) for name in table if mentions(formula, str(name))}
    try:
        with np.errstate(all="ignore"):
            matrix = parsed.get_model_matrix(pd.DataFrame(used, table.index), context={}, na_action="ignore")
    except FormulaicError as error:
        cause = str(error).splitlines()[0]
        raise ValueError(
            f"{cause} The columns are {listed(table)}; put `backticks` round a name with a space"
        ) from None
    X, terms = matrix.to_numpy(float), {}
    for term, columns in matrix.model_spec.term_indices.items():
        finite = np.isfinite(X[:, columns]).all(axis=1)
        require_known(pd.Series(np.where(finite, 0, np.nan)), ids, repr(str(term)))
        if term.degree:
            terms[str(term)] = {factor.expr for factor in term.factors}, X[:, columns]
    if not terms:
        raise ValueError("the formula has no term to test")
    return terms
