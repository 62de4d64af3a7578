"""Seeded data of every kind, each with a metric that takes it."""

import numpy as np
from scipy import sparse
from support import blobs

import canopies


def flags(n):
    return blobs(n, 96) > 2


def words(n):
    letters = np.digitize(blobs(n, 9), [-4, -2, 0, 2, 4])
    return ["".join("abcdef"[at] for at in row) for row in letters]


KINDS = {
    "euclidean": lambda n: (blobs(n, 2), "euclidean"),
    "wide": lambda n: (blobs(n, 40).astype(np.float32), "euclidean"),
    "manhattan": lambda n: (blobs(n, 5), "manhattan"),
    "chebyshev": lambda n: (blobs(n, 3).tolist(), "chebyshev"),
    "cosine": lambda n: (blobs(n, 10), "cosine"),
    "sparse": lambda n: (sparse.csr_array(np.maximum(blobs(n, 30) - 1, 0)), "cosine"),
    "globe": lambda n: (np.tanh(blobs(n, 2) / 8) * [90, 180], "haversine_km"),
    "bits": lambda n: (canopies.Bits(np.packbits(flags(n), axis=1)), "jaccard"),
    "sets": lambda n: ([set(np.flatnonzero(row).tolist()) for row in flags(n)], "jaccard"),
    "hamming": lambda n: (flags(n), "hamming"),
    "strings": lambda n: (words(n), "levenshtein"),
    "callable": lambda n: (blobs(n, 1)[:, 0].tolist(), lambda a, b: abs(a - b)),
}


def neighbor_recall(result, data, metric):
    """The share of rows' ten nearest neighbours that share a canopy with them, by brute force."""
    n = result.n_rows
    first, second = np.divmod(np.arange(n * n), n)
    distances = canopies.paired(data, metric=metric)(first, second).reshape(n, n)
    np.fill_diagonal(distances, np.inf)
    neighbors = np.argsort(distances, axis=1, kind="stable")[:, :10]
    return np.take_along_axis(together(result), neighbors, axis=1).mean()


def together(result):
    matrix = result.to_sparse()
    return (matrix @ matrix.T).toarray()
