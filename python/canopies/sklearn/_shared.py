"""What both estimators check in the same way."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._input import Rows
from .._input.reader import is_flat_numbers
from .._kmeans import seed_from
from .._util.extras import needs_extra

with needs_extra("sklearn", "canopies.sklearn"):
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import validate_data


def seed_of(random_state: object) -> int:
    """As in scikit-learn, None draws from NumPy's global state."""
    return seed_from(check_random_state(None) if random_state is None else random_state)


def check_features(estimator: Any, X: Any, rows: Rows, reset: bool) -> None:
    """What scikit-learn asks of `X` beyond what `read` does, which gave `rows`.

    It keeps or compares the number and the names of the features. scikit-learn converts nothing,
    since it would round large integers, parse strings and drop masks.
    """
    if not len(rows):
        raise ValueError("X has no rows")
    if rows.width == 1 and is_flat_numbers(X):
        raise ValueError(
            "X has one dimension. Reshape your data, with X.reshape(-1, 1) if it is one column or "
            "X.reshape(1, -1) if it is one row"
        )
    # A column of vectors has many features under one name, and scikit-learn wants each named once.
    names = list(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", []))
    if names and len(set(names)) == len(names) and rows.width in (None, len(names)):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    elif rows.width is not None:
        shape_only = np.empty((0, rows.width))
        validate_data(estimator, shape_only, reset=reset, skip_check_array=True)
