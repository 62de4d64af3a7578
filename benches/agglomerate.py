"""Hierarchical clustering beside fastcluster, and at a size that it cannot reach.

python benches/agglomerate.py peer | large | star
"""

from __future__ import annotations

from timing import best_time

# isort: split
import sys
from functools import partial

import datasets
import numpy as np
from footprint import memory

import canopies


def peer() -> None:
    """The whole pipeline on 20,000 clustered rows."""
    import fastcluster
    from scipy.cluster.hierarchy import fcluster
    from sklearn.metrics import adjusted_rand_score

    rows = datasets.mixture(20_000, 16, 100, 16)

    def pipeline() -> np.ndarray:
        return canopies.agglomerate(canopies.cluster(rows, 9, 7), canopies.paired(rows), missing=18)

    ours, tree = best_time(pipeline)
    theirs, full_tree = best_time(lambda: fastcluster.linkage(rows, "average"))
    agreement = adjusted_rand_score(*(fcluster(t, 12, "distance") for t in (tree, full_tree)))
    print(f"{canopies.cluster(rows, 9, 7).count_pairs():,} pairs: {ours:.3f} s")
    print(f"fastcluster: {theirs:.2f} s, {theirs / ours:.1f}x; adjusted Rand {agreement:.4f}")


def large() -> None:
    """500,000 rows in one connected group."""
    rows = np.random.default_rng(0).random((500_000, 2))
    each_linkage(canopies.cluster(rows, 0.0048, 0.0035), rows, missing=0.01)


def star() -> None:
    """A cube's middle shares a canopy with each corner: quadratic time for a plain chain."""
    corners = (np.arange(2**17)[:, None] >> np.arange(17) & 1) * 2
    rows = np.vstack([corners, np.ones(17)])
    result = canopies.cluster(rows, 1.5, 0, metric="chebyshev", order="input", members="remaining")
    each_linkage(result, np.random.default_rng(0).random((len(rows), 2)), missing=2)


def each_linkage(result: canopies.Canopies, rows: np.ndarray, missing: float) -> None:
    print(f"{result.n_rows:,} rows, {result.count_pairs():,} pairs")
    job = partial(canopies.agglomerate, result, canopies.paired(rows), missing=missing)
    for linkage in ("average", "single", "complete"):
        print(f"{linkage}: {best_time(partial(job, linkage=linkage), budget=0)[0]:.2f} s")
    print(f"peak memory: {memory('VmHWM') / 1e9:.2f} GB")


if __name__ == "__main__":
    {"peer": peer, "large": large, "star": star}[sys.argv[1]]()
