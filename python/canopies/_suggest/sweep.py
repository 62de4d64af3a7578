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
from .._util.arguments import Metric, check_metric, check_n_jobs, check_options, check_thresholds
from .._util.types import Array, Indices, MemberRule, MetricLike, OrderLike
from .centers import Centers, Sample
from .labels import true_pairs
from .survey import Survey
from .sweep_table import Sweep, SweepRow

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
    checked, options = check_metric(metric), check_options(order, seed, members, inclusive)
    pairs, threads = _check_pairs(thresholds, checked), check_n_jobs(n_jobs)
    survey = Survey(as_space(data, checked, threads), checked, options)
    wanted = {}
    if labels is not None:
        wanted["pair_completeness"] = RowPairs(*true_pairs(labels, survey.n_rows))
    n_probes = 2500 if checked.function is None else 200
    wanted["recall"] = RowPairs(*survey.neighbor_pairs(n_probes), n_probes >= survey.n_rows)
    rows: dict[tuple[float, float], SweepRow] = {}
    for t2 in {t2 for _, t2 in pairs}:
        centers = Centers(survey, t2, survey.n_rows)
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
    survey, n_rows, count = centers.survey, centers.survey.n_rows, len(centers.rows)
    estimated, pairs = [], None
    # The most that there can be; if that is too many, a sample tells how many there are.
    total, room = float(n_rows * count), max(MOST_MEMBERSHIPS, 8 * n_rows)
    if total > room:
        # Enough rows that those in very many canopies cannot all be missed.
        enough = max(1000, round(total / room))
        total = centers.memberships(centers.bounded_sample(enough, t1)) * n_rows
    if total <= room:
        stored = survey.run(t1, centers.t2)
        sizes, total = stored.sizes(), stored.total
        largest = int(sizes.max(initial=0))
        are_together = partial(_meet, partial(_look_up, *stored.csr()), total / max(1, n_rows))
        if np.square(sizes, dtype=np.float64).sum() / 2 <= MOST_PAIRS:
            pairs = count_pairs(stored, threads)
    else:
        estimated += ["median_size", "mean_size", "max_size", "singletons", "memberships"]
        some = range(0, count, math.ceil(count / SIZE_PROBES))
        sizes = np.array([centers.size_of(canopy, t1) for canopy in some])
        popular = np.bincount(centers.bounded_sample(PAIR_PROBES, t1).canopies, minlength=1)
        largest = max(int(sizes.max()), centers.size_of(int(popular.argmax()), t1))
        are_together = partial(_meet_unbuilt, centers, t1, total / n_rows)
    if pairs is None:
        estimated += ["pairs", "reduction_ratio"]
        pairs = centers.pairs(centers.bounded_sample(PAIR_PROBES, t1))
    shares, each = {}, total / max(1, n_rows)
    for name, candidates in wanted.items():
        most = max(1000, int(MOST_LOOKUPS / max(1, each)))
        first, second = candidates.first[:most], candidates.second[:most]
        shares[name] = float(are_together(first, second).mean()) if len(first) else math.nan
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
        memberships=each,
        pairs=pairs,
        reduction_ratio=1 - pairs / max(1, math.comb(n_rows, 2)),
        recall=shares["recall"],
        pair_completeness=shares.get("pair_completeness"),
        estimated=tuple(estimated),
    )


def _look_up(starts: Indices, canopies: Array, rows: Indices) -> Sample:
    """The memberships of `rows`, from those of every row in compressed form."""
    counts = starts[rows + 1] - starts[rows]
    positions = np.repeat(np.arange(len(rows)), counts)
    shifts = starts[rows + 1] - np.cumsum(counts)
    return Sample(len(rows), positions, canopies[np.arange(len(positions)) + shifts[positions]])


def _meet(
    memberships_of: Callable[[Indices], Sample], each: float, first: Indices, second: Indices
) -> Array:
    """Which pairs have a canopy in common, where a row has about `each` memberships."""
    together, step = np.zeros(len(first), np.bool_), max(1, int(BATCH / max(1, each)))
    for start in range(0, len(first), step):
        sides = (memberships_of(rows[start : start + step]) for rows in (first, second))
        keys = np.sort(np.concatenate([side.positions << 32 | side.canopies for side in sides]))
        together[start + (keys[1:][keys[1:] == keys[:-1]] >> 32)] = True
    return together


def _meet_unbuilt(
    centers: Centers, t1: float, each: float, first: Indices, second: Indices
) -> Array:
    """Like `_meet`, from the centers. Most pairs meet in an early canopy, and drop out there."""
    together, start, end = np.zeros(len(first), np.bool_), 0, 16
    while start < len(centers.rows) and len(apart := np.flatnonzero(~together)):
        # Early centers lie where the rows are thickest, so allow for more than their share.
        expected = min(8 * each * end / len(centers.rows), each, end)
        memberships_of = partial(centers.sample, t1=t1, among=slice(start, end))
        together[apart] = _meet(memberships_of, expected, first[apart], second[apart])
        start, end = end, 4 * end
    return together
