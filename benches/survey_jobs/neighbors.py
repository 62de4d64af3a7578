"""`nearest`, `neighbors`, `link`, `thin` and `paired`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import datasets
import neighbor_peers
import numpy as np
import peers
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from scipy.spatial import cKDTree
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

import canopies

from . import Race, mixture

rng = np.random.default_rng(7)


def races() -> Iterator[Race]:
    words = datasets.tfidf(lambda: datasets.glosses()[::3], False)
    names = datasets.place_names()[::5]
    yield from _nearest(words, names)
    yield from _paired(words, names)
    for n_rows in 500, 40_000:
        yield from _in_few_columns(mixture(2 * n_rows, 4, 20, 4).astype(np.float64))
        yield from _in_many_columns(mixture(n_rows, 96, 30, 20))
    for some in words[:500], words[:15_000]:
        ours = partial(canopies.neighbors, some, k=7, metric="cosine")
        theirs = partial(neighbor_peers.sparse_matmul, some, 8)
        yield f"neighbors, {some.shape[0]:,} sparse rows", ours, "sp_matmul_rs", theirs


def _nearest(words: np.ndarray, names: list[str]) -> Iterator[Race]:
    x = mixture(200_000, 6, 30, 6)
    for name, data, count, metric in [
        ("nearest, 300 rows", x[:300], 20, "euclidean"),
        ("nearest, 5 centers", x, 5, "euclidean"),
        ("nearest, manhattan", x, 300, "manhattan"),
        ("nearest, cosine", mixture(30_000, 200, 30, 50), 300, "cosine"),
        ("nearest, sparse cosine", words, 1000, "cosine"),
    ]:
        ours = partial(canopies.nearest, data, data[:count], metric=metric)
        theirs = partial(pairwise_distances_argmin_min, data, data[:count], metric=metric)
        yield name, ours, "scikit-learn", theirs
    rows, centers = x[:100_000, :3], x[100_000:, :3]
    yield (
        "nearest, 100,000 centers",
        partial(canopies.nearest, rows, centers),
        "cKDTree",
        lambda: cKDTree(centers).query(rows, workers=-1),
    )
    table = partial(process.cdist, scorer=Levenshtein.distance, workers=-1, dtype=np.uint8)
    yield (
        "nearest, strings",
        partial(canopies.nearest, names, names[::50], metric="levenshtein"),
        "rapidfuzz",
        lambda: table(names, names[::50]).argmin(1),
    )


def _paired(words: np.ndarray, names: list[str]) -> Iterator[Race]:
    wide = mixture(40_000, 96, 30, 20)
    i, j = rng.integers(len(wide), size=(2, 300_000))
    i.sort()
    yield (
        "paired, 96 columns",
        lambda: canopies.paired(wide)(i, j),
        "NumPy",
        lambda: np.linalg.norm(wide[i] - wide[j], axis=1),
    )
    few, (first, second) = wide[:200], rng.integers(200, size=(2, 2000))
    yield (
        "paired, 2,000 pairs",
        lambda: canopies.paired(few)(first, second),
        "NumPy",
        lambda: np.linalg.norm(few[first] - few[second], axis=1),
    )
    a, b = i % words.shape[0], j % words.shape[0]
    yield (
        "paired, sparse",
        lambda: canopies.paired(words, metric="cosine")(a, b),
        "SciPy",
        lambda: words[a].multiply(words[b]).sum(1),
    )
    left, right = [names[at] for at in i], [names[at] for at in j]
    yield (
        "paired, strings",
        lambda: canopies.paired(names, metric="levenshtein")(i, j),
        "rapidfuzz",
        lambda: process.cpdist(left, right, scorer=Levenshtein.distance, workers=-1),
    )


def _in_few_columns(x: np.ndarray) -> Iterator[Race]:
    size = f"{len(x):,} rows of 4 columns"
    ours, theirs = partial(canopies.neighbors, x, k=15), partial(neighbor_peers.scipy_tree, x, 16)
    yield f"neighbors, k, {size}", ours, "cKDTree", theirs

    def within() -> np.ndarray:
        tree = cKDTree(x)
        return tree.sparse_distance_matrix(tree, 0.4, output_type="coo_matrix").tocsr()

    yield (
        f"neighbors, radius, to_sparse, {size}",
        lambda: canopies.neighbors(x, radius=0.4).to_sparse(),
        "cKDTree",
        within,
    )

    def thin() -> np.ndarray:
        tree, is_kept = cKDTree(x), np.ones(len(x), np.bool_)
        for row in range(len(x)):
            if is_kept[row]:
                is_kept[tree.query_ball_point(x[row], 0.7)] = False
                is_kept[row] = True
        return cKDTree(x[is_kept]).query(x, workers=-1)

    yield f"thin, {size}", partial(canopies.thin, x, 0.7), "cKDTree", thin


def _in_many_columns(x: np.ndarray) -> Iterator[Race]:
    left, right = x[: len(x) // 4], x[len(x) // 4 :]
    size, finder = f"{len(x):,} rows of 96 columns", NearestNeighbors(n_jobs=-1)
    yield (
        f"link, {size}",
        lambda: list(canopies.link(left, right, 4)),
        "scikit-learn",
        lambda: finder.fit(right).radius_neighbors(left, 4, return_distance=False),
    )
    yield (
        f"link, k, {size}",
        lambda: list(canopies.link(left, right, k=3, distances=True)),
        "scikit-learn",
        lambda: finder.fit(right).kneighbors(left, 3),
    )

    def thin() -> np.ndarray:
        kept, _ = peers.blas_blocks(x, 5.5, 5.5, np.arange(len(x)))
        return pairwise_distances_argmin_min(x, x[kept])

    yield f"thin, {size}", partial(canopies.thin, x, 5.5), "blas_blocks", thin
