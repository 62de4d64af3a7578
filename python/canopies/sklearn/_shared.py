"""What both estimators check in the same way."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._kmeans import seed_from
from .._util.extras import needs_extra

with needs_extra("sklearn", "canopies.sklearn"):
    from sklearn.utils import check_random_state


def seed_of(random_state: object) -> int:
    """As in scikit-learn, None draws from NumPy's global state."""
    return seed_from(check_random_state(None) if random_state is None else random_state)


def refuse_masked(X: Any) -> None:
    """scikit-learn's own validation would drop the mask."""
    if np.ma.isMaskedArray(X) and np.ma.is_masked(X):
        raise ValueError("X has masked cells; fill them first")
