"""Lloyd's algorithm beside scikit-learn's two, from one start and for the same iterations.

python benches/kmeans.py --clusters 1000 --columns 2 16 128
"""

from __future__ import annotations

from timing import best_time

# isort: split
import argparse
from functools import partial
from itertools import product

import datasets
import numpy as np
from sklearn.cluster import KMeans

import canopies


def make_rows(kind: str, n: int, width: int) -> np.ndarray:
    if kind == "clustered":
        return datasets.mixture(n, width, 200, min(width, 32))
    return np.random.default_rng(0).random((n, width), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--clusters", type=int, default=1000)
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 16, 128])
    parser.add_argument("--kinds", nargs="+", default=["clustered", "uniform"])
    parser.add_argument("--peers", nargs="*", default=["lloyd", "elkan"])
    options = parser.parse_args()
    for width, kind in product(options.columns, options.kinds):
        rows, k = make_rows(kind, options.rows, width), options.clusters
        same = {"init": rows[:k], "max_iter": options.iterations, "tol": 0}
        ours, found = best_time(partial(canopies.kmeans, rows, k, **same), budget=0.5)
        print(f"{kind}, {width} columns, {found.n_iter} iterations: {ours:.3f} s", end="")
        for algorithm in options.peers:
            peer = KMeans(k, algorithm=algorithm, n_init=1, **same)
            theirs = best_time(partial(peer.fit, rows), budget=0.5)[0]
            print(f"; {algorithm} {theirs:.3f} s, {theirs / ours:.1f}x", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
