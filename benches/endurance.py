"""Measure how soon each long call answers Ctrl-C, and whether many small runs leak. For Unix."""

from __future__ import annotations

import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from datasets import glosses, mixture
from footprint import memory

import canopies

rng = np.random.default_rng(0)


def long_calls() -> Iterator[tuple[str, Callable[[], Any]]]:
    plane, wide = rng.random((20_000_000, 2), np.float32), mixture(300_000, 400, 50, 100)
    yield "cluster, 20 million rows", lambda: canopies.cluster(plane, 4e-4, 2e-4)
    yield "one huge canopy", lambda: deque(canopies.stream(plane, 2, 0.1, distances=True), 0)
    yield "cluster, 400 columns", lambda: canopies.cluster(wide, 12, 11)
    yield "nearest", lambda: canopies.nearest(wide, wide[:50_000])
    yield "thin", lambda: canopies.thin(wide[50_000:], n=20_000, existing=wide[:50_000])
    yield "link", lambda: deque(canopies.link(wide, wide, 8), 0)
    yield "suggest", lambda: canopies.suggest(wide, n_canopies=50_000)
    yield "sweep", lambda: canopies.sweep(wide, [(12, 11)])
    yield "kmeans", lambda: canopies.kmeans(wide, 2000)
    i, j = rng.integers(len(wide), size=(2, 10_000_000))
    yield "paired", lambda: canopies.paired(wide)(i, j)
    texts = glosses() * 10
    yield "trigrams", lambda: canopies.trigrams(texts)
    yield "cluster, strings", lambda: canopies.cluster(texts, 20, 5, metric="levenshtein")
    rows = canopies.trigrams(texts)
    yield "cluster, sparse", lambda: canopies.cluster(rows, 0.6, 0.4, metric="cosine")
    bits = canopies.Bits(rng.integers(256, size=(10_000_000, 8), dtype=np.uint8))
    yield "cluster, bits", lambda: canopies.cluster(bits, 7, 3, metric="manhattan")
    result = canopies.cluster(plane[:4_000_000], 0.004, 0.001)
    yield "to_sparse", result.to_sparse
    yield "count_pairs", result.count_pairs
    yield "pairs", lambda: deque(result.pairs(), 0)
    yield "components", result.components
    small = canopies.cluster(plane[:500_000], 0.003, 0.002)
    yield "agglomerate", lambda: canopies.agglomerate(small, canopies.paired(plane), missing=1)


def delay(call: Callable[[], Any], after: float) -> float:
    """Seconds from the signal to the end of the call; 0 if the call ends first."""
    start = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        pass
    return max(0, time.perf_counter() - start - after)


def small_runs(count: int) -> None:
    x, words = mixture(3000, 8, 5, 8), ["alpha", "alpine", "beta"]
    for _ in range(count):
        canopies.cluster(x, 6, 5, distances=True)[0].members.sum()
        next(canopies.stream(x, 6, 5))
        canopies.cluster(words, 4, 2, metric="levenshtein", tight_metric=lambda a, b: 1.0)


if __name__ == "__main__":
    small_runs(1000)
    before = memory("VmRSS")
    small_runs(10_000)
    print(f"10,000 rounds of small runs add {(memory('VmRSS') - before) / 1e6:.1f} MB")
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for name, call in long_calls():
        worst = max(delay(call, after) for after in (0.02, 0.15, 0.4, 0.9))
        print(f"{name}: {worst:.2f} s", flush=True)
