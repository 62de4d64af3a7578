"""Choosing thresholds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._arguments import Metric, Options, check_metric, check_n_jobs, check_options, check_threshold
from ._input import as_space
from ._types import MemberRule, MetricLike, OrderLike


@dataclass(frozen=True)
class Thresholds:
    t1: float
    t2: float


def suggest(
    data: Any,
    *,
    metric: MetricLike = "euclidean",
    t1: float | None = None,
    t2: float | None = None,
    order: OrderLike = "random",
    seed: int | None = 0,
    members: MemberRule = "all",
    inclusive: bool = False,
    n_jobs: int | None = -1,
) -> Thresholds:
    """Choose thresholds."""
    checked, options = check_metric(metric), check_options(order, seed, members, inclusive)
    space = as_space(data, checked, check_n_jobs(n_jobs))
    return Thresholds(*complete(space, checked, options, t1, t2))


def complete(
    space: _core.Space, metric: Metric, options: Options, t1: float | None, t2: float | None
) -> tuple[float, float]:
    n = len(space)
    first, second = np.random.default_rng(0).integers(max(n, 1), size=(2, min(n * n, 20_000)))
    distances = space.paired(first, second)
    distances = distances[distances > 0] if distances.any() else np.ones(1)
    outer, inner = map(float, np.quantile(distances, np.minimum(1, [3, 1] / np.sqrt(max(n, 1)))))
    if t2 is not None:
        inner = check_threshold(t2, "t2", metric)
    if t1 is not None:
        outer = check_threshold(t1, "t1", metric)
        return outer, min(outer, inner)
    return max(outer, inner), inner
