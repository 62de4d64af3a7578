"""`kmeans_init` beside k-means++.

python benches/kmeans_init.py time
python benches/kmeans_init.py inertia
python benches/kmeans_init.py success FILE...

Each FILE is one of Fränti's sets, as a CSV with a header and the columns x, y, label.
"""

from __future__ import annotations

from timing import best_time

# isort: split
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import datasets
import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.datasets import load_digits

import canopies

Seeder = Callable[[np.ndarray, int, int], np.ndarray]


def plus_plus(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    return kmeans_plusplus(rows, k, random_state=seed)[0]


SEEDERS: dict[str, Seeder] = {"canopies": canopies.kmeans_init, "k-means++": plus_plus}


def time() -> None:
    for width in (2, 16, 128):
        rows = datasets.mixture(100_000, width, 200, min(width, 32)).astype(np.float64)
        for k in (2, 10, 100, 1000):
            ours, theirs = (best_time(partial(s, rows, k, 0), 0.2)[0] for s in SEEDERS.values())
            print(f"{width} columns, k={k}: {ours:.4f} s, {theirs:.4f} s, {theirs / ours:.1f}x")


def inertia() -> None:
    tables = {
        "digits": load_digits().data,
        "places": datasets.cities(),
        "Fashion-MNIST test images": datasets.images()[-10_000:],
    }
    for name, rows in tables.items():
        for k in (10, 100):
            ours, theirs = (
                np.mean([canopies.kmeans(rows, k, init=s(rows, k, n)).inertia for n in range(5)])
                for s in SEEDERS.values()
            )
            print(f"{name}, k={k}: inertia {ours / theirs - 1:+.1%} against k-means++")


def success(*paths: str) -> None:
    """The share of runs in which the true and the found centers are each other's nearest."""
    rates = []
    for path in paths:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        rows, labels = table[:, :2], table[:, 2]
        truth = np.array([rows[labels == label].mean(axis=0) for label in np.unique(labels)])
        rates.append([success_rate(seeder, rows, truth) for seeder in SEEDERS.values()])
        print(Path(path).stem, dict(zip(SEEDERS, rates[-1], strict=True)))
    print("mean", dict(zip(SEEDERS, np.mean(rates, axis=0).round(3).tolist(), strict=True)))


def success_rate(seeder: Seeder, rows: np.ndarray, truth: np.ndarray, seeds: int = 20) -> float:
    k, hits = len(truth), 0
    for seed in range(seeds):
        found = canopies.kmeans(rows, k, init=seeder(rows, k, seed)).centers
        both_ways = canopies.nearest(found, truth)[0], canopies.nearest(truth, found)[0]
        hits += all(len(set(labels)) == k for labels in both_ways)
    return hits / seeds


if __name__ == "__main__":
    {"time": time, "inertia": inertia, "success": success}[sys.argv[1]](*sys.argv[2:])
