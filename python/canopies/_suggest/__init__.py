"""Choosing and comparing thresholds. Each module calls only those listed below it.

suggest, here   chooses t2 and then t1; a run with a missing threshold calls `complete`
sweep           measures given pairs; `sweep_result` is its result, and `labels` its true pairs
thinning        the radius at which `thin` keeps a number of rows
count_search    t2 for a number of canopies
inner, outer    t2 by default, and t1 for a number of memberships or a recall
centers         the centers for one t2, and what any t1 would make of them
memberships     the canopies of sampled rows, and which of those rows share one
pilot           the pilot study: samples of the rows, and trial runs on them
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import _core
from .._input import as_space
from .._util.arguments import (
    PLAIN_ORDERS,
    Metric,
    Options,
    check_integer,
    check_metric,
    check_n_jobs,
    check_number,
    check_options,
    check_threshold,
    check_thresholds,
)
from .._util.types import MemberRule, MetricLike, OrderLike
from .centers import Centers
from .count_search import Goal, centers_for_goal
from .inner import default_centers, pilot_size, t2_under
from .outer import t1_for_memberships, t1_for_recall
from .pilot import Pilot

DEFAULT_MEMBERSHIPS = 3.0
# The fraction by which the number of canopies may miss `n_canopies`.
TOLERANCE = 0.1


@dataclass(frozen=True, repr=False)
class Thresholds:
    """A pair of thresholds, and the run that they are predicted to give.

    It unpacks as ``t1, t2``.

    Attributes
    ----------
    t1, t2 : float
    n_canopies : int
        Exact if `suggest` was given `n_canopies`, `memberships` or `recall`.
    memberships : float
        The mean number of canopies that a row is in.
    pairs : int
        The pairs of rows that share a canopy.
    """

    t1: float
    t2: float
    n_canopies: int
    memberships: float
    pairs: int

    def __iter__(self) -> Iterator[float]:
        return iter((self.t1, self.t2))

    def __repr__(self) -> str:
        return (
            f"Thresholds(t1={self.t1!r}, t2={self.t2!r}; predicted: {self.n_canopies:,} canopies, "
            f"{self.memberships:.1f} memberships a row, {int(float(f'{self.pairs:.2g}')):,} pairs)"
        )


def suggest(
    data: Any,
    *,
    metric: MetricLike = "euclidean",
    t1: float | None = None,
    t2: float | None = None,
    n_canopies: int | None = None,
    memberships: float | None = None,
    recall: float | None = None,
    order: OrderLike = "random",
    seed: int | None = 0,
    members: MemberRule = "all",
    inclusive: bool = False,
    n_jobs: int | None = -1,
) -> Thresholds:
    """Choose thresholds, and predict the run that they give.

    By default t2 is the ``1 / sqrt(n)`` quantile of the distances between unequal rows, and t1 puts
    a row in about three canopies. Where ``t1 = t2`` already exceeds a target, ``t1 = t2``.

    Parameters
    ----------
    data, metric, order, seed, members, inclusive, n_jobs
        As in `stream`. Give the run the same ones.
    t1, t2 : float, optional
        A threshold to keep.
    n_canopies : int, optional
        Sets t2, so that the run has this many canopies, to within 10%.
    memberships : float, optional
        Sets t1, so that a row is in this many canopies on average, to within 20%.
    recall : float, optional
        Sets t1, so that this fraction of rows' ten nearest neighbours share a canopy with them, to
        within 0.03.

    Returns
    -------
    Thresholds

    Warns
    -----
    UserWarning
        If no threshold meets a target, as when distances are tied. The nearest is returned.
    """
    checked = check_metric(metric)
    options = check_options(order, seed, members, inclusive, orders=PLAIN_ORDERS)
    _check_one_demand("t2", t2=t2, n_canopies=n_canopies)
    _check_one_demand("t1", t1=t1, memberships=memberships, recall=recall)
    t1, t2 = check_given(t1, t2, checked)
    if n_canopies is not None:
        n_canopies = check_integer(n_canopies, "n_canopies", 1, _core.MAX_ROWS)
        if t1 == 0:
            raise ValueError(f"t1=0 leaves no t2 to choose for n_canopies={n_canopies}")
    if memberships is not None:
        memberships = check_number(memberships, "memberships", 1, _core.MAX_ROWS)
    if recall is not None:
        recall = check_number(recall, "recall", 0, 1)
    pilot = Pilot(as_space(data, checked, check_n_jobs(n_jobs)), checked, options)
    has_target = memberships is not None or recall is not None

    if n_canopies is not None and pilot.n_rows:
        centers = _meet_count(pilot, n_canopies, math.inf if t1 is None else t1)
    else:
        centers = _trial_run(pilot, t1, t2)
        if has_target and not centers.is_exact:
            centers = Centers(pilot, centers.t2, pilot.n_rows)
    if t1 is None:
        t1 = _choose_t1(centers, memberships, recall)

    sample = centers.bounded_sample(_n_probes(pilot, len(centers.rows)), t1)
    predicted = round(centers.count), centers.memberships(sample), centers.pairs(sample)
    return Thresholds(t1, centers.t2, *predicted)


def complete(
    space: _core.Space, metric: Metric, options: Options, t1: float | None, t2: float | None
) -> tuple[float, float]:
    """The thresholds that `suggest` gives when one or both are missing. See `check_given`."""
    pilot = Pilot(space, metric, options)
    if t1 is not None:
        return t1, _t2_under(pilot, t1) if t2 is None else t2
    centers = _trial_run(pilot, None, t2)
    return _choose_t1(centers, None, None), centers.t2


def check_given(t1: object, t2: object, metric: Metric) -> tuple[float | None, float | None]:
    """Check the thresholds that are not None."""
    if t1 is not None and t2 is not None:
        return check_thresholds(t1, t2, metric)
    return (
        None if t1 is None else check_threshold(t1, "t1", metric),
        None if t2 is None else check_threshold(t2, "t2", metric),
    )


def _check_one_demand(threshold: str, **demands: object) -> None:
    given = [f"{name}={value!r}" for name, value in demands.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} each set {threshold}; give only one of them")


def _n_probes(pilot: Pilot, n_centers: int = 0) -> int:
    """Rows enough to see a few hundred memberships, and as many pairs among `n_centers`."""
    least, usual = (16, 128) if pilot.is_costly else (100, 256)
    return max(least, min(max(usual, 10 * math.isqrt(n_centers)), 8192, pilot.n_rows // 10))


def _t2_under(pilot: Pilot, t1: float) -> float:
    return t2_under(pilot, t1, DEFAULT_MEMBERSHIPS, _n_probes(pilot))


def _trial_run(pilot: Pilot, t1: float | None, t2: float | None) -> Centers:
    if t2 is None and t1 is not None:
        t2 = _t2_under(pilot, t1)
    return default_centers(pilot) if t2 is None else Centers(pilot, t2, pilot_size(pilot))


def _meet_count(pilot: Pilot, target: int, ceiling: float) -> Centers:
    centers = centers_for_goal(pilot, Goal(target, TOLERANCE * target), ceiling)
    found = len(centers.rows)
    if abs(found - target) > TOLERANCE * target:
        if target > pilot.n_rows:
            reason = f"there are only {pilot.n_rows:,} rows"
        elif found < target and centers.widest_core() == 0:
            reason = f"there are only {found:,} distinct rows, and equal rows share a core"
        elif found > target and centers.t2 >= ceiling:
            reason = f"t2 cannot pass t1={ceiling:g}"
        else:
            reason = "the count jumps past it, as it does where distances are tied"
        _warn(f"n_canopies={target}", reason, f"{found:,}")
    return centers


def _choose_t1(centers: Centers, memberships: float | None, recall: float | None) -> float:
    pilot = centers.pilot
    if not pilot.n_rows:
        return centers.t2
    n_probes = 2500 if pilot.metric.function is None else 750
    if recall is not None:
        t1, reached = t1_for_recall(centers, recall, n_probes)
        if recall - reached > 0.03 or (reached - recall > 0.03 and t1 > centers.t2):
            _warn(f"recall={recall:g}", "distances are tied", f"{reached:.2f}")
    elif memberships is not None:
        t1, reached = t1_for_memberships(centers, memberships, n_probes)
        if reached < 0.8 * memberships or (reached > 1.2 * memberships and t1 > centers.t2):
            reason = f"distances are tied, or {len(centers.rows):,} canopies are too few"
            _warn(f"memberships={memberships:g}", reason, f"{reached:.1f}")
    else:
        # Three memberships among very few canopies would put every row with every other.
        target = max(1.0, min(DEFAULT_MEMBERSHIPS, centers.count / 4))
        # The more canopies the trial missed, the fewer memberships a probe shows.
        n_probes = _n_probes(pilot) * math.ceil(centers.count / len(centers.rows) / 4)
        t1 = t1_for_memberships(centers, target, n_probes)[0]
    return t1


def _warn(demand: str, reason: str, nearest: str) -> None:
    message = f"{demand} is unreachable, because {reason}; the nearest found is {nearest}"
    warnings.warn(message, UserWarning, stacklevel=4)
