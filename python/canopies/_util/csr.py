"""Results as SciPy's compressed sparse rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .extras import needs_extra
from .types import Array


def csr_array(values: Array, columns: Array, starts: Array, *, width: int, feature: str) -> Any:
    """`feature` names what needs SciPy, in case that is missing."""
    with needs_extra("scipy", feature):
        from scipy import sparse
    # Some of scikit-learn's solvers refuse 64-bit indices.
    index = np.int32 if max(len(columns), width) < 2**31 else np.int64
    parts = values, columns.astype(index, copy=False), starts.astype(index, copy=False)
    return sparse.csr_array(parts, shape=(len(starts) - 1, width))
