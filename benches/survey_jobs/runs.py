"""Runs, beside those that `peers` assembles from other libraries."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dask.array
import datasets
import neighbor_peers
import numpy as np
import peers
from scipy import sparse
from sklearn.datasets import load_digits

import canopies
import canopies.distributed

from . import Race, mixture

rng = np.random.default_rng(7)


def run(
    name: str, data: Any, t1: float, t2: float, peer: Callable[..., Any], **options: Any
) -> Race:
    order = rng.permutation(len(data) if isinstance(data, list) else data.shape[0])
    ours = partial(canopies.cluster, data, t1, t2, order=order, progress=False, **options)
    if getattr(data, "dtype", None) == np.uint8:
        data = data.astype(np.float32)
    return name, ours, getattr(peer, "func", peer).__name__, partial(peer, data, t1, t2, order)


def dense_runs() -> Iterator[Race]:
    tree, blas = peers.scipy_tree, peers.blas_blocks
    yield run("1 column", rng.normal(size=(500_000, 1)), 0.002, 0.001, tree)
    yield run("2 columns, all centers", rng.random((300_000, 2)), 0.001, 0.0002, tree)
    yield run("3 columns, huge canopies", rng.random((200_000, 3)), 0.5, 0.1, blas)
    yield run("5 columns, uniform", rng.random((100_000, 5)), 0.15, 0.12, tree)
    yield run("7 columns, heavy tails", rng.standard_t(2, (30_000, 7)), 1.5, 1.2, blas)
    yield run("11 columns, small radius", mixture(50_000, 11, 40, 11), 1.2, 1, tree)
    yield run("integer grid, ties", rng.integers(9, size=(100_000, 4)) * 1.0, 2, 1, tree)
    yield run("50 columns, noise", rng.normal(size=(30_000, 50)).astype("f4"), 7.5, 7, blas)
    yield run("digits, uint8", load_digits().data.astype(np.uint8), 35, 25, blas)
    yield run("1,536 columns", mixture(10_000, 1536, 50, 100), 14, 13, blas)
    yield run("10,000 columns", mixture(1000, 10_000, 10, 20), 16, 15, blas)
    yield run("100 rows", mixture(100, 4, 5, 4), 3, 2, peers.numpy_loop)
    x = mixture(20_000, 60, 1, 60)
    yield run(
        "manhattan, noise", x, 55, 50, partial(peers.scipy_cdist, metric="cityblock"), metric="l1"
    )
    x = mixture(100_000, 4, 50, 4)
    yield run("chebyshev", x, 0.7, 0.5, partial(tree, p=np.inf), metric="chebyshev")
    x = rng.integers(3, size=(15_000, 24)) * 1.0
    yield run(
        "hamming", x, 0.35, 0.3, partial(peers.scipy_cdist, metric="hamming"), metric="hamming"
    )


def other_runs() -> Iterator[Race]:
    words = datasets.tfidf(lambda: datasets.glosses()[::4], False)
    yield run("sparse, loose", words, 0.95, 0.85, peers.sparse_matmul, metric="cosine")
    long = sparse.random_array((5000, 20_000), density=0.02, format="csr", dtype="f4", rng=7)
    long = sparse.csr_matrix(long / np.sqrt(long.power(2).sum(1))[:, None])
    yield run("sparse, 400 terms a row", long, 0.96, 0.95, peers.sparse_matmul, metric="cosine")
    names = datasets.place_names()[::8]
    yield run("names, 5 edits", names, 6, 4, peers.rapidfuzz_blocks, metric="levenshtein")
    glosses = datasets.glosses()
    texts = [" ".join(glosses[at % 900 : 3000 : 300]) for at in range(1500)]
    yield run("long texts, 99 edits", texts, 100, 50, peers.rapidfuzz_blocks, metric="levenshtein")
    # Each word stands for one character, which gives them the frequencies of a real language.
    signs: dict[str, str] = {}
    texts = [" ".join(glosses[at % 600 :: 1500]).split() for at in range(1000)]
    texts = [
        "".join(signs.setdefault(word, chr(0x4E00 + len(signs) % 6000)) for word in text[at % 7 :])
        for at, text in enumerate(texts)
    ]
    yield run("long Chinese texts", texts, 100, 50, peers.rapidfuzz_blocks, metric="levenshtein")
    texts = glosses[:6000]
    yield run("definitions, 39 edits", texts, 40, 25, peers.rapidfuzz_blocks, metric="levenshtein")
    flags = rng.random((20_000, 166)) < rng.random(166) ** 2
    packed, order = np.packbits(flags, axis=1), np.arange(len(flags))
    ours = partial(canopies.cluster, flags, 0.4, 0.35, metric="jaccard", order=order)
    yield (
        "166 dense bits",
        ours,
        "numkong",
        partial(peers.numkong_tanimoto, packed, 0.4, 0.35, order),
    )


def other_calls() -> Iterator[Race]:
    for n_rows in 2000, 100_000:
        yield from _with_options(mixture(n_rows, 9, 25, 9))
    for n_rows in 1000, 10_000:
        flags = rng.random((n_rows, 1024)) < rng.random(1024) ** 20
        butina = {"metric": "jaccard", "order": "density", "inclusive": True}
        ours = partial(canopies.cluster, flags, 0.5, 0.5, **butina)
        theirs = partial(neighbor_peers.numkong_butina, np.packbits(flags, axis=1), 0.5)
        yield f"density order, {n_rows:,} rows", ours, "numkong", theirs
    wide = mixture(40_000, 96, 30, 20)
    yield run("with distances", wide, 7, 5.5, peers.blas_blocks, distances=True)
    yield run("with search_recall", wide, 4, 3.5, peers.blas_blocks, search_recall=0.95)
    for n_rows in 1000, 2_000_000:
        ours, theirs = partial(canopies.draw_order, n_rows, 1), partial(rng.permutation, n_rows)
        yield f"draw_order, {n_rows:,} rows", ours, "NumPy", theirs


def _with_options(x: np.ndarray) -> Iterator[Race]:
    size = f"{len(x):,} rows"
    plain = partial(peers.blas_blocks, x, 4, 3, canopies.draw_order(len(x), 0))
    yield f"stream, {size}", lambda: deque(canopies.stream(x, 4, 3), 0), "blas_blocks", plain
    chunks = dask.array.from_array(x, chunks=(len(x) // 4, -1))
    yield (
        f"distributed.cluster, {size}",
        lambda: canopies.distributed.cluster(chunks, 4, 3).center_indices,
        "blas_blocks",
        lambda: peers.blas_blocks(chunks.compute(), *plain.args[1:]),
    )
