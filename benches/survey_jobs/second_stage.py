"""`dbscan`, `ward`, `agglomerate`, `kmeans` and its seeds, and the choice of thresholds."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import dbscan
import fastcluster
import numpy as np
import peers
from scipy.spatial import cKDTree
from sklearn.cluster import DBSCAN, KMeans, kmeans_plusplus

import canopies

from . import Race, mixture

rng = np.random.default_rng(7)


def races() -> Iterator[Race]:
    yield from _dbscan()
    yield from _hierarchies()
    yield from _kmeans()
    for n_rows in 1000, 30_000:
        yield from _thresholds(mixture(n_rows, 5, 20, 5))


def _dbscan() -> Iterator[Race]:
    for n_rows, eps in (1000, 1), (300_000, 0.15):
        x = mixture(n_rows, 3, 20, 3).astype(np.float64)
        ours, theirs = partial(canopies.dbscan, x, eps, 6), partial(dbscan.DBSCAN, x, eps, 6)
        yield f"dbscan, {n_rows:,} rows of 3 columns", ours, "dbscan", theirs
    for n_rows in 500, 15_000:
        x = mixture(n_rows, 40, 20, 12)
        ours, theirs = partial(canopies.dbscan, x, 3, 6), partial(DBSCAN(3, min_samples=6).fit, x)
        yield f"dbscan, {n_rows:,} rows of 40 columns", ours, "scikit-learn", theirs


def _hierarchies() -> Iterator[Race]:
    # Among many columns it is quicker with a matrix of all the distances.
    for name, x, link in [
        ("100 rows of 3 columns", mixture(100, 3, 5, 3), fastcluster.linkage),
        ("8,000 rows of 5 columns", mixture(8000, 5, 20, 5), fastcluster.linkage_vector),
        ("200 rows of 64 columns", rng.normal(size=(200, 64)), fastcluster.linkage),
        ("3,000 rows of 100 columns", mixture(3000, 100, 20, 30), fastcluster.linkage),
        ("1,000 rows equally far apart", np.eye(1000), fastcluster.linkage),
    ]:
        x = x.astype(np.float64)
        yield f"ward, {name}", partial(canopies.ward, x), "fastcluster", partial(link, x, "ward")

    def agglomerate(x: np.ndarray) -> np.ndarray:
        return canopies.agglomerate(canopies.cluster(x, 5, 4), canopies.paired(x), missing=10)

    for n_rows in 300, 5000:
        x = mixture(n_rows, 10, 30, 10).astype(np.float64)
        ours, theirs = partial(agglomerate, x), partial(fastcluster.linkage, x, "average")
        yield f"agglomerate, {n_rows:,} rows", ours, "fastcluster", theirs


def _kmeans() -> Iterator[Race]:
    for n_rows, width, count in (500, 4, 5), (100_000, 12, 25), (10_000, 200, 60):
        x, size = mixture(n_rows, width, 40, min(width, 30)), f"{n_rows:,} rows of {width} columns"
        ours, theirs = partial(canopies.kmeans, x, count), KMeans(count, random_state=0).fit
        yield f"kmeans, {size}", ours, "scikit-learn", partial(theirs, x)
        ours = partial(canopies.kmeans_init, x, count, 0)
        yield f"kmeans_init, {size}", ours, "scikit-learn", partial(kmeans_plusplus, x, count)


def _thresholds(x: np.ndarray) -> Iterator[Race]:
    size, order = f"{len(x):,} rows", canopies.draw_order(len(x), 0)
    # The usual way to a radius is the curve of the distances to each row's tenth neighbour.
    yield (
        f"suggest, {size}",
        partial(canopies.suggest, x),
        "cKDTree",
        lambda: np.sort(cKDTree(x).query(x, [11], workers=-1)[0], axis=0),
    )
    thresholds = [(2, 1.5), (2.5, 2), (3, 2)]
    yield (
        f"sweep, {size}",
        partial(canopies.sweep, x, thresholds),
        "blas_blocks",
        lambda: [peers.blas_blocks(x, t1, t2, order) for t1, t2 in thresholds],
    )
