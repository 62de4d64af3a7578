"""Average linkage under cosine, from the pairs within the cut."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._input import as_space
from .._util.arguments import check_metric, check_n_jobs
from .._util.types import Array, Indices


def cosine_linkage(rows: Any, copies: Indices, near: Array, cut: float) -> Indices:
    """For each sparse row, which stands for so many `copies`, a row that names its cluster."""
    space = as_space(rows, check_metric("cosine"), check_n_jobs(-1))
    first, second = np.ascontiguousarray(near)
    return _core.cosine_linkage(space, copies.astype(np.uint32), first, second, cut)
