"""The distances of given pairs of rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from .._input import as_space
from .._util.arguments import check_indices, check_metric, check_n_jobs
from .._util.types import Distances, MetricLike


def paired(
    data: Any, *, metric: MetricLike = "euclidean", n_jobs: int | None = -1
) -> Callable[[ArrayLike, ArrayLike], Distances]:
    """Make a function that measures many pairs of rows at once.

    Parameters
    ----------
    data, metric, n_jobs
        As in `stream`.

    Returns
    -------
    callable
        ``distance(i, j)`` takes two equally long arrays of row numbers, and gives the float64
        distance from each row in `i` to the row beside it in `j`.
    """
    space = as_space(data, check_metric(metric), check_n_jobs(n_jobs))

    def distance(i: ArrayLike, j: ArrayLike) -> Distances:
        first, second = check_indices(i, "i"), check_indices(j, "j")
        if len(first) != len(second):
            raise ValueError(f"i has {len(first)} row numbers, but j has {len(second)}")
        return space.paired(first, second)

    return distance
