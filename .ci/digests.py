"""Prints a digest of a run for each metric and kind of data, to compare one CPU with another.

The argument, if any, is the best SIMD level that this CPU is meant to have.
"""

import hashlib
import os
import sys

import numpy as np

import canopies
from canopies import _core

if sys.argv[1:] and _core.simd_levels()[-1] != sys.argv[1]:
    sys.exit(f"expected the levels to end at {sys.argv[1]}, but they are {_core.simd_levels()}")

# Only integers are drawn, so that every platform makes the same data.
rng = np.random.default_rng(0)
wide = (rng.integers(0, 900, (20, 70)).repeat(40, 0) + rng.integers(0, 300, (800, 70))) / 7
plane, flags = rng.integers(-9000, 9000, (3000, 2)) / 100, wide > 90
words = ["".join("abcé"[letter] for letter in row) for row in rng.integers(0, 4, (500, 7))]
JOBS = [
    ("euclidean", plane, 8, 4),
    ("haversine_km", plane, 900, 400),
    ("euclidean", wide.astype(np.float32), 150, 135),
    ("manhattan", wide, 1050, 900),
    ("chebyshev", wide, 39, 36),
    ("cosine", wide, 0.019, 0.016),
    ("jaccard", flags, 0.35, 0.27),
    ("hamming", flags, 0.14, 0.1),
    ("jaccard", [set(np.flatnonzero(row).tolist()) for row in flags], 0.35, 0.27),
    ("levenshtein", words, 4, 3),
]


def show(name: str, *arrays: np.ndarray) -> None:
    print(name, hashlib.sha256(np.concatenate(arrays).tobytes()).hexdigest())


for search in "", "scan", "index", "sketch", "sketch-cells", "projected-sketch":
    os.environ["CANOPIES_SEARCH"] = search
    for metric, data, t1, t2 in JOBS:
        found = canopies.cluster(data, t1, t2, metric=metric, progress=False)
        members = (canopy.members for canopy in found)
        show(f"{search} {metric} {found}", found.center_indices, found.core_labels, *members)
del os.environ["CANOPIES_SEARCH"]
show("kmeans", canopies.kmeans(wide, 20).labels)
