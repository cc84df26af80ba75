"""From a formula over a table to the columns of each of its terms. Nothing here knows of shapes."""

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError

from .options import listed

UNKNOWN = ("", "NA", "N/A", "NaN", "nan", "?")  # as text among a factor's levels
DEPENDENT = 1e-9  # a singular value this small, among columns of unit length, is rounding


def span(columns: list[np.ndarray], n: int) -> np.ndarray:
    """An orthonormal basis (n, rank) of what the columns add to an intercept."""
    X = np.hstack([np.empty((n, 0)), *columns])
    X = X[:, np.ptp(X, axis=0) > DEPENDENT * np.abs(X).max(axis=0)]
    X = X - X.mean(axis=0)
    basis, values, _ = np.linalg.svd(X / np.linalg.norm(X, axis=0), full_matrices=False)
    return basis[:, values > DEPENDENT]


def require_known(values: pd.Series, ids: np.ndarray, name: str) -> None:
    """Refuse a covariate that is missing for some rows."""
    unknown = (values.isna() | values.astype(object).isin(UNKNOWN)).to_numpy()
    if unknown.any():
        raise ValueError(
            f"{name} is missing for {listed(ids[unknown])}; fill it in, or leave those specimens out"
        )


class Design:
    """A formula, such as "size + sex * site", with the `variables` that it names."""

    def __init__(self, formula: str) -> None:
        try:
            parsed = Formula(formula)
            self._formula = getattr(parsed, "rhs", parsed)  # "shape ~ sex" is "sex"
            self.variables = sorted(self._formula.required_variables)
        except (FormulaicError, SyntaxError) as error:
            raise ValueError(
                f"the formula {formula!r} cannot be read: {str(error).splitlines()[0]}"
            ) from None

    def terms(self, table: pd.DataFrame, ids: np.ndarray) -> dict[str, tuple[set[str], np.ndarray]]:
        """For each term, the factors that it multiplies, and its columns (n, k). `ids` name the rows."""
        for name in self.variables:
            if name in table:
                require_known(table[name], ids, repr(name))
        # Text is a factor, whichever of pandas' types it has.
        table = table.infer_objects().rename(columns=str)
        table = table.astype({name: object for name in table if pd.api.types.is_string_dtype(table[name])})
        try:
            with np.errstate(all="ignore"):
                matrix = self._formula.get_model_matrix(table, context={}, na_action="ignore")
        except FormulaicError as error:
            cause = str(error).splitlines()[0]
            raise ValueError(
                f"{cause} The columns are {listed(table)}; put `backticks` round a name with a space"
            ) from None
        X, terms = matrix.to_numpy(float), {}
        for term, columns in matrix.model_spec.term_indices.items():
            require_known(
                pd.Series(np.where(np.isfinite(X[:, columns]).all(axis=1), 0, np.nan)), ids, repr(str(term))
            )
            if term.degree:
                terms[str(term)] = {factor.expr for factor in term.factors}, X[:, columns]
        if not terms:
            raise ValueError("the formula has no term to test")
        return terms
