"""The methods of the two estimators."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
from sklearn.cluster import Birch, KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import NearestNeighbors

from canopies import draw_order
from canopies.sklearn import CanopyClustering, CanopyKMeans

from . import Race, mixture


def races() -> Iterator[Race]:
    for n_rows in 500, 30_000:
        yield from _clustering(mixture(n_rows, 20, 30, 10))
    for n_rows, width, count, dtype in [
        (500, 4, 5, np.float64),
        (200_000, 10, 12, np.float32),
        (50_000, 100, 8, np.float32),
        (50_000, 48, 100, np.float64),
        (10_000, 384, 1000, np.float32),
    ]:
        yield from _kmeans(mixture(n_rows, width, 40, min(width, 30)).astype(dtype), count)


def _clustering(x: np.ndarray) -> Iterator[Race]:
    def race(method: str, ours: Any, peer: str, theirs: Any) -> Race:
        return f"CanopyClustering.{method}, {len(x):,} rows", ours, peer, theirs

    def fit() -> np.ndarray:
        centers, _ = peers.blas_blocks(x, 5, 4, draw_order(len(x), 0))
        return pairwise_distances_argmin(x, x[centers])

    def in_batches(model: Any) -> None:
        for batch in np.array_split(x, 5):
            model.partial_fit(batch)

    model = CanopyClustering(5, 4).fit(x)
    centers = model.cluster_centers_.copy()
    yield race("fit", partial(CanopyClustering(5, 4).fit, x), "blas_blocks", fit)
    yield race(
        "partial_fit",
        lambda: in_batches(CanopyClustering(5, 4)),
        "Birch",
        lambda: in_batches(Birch(threshold=3, n_clusters=None)),
    )
    theirs = partial(pairwise_distances_argmin, x, centers)
    yield race("predict", partial(model.predict, x), "scikit-learn", theirs)
    theirs = partial(NearestNeighbors(radius=5).fit(centers).radius_neighbors_graph, x)
    yield race("transform", partial(model.transform, x), "scikit-learn", theirs)


def _kmeans(x: np.ndarray, count: int) -> Iterator[Race]:
    size = f"{len(x):,} by {x.shape[1]} {x.dtype}, {count:,} clusters"
    # From one start, both take the same steps and end with the same centers.
    same = {"init": x[:count], "n_init": 1, "max_iter": 5, "tol": 0}
    models = [kind(count, **same).fit(x) for kind in (CanopyKMeans, KMeans)]
    for method in "fit", "predict", "transform", "score":
        ours, theirs = (partial(getattr(model, method), x) for model in models)
        yield f"CanopyKMeans.{method}, {size}", ours, "scikit-learn", theirs
