"""Options that depend on each other."""

import sys
from argparse import Namespace

from .._util.arguments import (
    Metric,
    check_integer,
    check_metric,
    check_number,
    check_seed,
    check_threshold,
    check_thresholds,
)
from .._util.extras import needs_extra
from .arguments import RECORD_COMMANDS, TEXT_T1, TEXT_T2

TEXT_METRIC = "cosine"
THRESHOLDS = ("t1", "t2", "radius", "eps")


def settle(options: Namespace) -> None:
    """Fill in the defaults that depend on other options, and refuse what needs no file to tell."""
    if options.threads != -1:
        check_integer(options.threads, "--threads", 1)
    if "-" in (options.file, options.other) and sys.stdin is None:
        raise ValueError("standard input is closed")
    if options.file == options.other == "-":
        raise ValueError("only one of the two files can be standard input")
    if options.command not in RECORD_COMMANDS:
        _settle_run(options)


def _settle_run(options: Namespace) -> None:
    if options.text is not None:
        options.metric = options.metric or TEXT_METRIC
    # Without --metric, the file decides. The library checks the thresholds again then.
    metric = check_metric(options.metric or "euclidean", "--metric")
    options.metric = options.metric and metric.name
    check_seed(options.seed)
    if options.command == "kmeans" and not metric.takes_means:
        raise ValueError(f"for kmeans, --metric must be euclidean or cosine, not {metric.name}")
    links = options.command == "pairs" and options.other is not None
    if links and options.t2 is None:
        options.t2 = 0.0
    if options.text is not None:
        _settle_text(options, metric)
    elif "strings" in metric.kinds and options.columns is None:
        raise ValueError(f"--metric {metric.name} needs the text to compare: --columns NAME")
    is_text = options.text is not None or "strings" in metric.kinds
    if options.scale not in (None, "none") and (is_text or metric.takes_latitude_longitude):
        raise ValueError("--scale is for columns of any units, not for text or coordinates")
    if options.decimal == options.thousands:
        raise ValueError(f"--decimal and --thousands are both {options.decimal!r}")
    for name in THRESHOLDS:
        if getattr(options, name) is not None:
            check_threshold(getattr(options, name), name, metric)
    if options.t1 is not None and options.t2 is not None:
        check_thresholds(options.t1, options.t2, metric)
    if options.t2 is not None and options.n_canopies is not None:
        raise ValueError("--n-canopies chooses t2, so give it or --t2, not both")
    _check_counts_and_order(options, links)
    if links and options.t1 is None:
        raise ValueError("linking two tables needs --t1, the distance within which rows match")
    if options.other is None and (options.other_id or options.other_columns):
        raise ValueError("--other-id and --other-columns need a second file")
    if options.plot is not None:
        with needs_extra("plot", "--plot"):
            import matplotlib.figure  # noqa: F401


def _check_counts_and_order(options: Namespace, links: bool) -> None:
    for name in ("n", "max_size", "max_core", "min_samples", "n_clusters", "n_init"):
        if getattr(options, name) is not None:
            check_integer(getattr(options, name), f"--{name.replace('_', '-')}", 1)
    if options.max_core is not None and options.max_core > (options.max_size or 0):
        raise ValueError("--max-core needs a --max-size that is at least as large")
    if options.max_size is not None and links:
        raise ValueError("--max-size is for the canopies of one file, not for linking two")
    by_density = options.order == "density"
    if options.n_canopies is not None and (by_density or options.max_size):
        raise ValueError("--n-canopies goes with neither --order density nor --max-size")
    if by_density and options.t2 is None and options.max_size is None and options.command != "thin":
        raise ValueError("--order density counts the rows within --t2, so give that too")


def _settle_text(options: Namespace, metric: Metric) -> None:
    if options.columns is not None:
        raise ValueError("give --text for text or --columns for numbers, not both")
    if not metric.direction_only:
        raise ValueError(
            f"--text means trigrams under cosine; for {options.metric}, name the --columns instead"
        )
    given = {name for name, value in vars(options).items() if value is not None}
    # Texts that share nothing, and empty ones, are at 1.
    for name in sorted(given.intersection(THRESHOLDS)):
        check_number(getattr(options, name), f"with --text, --{name}", 0, 1)
    # DBSCAN counts a row at exactly its radius.
    if options.eps == 1:
        raise ValueError("with --text, --eps must be under 1, or all rows are neighbours")
    if options.command in ("thin", "dbscan"):
        return
    # A threshold that suggest is to aim at something has no default.
    if not given & {"t1", "memberships", "recall", "n_canopies"}:
        options.t1 = max(TEXT_T1, options.t2 or 0)
    if not given & {"t2", "n_canopies"}:
        options.t2 = TEXT_T2 if options.t1 is None else min(TEXT_T2, options.t1)
