"""The fastest top-k searches, and the fastest Butina clustering, from other libraries.

A top-k peer takes (data, k), where k counts the row itself, and returns each row's k-th distance.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from peers import THREADS, numkong_tanimoto


def faiss_flat(unit: np.ndarray, k: int) -> np.ndarray:
    """Cosine distance on rows of unit length."""
    import faiss

    index = faiss.IndexFlatIP(unit.shape[1])
    index.add(unit)
    similarities, _ = index.search(unit, k)
    return 1 - similarities.min(axis=1)


def scipy_tree(x: np.ndarray, k: int) -> np.ndarray:
    """The rows are asked about leaf by leaf, which keeps the tree's nodes in the cache."""
    from scipy.spatial import cKDTree

    tree = cKDTree(x, leafsize=32, balanced_tree=False)
    by_leaf, _ = tree.query(tree.data[tree.indices], [k], workers=THREADS)
    distances = np.empty(len(x))
    distances[tree.indices] = by_leaf.ravel()
    return distances


def sparse_matmul(unit: Any, k: int) -> np.ndarray:
    """Cosine distance on CSR rows of unit length. Rows that share no term are at 1."""
    from sp_matmul_rs import sp_matmul_topn

    best = sp_matmul_topn(unit, unit.T.tocsr(), k, 0.0, sort=True, n_threads=THREADS)
    full = np.flatnonzero(np.diff(best.indptr) == k)
    distances = np.ones(best.shape[0])
    distances[full] -= best.data[best.indptr[full] + k - 1]
    return distances


def rapidfuzz_table(words: list[str], k: int) -> np.ndarray:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    def kth(queries: list[str]) -> np.ndarray:
        edits = cdist(queries, words, scorer=Levenshtein.distance, dtype=np.int16)
        edits.partition(k - 1)
        return edits[:, k - 1].astype(float)

    blocks = (words[start : start + 512] for start in range(0, len(words), 512))
    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(kth, blocks)))


def numkong_butina(bits: np.ndarray, cutoff: float) -> list[int]:
    """The centers. Neighbours are counted over the tiles on and under the diagonal."""
    import numkong as nk

    # Float32 must not round a pair at exactly the cutoff to the outside.
    reach, width, height = cutoff + 1e-6, 2048, 512

    def count_strip(left: int) -> np.ndarray:
        columns = nk.hammings_pack(bits[left : left + width])
        ends = []
        for top in range(left, len(bits), height):
            tile = np.asarray(nk.jaccards_packed(bits[top : top + height], columns))
            down, across = np.divmod(np.flatnonzero(tile <= reach), tile.shape[1])
            is_under = top + down > left + across
            ends += [top + down[is_under], left + across[is_under]]
        return np.bincount(np.concatenate(ends), minlength=len(bits))

    with ThreadPoolExecutor(THREADS) as pool:
        counts = sum(pool.map(count_strip, range(0, len(bits), width)))
    densest_first = np.lexsort((np.arange(len(bits)), counts))[::-1]
    return numkong_tanimoto(bits, reach + 1e-6, reach + 1e-6, densest_first)[0]
