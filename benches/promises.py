"""Measure laziness, working memory, scaling, a callable's overhead and the scan's efficiency."""

from __future__ import annotations

import argparse
import operator
import os
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any
from unittest import mock

from timing import best_time  # isort: skip

import numpy as np
import workloads
from datasets import mixture
from footprint import in_fresh_process, memory, reset_peak
from threadpoolctl import threadpool_limits
from workloads import Workload

import canopies

JOBS = workloads.DENSE | workloads.other(None) | workloads.INDEXED
JOBS["table-64"] = Workload(partial(mixture, 500_000, 64, 300, 64), "euclidean", 16, 14, {})
JOBS["duplicates"] = Workload(lambda: ["a", "bcd", "bce"] * 300_000, "levenshtein", 3, 1, {})


def _arguments(name: str) -> tuple[Any, dict[str, Any]]:
    job = JOBS[name]
    return workloads.as_ours(job.load()), {"t1": job.t1, "t2": job.t2, "metric": job.metric}


def first_canopy() -> None:
    for width in (2, 8, 32, 128):
        x = mixture(1_000_000, width, 100, min(width, 32))
        ours, _ = best_time(lambda x=x: next(canopies.stream(x, 3, 2)), 0.3)
        norm, _ = best_time(lambda x=x: np.linalg.norm(x - x[0], axis=1), 0.3)
        print(f"first canopy, {width} columns: {ours * 1e3:.1f} ms, {ours / norm:.2f} of one norm")


def _input_bytes(data: Any) -> int:
    if isinstance(data, list):
        return sys.getsizeof(data) + sum(map(sys.getsizeof, data))
    if hasattr(data, "indptr"):
        return int(data.data.nbytes + data.indices.nbytes + data.indptr.nbytes)
    return int(getattr(data, "packed", data).nbytes)


def _working_memory(name: str) -> str:
    data, options = _arguments(name)
    canopies.cluster(mixture(20_000, 8, 5, 8), 9, 9)  # Loads the code and starts the threads.
    size, before = _input_bytes(data), reset_peak()
    result = canopies.cluster(data, **options, progress=False)
    working = memory("VmHWM") - before - result.nbytes
    return (
        f"{name}: working memory {working / size:.2f} of the input, "
        f"{working / result.n_rows:.0f} bytes a row; "
        f"{8 * result.nbytes / result.n_memberships:.1f} bits a membership in all"
    )


def _stream_growth() -> str:
    stream, peaks = canopies.stream(mixture(1_000_000, 2, 100, 2), 15, 0.1), []
    before = reset_peak()
    for count in (50, 950):
        total = sum(len(canopy.members) for canopy in islice(stream, count))
        peaks.append(f"{(memory('VmHWM') - before) / 1e6:.0f} MB")
    return f"stream of {total // 950:,}-row canopies: peak after 50 and 1,000: {', '.join(peaks)}"


def working_memory() -> None:
    dense = "plane", "table-16", "table-64", "latent-128", "images"
    for name in (*dense, "text-words", "short-words", "hashes", "duplicates"):
        print(in_fresh_process(_working_memory, name), flush=True)
    print(in_fresh_process(_stream_growth))


def threads() -> None:
    for name in ("plane", "table-8", "table-16", "latent-128", "images", "topics", "few-canopies"):
        data, options = _arguments(name)
        run = partial(canopies.cluster, data, **options, progress=False)
        one, two = (best_time(partial(run, n_jobs=jobs), 1)[0] for jobs in (1, 2))
        print(f"{name}: two threads are {one / two:.2f}x one", flush=True)


def hardware_limits() -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40_000, 768), np.float32)
    with threadpool_limits(1):
        floats = 2000 * 4000 * 768 / best_time(lambda: x[:2000] @ x[:4000].T, 1)[0]
    with mock.patch.dict(os.environ, CANOPIES_SEARCH="sketch"):
        seconds, _ = best_time(lambda: list(canopies.link(x[:20_000], x, 1, n_jobs=1)), 1)
    print(f"one core: sketch {20_000 * x.size / seconds / 1e9:.0f} G multiply-adds a second")
    print(f"one core: BLAS {floats / 1e9:.0f} G multiply-adds a second")
    x = rng.random((4_000_000, 32), np.float32)

    def one_pass() -> float:
        stream = canopies.stream(x, 0.5, 0.5, n_jobs=1)
        return best_time(lambda: next(stream), 0)[0]

    ours, plain = min(one_pass() for _ in range(5)), best_time(x.max, 0.5)[0]
    print(f"one core: scan {x.nbytes / ours / 1e9:.0f} GB/s, max {x.nbytes / plain / 1e9:.0f} GB/s")


def _overhead(distance: Callable[[Any, Any], float], rows: list[Any], t1: float) -> str:
    run, result = best_time(lambda: canopies.cluster(rows, t1, t1 / 2, metric=distance), 1)

    def calls_alone() -> None:
        for center in result.center_indices.tolist():
            a = rows[center]
            for b in rows:
                distance(a, b)

    calls = best_time(calls_alone, 1)[0]
    each = calls / len(result) / len(rows)
    return f"a callable of {each * 1e9:.0f} ns: {run / calls:.2f}x its calls"


def callable_overhead() -> None:
    x = np.random.default_rng(0).random((5000, 3))
    print(_overhead(lambda a, b: abs(a - b), x[:, 0].tolist(), 0.01))
    print(_overhead(lambda a, b: sum(map(abs, map(operator.sub, a, b))), x.tolist(), 0.6))


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "lazy": first_canopy,
        "memory": working_memory,
        "threads": threads,
        "callable": callable_overhead,
        "hardware": hardware_limits,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    for part in parser.parse_args().parts or parts:
        parts[part]()
