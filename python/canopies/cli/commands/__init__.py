"""A module for each command, with a function `run(options)`. `arguments` declares the options.

A command opens its output with `write.create`, reads with `read.load`, calls the library and
writes. Its summary comes last, so that an error is the only line. Here is what they share.
"""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ..read import Dataset


def chooses_thresholds(options: Namespace) -> bool:
    return options.t1 is None and options.t2 is None


def run_arguments(options: Namespace, dataset: Dataset) -> dict[str, Any]:
    """The arguments of a run, but for its data and thresholds."""
    return {
        "metric": dataset.metric,
        "order": dataset.order,
        "seed": options.seed,
        "inclusive": options.inclusive,
        "n_jobs": options.threads,
    }


def describe_run(options: Namespace, dataset: Dataset, t1: float, t2: float) -> str:
    order = f"seed {options.seed}" if options.order == "random" else f"{options.order} order"
    if options.order_by is not None:
        order = f"largest {options.order_by} first"
    return f"({dataset.metric}, t1 {t1!r}, t2 {t2!r}, {order})"
