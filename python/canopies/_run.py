"""Running the algorithm."""

from __future__ import annotations

import math
from typing import Any

from . import _core
from ._approximate import approximate_run
from ._input import as_space
from ._result import Canopies
from ._suggest import check_given, complete
from ._util.arguments import (
    DENSITY_NEEDS_T2,
    Metric,
    Options,
    check_integer,
    check_metric,
    check_n_jobs,
    check_options,
    check_seed,
    check_threshold,
    check_thresholds,
)
from ._util.progress import Progress, check_progress
from ._util.sampling import sample_rows
from ._util.types import Indices, MemberRule, MetricLike, OrderLike


def stream(
    data: Any,
    t1: float | None = None,
    t2: float | None = None,
    *,
    metric: MetricLike = "euclidean",
    order: OrderLike = "random",
    seed: int | None = 0,
    members: MemberRule = "all",
    inclusive: bool = False,
    max_size: int | None = None,
    max_core: int | None = None,
    search_recall: float | None = None,
    tight_metric: MetricLike | None = None,
    tight_data: Any = None,
    distances: bool = False,
    n_jobs: int | None = -1,
) -> _core.Stream:
    """Find canopies lazily. The arguments are checked at once.

    Rows are drawn in `order`. A drawn row that is still a candidate becomes a center: the rows
    within `t1` of it join its canopy, and those within `t2` stop being candidates.

    Parameters
    ----------
    data
        An array, nested lists, a data frame or column, a SciPy sparse matrix, `Bits`, or a
        sequence of sets, of strings or, under a callable metric, of anything. A C-ordered array of
        float16, float32, float64, int8 or uint8 is not copied, and must not be changed while the
        stream is in use.
    t1, t2 : float, optional
        The outer and the inner radius, ``t1 >= t2 >= 0``. `suggest` chooses any that is left out.
    metric : str or callable
        A name such as euclidean, cosine, haversine_km, jaccard or levenshtein, or a function
        ``f(center, row)``. The error for an unknown name lists them all.
    order : "random", "input", "density" or a permutation of the row numbers
        "density" draws the rows with the most others within `t2` first (Butina's order).
    seed : int or None
        Fixes the random order, on every platform and in every release. None draws a fresh seed.
    members : "all" or "remaining"
        Whether a row that has left the candidates still joins later canopies.
    inclusive : bool
        Compare with ``<=`` rather than ``<``.
    max_size, max_core : int, optional
        The most rows in a canopy and in its core, which then hold the nearest that they may.
        `max_core` defaults to half of `max_size`. A missing `t1` is then infinite, and a missing
        `t2` is `t1`.
    search_recall : float, optional
        Lets the search miss some rows within `t1` of a center, and so be many times quicker on
        large, wide data. It finds at least this share, from 0.5 up to but not 1, and never a row
        that is farther. It is tuned at once, by `seed`, and stays exact where that is as quick.
    tight_metric, tight_data : optional
        A precise metric, and the same rows in the form that it takes. It decides which candidates
        in a canopy leave, and `t2` is on its scale. Each defaults to its plain twin.
    distances : bool
        Give each member's distance from the center, under `metric`.
    n_jobs : int or None
        Threads, as in scikit-learn: -1 is every core. The result does not depend on it.

    Returns
    -------
    Stream
        An iterator of `Canopy`, which shows the `t1`, `t2` and `seed` in use.
    """
    options = check_options(order, seed, members, inclusive, distances, search_recall)
    options = options.capped(max_size, max_core)
    metrics = _check_metrics(metric, tight_metric, tight_data)
    space, tight_space, options = _prepare(data, tight_data, t1, t2, metrics, options, n_jobs)
    space, options = approximate_run(space, metrics[0], options, False)
    return _core.Stream(space, tight_space, options)


def cluster(
    data: Any,
    t1: float | None = None,
    t2: float | None = None,
    *,
    metric: MetricLike = "euclidean",
    order: OrderLike = "random",
    seed: int | None = 0,
    members: MemberRule = "all",
    inclusive: bool = False,
    max_size: int | None = None,
    max_core: int | None = None,
    search_recall: float | None = None,
    tight_metric: MetricLike | None = None,
    tight_data: Any = None,
    distances: bool = False,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> Canopies:
    """Find all the canopies, and store them compactly.

    The parameters are those of `stream`, and:

    Parameters
    ----------
    progress : bool, optional
        Whether to show a bar. By default one appears on a terminal, after a second.
    """
    show = check_progress(progress)
    options = check_options(order, seed, members, inclusive, distances, search_recall)
    options = options.capped(max_size, max_core)
    metrics = _check_metrics(metric, tight_metric, tight_data)
    return run_to_the_end(data, tight_data, t1, t2, metrics, options, n_jobs, show)[0]


def run_to_the_end(
    data: Any,
    tight_data: Any,
    t1: float | None,
    t2: float | None,
    metrics: tuple[Metric, Metric | None],
    options: Options,
    n_jobs: int | None,
    show: bool | None,
) -> tuple[Canopies, _core.Space]:
    """`cluster`, and the rows as it searched them."""
    loose, tight = metrics
    space, tight_space, options = _prepare(data, tight_data, t1, t2, metrics, options, n_jobs)
    space, options = approximate_run(space, loose, options, show)
    run = _core.Stream(space, tight_space, options)
    # Counting the neighbours of every row is a pass of its own.
    passes = 2 if options.by_density else 1
    with Progress(passes * len(space), show) as bar:
        stored = run._store(bar.report)
    tight_name = tight.name if tight else None
    return Canopies(stored, metric=loose.name, tight_metric=tight_name, **options.recorded()), space


def draw_order(n: int, seed: int | None = 0) -> Indices:
    """The permutation of `n` rows that ``order="random"`` uses with `seed`."""
    n_rows = check_integer(n, "n", 0, _core.MAX_ROWS)
    return sample_rows(n_rows, n_rows, check_seed(seed))


def _check_metrics(
    metric: MetricLike, tight_metric: MetricLike | None, tight_data: Any
) -> tuple[Metric, Metric | None]:
    loose = check_metric(metric)
    if tight_metric is None:
        return loose, None if tight_data is None else loose
    return loose, check_metric(tight_metric, "tight_metric")


def _prepare(
    data: Any,
    tight_data: Any,
    t1: float | None,
    t2: float | None,
    metrics: tuple[Metric, Metric | None],
    options: Options,
    n_jobs: int | None,
) -> tuple[_core.Space, _core.Space | None, Options]:
    (loose, tight), threads = metrics, check_n_jobs(n_jobs)
    if tight is not None and (options.by_density or options.max_size is not None):
        raise ValueError("a run with two metrics takes neither order='density' nor max_size")
    if tight is not None and options.search_recall is not None:
        raise ValueError("a run with two metrics takes no search_recall")
    if options.max_size is not None:
        t1 = math.inf if t1 is None else t1
        t2 = t1 if t2 is None else t2
    if options.by_density and t2 is None:
        raise ValueError(DENSITY_NEEDS_T2)
    if tight is None and (t1 is None or t2 is None):
        t1, t2 = check_given(t1, t2, loose)
        space = as_space(data, loose, threads)
        # Trials on samples cannot follow the density order, so t1 is chosen as for a random one.
        trial = options._replace(by_density=False, seed=0) if options.by_density else options
        return space, None, options.at(*complete(space, loose, trial, t1, t2))
    if tight is None:
        options = options.at(*check_thresholds(t1, t2, loose))
        return as_space(data, loose, threads), None, options
    if t1 is None or t2 is None:
        raise ValueError(
            f"with two metrics, t1 and t2 have different scales and both are required; "
            f"got t1={t1}, t2={t2}"
        )
    options = options.at(check_threshold(t1, "t1", loose), check_threshold(t2, "t2", tight))
    space = as_space(data, loose, threads)
    name, rows = ("data", data) if tight_data is None else ("tight_data", tight_data)
    tight_space = as_space(rows, tight, threads, name)
    if len(tight_space) != len(space):
        raise ValueError(f"tight_data has {len(tight_space)} rows, but data has {len(space)}")
    return space, tight_space, options
