"""What `suggest`, `sweep`, `plot`, `save` and `load` cost, and how well thresholds meet targets.

python benches/thresholds.py default|count|targets|tools [WORKLOAD ...]
python benches/thresholds.py records cora.csv

The file holds McCallum's Cora citations, with the columns label and text.
"""

from __future__ import annotations

from timing import best_time  # isort: skip

import io
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import canopies

BUDGET = 0.3


def clump() -> np.ndarray:
    """A third of the rows are nearly equal."""
    points = np.random.default_rng(0).random((1_000_000, 2))
    points[::3] = 0.5 + points[::3] / 1e4
    return points


WORKLOADS: dict[str, tuple[Callable[[], Any], str]] = {
    "plane": (partial(datasets.mixture, 1_000_000, 2, 300, 2), "euclidean"),
    "clump": (clump, "euclidean"),
    "table-8": (partial(datasets.mixture, 1_000_000, 8, 300, 8), "euclidean"),
    "cities": (datasets.cities, "haversine_km"),
    "images": (datasets.images, "euclidean"),
    "embeddings": (datasets.embeddings, "cosine"),
    "text": (partial(datasets.tfidf, datasets.glosses, False), "cosine"),
    "words": (lambda: datasets.short_words()[::4], "levenshtein"),
    "small": (partial(datasets.mixture, 1000, 8, 20, 8), "euclidean"),
}


def suggest_and_run(
    data: Any, metric: str, **targets: Any
) -> tuple[canopies.Thresholds, canopies.Canopies, str]:
    choosing, chosen = best_time(partial(canopies.suggest, data, metric=metric, **targets), BUDGET)
    running, result = best_time(partial(canopies.cluster, data, *chosen, metric=metric), BUDGET)
    return chosen, result, f"{choosing * 1e3:,.1f} ms, {choosing / running:.2f} runs"


def default(data: Any, metric: str) -> str:
    chosen, result, cost = suggest_and_run(data, metric)
    return (
        f"{result.n_rows:,} rows: {cost}; {len(result):,} canopies (predicted "
        f"{chosen.n_canopies:,}), {result.n_memberships / result.n_rows:.1f} memberships a row "
        f"(predicted {chosen.memberships:.1f})"
    )


def count(data: Any, metric: str) -> str:
    runs = {k: suggest_and_run(data, metric, n_canopies=k) for k in (10, 100, 1000)}
    return "; ".join(f"{k} -> {len(result)} in {cost}" for k, (_, result, cost) in runs.items())


def targets(data: Any, metric: str) -> str:
    _, result, overlap_cost = suggest_and_run(data, metric, memberships=10)
    chosen, _, recall_cost = suggest_and_run(data, metric, recall=0.95)
    # Another seed would move the centers, so the same order is given, with other probes.
    order = canopies.draw_order(result.n_rows, 1)
    shuffled = [data[row] for row in order] if isinstance(data, list) else data[order]
    same = np.argsort(order)[canopies.draw_order(result.n_rows, 0)]
    recall = canopies.sweep(shuffled, [chosen], metric=metric, order=same)[0].recall
    return (
        f"memberships 10 -> {result.n_memberships / result.n_rows:.1f} in {overlap_cost}; "
        f"recall 0.95 -> {recall:.3f}{' (t1 = t2)' * (chosen.t1 == chosen.t2)} in {recall_cost}"
    )


def tools(data: Any, metric: str) -> str:
    result = canopies.cluster(data, metric=metric)
    pairs = [(result.t2, result.t2), (result.t1, result.t2), (np.inf, result.t2)]

    def draw() -> None:
        figure = Figure()
        canopies.plot(result, data, ax=figure.subplots())
        figure.savefig(io.BytesIO(), format="png")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.canopies")
        jobs = {"save": partial(result.save, path), "load": partial(canopies.load, path)}
        times = {name: best_time(job, BUDGET)[0] for name, job in jobs.items()}
        size = f"file {path.stat().st_size:,} bytes, nbytes {result.nbytes:,}"
    times["plot"] = best_time(draw, BUDGET)[0]
    times["sweep of 3"] = best_time(partial(canopies.sweep, data, pairs, metric=metric), BUDGET)[0]
    return "; ".join([*(f"{name} {seconds:.3f} s" for name, seconds in times.items()), size])


def records(path: str) -> None:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    rows = canopies.trigrams(table.text)
    pairs = [canopies.suggest(rows, metric="cosine"), (0.7, 0.4)]
    print(canopies.sweep(rows, pairs, metric="cosine", labels=table.label))


def main(task: str, *arguments: str) -> None:
    if task == "records":
        return records(*arguments)
    measure = {"default": default, "count": count, "targets": targets, "tools": tools}[task]
    warnings.simplefilter("ignore", UserWarning)  # A missed target shows in the figures.
    for name in arguments or WORKLOADS:
        load, metric = WORKLOADS[name]
        print(f"{name}: {measure(load(), metric)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
