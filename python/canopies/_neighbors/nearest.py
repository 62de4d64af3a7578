"""Assigning rows to their nearest centers."""

from __future__ import annotations

from typing import Any

from .._input import as_spaces
from .._input.reader import is_flat_numbers
from .._util.arguments import check_metric, check_n_jobs
from .._util.types import Distances, Indices, MetricLike


def nearest(
    data: Any, centers: Any, *, metric: MetricLike = "euclidean", n_jobs: int | None = -1
) -> tuple[Indices, Distances]:
    """Find each row's nearest center, exactly. Ties go to the first center.

    Parameters
    ----------
    data, metric, n_jobs
        As in `stream`.
    centers
        Rows of the same kind as `data`, such as ``data[result.center_indices]``.

    Returns
    -------
    labels : ndarray of int64
        For each row, a position in `centers`.
    distances : ndarray of float64
    """
    checked = check_metric(metric)
    if is_flat_numbers(centers) and not (checked.function and is_flat_numbers(data)):
        raise ValueError(
            "centers is a 1-d array of numbers, which is probably row numbers; pass the rows "
            "themselves, as data[centers], or one column as centers.reshape(-1, 1)"
        )
    rows, targets = as_spaces({"data": data, "centers": centers}, checked, check_n_jobs(n_jobs))
    if len(rows) and not len(targets):
        raise ValueError("centers is empty")
    return targets.nearest(rows, 1)
