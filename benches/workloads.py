"""The jobs that speed is judged on: data, thresholds and peers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import peers
from datasets import glosses, mixture, place_names, tfidf

import canopies


@dataclass(frozen=True)
class Workload:
    load: Callable[[], Any]
    metric: str
    t1: float
    t2: float
    peers: dict[str, Callable[..., peers.Run]]
    in_input_order: bool = False


def as_ours(data: Any) -> Any:
    """The peers take packed bits as plain bytes."""
    return canopies.Bits(data) if getattr(data, "dtype", None) == np.uint8 else data


TREE = {"SciPy k-d tree": peers.scipy_tree}
BLAS = {"tiled BLAS": peers.blas_blocks}
LOOP = {"NumPy loop": peers.numpy_loop}
FAISS = {"faiss": peers.faiss_blocks}
GLOBE = {"SciPy k-d tree": peers.on_the_sphere(peers.scipy_tree, "haversine_km")}
ANGLE = {"tiled BLAS": peers.on_the_sphere(peers.blas_blocks, "cosine")}
CDIST = {"SciPy cdist": partial(peers.scipy_cdist, metric="cityblock")}
SPARSE = {"sp_matmul_rs": peers.sparse_matmul}
W, L2 = Workload, "euclidean"

DENSE = {
    "cities": W(datasets.cities, "haversine_km", 50, 25, GLOBE),
    "plane": W(partial(mixture, 2_000_000, 2, 300, 2), L2, 0.16, 0.08, TREE),
    "table-8": W(partial(mixture, 500_000, 8, 300, 8), L2, 3.6, 2.8, TREE | BLAS),
    "table-16": W(partial(mixture, 500_000, 16, 300, 16), L2, 6.5, 5.5, BLAS | FAISS),
    "latent-128": W(partial(mixture, 300_000, 128, 500, 32), L2, 9.5, 8, BLAS),
    "images": W(datasets.images, L2, 1500, 1300, BLAS),
    "topics": W(datasets.embeddings, "cosine", 0.55, 0.45, ANGLE),
    "near-duplicates": W(datasets.embeddings, "cosine", 0.25, 0.15, ANGLE),
    "few-canopies": W(partial(mixture, 2_000_000, 32, 100, 32), L2, 20, 16, BLAS),
    "small": W(partial(mixture, 1000, 8, 20, 8), L2, 5, 3.5, TREE | BLAS | LOOP),
    "manhattan": W(partial(mixture, 100_000, 32, 200, 32), "manhattan", 42, 36, CDIST),
}


def other(molecules: Path | None) -> dict[str, Workload]:
    chosen = {
        "name-trigrams": W(datasets.name_trigrams, "cosine", 0.4, 0.25, SPARSE),
        "text-trigrams": W(partial(tfidf, glosses, True), "cosine", 0.6, 0.4, SPARSE),
        "text-words": W(partial(tfidf, glosses, False), "cosine", 0.6, 0.4, SPARSE),
        "short-words": W(
            datasets.short_words, "levenshtein", 3, 2, {"symscan": peers.symscan_graph}
        ),
        "sentences": W(
            datasets.sentences, "levenshtein", 10, 6, {"rapidfuzz": peers.rapidfuzz_blocks}
        ),
    }
    if molecules:
        numkong = {"numkong": peers.numkong_tanimoto}
        chosen["molecules"] = W(
            partial(datasets.molecules, molecules), "jaccard", 0.65, 0.45, numkong
        )
    return chosen


def _half_the_names() -> Any:
    return tfidf(lambda: place_names()[::2], True)


def _product(metric: str) -> dict[str, Callable[..., peers.Run]]:
    return {"SciPy product": partial(peers.sparse_product, metric=metric)}


def _hashes(n: int = 500_000) -> np.ndarray:
    """Random 64-bit hashes, each seen about three times with a few bits flipped."""
    rng = np.random.default_rng(0)
    originals = rng.integers(256, size=(n // 3, 8), dtype=np.uint8)
    flips = np.packbits(rng.random((n, 64), np.float32) < 0.03, axis=1)
    return originals[rng.integers(len(originals), size=n)] ^ flips


INDEXED = {
    "sparse-euclidean": W(_half_the_names, L2, 0.9, 0.7, _product(L2)),
    "sparse-jaccard": W(_half_the_names, "jaccard", 0.55, 0.4, _product("jaccard")),
    "hashes": W(_hashes, "manhattan", 6, 4, {"faiss multi-hash": peers.faiss_multi_hash}),
}


def _awkward(width: int, t1: float, t2: float, uniform_t: float) -> dict[str, Workload]:
    n = 200_000 if width < 8 else 40_000
    base = partial(mixture, n, width, 100, min(width, 24))
    rivals = TREE if width < 8 else BLAS

    def outliers() -> np.ndarray:
        x = base().astype(np.float64)
        x[::50] *= 10.0 ** np.random.default_rng(0).uniform(1, 4, (len(x[::50]), 1))
        return x

    def stretched() -> np.ndarray:
        return base() * np.r_[1e6, np.ones(width - 1)]

    def uniform() -> np.ndarray:
        return np.random.default_rng(0).random((n, width), np.float32)

    jobs = {
        "float64": W(lambda: base().astype(np.float64), L2, t1, t2, rivals),
        "sorted": W(lambda: (x := base())[np.argsort(x[:, 0])], L2, t1, t2, rivals, True),
        "all-equal": W(lambda: np.ones((n, width), np.float32), L2, t1, t2, BLAS | LOOP),
        "outliers": W(outliers, L2, t1, t2, rivals),
        "stretched": W(stretched, L2, 2e4, 1e4, TREE),
        "uniform": W(uniform, L2, uniform_t * 1.05, uniform_t, rivals),
    }
    return {f"{name}-{width}": job for name, job in jobs.items()}


AWKWARD = _awkward(3, 1, 0.6, 0.04) | _awkward(20, 7.5, 6.3, 1.1) | _awkward(100, 8, 7, 3.3)
