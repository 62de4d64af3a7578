"""Comparing pairs of thresholds."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._input import as_space
from .._result.pairs import count_pairs
from .._util.arguments import (
    PLAIN_ORDERS,
    Metric,
    check_metric,
    check_n_jobs,
    check_options,
    check_thresholds,
)
from .._util.types import Array, Indices, MemberRule, MetricLike, OrderLike
from .centers import Centers
from .labels import true_pairs
from .memberships import CanopyLists
from .pilot import Pilot
from .sweep_result import Sweep, SweepRow

# A run with more memberships than this, and than 8 a row, is estimated rather than made.
MOST_MEMBERSHIPS = 20_000_000
# Pairs are estimated once the canopies hold more than this many, with repeats.
MOST_PAIRS = 2e9
# How many memberships to handle at once, and in all, when pairs of rows are looked up.
BATCH = 1 << 20
MOST_LOOKUPS = 1 << 24
PAIR_PROBES = 4096
SIZE_PROBES = 100


class RowPairs(NamedTuple):
    """Pairs of rows that ought to share a canopy, in random order, and whether they are all."""

    first: Indices
    second: Indices
    are_all: bool


def sweep(
    data: Any,
    thresholds: Iterable[Iterable[float]],
    *,
    metric: MetricLike = "euclidean",
    labels: Any = None,
    order: OrderLike = "random",
    seed: int | None = 0,
    members: MemberRule = "all",
    inclusive: bool = False,
    n_jobs: int | None = -1,
) -> Sweep:
    """Measure what each pair of thresholds gives.

    Figures that would be costly are estimated from a sample, and marked. Canopies that would fill
    memory are never built.

    Parameters
    ----------
    data, metric, order, seed, members, inclusive, n_jobs
        As in `stream`.
    thresholds : iterable of (t1, t2)
    labels : array-like, optional
        A true label for each row. Rows with equal labels are the pairs that canopies should keep.

    Returns
    -------
    Sweep
    """
    checked = check_metric(metric)
    options = check_options(order, seed, members, inclusive, orders=PLAIN_ORDERS)
    pairs, threads = _check_pairs(thresholds, checked), check_n_jobs(n_jobs)
    pilot = Pilot(as_space(data, checked, threads), checked, options)
    wanted = {}
    if labels is not None:
        wanted["pair_completeness"] = RowPairs(*true_pairs(labels, pilot.n_rows))
    n_probes = 2500 if checked.function is None else 200
    wanted["recall"] = RowPairs(*pilot.neighbor_pairs(n_probes), n_probes >= pilot.n_rows)
    rows: dict[tuple[float, float], SweepRow] = {}
    for t2 in {t2 for _, t2 in pairs}:
        centers = Centers(pilot, t2, pilot.n_rows)
        for t1 in {t1 for t1, inner in pairs if inner == t2}:
            rows[t1, t2] = _measure(centers, t1, wanted, threads)
    return Sweep([rows[pair] for pair in pairs])


def _check_pairs(thresholds: Any, metric: Metric) -> list[tuple[float, float]]:
    try:
        pairs = [(t1, t2) for t1, t2 in thresholds]
    except (TypeError, ValueError):
        raise TypeError(
            f"thresholds must be pairs, as in [(t1, t2), ...], got {reprlib.repr(thresholds)}"
        ) from None
    if not pairs:
        raise ValueError("thresholds is empty; give pairs, as in [(t1, t2), ...]")
    return [check_thresholds(t1, t2, metric) for t1, t2 in pairs]


def _measure(centers: Centers, t1: float, wanted: Mapping[str, RowPairs], threads: int) -> SweepRow:
    pilot, n_rows, count = centers.pilot, centers.pilot.n_rows, len(centers.rows)
    estimated, pairs = [], None
    share_a_canopy: Callable[[Indices, Indices], Array]
    # The most that there can be; if that is too many, a sample tells how many there are.
    total, limit = float(n_rows * count), max(MOST_MEMBERSHIPS, 8 * n_rows)
    if total > limit:
        # Enough rows that those in very many canopies cannot all be missed.
        enough = max(1000, round(total / limit))
        total = centers.memberships(centers.bounded_sample(enough, t1)) * n_rows
    if total <= limit:
        stored = pilot.run(t1, centers.t2)
        sizes, total = stored.sizes(), stored.total
        largest = int(sizes.max(initial=0))
        share_a_canopy = CanopyLists(*stored.csr(threads), threads).share_a_canopy
        if np.square(sizes, dtype=np.float64).sum() / 2 <= MOST_PAIRS:
            pairs = count_pairs(stored, threads)
    else:
        estimated += ["median_size", "mean_size", "max_size", "singletons", "memberships"]
        some = range(0, count, math.ceil(count / SIZE_PROBES))
        sizes = np.array([centers.size_of(canopy, t1) for canopy in some])
        popular = np.bincount(centers.bounded_sample(PAIR_PROBES, t1).canopies, minlength=1)
        largest = max(int(sizes.max()), centers.size_of(int(popular.argmax()), t1))
        share_a_canopy = partial(_share_an_unbuilt_canopy, centers, t1, total / n_rows, threads)
    if pairs is None:
        estimated += ["pairs", "reduction_ratio"]
        pairs = centers.pairs(centers.bounded_sample(PAIR_PROBES, t1))
    kept, per_row = {}, total / max(1, n_rows)
    for name, candidates in wanted.items():
        most = max(1000, int(MOST_LOOKUPS / max(1, per_row)))
        first, second = candidates.first[:most], candidates.second[:most]
        kept[name] = float(share_a_canopy(first, second).mean()) if len(first) else math.nan
        if not candidates.are_all or len(first) < len(candidates.first):
            estimated.append(name)
    return SweepRow(
        t1=t1,
        t2=centers.t2,
        n_canopies=count,
        median_size=float(np.median(sizes)) if count else 0.0,
        mean_size=total / max(1, count),
        max_size=largest,
        singletons=round(np.count_nonzero(sizes == 1) * count / max(1, len(sizes))),
        memberships=per_row,
        pairs=pairs,
        reduction_ratio=1 - pairs / max(1, math.comb(n_rows, 2)),
        recall=kept["recall"],
        pair_completeness=kept.get("pair_completeness"),
        estimated=tuple(estimated),
    )


def _share_an_unbuilt_canopy(
    centers: Centers, t1: float, per_row: float, threads: int, first: Indices, second: Indices
) -> Array:
    """Which pairs would share a canopy, where a row has about `per_row` memberships.

    It tries ever longer runs of canopies. Most pairs meet in an early one, and drop out there.
    """
    together, start, end = np.zeros(len(first), np.bool_), 0, 16
    while start < len(centers.rows) and len(apart := np.flatnonzero(~together)):
        # Early centers lie where the rows are densest, so they hold more rows than the average.
        expected = min(8 * per_row * end / len(centers.rows), per_row, end)
        for batch in np.array_split(apart, 1 + int(len(apart) * expected) // BATCH):
            rows = np.append(first[batch], second[batch])
            lists = CanopyLists(*centers.sample(rows, t1, slice(start, end)).by_row(), threads)
            together[batch] = lists.share_a_canopy(*np.arange(len(rows)).reshape(2, -1))
        start, end = end, 4 * end
    return together
