"""The fastest canopy runs that a skilled user can assemble from other libraries.

Each peer takes (data, t1, t2, order) and returns (centers, members): one sorted
index array a center. Peers that work in float32 can misjudge a pair that lies
within rounding of a threshold.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

THREADS = os.cpu_count() or 1

Run = tuple[list[int], list[np.ndarray]]
Hits = tuple[np.ndarray, np.ndarray, np.ndarray]  # center slot, point, inside T2


def _one_by_one(order: np.ndarray, ball: Callable[[int], tuple[np.ndarray, np.ndarray]]) -> Run:
    """The textbook loop. `ball(c)` gives the points inside T1 and those inside T2."""
    alive = np.ones(len(order), bool)
    centers, members = [], []
    for c in order.tolist():
        if alive[c]:
            loose, tight = ball(c)
            alive[tight] = False
            centers.append(c)
            members.append(loose)
    return centers, members


def _blocked(
    order: np.ndarray,
    tight: Callable[[np.ndarray], np.ndarray],
    scan: Callable[[np.ndarray], Hits],
    block: int = 256,
) -> Run:
    """Settle a block of candidates among themselves, then scan for the winners at once."""
    alive = np.ones(len(order), bool)
    centers, members = [], []
    while len(order):
        candidates, order = order[:block], order[block:]
        near, free = tight(candidates), np.ones(len(candidates), bool)
        for i in range(len(candidates)):
            if free[i]:
                free[i + 1 :] &= ~near[i, i + 1 :]
        winners = candidates[free]
        slot, point, inner = scan(winners)
        alive[point[inner]] = False
        members += _group(slot, point, len(winners), len(alive))
        centers += winners.tolist()
        order = order[alive[order]]
    return centers, members


def _group(slot: np.ndarray, point: np.ndarray, slots: int, n: int) -> list[np.ndarray]:
    slot, point = np.divmod(np.sort(slot.astype(np.int64) * n + point), n)
    return np.split(point, np.searchsorted(slot, np.arange(1, slots)))


def _tiled(
    tile: Callable[[np.ndarray, slice], Hits], n: int, step: int, threads: int
) -> Callable[[np.ndarray], Hits]:
    """A scan that walks the points in tiles small enough to stay in cache."""
    starts, pool = range(0, n, step), ThreadPoolExecutor(threads)

    def scan(c: np.ndarray) -> Hits:
        slot, point, inner = zip(
            *pool.map(lambda s: tile(c, slice(s, s + step)), starts), strict=True
        )
        point = tuple(p + s for p, s in zip(point, starts, strict=True))
        return np.concatenate(slot), np.concatenate(point), np.concatenate(inner)

    return scan


def _hits_below(values: np.ndarray, loose: Any, tight: Any) -> Hits:
    """Entries of a centers-by-points matrix below `loose`, a scalar or one bound a row."""
    flat = np.flatnonzero(values < np.reshape(loose, (-1, 1)))
    slot, point = np.divmod(flat, values.shape[1])
    return slot, point, values.ravel()[flat] < np.broadcast_to(tight, len(values))[slot]


def numpy_loop(x: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
    """What most users write."""

    def ball(c: int) -> tuple[np.ndarray, np.ndarray]:
        d = np.linalg.norm(x - x[c], axis=1)
        return np.flatnonzero(d < t1), d < t2

    return _one_by_one(order, ball)


def scipy_tree(x: np.ndarray, t1: float, t2: float, order: np.ndarray, p: float = 2) -> Run:
    """Pick the centers with T2 queries, then join a tree of centers to the tree of points."""
    from scipy.spatial import cKDTree

    tree = cKDTree(x, leafsize=32, balanced_tree=False, compact_nodes=False)
    centers, _ = _one_by_one(order, lambda c: (order[:0], tree.query_ball_point(x[c], t2, p)))

    def join(part: np.ndarray) -> list[np.ndarray]:
        hits = cKDTree(x[part]).sparse_distance_matrix(tree, t1, p, output_type="ndarray")
        return _group(hits["i"], hits["j"], len(part), len(x))

    with ThreadPoolExecutor(THREADS) as pool:
        parts = pool.map(join, np.array_split(np.array(centers), min(THREADS, len(centers))))
        return centers, [members for part in parts for members in part]


def scipy_cdist(x: np.ndarray, t1: float, t2: float, order: np.ndarray, metric: str) -> Run:
    from scipy.spatial.distance import cdist

    x = x.astype(np.float64)

    def tile(c: np.ndarray, rows: slice) -> Hits:
        return _hits_below(cdist(x[c], x[rows], metric), t1, t2)

    return _blocked(
        order, lambda c: cdist(x[c], x[c], metric) < t2, _tiled(tile, len(x), 2048, THREADS)
    )


def blas_blocks(x: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
    """One matrix product a block, with the points' norms folded in as a last column."""
    x = x - x.mean(0)
    norms = np.einsum("ij,ij->i", x, x)
    points = np.column_stack([x, norms])

    def partial(c: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([-2 * x[c], np.ones(len(c), x.dtype)]) @ rows.T

    def tile(c: np.ndarray, rows: slice) -> Hits:
        return _hits_below(partial(c, points[rows]), t1 * t1 - norms[c], t2 * t2 - norms[c])

    def tight(c: np.ndarray) -> np.ndarray:
        return partial(c, points[c]) < (t2 * t2 - norms[c])[:, None]

    with threadpool_limits(1):  # threads over tiles also share the comparisons
        return _blocked(order, tight, _tiled(tile, len(x), 4096, THREADS), 512)


def faiss_blocks(x: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
    import faiss

    x = np.ascontiguousarray(x, np.float32)
    index = faiss.IndexFlatL2(x.shape[1])
    index.add(x)

    def scan(c: np.ndarray) -> Hits:
        limits, d, point = index.range_search(x[c], t1 * t1)
        return np.repeat(np.arange(len(c)), np.diff(limits.astype(np.int64))), point, d < t2 * t2

    return _blocked(order, lambda c: faiss.pairwise_distances(x[c], x[c]) < t2 * t2, scan, 1024)


def on_the_sphere(peer: Callable[..., Run], metric: str) -> Callable[..., Run]:
    """Run a Euclidean peer for cosine distance, or for haversine on degrees and kilometres."""

    def run(x: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
        if metric == "cosine":
            unit = x / np.linalg.norm(x, axis=1, keepdims=True)
            return peer(unit, (2 * t1) ** 0.5, (2 * t2) ** 0.5, order)
        lat, lon = np.radians(x).T
        unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        return peer(unit, *(2 * np.sin(t / 6371.0088 / 2) for t in (t1, t2)), order)

    return run


def sparse_matmul(x: Any, t1: float, t2: float, order: np.ndarray) -> Run:
    """Cosine distance on CSR rows of unit length, with the Rust port of sparse_dot_topn."""
    from sp_matmul_rs import sp_matmul_topn

    postings = x.T.tocsr()

    def scan(c: np.ndarray) -> Hits:
        cap = 256
        while True:
            s = sp_matmul_topn(x[c], postings, cap, 1 - t1, n_threads=THREADS)
            if np.diff(s.indptr).max() < cap:
                s = s.tocoo()
                return s.row, s.col, s.data > 1 - t2
            cap *= 16

    return _blocked(order, lambda c: (x[c] @ x[c].T).toarray() > 1 - t2, scan, 1024)


def sparse_product(x: Any, t1: float, t2: float, order: np.ndarray, metric: str) -> Run:
    """From SciPy's sparse product, for radii at which near rows share a term."""
    x = (x != 0).astype(np.float32) if metric == "jaccard" else x.astype(np.float64)
    mass, postings, pool = np.ravel(x.multiply(x).sum(1)), x.T.tocsr(), ThreadPoolExecutor(THREADS)
    least = (1 - t1) * mass if metric == "jaccard" else (mass + mass.min() - t1 * t1) / 2

    def distance(dot: np.ndarray, masses: np.ndarray) -> np.ndarray:
        differ = np.maximum(masses - 2.0 * dot, 0).astype(np.float64)
        return differ / (masses - dot) if metric == "jaccard" else np.sqrt(differ)

    def part(c: np.ndarray, slots: np.ndarray) -> Hits:
        product = x[c[slots]] @ postings
        kept = np.flatnonzero(product.data >= np.repeat(least[c[slots]], np.diff(product.indptr)))
        slot, point = (
            slots[np.searchsorted(product.indptr, kept, "right") - 1],
            product.indices[kept],
        )
        d = distance(product.data[kept], mass[c[slot]] + mass[point])
        return slot[d < t1], point[d < t1], d[d < t1] < t2

    def scan(c: np.ndarray) -> Hits:
        parts = pool.map(lambda slots: part(c, slots), np.array_split(np.arange(len(c)), 8))
        slot, point, inner = map(np.concatenate, zip(*parts, strict=True))
        return slot, point, inner

    def tight(c: np.ndarray) -> np.ndarray:
        return distance((x[c] @ x[c].T).toarray(), mass[c, None] + mass[c]) < t2

    return _blocked(order, tight, scan)


def faiss_multi_hash(bits: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
    """64-bit hashes in faiss's multi-index hashing, with three tables."""
    import faiss

    index = faiss.IndexBinaryMultiHash(64, 3, 21)
    index.nflip = (int(t1) - 1) // 3
    index.add(bits)
    words = bits.view(np.uint64).ravel()

    def scan(c: np.ndarray) -> Hits:
        limits, d, point = index.range_search(bits[c], int(t1))
        return np.repeat(np.arange(len(c)), np.diff(limits.astype(np.int64))), point, d < t2

    return _blocked(order, lambda c: np.bitwise_count(words[c, None] ^ words[c]) < t2, scan, 512)


def rapidfuzz_blocks(words: list[str], t1: float, t2: float, order: np.ndarray) -> Run:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    def distances(c: np.ndarray, others: list[str]) -> np.ndarray:
        return cdist(
            [words[i] for i in c],
            others,
            scorer=Levenshtein.distance,
            score_cutoff=int(np.ceil(t1)) - 1,
            dtype=np.uint8,
            workers=-1,
        )

    return _blocked(
        order,
        lambda c: distances(c, [words[i] for i in c]) < t2,
        lambda c: _hits_below(distances(c, words), np.uint8(np.ceil(t1)), t2),
        1024,
    )


def symscan_graph(words: list[str], t1: float, t2: float, order: np.ndarray) -> Run:
    """All close pairs by symmetric deletion, then the textbook loop on that graph."""
    from scipy.sparse import csr_array
    from symscan import get_neighbors_within

    i, j, d = get_neighbors_within(words, max_distance=int(np.ceil(t1)) - 1)
    rows = np.arange(len(words))
    weights = np.r_[d + 1, d + 1, np.ones(len(rows), d.dtype)]  # shifted, so that 0 is stored
    graph = csr_array((weights, (np.r_[i, j, rows], np.r_[j, i, rows])))

    def ball(c: int) -> tuple[np.ndarray, np.ndarray]:
        row = slice(graph.indptr[c], graph.indptr[c + 1])
        return graph.indices[row], graph.indices[row][graph.data[row] < t2 + 1]

    return _one_by_one(order, ball)


def numkong_tanimoto(bits: np.ndarray, t1: float, t2: float, order: np.ndarray) -> Run:
    """Jaccard distance on rows packed into bytes."""
    import numkong as nk

    t1, t2 = t1 - 1e-6, t2 - 1e-6  # float32 rounds an exact tie such as 13/20 to the inside
    step = 2048
    packs = {s: nk.hammings_pack(bits[s : s + step]) for s in range(0, len(bits), step)}

    def tile(c: np.ndarray, rows: slice) -> Hits:
        return _hits_below(np.asarray(nk.jaccards_packed(bits[c], packs[rows.start])), t1, t2)

    def tight(c: np.ndarray) -> np.ndarray:
        return np.asarray(nk.jaccards_packed(bits[c], nk.hammings_pack(bits[c]))) < t2

    return _blocked(order, tight, _tiled(tile, len(bits), step, THREADS))
